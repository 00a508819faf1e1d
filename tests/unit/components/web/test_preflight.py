"""What AWS and the state say of a team's `web`, before any resource is registered."""

import pytest

from tests.support.deployed import redeployed
from tests.support.existing import CLUSTER, NODES, STATED, Cleared, access_only
from tests.support.stacks import OUTPUTS, minimal
from tests.support.verdict import edited

WEB, ZONE = "namespaces.shop.web", "Z0123456789"
WEB_ACL = "arn:aws:wafv2:eu-west-1:111122223333:regional/webacl/shop/1a"
CERTIFICATE = "arn:aws:acm:eu-west-1:111122223333:certificate/1"
RECORDS, SUBNET = "aws:route53/getRecords:getRecords", "aws:ec2/getSubnet:getSubnet"
SHOP = {
    "namespaces": {
        "shop": {"web": {"hosts": ["shop.example.com", "*.shop.example.com"], "hostedZoneId": ZONE}}
    }
}
OURS = minimal(publicAccessCidrs=["203.0.113.0/24"]) | SHOP
NETWORK = {
    "vpcId": "vpc-0a",
    "privateSubnetIds": ["subnet-0a", "subnet-0b"],
    "loadBalancerSubnetIds": ["subnet-2a", "subnet-2b"],
}
EXISTING = access_only(existing=STATED) | SHOP | {"network": NETWORK}


def records(name, type_):
    return {RECORDS: {"resourceRecordSets": [{"name": name, "type": type_}]}}


@pytest.mark.parametrize(
    ("answers", "phrase"),
    [
        (records("shop.example.com.", "CNAME"), 'hosts[0] = "shop.example.com": has a record of type CNAME'),
        (records("\\052.shop.example.com.", "A"), "hosts[1]"),
        ({"aws:route53/getZone:getZone": {"name": "example.org"}}, "Use a name like shop.example.org"),
        ({"aws:route53/getZone:getZone": {"privateZone": True}}, "is a private zone"),
    ],
)
def test_a_zone_that_cannot_take_the_hosts_is_refused(answers, phrase):
    Cleared(OURS, answers).refused(phrase)


def test_a_record_of_another_type_is_no_obstacle_and_a_denied_list_only_warns():
    Cleared(OURS, records("shop.example.com.", "TXT")).accepted()
    assert "route53:ListResourceRecordSets" in Cleared(OURS, {RECORDS: "AccessDenied"}).accepted().warned


@pytest.mark.parametrize(
    ("names", "refused"),
    [(["*.example.com", "*.shop.example.com"], None), (["*.example.com"], 1), (["*.shop.example.com"], 0)],
)
def test_a_certificate_of_your_own_must_cover_each_host(names, refused):
    config = edited({f"{WEB}.hostedZoneId": None, f"{WEB}.certificateArn": CERTIFICATE}, OURS)
    answer = {"Certificate": {"Status": "ISSUED", "SubjectAlternativeNames": names}}
    run = Cleared(config, commands={"describe-certificate": answer})
    run.accepted() if refused is None else run.refused(
        "(1 problem)", f"hosts[{refused}]", "is not in the cert"
    )


def test_a_second_run_takes_its_own_records_for_its_own():
    assert WEB not in redeployed(OURS, {}, invokes=records("shop.example.com.", "A")).accepted().warned


def test_the_certificate_that_the_stack_made_is_not_yours_to_name(monkeypatch):
    kind = "aws:acm/certificate:Certificate"
    monkeypatch.setitem(OUTPUTS, kind, lambda args, made=OUTPUTS[kind]: made(args) | {"arn": CERTIFICATE})
    config = edited({f"{WEB}.hosts": ["mine.example.com"]}, OURS)
    switched = {f"{WEB}.hostedZoneId": None, f"{WEB}.certificateArn": CERTIFICATE}
    redeployed(config, switched).refused("goes with that key")


@pytest.mark.parametrize("host", ["shop.example.com", "*.shop.example.com"])
def test_a_host_or_its_validation_record_moves_to_another_team_in_two_runs(host):
    other = {"hosts": [host], "hostedZoneId": ZONE}
    moved = {f"{WEB}.hosts": ["old.example.com"], "namespaces.store.web": other}
    redeployed(edited({f"{WEB}.hosts": ["shop.example.com"]}, OURS), moved).refused(
        "store.web.hosts[0]", "remove the host there in one run"
    )


def test_a_new_scheme_needs_an_acknowledgement():
    public = {f"{WEB}.scheme": "internet-facing", f"{WEB}.sourceRanges": ["0.0.0.0/0"]}
    redeployed(OURS, public).refused(f'{{key: {WEB}.scheme, old: "internal", new: "internet-facing"}}')
    line = {"key": f"{WEB}.scheme", "old": "internal", "new": "internet-facing"}
    run = redeployed(OURS, public | {"acknowledge": [line]}).accepted()
    assert "acknowledge" not in run.warned


def test_a_web_acl_is_detached_before_its_key_goes():
    guarded = edited({f"{WEB}.webAclArn": WEB_ACL}, OURS)
    redeployed(guarded, {f"{WEB}.webAclArn": None}).refused("would keep its", "webAclArn: none")
    detaching = redeployed(guarded, {f"{WEB}.webAclArn": "none"}).accepted().plan
    assert detaching.one("Release").inputs["values"]["enableWafv2"]
    detached = edited({f"{WEB}.webAclArn": "none"}, OURS)
    redeployed(detached, {f"{WEB}.webAclArn": None}).accepted()
    redeployed(detached, {f"{WEB}.webAclArn": None}, without=":Ingress::").refused("would keep its")


@pytest.mark.parametrize("key", [WEB, "namespaces"])
def test_a_removal_that_the_cluster_was_not_asked_about_says_so(key):
    assert (
        "while an Ingress has the class eks-platform-shop" in redeployed(OURS, {key: None}).accepted().warned
    )


@pytest.mark.parametrize("install", [True, False])
def test_on_an_existing_cluster_the_policy_admits_the_listed_subnets(install):
    registered = Cleared(EXISTING | {"loadBalancerController": {"install": install}}).accepted().plan
    assert registered.one("IngressClassParams").inputs["spec"]["subnets"]["ids"] == ["subnet-2a", "subnet-2b"]
    [rule] = registered.one("NetworkPolicy", "shop").inputs["spec"]["ingress"]
    assert [peer["ipBlock"]["cidr"] for peer in rule["from"][1:]] == ["10.0.224.0/22", "10.0.228.0/22"]
    assert len(registered.of("Release")) == install


@pytest.mark.parametrize(
    ("subnets", "answers", "phrase"),
    [
        (["subnet-0a", "subnet-0b"], {}, "holds pods"),
        (["subnet-2a", "subnet-2b"], {NODES: {"subnetIds": ["subnet-2b"]}}, '[1] = "subnet-2b": holds pods'),
        (["subnet-2a", "subnet-2b"], {CLUSTER: {"kubernetesNetworkConfigs": [{"ipFamily": "ipv6"}]}}, "IPv6"),
        (["subnet-2a"], {}, "has no subnet in eu-west-1b"),
        (["subnet-2a", "subnet-2b"], {SUBNET: {"cidrBlock": "10.0.0.0/28"}}, "List a /27 or larger"),
    ],
)
def test_subnets_that_will_not_do_are_refused(subnets, answers, phrase):
    Cleared(edited({"network.loadBalancerSubnetIds": subnets}, EXISTING), answers).refused(phrase)
