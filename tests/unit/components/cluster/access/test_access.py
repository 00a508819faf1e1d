import pulumi
import pulumi_aws as aws
import pytest

from components.base.aws.account import Account
from components.base.problems import Refusal
from components.cluster.component import Cluster
from components.cluster.settings.access import AccessPolicy, GroupRole, RbacRule
from components.cluster.settings.cluster import ClusterSettings
from tests.support.mocks import register
from tests.support.stacks import DEPLOYER, INVOKES, OUTPUTS, config_of, minimal, plan, plan_of

TEAM = "arn:aws:iam::111122223333:role/team"


def granted(grant, **settings):
    def program():
        cluster = ClusterSettings(version="1.36", deployer_role_arn=DEPLOYER, **settings)
        grant(
            Cluster(
                "c",
                cluster,
                account=Account("111122223333", "eu-west-1"),
                vpc_id="v",
                private_subnet_ids=["s"],
            )
        )

    roles = {"aws:iam/role:Role": lambda args: {"arn": f"arn:aws:iam::111122223333:role/{args.name}"}}
    return register(program, OUTPUTS | roles, INVOKES)


def access_of(registered):
    return {r.urn: r.inputs for r in registered if ":eks/access" in r.type or "rbac" in r.type}


def test_the_deployer_is_an_ordinary_admin_entry():
    association = plan("dev").one("AccessPolicyAssociation", "role-deployer/").inputs
    assert association["policyArn"] == "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"
    assert (association["principalArn"], association["accessScope"]) == (DEPLOYER, {"type": "cluster"})


def test_with_creator_admin_eks_makes_the_deployers_entry():
    registered = plan_of(minimal(bootstrapClusterCreatorAdminPermissions=True))
    assert registered.of("AccessEntry") == []
    assert [(each["principalArn"], each["type"]) for each in registered.exported["access"]] == [
        (DEPLOYER, "creator")
    ]


def test_node_entries_send_no_groups_and_standard_ones_an_empty_list():
    assert "kubernetesGroups" not in plan("everything").one("AccessEntry", "karpenter").inputs
    assert plan("everything").one("AccessEntry", "preview").inputs["kubernetesGroups"] == []


def test_reordering_changes_nothing():
    config = config_of("everything")
    config["cluster"]["access"].reverse()
    for entry in config["cluster"]["access"]:
        entry.get("kubernetesGroups", []).reverse()
        for policy in entry.get("policies", []):
            policy.get("namespaces", []).reverse()
    assert access_of(plan_of(config)) == access_of(plan("everything"))


def test_one_policy_twice_is_one_association():
    policies = [{"name": "AmazonEKSViewPolicy", "namespaces": [name]} for name in "ba"]
    registered = plan_of(minimal(access=[{"principalArn": TEAM, "policies": policies}]))
    scope = registered.one("AccessPolicyAssociation", "team").inputs["accessScope"]
    assert scope == {"type": "namespace", "namespaces": ["a", "b"]}


@pytest.mark.parametrize(("region", "partition"), [("cn-north-1", "aws-cn"), ("us-gov-west-1", "aws-us-gov")])
def test_every_arn_is_in_the_regions_partition(region, partition):
    config = minimal(deployerRoleArn=DEPLOYER.replace(":aws:", f":{partition}:")) | {"aws:region": region}
    inputs = str([resource.inputs for resource in plan_of(config)]).replace("arn:aws:mock", "")
    assert f"arn:{partition}:eks::aws:cluster-access-policy/" in inputs
    assert "arn:aws:" not in inputs


def test_the_output_says_who_can_do_what():
    assert {
        "principalArn": "arn:aws:iam::111122223333:role/orders-team",
        "type": "STANDARD",
        "policies": {"AmazonEKSEditPolicy": ["orders"]},
        "kubernetesGroups": ["orders"],
    } in plan("dev").exported["access"]


@pytest.mark.parametrize(
    "grant",
    [
        lambda cluster: cluster.grant_admin(TEAM),
        lambda cluster: cluster.grant_admin(pulumi.Output.from_input(TEAM), name="team"),
        lambda cluster: cluster.grant_admin(aws.iam.Role("team", assume_role_policy="{}")),
    ],
)
def test_a_grant_takes_an_arn_an_output_or_a_role(grant):
    registered = granted(grant)
    assert registered.one("AccessPolicyAssociation", "team").inputs["principalArn"] == TEAM
    assert not any(resource.is_object for resource in registered)


def test_read_only_grants_share_a_role_that_sees_nodes_and_no_secrets():
    registered = granted(lambda cluster: [cluster.grant_read_only(f"{TEAM}-{n}") for n in "ab"])
    seen = {name for rule in registered.one("ClusterRole").inputs["rules"] for name in rule["resources"]}
    assert {"nodes", "scaledobjects", "connectors"} <= seen
    assert not {"secrets", "*"} & seen
    group = registered.one("ClusterRoleBinding").inputs["subjects"][0]["name"]
    assert registered.one("AccessEntry", "team-a").inputs["kubernetesGroups"] == [group]


def test_a_general_grant_creates_the_role_behind_its_group():
    role = GroupRole(namespaces=["orders"], rules=[RbacRule(resources=["pods"], verbs=["get"])])
    view = AccessPolicy(name="AmazonEKSViewPolicy", namespaces=["orders"])
    registered = granted(
        lambda cluster: cluster.grant(TEAM, policies=[view], groups=["own"], roles={"orders": role})
    )
    assert registered.one("AccessEntry", "team").inputs["kubernetesGroups"] == ["orders", "own"]
    created, binding = (
        registered.one("kubernetes:rbac.authorization.k8s.io/v1:Role"),
        registered.one("RoleBinding").inputs,
    )
    assert created.inputs["rules"] == [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    assert binding["roleRef"]["name"] == created.inputs["metadata"]["name"]
    assert registered.one("NamespacePatch").urn in created.dependencies


@pytest.mark.parametrize(
    ("grant", "message"),
    [
        (lambda cluster: cluster.grant_admin(DEPLOYER), "already has an entry"),
        (
            lambda cluster: cluster.grant_admin(pulumi.Output.from_input(DEPLOYER), name="x"),
            "already has an entry",
        ),
        (
            lambda cluster: cluster.grant_admin(pulumi.Output.from_input("team"), name="x"),
            "is not one IAM role",
        ),
        (lambda cluster: cluster.grant_admin(pulumi.Output.from_input(TEAM)), "Pass name="),
        (lambda cluster: cluster.grant_admin(TEAM.replace(":aws:", ":aws-cn:")), "another partition"),
        (lambda cluster: cluster.grant(TEAM), "grants nothing"),
    ],
)
def test_a_grant_that_cannot_work_is_refused(grant, message):
    with pytest.raises(Refusal, match=message):
        granted(grant)


def test_config_map_mode_takes_no_grant():
    mode = {"authentication_mode": "CONFIG_MAP", "bootstrap_cluster_creator_admin_permissions": True}
    with pytest.raises(Refusal, match="ignores access entries"):
        granted(lambda cluster: cluster.grant_admin(TEAM), **mode)
