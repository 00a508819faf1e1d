"""What `web` registers. tests/live/load_balancer shows what the real controller builds from it."""

import ipaddress
import json

import pytest

from components.web.names import group_name
from components.web.objects import own_ingress
from components.web.settings import WebSettings
from tests.support.stacks import minimal, plan, plan_of

WEB = {"hosts": ["shop.example.com"], "hostedZoneId": "Z0123456789"}


def admitted(registered, team):
    [rule] = registered.one("NetworkPolicy", team).inputs["spec"]["ingress"]
    return {peer["ipBlock"]["cidr"] for peer in rule["from"] if "ipBlock" in peer}


@pytest.mark.parametrize(
    ("cidr", "more", "tier"),
    [
        ("10.0.0.0/16", {}, "load-balancer"),
        ("10.0.0.0/21", {}, "load-balancer"),
        ("10.0.0.0/22", {}, "public"),  # Subnets of their own would be too small.
        ("10.0.0.0/16", {"scheme": "internet-facing", "sourceRanges": ["0.0.0.0/0"]}, "public"),
    ],
)
def test_the_network_policy_admits_the_load_balancers_subnets_and_no_node_is_in_them(cidr, more, tier):
    config = minimal(publicAccessCidrs=["203.0.113.0/24"]) | {"namespaces": {"shop": {"web": WEB | more}}}
    registered = plan_of(config | {"network": {"cidr": cidr, "zones": ["eu-west-1a", "eu-west-1b"]}})
    subnets = {f"{each.name}-id": each.inputs["cidrBlock"] for each in registered.of("Subnet")}
    used = registered.one("IngressClassParams").inputs["spec"]["subnets"]["ids"]
    assert used == [f"network-{tier}-eu-west-1{zone}-id" for zone in "ab"]
    assert admitted(registered, "shop") == {subnets[each] for each in used}
    assert not set(used) & set(registered.one("NodeGroup").inputs["subnetIds"])
    ranges = list(map(ipaddress.ip_network, subnets.values()))
    assert sum(first.overlaps(second) for first in ranges for second in ranges) == len(ranges)
    assert len(subnets) == (6 if tier == "load-balancer" else 4)


def test_a_wildcard_shares_its_parents_validation_record_and_has_an_alias_of_its_own():
    everything = plan("everything")
    certificate = everything.one("aws:acm/certificate:Certificate", "orders").inputs
    assert certificate["domainName"] == "orders.example.com"
    assert certificate["subjectAlternativeNames"] == ["*.orders.example.com"]
    records = [each.inputs for each in everything.of("Record") if each.name.startswith("orders_")]
    assert sorted((each["name"], each["type"]) for each in records) == [
        ("*.orders.example.com", "A"),
        ("_a.orders.example.com.", "CNAME"),
        ("orders.example.com", "A"),
    ]
    assert {each["aliases"][0]["name"] for each in records if each["type"] == "A"} == {"alb.example.com"}
    assert not [each for each in everything if each.type.startswith("aws:") and each.name.startswith("shop")]


def test_the_companys_tags_reach_the_certificate_the_subnets_and_the_class():
    everything = plan("everything")
    assert everything.one("aws:acm/certificate:Certificate", "orders").inputs["tags"]["CostCenter"] == "42"
    assert everything.one("Subnet", "network-load-balancer-eu-west-1a").inputs["tags"]["CostCenter"] == "42"
    for parameters in everything.of("IngressClassParams"):
        assert {"key": "CostCenter", "value": "42"} in parameters.inputs["spec"]["tags"]


@pytest.mark.parametrize(("stack", "has_web_acl"), [("everything", True), ("prod", False)])
def test_the_controller_may_use_waf_only_if_a_team_has_a_web_acl(stack, has_web_acl):
    registered, name = plan(stack), "load-balancer-controller"
    assert registered.one("Release", name).inputs["values"]["enableWafv2"] is has_web_acl
    statements = json.loads(registered.one("RolePolicy", name).inputs["policy"])["Statement"]
    attaching = [each["Resource"] for each in statements if "wafv2:AssociateWebACL" in each["Action"]]
    named = {each.inputs["spec"].get("wafv2AclArn") for each in registered.of("IngressClassParams")} - {None}
    assert {arn for arns in attaching for arn in arns if ":wafv2:" in arn} == named
    assert bool(named) is has_web_acl


def test_the_longest_namespaces_get_groups_of_their_own_that_the_controller_takes():
    first, second = (group_name("a" * 62 + last) for last in "bc")
    assert first != second
    assert len(first) == 63


def test_our_ingress_is_new_for_each_change_that_the_controller_must_apply_and_for_no_other():
    hosts = ["a.example.com", "b.example.com"]
    base = WEB | {"hosts": hosts, "sourceRanges": ["203.0.113.0/24"]}
    changes = [
        {},
        {"hosts": hosts[:1]},
        {"scheme": "internet-facing"},
        {"sourceRanges": ["203.0.113.0/25"]},
        {"hostedZoneId": "Z9876543210"},
        {"webAclArn": "none"},
    ]
    webs = (WebSettings.parse(base | change) for change in [*changes, {"hosts": hosts[::-1]}])
    metadata = [json.dumps(own_ingress("shop", web)["metadata"]) for web in webs]
    assert (len(set(metadata)), metadata[-1]) == (len(changes), metadata[0])
    assert plan("prod").one("Ingress").request.replaceOnChanges == ["metadata"]


def test_only_the_namespaces_with_a_load_balancer_get_readiness_gates():
    patches = [each.inputs["metadata"] for each in plan("everything").of("NamespacePatch")]
    gated = {each["name"] for each in patches if "elbv2.k8s.aws/pod-readiness-gate-inject" in each["labels"]}
    assert gated == {"orders", "shop"} < {each["name"] for each in patches}
