"""States that the stand-in providers do not produce. The engine tests have the transitions."""

import pytest

from components.base.aws.account import Account
from components.base.checks.deployed import Deployed
from components.consul.values import chart_values
from components.platform.context import StackContext
from components.platform.guard.guard import check_changes, relocation_problems
from eks_platform_core.keys import merged
from tests.support.stacks import DEPLOYER, config_of, minimal, stack_of

CLUSTER = "eks-platform:cluster:Cluster$eks:index:Cluster$aws:eks/cluster:Cluster"
ENDPOINT = "eks-platform:cluster:Cluster$aws:ec2/securityGroup:SecurityGroup"
DATABASE = "eks-platform:temporal:Database$aws:rds/instance:Instance"
# When the wait for a new cluster fails, the AWS provider records the inputs and nothing that AWS computes.
HALF_MADE = {
    CLUSTER: {
        "arn": "",
        "name": "ours",
        "version": "1.36",
        "accessConfig": {"authenticationMode": "API", "bootstrapClusterCreatorAdminPermissions": False},
        "kubernetesNetworkConfig": {"serviceIpv4Cidr": "172.20.0.0/16"},
        "vpcConfig": {"subnetIds": ["subnet-0b", "subnet-0a"], "vpcId": ""},
    },
    ENDPOINT: {"arn": "arn:aws:ec2:eu-west-1:111122223333:security-group/sg-01", "vpcId": "vpc-01"},
    DATABASE: {"arn": None, "engineVersion": "17", "allocatedStorage": 20.0},
}


def state(outputs, name=None, own=None):
    """Each resource with its component, both called `name` or what the platform would call them."""
    found = {}
    for types, each in outputs.items():
        called = name or types.split(":")[1]
        found[f"urn:pulumi:dev::eks-platform::{types.split('$')[0]}::{called}"] = own or {}
        found[f"urn:pulumi:dev::eks-platform::{types}::{called}"] = each
    return found


def deployed(outputs):
    return Deployed(state(outputs))


def test_the_region_is_that_of_our_own_finished_resources():
    users = {"aws:acm/certificate:Certificate": {"arn": "arn:aws:acm:us-east-1:111122223333:certificate/a"}}
    elsewhere = Account("111122223333", "us-east-2")
    assert list(relocation_problems(deployed(users), elsewhere)) == []
    (problem,) = relocation_problems(deployed(users | HALF_MADE), elsewhere)
    assert "from eu-west-1 to us-east-2" in problem.message


@pytest.mark.parametrize(
    ("vpc", "subnets", "phrases"),
    [
        ("vpc-01", "ab", []),
        ("vpc-01", "abc", ["add this line under eks-platform:acknowledge"]),
        ("vpc-01", "ac", ["RDS cannot leave a subnet"]),
        ("vpc-02", "cd", ["the database cannot move to another VPC"]),
    ],
)
def test_an_existing_vpc_after_a_cluster_failed_to_come_up(vpc, subnets, phrases):
    network = {"vpcId": vpc, "privateSubnetIds": [f"subnet-0{letter}" for letter in subnets]}
    stack = stack_of(config_of("dev") | {"network": network})
    problems, *_ = check_changes(StackContext.of(stack, deployed(HALF_MADE), "ours", DEPLOYER))
    for problem, phrase in zip(problems, phrases, strict=True):
        assert phrase in problem.message


@pytest.mark.parametrize(
    ("before", "after", "phrases"),
    [
        ({"server": {"storageClass": "fast"}}, {}, ["from fast to gp3-encrypted"]),
        ({}, {"server": {"storage": "20Gi"}}, ["from 10Gi to 20Gi"]),
        ({}, {"global": {"domain": "example"}}, ["carry the old name"]),
        (
            {},
            {"global": {"tls": {"caCert": {"secretName": "a"}, "caKey": {"secretName": "a"}}}},
            ["acknowledge"],
        ),
        ({"global": {"gossipEncryption": {"secretName": "mine"}}}, {}, ["acknowledge"]),
        ({"server": {"ports": {"serflan": {"port": 8301.0}}}}, {"global": {"domain": "consul"}}, []),
    ],
)
def test_consul_is_compared_by_its_merged_values(before, after, phrases):
    config = config_of("dev")
    ours = chart_values(stack_of(config).settings.consul, storage_class="gp3-encrypted", keep_volumes=False)
    state = deployed(
        {"eks-platform:consul:Consul$kubernetes:helm.sh/v3:Release": {"values": merged(ours, before)}}
    )
    config["consul"]["values"] = after
    problems, *_ = check_changes(StackContext.of(stack_of(config), state, "ours", DEPLOYER))
    for problem, phrase in zip(problems, phrases, strict=True):
        assert phrase in problem.message


HOME = "eks-platform:temporal:Temporal$kubernetes:core/v1:Namespace"
CONSUL = "eks-platform:consul:Consul$kubernetes:"


def removal(outputs, sections=()):
    """What is said when the stack file has no workload. A cluster in `outputs` is otherwise as wanted."""
    stack = stack_of(
        minimal() | {"network": {"vpcId": "vpc-01", "privateSubnetIds": ["subnet-0a", "subnet-0b"]}}
    )
    problems, *_ = check_changes(StackContext.of(stack, Deployed(outputs, sections), "ours", DEPLOYER))
    return " ".join(map(str, problems))


@pytest.mark.parametrize(
    ("name", "own", "sections", "judged"),
    [
        ("temporal", {}, (), True),
        ("orders", {}, (), False),
        ("temporal-reports", {}, (), False),
        ("temporal", {"standalone": True}, (), False),
        ("temporal", {"standalone": True}, ("temporal",), True),
    ],
)
def test_only_the_platforms_own_components_are_judged(name, own, sections, judged):
    outputs = state({DATABASE: HALF_MADE[DATABASE]}, name, own)
    assert ("from installed to removed" in removal(outputs, sections)) == judged


def test_a_users_component_beside_ours_is_not_taken_for_it():
    outputs = state({DATABASE: {"whose": "theirs"}}, "temporal-reports") | state(
        {DATABASE: {"whose": "ours"}}
    )
    outputs[f"urn:pulumi:dev::eks-platform::{DATABASE}::given-our-parent"] = {"whose": "theirs"}
    assert Deployed(outputs).of("temporal").all("Instance") == {"temporal": {"whose": "ours"}}


def namespace(protection):
    annotations = {"eks-platform/deletion-protection": protection} if protection else None
    return {"kind": "Namespace", "metadata": {"annotations": annotations}}


@pytest.mark.parametrize(
    ("cluster", "resources", "protected"),
    [
        (False, {DATABASE: {"deletionProtection": True}}, True),
        (True, {DATABASE: {"deletionProtection": False}}, False),
        (False, {DATABASE: {"deletionProtection": False}, HOME: namespace("true")}, True),
        (True, {HOME: namespace("false")}, False),
        (True, {HOME: namespace(None)}, True),
        (False, {HOME: namespace(None)}, False),
        (
            False,
            {f"{CONSUL}helm.sh/v3:Release": {"id": "a"}, f"{CONSUL}core/v1:Namespace": namespace("true")},
            True,
        ),
    ],
)
def test_protection_is_that_of_what_would_be_deleted(cluster, resources, protected):
    ours = HALF_MADE | {CLUSTER: HALF_MADE[CLUSTER] | {"deletionProtection": cluster}}
    said = removal(state(ours | resources))
    assert "from installed to removed" in said
    assert ("deletionProtection: false" in said) == protected
