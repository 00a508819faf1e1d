"""What a preview says of an existing cluster. test_existing.py has the runs that follow."""

import pulumi
import pytest

from tests.support.existing import (
    ADDON,
    CLUSTER,
    ENTRY,
    NODES,
    Cleared,
    access_only,
    mode,
    role,
    with_workloads,
)
from tests.support.stacks import DEPLOYER, minimal
from tests.support.verdict import edited, without_workers

NOT_FOUND, DENIED = "reading it: couldn't find resource", "StatusCode: 403, AccessDeniedException"
SUBNET, TABLE = "aws:ec2/getSubnet:getSubnet", "aws:ec2/getRouteTable:getRouteTable"
PUBLIC = {TABLE: {"routes": [{"cidrBlock": "0.0.0.0/0", "gatewayId": "igw-01"}]}}
VPC = {"vpcId": "vpc-0123456789abcdef0", "privateSubnetIds": ["subnet-01", "subnet-02"]}
AUTO_MODE = {CLUSTER: {"computeConfigs": [{"enabled": True, "nodeRoleArn": role("auto")}]}}


def dev(**edits):
    return edited({key.replace("__", "."): value for key, value in edits.items()}, with_workloads())


def without(*addons):
    return {ADDON: lambda args: NOT_FOUND if args["addonName"] in addons else {}}


def nodes(count, **more):
    return {NODES: {"scalingConfigs": [{"desiredSize": count}], "instanceTypes": ["m6i.xlarge"], **more}}


def tainted(key):
    return nodes(3, taints=[{"key": key, "effect": "NO_SCHEDULE"}])


def test_control_a_cluster_that_has_everything_draws_one_note():
    [note] = Cleared(dev()).accepted().warnings
    assert "does not judge what it runs already" in note
    assert Cleared(access_only()).accepted().warnings == []


@pytest.mark.parametrize(
    ("edits", "phrase"),
    [
        ({"cluster__version": "1.36"}, "cluster.version: is for a cluster that this stack creates"),
        ({"cluster__name": "legacy"}, "cluster.name: is for a cluster"),
        ({"cluster__authenticationMode": "API"}, "cluster.authenticationMode: is for a cluster"),
        ({"cluster__nodeGroups": {"a": {}}}, "cluster.nodeGroups: is for a cluster"),
        ({"cluster__privateAccess": {"cidrs": ["10.0.0.0/8"]}}, "cluster.privateAccess: is for a cluster"),
        ({"network__cidr": "10.1.0.0/16"}, "network.cidr: is for a new VPC"),
        ({"cluster__existing": "legacy"}, "must be a mapping"),
        ({"cluster__existing__name": None}, "cluster.existing.name: is required"),
        ({"cluster__existing__networkPolicyEnforced": None}, "networkPolicyEnforced: must be true"),
        ({"cluster__existing__networkPolicyEnforced": False}, "--cluster-name legacy --addon-name vpc-cni"),
        ({"cluster__existing__storageClass": None}, "storageClass: is required for consul"),
        ({"cluster__existing__nodeSecurityGroupIds": None}, "nodeSecurityGroupIds: is required"),
        (
            {"consul__ui__scheme": "internet-facing", "consul__ui__sourceRanges": ["8.8.8.8/32"]},
            "publicSubnetIds",
        ),
        ({"certManager__namespace": "security"}, "only says where your own runs"),
        ({"keda__namespace": "scaling"}, "only says where your own runs"),
        ({"keda__install": False, "keda__namespace": "orders"}, "belongs to the platform"),
        ({"certManager": {"install": False, "namespace": "keda-scalers"}}, "where your cert-manager or KEDA"),
        ({"network": VPC | {"vpcId": "vpc-0a"}}, "is not the cluster's. Set it to vpc-0b"),
    ],
)
def test_a_stack_file_that_cannot_suit_it_is_refused(edits, phrase):
    Cleared(dev(**edits), {CLUSTER: {"vpcConfig": {"vpcId": "vpc-0b"}}}).refused(phrase)


