import pulumi
import pulumi_kubernetes as k8s
import pytest

from components import AccessEntry, Account, ClusterAccess, GroupRole, KubernetesTarget, RbacRule, Refusal
from tests.support.mocks import register

ADMIN, TEAM = (f"arn:aws:iam::111122223333:role/{name}" for name in ("admin", "team"))
PODS = GroupRole(namespaces=("orders",), rules=(RbacRule(resources=("pods",), verbs=("get",)),))


def access(name="legacy", **arguments):
    return ClusterAccess(name, cluster_name="old", account=Account("111122223333", "eu-west-1"), **arguments)


def test_entries_and_grants_need_nothing_but_the_clusters_name():
    def program():
        made = access(entries=[AccessEntry(principal_arn=TEAM, kubernetes_groups=("devs",))])
        made.grant_admin(ADMIN)
        assert [each["principalArn"] for each in made.access] == [TEAM, ADMIN]

    registered = register(program)
    assert [r.inputs["clusterName"] for r in registered if r.type.startswith("aws:")] == ["old"] * 3
    assert [r for r in registered if "kubernetes" in r.type] == []


@pytest.mark.parametrize(
    "way",
    [
        lambda provider: {"target": KubernetesTarget(provider)},
        lambda provider: {"opts": pulumi.ResourceOptions(providers=[provider])},
    ],
)
def test_rbac_goes_to_the_given_provider_after_the_admins_access(way):
    def program():
        arguments = way(k8s.Provider("old"))
        admin = AccessEntry(principal_arn=ADMIN, grant="admin")
        access(entries=[admin], groups={"devs": PODS}, **arguments).grant_read_only(TEAM)
        access("other", **arguments).grant_read_only(f"{TEAM}-2")

    registered = register(program)
    role = registered.one("rbac.authorization.k8s.io/v1:Role")
    assert role.request.provider.startswith(registered.one("providers:kubernetes").urn)
    assert registered.one("AccessPolicyAssociation", "ClusterAdmin").urn in role.dependencies
    assert registered.of("NamespacePatch") == []
    assert len({each.inputs["metadata"]["name"] for each in registered.of("ClusterRole")}) == 2


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (lambda: access().grant_read_only(TEAM), "needs RBAC. Pass target="),
        (
            lambda: access("a/b", groups={"devs": PODS}, target=KubernetesTarget(k8s.Provider("p"))),
            "cannot hold /",
        ),
        (
            lambda: access(entries=[AccessEntry(principal_arn=TEAM, grant="admin")] * 2),
            "already has an entry",
        ),
        (
            lambda: access(
                entries=[AccessEntry(principal_arn=TEAM.replace("1111", "9999"), type="EC2_LINUX")]
            ),
            r"entries\[0\].principalArn.*another account",
        ),
    ],
)
def test_what_could_not_work_is_refused(program, message):
    with pytest.raises(Refusal, match=message):
        register(program)
