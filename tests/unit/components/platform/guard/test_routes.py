"""Whether a stated route reaches the endpoint, on day one and after an edit."""

import pytest

from components.base.checks.context import NetworkInfo
from components.base.checks.deployed import Deployed
from components.base.problems import Refusal
from components.platform.context import StackContext
from components.platform.guard.routes import new_vpc, outside_routes, tailnet
from components.platform.preflight.preflight import tailnet_problems
from eks_platform_core.messages import STATE_UNKNOWN
from tests.support.stacks import DEPLOYER, minimal, stack_of

VPC = NetworkInfo(("10.0.0.0/16",), (), private_ranges=("10.0.0.0/18", "10.0.64.0/18", "10.0.128.0/18"))
WHOLE, OTHER, VPN, OFFICE = "10.0.0.0/16", "10.1.0.0/16", "192.168.0.0/16", "203.0.113.0/24"


def stack(connectors=None, public=(), **private):
    config = minimal(publicAccessCidrs=list(public), privateAccess=private)
    routed = {name: {"routes": routes} for name, routes in (connectors or {}).items()}
    return stack_of(config | {"tailscale": {"connectors": routed}})


def deployed(connectors=None, public=False, cidrs=()):
    resources = {
        "network:Network$aws:ec2/vpc:Vpc::network": {"cidrBlock": WHOLE},
        "cluster:Cluster$aws:eks/cluster:Cluster::cluster-eksCluster": {
            "vpcConfig": {"endpointPublicAccess": public}
        },
        "tailscale:Tailscale$kubernetes:core/v1:Namespace::tailscale": {},
        "cluster:Cluster$pulumi:providers:kubernetes::cluster": {},
        "network:Network::network": {},
        "cluster:Cluster::cluster": {},
        "tailscale:Tailscale::tailscale": {},
    }
    for cidr in cidrs:
        rule = f"aws:vpc/securityGroupIngressRule:SecurityGroupIngressRule::cluster-{cidr}"
        resources[f"cluster:Cluster${rule}"] = {"cidrIpv4": cidr}
    for name, routes in (connectors or {}).items():
        connector = {"metadata": {"name": name}, "spec": {"subnetRouter": {"advertiseRoutes": routes}}}
        kind = "kubernetes:tailscale.com/v1alpha1:Connector"
        resources[f"tailscale:Tailscale${kind}::tailscale-{name}"] = connector
    return Deployed({f"urn:pulumi:dev::p::eks-platform:{key}": each for key, each in resources.items()})


def outcome(wanted, state):
    run = StackContext.of(wanted, state, "a", DEPLOYER, network=VPC)
    return [type(found).__name__ for check in (new_vpc, tailnet, outside_routes) for found in check(run)]


@pytest.mark.parametrize(
    ("connectors", "reaches"),
    [
        ({"a": [WHOLE]}, True),
        ({"a": ["10.0.0.0/8"]}, True),
        ({"a": ["10.0.0.0/17"], "b": ["10.0.128.0/19", "10.0.160.0/19"]}, True),
        ({"a": [OTHER]}, False),
        ({"a": ["10.0.0.0/17"]}, False),
        ({"a": ["10.0.192.0/18", "172.20.0.0/16"]}, False),
    ],
)
def test_the_connectors_must_route_every_private_subnet(connectors, reaches):
    problems = list(tailnet_problems(stack(connectors, [OFFICE], tailnet=True).settings, VPC))
    assert [WHOLE in problem.message for problem in problems] == ([] if reaches else [True])


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"a": [WHOLE]}, {"a": [WHOLE, VPN]}, []),
        ({"a": [WHOLE], "b": [WHOLE]}, {"b": [WHOLE]}, []),
        ({"a": [OTHER]}, {"a": [WHOLE]}, ["Impossible"]),
        ({"a": [OTHER]}, {"a": [OTHER], "b": [WHOLE]}, ["Impossible"]),
        ({"a": [WHOLE]}, {"b": [WHOLE]}, ["Impossible"]),
        ({"a": [WHOLE]}, {"a": [OTHER], "b": [WHOLE]}, ["Impossible"]),
    ],
)
def test_the_only_route_must_be_running_and_stay(before, after, expected):
    assert outcome(stack(after, tailnet=True), deployed(before)) == expected
    assert outcome(stack(after, [OFFICE], tailnet=True), deployed(before)) == []