@pytest.mark.parametrize(
    ("invokes", "phrase"),
    [
        (
            {CLUSTER: NOT_FOUND, "aws:eks/getClusters:getClusters": {"names": ["Legacy"]}},
            "Did you mean Legacy?",
        ),
        ({CLUSTER: DENIED}, "Allow the caller eks:Describe*"),
        ({NODES: DENIED}, "Allow the caller eks:Describe*"),
        ({CLUSTER: {"status": "CREATING"}}, "aws eks wait cluster-active"),
        ({CLUSTER: {"status": "UPDATING"}}, "entries that this run would not see"),
        (mode("CONFIG_MAP"), "--name legacy --access-config authenticationMode=API_AND_CONFIG_MAP"),
        ({CLUSTER: {"accessConfigs": []}}, "is in mode CONFIG_MAP"),
        ({CLUSTER: {"kubernetesNetworkConfigs": [{"ipFamily": "ipv6"}]}}, "need IPv4"),
        ({CLUSTER: {"version": "1.29"}}, "--kubernetes-version 1.30"),
        (without("eks-pod-identity-agent"), "--cluster-name legacy --addon-name eks-pod-identity-agent"),
        (without("aws-ebs-csi-driver"), "--addon-name aws-ebs-csi-driver --pod-identity-associations"),
        ({ADDON: {"addonName": "cert-manager"}}, "has it as an add-on already"),
        (PUBLIC, "no private subnets in two zones"),
        ({SUBNET: {"mapPublicIpOnLaunch": True}}, "aws ec2 describe-subnets"),
        ({SUBNET: {"availabilityZone": "eu-west-1a"}}, "no private subnets in two zones"),
        (
            nodes(2),
            "update-nodegroup-config --region eu-west-1 --cluster-name legacy --nodegroup-name offline",
        ),
        (nodes(3, instanceTypes=["t3.micro"]), "enoughNodes: true"),
        (tainted("dedicated"), "does not tolerate dedicated:NoSchedule"),
        (nodes(9, amiType="WINDOWS_CORE_2022_x86_64"), "no managed group of Linux nodes"),
        ({"aws:eks/getNodeGroups:getNodeGroups": {"names": []}}, "no managed group of Linux nodes"),
        (
            {"aws:ec2/getSecurityGroups:getSecurityGroups": {"ids": ["sg-0a"]}},
            '["sg-0b"]: is no security group',
        ),
        ({ENTRY: DENIED}, "Allow the caller eks:DescribeAccessEntry"),
    ],
)
def test_what_the_cluster_lacks_is_refused_with_the_command(invokes, phrase):
    said = Cleared(dev(), invokes).refused(phrase)
    assert "cluster.nodeGroups" not in said.refusal


@pytest.mark.parametrize(
    ("edits", "invokes"),
    [
        ({}, nodes(3)),
        ({}, tainted("node.cilium.io/agent-not-ready")),
        ({}, nodes(0) | without("eks-pod-identity-agent", "aws-ebs-csi-driver") | AUTO_MODE),
        ({"cluster__existing__enoughNodes": True}, nodes(0)),
        ({"cluster__existing__selfManagedAddons": ["aws-ebs-csi-driver"]}, without("aws-ebs-csi-driver")),
        ({"keda": None, "loadBalancerController__install": False}, without("eks-pod-identity-agent")),
        ({"consul__servers": 5, "consul__values__server__nodeSelector": "team: data"}, nodes(6)),
        ({"network": VPC}, {NODES: {"subnetIds": []}, CLUSTER: {"vpcConfig": {"subnetIds": []}}}),
    ],
)
def test_what_has_another_answer_is_not_refused(edits, invokes):
    Cleared(dev(**edits), invokes).accepted()


def test_access_alone_needs_nothing_but_the_mode():
    lacking = {CLUSTER: {"version": "1.27", "kubernetesNetworkConfigs": [{"ipFamily": "ipv6"}]}}
    config = access_only(access=[{"principalArn": role("team"), "kubernetesGroups": ["team"]}])
    del config["cluster"]["deployerRoleArn"]
    Cleared(config, lacking | PUBLIC | nodes(0) | without("eks-pod-identity-agent")).accepted()


