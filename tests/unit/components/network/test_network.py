import ipaddress
import itertools

import pytest

from components.base.problems import Refusal
from tests.support.stacks import minimal, plan, plan_of

ZONES = "aws:index/getAvailabilityZones:getAvailabilityZones"
EXISTING = minimal() | {"network": {"vpcId": "vpc-01", "privateSubnetIds": ["subnet-0b", "subnet-0a"]}}


def existing(vpc=None, subnet=None):
    def found(args):
        return {"vpcId": "vpc-01", "availabilityZone": f"eu-west-1{args['id'][-1]}", **(subnet or {})}

    answer = {"cidrBlock": "10.5.0.0/16", "enableDnsSupport": True, "enableDnsHostnames": True, **(vpc or {})}
    return plan_of(EXISTING, {"aws:ec2/getVpc:getVpc": answer, "aws:ec2/getSubnet:getSubnet": found})


def test_subnets_fit_the_vpc_and_carry_the_load_balancer_tags():
    subnets = plan("dev").of("Subnet")
    ranges = [ipaddress.ip_network(subnet.inputs["cidrBlock"]) for subnet in subnets]
    assert len(ranges) == 6
    assert all(each.subnet_of(ipaddress.ip_network("10.0.0.0/16")) for each in ranges)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(ranges, 2))
    for subnet in subnets:
        tag = "kubernetes.io/role/elb" if "public" in subnet.name else "kubernetes.io/role/internal-elb"
        assert subnet.inputs["tags"][tag] == "1"
        assert subnet.inputs["mapPublicIpOnLaunch"] is False


@pytest.mark.parametrize(("stack", "gateways"), [("dev", "aaa"), ("prod", "abc")])
def test_each_zone_leaves_through_its_own_nat_gateway_if_it_has_one(stack, gateways):
    routes = sorted(plan(stack).of("Route", "private"), key=lambda route: route.name)
    assert [route.inputs["natGatewayId"] for route in routes] == [
        f"network-eu-west-1{z}-id" for z in gateways
    ]


def test_flows_are_logged_and_the_default_group_is_closed():
    assert plan("dev").one("FlowLog").inputs["trafficType"] == "ALL"
    group = plan("dev").one("DefaultSecurityGroup").inputs
    assert (group["ingress"], group["egress"]) == ([], [])


def test_a_region_with_two_usable_zones_needs_them_named():
    two = {ZONES: {"names": ["us-west-1a", "us-west-1c"]}}
    with pytest.raises(Refusal, match="EKS can use only us-west-1a, us-west-1c"):
        plan_of(minimal(), two)
    named = plan_of(minimal() | {"network": {"zones": ["us-west-1c", "us-west-1a"]}}, two)
    assert len(named.of("NatGateway")) == 2


def test_an_existing_vpc_is_used_and_not_changed():
    registered = existing()
    assert [r.type for r in registered if "Network$" in r.urn] == []
    assert registered.one("NodeGroup").inputs["subnetIds"] == ["subnet-0a", "subnet-0b"]


@pytest.mark.parametrize(
    ("found", "message"),
    [
        ({"vpc": {"enableDnsHostnames": False}}, "DNS resolution and hostnames"),
        ({"subnet": {"vpcId": "vpc-02"}}, "is in vpc-02"),
        ({"subnet": {"availabilityZone": "eu-west-1a"}}, "all in one zone"),
        ({"subnet": {"availabilityZoneId": "use1-az3"}}, "where EKS does not run"),
        ({"subnet": {"mapPublicIpOnLaunch": True}}, "Use a private subnet"),
    ],
)
def test_an_existing_vpc_that_cannot_hold_a_cluster_is_refused(found, message):
    with pytest.raises(Refusal, match=message):
        existing(**found)
