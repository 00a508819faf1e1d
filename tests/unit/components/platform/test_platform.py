import pulumi_kubernetes as k8s
import pytest

from cli.offline.standins.values import without_nulls
from components.base.problems import Refusal
from tests.support.stacks import STACK_FILES, minimal, plan, plan_of, stack_of

PUBLIC = {"publicAccessCidrs": ["203.0.113.0/24"]}


def releases(registered):
    return sorted(release.inputs["chart"] for release in registered.of("Release"))


def test_a_bare_cluster_registers_no_kubernetes_object():
    assert [r.type for r in plan_of(minimal()) if "kubernetes" in r.type] == []


@pytest.mark.parametrize(
    ("section", "charts", "storage"),
    [
        ({"keda": {}}, ["keda"], False),
        ({"consul": {}}, ["consul"], True),
        ({"temporal": {"frontend": {"enabled": False}}}, ["cert-manager"], False),
    ],
)
def test_a_helper_is_installed_only_when_needed(section, charts, storage):
    registered = plan_of(minimal(**PUBLIC) | section)
    assert releases(registered) == charts
    assert bool(registered.of("StorageClass")) == bool(registered.of("Addon", "ebs")) == storage


@pytest.mark.parametrize("name", STACK_FILES)
def test_every_kubernetes_resource_waits_for_access_nodes_and_the_route_out(name):
    registered = plan(name)
    needed = [
        registered.one("AccessPolicyAssociation", "role-deployer/"),
        registered.one("Addon", "coredns"),
        *registered.of("Route", "private"),
    ]
    ours = registered.one("providers:kubernetes")
    for between in ours, registered.one("Addon", "coredns"):
        assert {each.urn for each in registered.of("NodeGroup")} <= between.dependencies
    for resource in registered:
        if resource.type.startswith("kubernetes:"):
            assert {each.urn for each in needed} <= resource.dependencies, resource.urn
            assert resource.request.provider.startswith(ours.urn), resource.urn


@pytest.mark.parametrize("name", STACK_FILES)
def test_no_kubernetes_resource_holds_a_null(name):
    sent = {each.urn: each.inputs for each in plan(name) if each.type.startswith("kubernetes:")}
    assert sent == without_nulls(sent) != {}


def test_control_the_mocks_show_a_null_as_it_is_sent():
    def add_one(platform):
        k8s.apiextensions.CustomResource("mine", "example.com/v1", "Thing", spec={"items": [{"size": None}]})

    sent = plan_of(minimal(), then=add_one).one("Thing")
    assert sent.manifest["spec"] == {"items": [{"size": None}]} != without_nulls(sent.inputs["spec"])


@pytest.mark.parametrize("section", ["groups", "keda"])
def test_no_namespace_that_the_platform_creates_can_be_named_for_applications(section):
    created = [each.inputs["metadata"]["name"] for each in plan("everything").of("Namespace")]
    assert created
    for name in created:
        role = {"namespaces": [name], "rules": [{"resources": ["pods"], "verbs": ["get"]}]}
        configs = {
            "groups": minimal(**PUBLIC, groups={"ops": role}),
            "keda": minimal(**PUBLIC) | {"keda": {"namespaces": [name]}},
        }
        with pytest.raises(Refusal, match=f"{name}.*belongs to"):
            stack_of(configs[section])


def test_the_database_and_the_control_plane_wait_for_nothing_they_do_not_need():
    registered = plan("dev")
    cluster, database = registered.one("eks:index:Cluster"), registered.one("rds/instance:Instance")
    assert cluster.urn not in registered.waits_for(database)
    for resource in cluster, database:
        assert registered.one("NatGateway").urn not in registered.waits_for(resource)


def test_volumes_are_encrypted_and_kept_under_deletion_protection():
    classes = {name: plan(name).one("StorageClass").inputs for name in ("dev", "prod")}
    assert [each["parameters"]["encrypted"] for each in classes.values()] == ["true", "true"]
    assert [each["reclaimPolicy"] for each in classes.values()] == ["Delete", "Retain"]