@pytest.mark.parametrize("config", [access_only(), dev()], ids=["access", "workloads"])
def test_the_dns_of_a_vpc_in_which_the_nodes_run_already_is_not_judged(config):
    own_dns = {"enableDnsHostnames": False, "enableDnsSupport": False}
    Cleared(config, {"aws:ec2/getVpc:getVpc": own_dns}).accepted()


def test_stated_subnets_must_be_private():
    Cleared(dev(network=VPC), PUBLIC).refused("network.privateSubnetIds[0]", "is public")


def test_consuls_address_is_judged_by_the_clusters_own_range():
    config = dev(consul={"dns": {"clusterIp": "10.100.0.53"}})
    for cidr, verdict in ("10.100.0.0/16", Cleared.accepted), ("172.20.0.0/16", Cleared.refused):
        verdict(Cleared(config, {CLUSTER: {"kubernetesNetworkConfigs": [{"serviceIpv4Cidr": cidr}]}}))


def test_nodes_outside_the_stated_security_groups_are_counted():
    def instances(args):
        return {"ids": ["i-1"] if len(args["filters"]) == 2 else ["i-1", "i-2"]}

    said = Cleared(dev(), {"aws:ec2/getInstances:getInstances": instances}).accepted()
    assert "1 of 2 nodes have none of these" in said.warned


@pytest.mark.parametrize(
    ("declared", "invokes", "phrase"),
    [
        ("EC2_LINUX", {NODES: {"nodeRoleArn": role("nodes")}}, "EKS keeps for its nodes"),
        (
            "EC2",
            {CLUSTER: {"computeConfigs": [{"nodeRoleArn": role("eks/nodes")}]}},
            "EKS keeps for its nodes",
        ),
        ("FARGATE_LINUX", {ENTRY: {"principalArn": role("nodes"), "type": "FARGATE_LINUX"}}, "EKS keeps"),
        ("EC2_WINDOWS", {ENTRY: {"principalArn": role("nodes"), "type": "EC2_LINUX"}}, "of type EC2_LINUX"),
    ],
)
def test_an_entry_that_cannot_be_adopted_is_refused(declared, invokes, phrase):
    config = access_only(access=[{"principalArn": role("nodes"), "type": declared}])
    Cleared(config, invokes).refused("cluster.access[0].principalArn", phrase)


def test_adoption_names_the_policies_that_stay():
    policies = [
        f"arn:aws:eks::aws:cluster-access-policy/AmazonEKS{n}Policy" for n in ("ClusterAdmin", "Edit")
    ]
    attached = {"associatedAccessPolicies": [{"policyArn": arn} for arn in policies]}
    said = Cleared(
        access_only(), {ENTRY: {"principalArn": DEPLOYER}}, {"list-associated-access-policies": attached}
    )
    [notice] = said.accepted().warnings
    assert [arn in notice for arn in policies] == [False, True]


def test_without_a_deployer_every_admin_outlives_the_stack():
    access = [{"principalArn": role("a"), "grant": "admin"}, {"principalArn": role("b"), "username": "b"}]
    config = access_only(access=access)
    del config["cluster"]["deployerRoleArn"]
    plan = Cleared(config).accepted().plan
    kept = {each.inputs["principalArn"]: each.request.retainOnDelete for each in plan if "aws:" in each.type}
    assert kept == {role("a"): True, role("b"): False}


def state(component, **children):
    urn = f"urn:pulumi:test::eks-platform::eks-platform:cluster:{component}"
    kinds = {"entry": "aws:eks/accessEntry:AccessEntry", "kept": "eks-platform:cluster:Kept"}
    name = "cluster-111122223333-role-team"
    return {f"{urn}::cluster": {}} | {f"{urn}${kinds[kind]}::{name}": each for kind, each in children.items()}


