"""A team's `web`, as people write it."""

import pytest

from tests.support.existing import with_workloads
from tests.support.stacks import config_of
from tests.support.verdict import check, edited

WEB, OTHER = "namespaces.orders.web", "namespaces.shop.web"
ZONE = "Z0123456789ABCDEFGHIJ"
CERTIFICATE = "arn:aws:acm:eu-west-1:111122223333:certificate/1"
WEB_ACL = "arn:aws:wafv2:eu-west-1:111122223333:regional/webacl/shop/1a"
PUBLIC = {"scheme": "internet-facing"}
OWN_CERTIFICATE = {"hostedZoneId": None, "certificateArn": CERTIFICATE}


def with_web(config):
    return edited({WEB: {"hosts": ["orders.example.com"], "hostedZoneId": ZONE}}, config)


@pytest.mark.parametrize(
    ("edits", "expected", "phrase"),
    [
        ({}, "accepted", ""),
        ({"hosts": ["Orders.Example.com.", "*.orders.example.com", "orders.example.com"]}, "accepted", ""),
        ({"hostedZoneId": f"/hostedzone/{ZONE}"}, "accepted", ""),
        ({"hosts": []}, "refused", "web.hosts"),
        ({"hosts": None}, "refused", "is required"),
        ({"hosts": ["https://orders.example.com"]}, "refused", "with no https://"),
        ({"hosts": ["orders.example.com:443"]}, "refused", "port or path"),
        ({"hosts": ["orders"]}, "refused", "like shop.example.com"),
        ({"hosts": ["203.0.113.7"]}, "refused", "like shop.example.com"),
        ({"hosts": ["orders-*.example.com"]}, "refused", "*.shop.example.com"),
        ({"hosts": ["*.com"]}, "refused", "*.shop.example.com"),
        ({"hosts": [f"{'a' * 60}.example.com"]}, "refused", "up to 64 characters"),
        ({"hosts": [f"{'a' * 60}.example.com", "a.example.com"]}, "accepted", ""),
        ({"hosts": [f"{'a' * 60}.example.com"], **OWN_CERTIFICATE}, "accepted", ""),
        ({"hosts": [f"a{n}.example.com" for n in range(11)]}, "warned", "11 names in one certificate"),
        ({"hostedZoneId": None}, "refused", "or set certificateArn"),
        ({"certificateArn": CERTIFICATE}, "refused", "is set beside hostedZoneId"),
        (
            {**OWN_CERTIFICATE, "certificateArn": CERTIFICATE.replace("eu-west", "us-east")},
            "refused",
            "region",
        ),
        (PUBLIC, "refused", "For anyone, write [0.0.0.0/0]"),
        ({**PUBLIC, "sourceRanges": ["10.0.0.0/8"]}, "refused", "names no public range"),
        ({**PUBLIC, "sourceRanges": ["0.0.0.0/0"]}, "accepted", ""),
        ({"sourceRanges": [f"10.0.{n}.0/24" for n in range(31)]}, "warned", "62 inbound rules"),
        ({"webAclArn": WEB_ACL}, "accepted", ""),
        ({"webAclArn": "none"}, "accepted", ""),
        ({"webAclArn": WEB_ACL.replace("regional", "global")}, "refused", "a regional web ACL"),
        ({"webAclArn": WEB_ACL.replace("1111", "9999")}, "refused", "cluster's account and region"),
    ],
)
def test_one_section(edits, expected, phrase):
    edits = {f"{WEB}.{key}": value for key, value in edits.items()}
    check(edits, expected, phrase, config=with_web(config_of("dev")))


@pytest.mark.parametrize(
    ("first", "second", "phrase"),
    [
        ("a.example.com", "A.example.com.", "overlaps a.example.com, which the team orders has"),
        ("*.example.com", "a.example.com", "overlaps"),
        ("a.b.example.com", "*.example.com", "overlaps"),
        ("*.a.example.com", "*.example.com", "overlaps"),
        ("a.example.com", "*.a.example.com", "same validation record"),
        ("*.a.example.com", "ba.example.com", None),
        ("a.example.com", "b.a.example.com", None),
    ],
)
def test_no_two_teams_have_one_host(first, second, phrase):
    edits = {f"{WEB}.hosts": [first], OTHER: {"hosts": [second], "hostedZoneId": ZONE}}
    check(edits, "refused" if phrase else "accepted", phrase or "", config=with_web(config_of("dev")))


@pytest.mark.parametrize(
    ("edits", "phrase"),
    [
        ({"consul.ui": {"hostname": "orders.example.com", "hostedZoneId": ZONE}}, "which Consul's UI has"),
        (
            {f"{WEB}.webAclArn": WEB_ACL, "loadBalancerController.values.enableWafv2": False},
            "ignore the teams' webAclArn",
        ),
        ({"network.cidr": "198.18.0.0/16"}, "web.sourceRanges: defaults to the private ranges"),
        ({"network.loadBalancerSubnetIds": ["subnet-0a"]}, "is needed beside subnet ids"),
    ],
)
def test_it_agrees_with_the_other_sections(edits, phrase):
    check(edits, "refused", phrase, config=with_web(config_of("dev")))


def test_an_existing_vpc_must_offer_subnets_with_no_pods():
    config = with_web(with_workloads())
    check({}, "refused", "network.loadBalancerSubnetIds", "hold no pods", config=config)
    public = {f"{WEB}.scheme": "internet-facing", f"{WEB}.sourceRanges": ["0.0.0.0/0"]}
    check(public, "refused", "network.publicSubnetIds", f"{WEB} has an internet-facing", config=config)