@pytest.mark.parametrize(
    ("private", "state", "expected"),
    [
        ({"cidrs": ["10.0.4.0/24"]}, Deployed(), ["Problem"]),
        ({"cidrs": ["10.0.4.0/24"]}, deployed(public=True), []),
        ({"cidrs": [WHOLE, OFFICE]}, Deployed(), ["Problem"]),
        ({"cidrs": [WHOLE, VPN]}, Deployed(), ["ConfigWarning"]),
        ({"cidrs": ["10.0.0.0/8"]}, Deployed(), ["ConfigWarning"]),
        ({"cidrs": ["10.0.0.0/8"]}, deployed(public=True), []),
        ({"cidrs": [WHOLE], "public": [OFFICE]}, Deployed(), []),
        ({"securityGroupIds": ["sg-01"], "public": [OFFICE]}, Deployed(), ["Problem"]),
        ({"cidrs": [VPN]}, Deployed(), ["ConfigWarning"]),
        ({"cidrs": [VPN]}, deployed(public=True, cidrs=[VPN]), ["ConfigWarning"]),
        ({"cidrs": [VPN]}, deployed(cidrs=[WHOLE]), ["ConfigWarning"]),
        ({"cidrs": [VPN]}, deployed(cidrs=[VPN]), []),
        ({"cidrs": [OFFICE]}, Deployed(), ["Destructive"]),
        ({"cidrs": [OFFICE]}, deployed(public=True), ["Destructive"]),
        ({"cidrs": [OFFICE]}, deployed(cidrs=[OFFICE]), []),
        ({"cidrs": ["10.0.192.0/24"]}, deployed(cidrs=[WHOLE]), []),
        ({"cidrs": ["10.0.255.0/28"]}, deployed(cidrs=[WHOLE]), ["Destructive"]),
        ({"cidrs": ["10.0.255.0/28"]}, deployed(cidrs=["10.0.255.0/28"]), []),
        ({"cidrs": ["172.20.0.0/16"]}, deployed(cidrs=[WHOLE]), ["Destructive"]),
        ({"cidrs": ["172.20.0.0/16", VPN]}, deployed(cidrs=[WHOLE]), ["ConfigWarning"]),
        ({"securityGroupIds": ["sg-01"]}, Deployed(), ["Problem"]),
        ({"securityGroupIds": ["sg-01"]}, deployed(public=True), []),
    ],
)
def test_a_route_from_outside_the_vpc_is_doubted_until_a_run_has_used_it(private, state, expected):
    assert outcome(stack(**private), state) == expected


@pytest.mark.parametrize(
    "route",
    [{"cidrs": [WHOLE]}, {"securityGroupIds": ["sg-01"]}, {"tailnet": True, "connectors": {"a": [WHOLE]}}],
)
def test_a_fault_of_the_first_run_only_warns_while_the_state_is_unknown(route, monkeypatch):
    assert outcome(stack(**route), Deployed()) == ["Problem"]
    monkeypatch.setenv(STATE_UNKNOWN, "true")
    assert outcome(stack(**route), Deployed()) == ["ConfigWarning"]


def test_the_last_route_cannot_go_together_with_the_objects():
    assert outcome(stack_of(minimal()), deployed(public=True)) == ["Impossible"]
    assert outcome(stack_of(minimal(publicAccessCidrs=[OFFICE])), deployed(public=True)) == []


@pytest.mark.parametrize("route", [{"public": ["127.0.0.1/32"]}, {"cidrs": ["169.254.0.0/16"]}])
def test_a_range_that_is_never_routed_is_refused(route):
    with pytest.raises(Refusal, match="never routed"):
        stack(**route)