def test_an_entry_that_is_never_deleted_cannot_be_replaced():
    held = {"principalArn": role("team"), "clusterName": "legacy", "type": "STANDARD"}
    config = access_only(access=[{"principalArn": role("team"), "type": "EC2_LINUX"}])
    Cleared(config, state=state("ExistingCluster", entry=held)).accepted()
    Cleared(config, state=state("ExistingCluster", entry=held, kept={})).refused(
        "which the stack never deletes"
    )


@pytest.mark.parametrize(("name", "warned"), [("API", False), ("API_AND_CONFIG_MAP", True)])
def test_mixed_mode_warns_of_a_new_entry_and_refuses_a_removed_one(name, warned):
    assert ("hides its principal's aws-auth line" in Cleared(access_only(), mode(name)).warned) == warned
    before = state("Cluster", entry={"principalArn": role("team")})
    ours = Cleared(minimal(authenticationMode=name), state=before)
    assert ("aws-auth line for it applies again" in ours.refusal) == bool(ours.refusal) == warned


def test_a_cluster_that_the_run_creates_cannot_have_the_users_own_programs():
    config = edited(
        {"keda.install": False, "certManager.install": False, "loadBalancerController.install": False},
        without_workers(),
    )
    Cleared(config).refused("(3 problems)", "keda.install", "cannot run yours yet")


def by_output(arn, name="mine"):
    return lambda platform: platform.cluster.grant_admin(pulumi.Output.from_input(arn), name=name)


def test_a_principal_that_is_an_output_is_vetted_once_it_is_known():
    Cleared(access_only(), {ENTRY: {"principalArn": role("a")}}, then=by_output(role("a"))).refused("as text")
    Cleared(access_only(), then=by_output(role("offline-nodes"))).refused("EKS keeps for its nodes")
    held = state("ExistingCluster", entry={"principalArn": role("team"), "clusterName": "legacy"})
    Cleared(access_only(), state=held, then=by_output(role("team"))).refused("has its entry under the name")

    config = access_only()
    del config["cluster"]["deployerRoleArn"]
    assert (
        Cleared(config, then=by_output(role("a"))).accepted().plan.one("AccessEntry").request.retainOnDelete
    )


def test_the_last_admin_cannot_be_narrowed_by_adoption_or_afterwards():
    admin = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"
    config = access_only(
        access=[{"principalArn": role("team"), "policies": [{"arn": admin, "namespaces": ["a"]}]}]
    )
    whole = {"principalArn": role("team"), "policyArn": admin, "accessScope": {"type": "cluster"}}
    live = (
        {ENTRY: {"principalArn": role("team")}},
        {"list-associated-access-policies": {"associatedAccessPolicies": [whole]}},
    )
    held = state("ExistingCluster", entry={"principalArn": role("team"), "clusterName": "legacy"})
    [entry] = [urn for urn in held if "AccessEntry" in urn]
    association = entry.replace("accessEntry:AccessEntry", "accessPolicyAssociation:AccessPolicyAssociation")
    held[f"{association}/AmazonEKSClusterAdminPolicy"] = whole

    assert "goes from the whole cluster to a" in Cleared(config, *live).accepted().warned
    Cleared(config, state=held).accepted()
    del config["cluster"]["deployerRoleArn"]
    Cleared(config, *live).refused("with no admin")
    Cleared(config, state=held).refused("with no admin")


def test_a_grant_that_left_the_stack_file_is_refused_before_the_users_code_runs():
    held = {"principalArn": role("team"), "clusterName": "legacy"}
    for in_file in True, False:
        ran = []
        before = state("ExistingCluster", entry=held, kept={"inStackFile": in_file})
        Cleared(access_only(), state=before, then=ran.append).refused("delete-access-entry")
        assert bool(ran) != in_file


def test_every_other_entry_waits_for_the_deployers_policy():
    registered = Cleared(access_only(access=[{"principalArn": role("a"), "grant": "admin"}])).accepted().plan
    first = registered.one("AccessPolicyAssociation", "role-deployer")
    assert first.urn in registered.one("AccessEntry", "role-a").dependencies
