"""What the API server says that each group and ServiceAccount may do, beyond what anyone may."""

import itertools

import pytest

from eks_platform_core.fence import READ_ONLY_GROUP
from tests.live.apiserver import apiserver
from tests.support import stacks

from .manifests import DEFINED_BY, identity, manifests
from .secrets_store import define_secrets_store

KINDS = ("Namespace", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")
READ = {"get", "list", "watch"}
# The metrics server does not run here.
ABSENT_GROUPS = {"metrics.k8s.io"}


@pytest.fixture(scope="module")
def objects():
    return manifests(stacks.plan("everything"))


@pytest.fixture(scope="module")
def server(tmp_path_factory, objects):
    with apiserver(tmp_path_factory.mktemp("rbac"), controllers=False) as started:
        started.install_crds(*DEFINED_BY.values())
        define_secrets_store(started)
        started.apply([manifest for manifest in objects if manifest["kind"] in KINDS])
        yield started


def rights(server, namespace, user="someone", groups=()):
    """A set of (API group, resource, verb, name or None)."""

    def review(user, groups):
        path, body = (
            "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews",
            {"spec": {"namespace": namespace}},
        )
        status = server.call("POST", path, body, user, groups)[1]["status"]
        assert not status["incomplete"]
        return {
            right
            for rule in status["resourceRules"]
            for right in itertools.product(
                rule["apiGroups"], rule["resources"], rule["verbs"], rule.get("resourceNames", [None])
            )
        }

    return review(user, groups) - review("anyone", ())


def everywhere(server, **who):
    names = [
        namespace["metadata"]["name"] for namespace in server.call("GET", "/api/v1/namespaces")[1]["items"]
    ]
    return {name: found for name in names if (found := rights(server, name, **who))}


def beyond_reading(found):
    return {
        (resource, verb)
        for group, resource, verb, _ in set().union(*found.values())
        # A subresource such as nodes/proxy or pods/exec runs commands, even by `get`.
        if verb not in READ or resource == "secrets" or "/" in resource or "*" in (group, resource)
    }


def test_the_read_only_group_writes_nothing_and_reads_no_secret(server):
    assert beyond_reading(everywhere(server, groups=[READ_ONLY_GROUP])) == set()
    assert server.call("GET", "/api/v1/secrets", user="auditor", groups=[READ_ONLY_GROUP])[0] == 403


def test_the_read_only_group_lists_nodes_and_each_custom_kind_that_we_register(server, objects):
    plurals = {
        (crd["spec"]["group"], crd["spec"]["names"]["kind"]): crd["spec"]["names"]["plural"]
        for crd in server.get("crd")
    }
    paths = {
        f"/apis/{o['apiVersion']}/{plurals[group, o['kind']]}"
        for o in objects
        if (group := o["apiVersion"].partition("/")[0]) in DEFINED_BY
    }
    assert {path.split("/")[2] for path in paths} == DEFINED_BY.keys()
    for path in ["/api/v1/nodes", *paths]:
        assert server.call("GET", path, user="auditor", groups=[READ_ONLY_GROUP])[0] == 200, path
        assert server.call("GET", path, user="auditor")[0] == 403, path


def test_each_resource_that_the_read_only_group_is_granted_exists(server):
    served = set(server.kubectl("api-resources", "-o", "name").stdout.split())
    granted = rights(server, "default", groups=[READ_ONLY_GROUP])
    names = {
        f"{resource}.{group}".rstrip(".") for group, resource, *_ in granted if group not in ABSENT_GROUPS
    }
    assert {"nodes"} <= names <= served


def test_a_group_of_the_stack_file_has_its_rules_in_its_namespaces_and_no_more(server):
    granted = {("keda.sh", "scaledobjects", verb, None) for verb in ("get", "list", "create")}
    assert everywhere(server, groups=["orders"]) == {"orders": granted, "billing": granted}


def test_a_group_with_no_namespaces_has_its_rules_in_the_whole_cluster(server):
    granted = {("", "nodes", verb, None) for verb in ("get", "list")}
    assert {*map(frozenset, everywhere(server, groups=["node-viewers"]).values())} == {frozenset(granted)}
    assert server.call("GET", "/api/v1/nodes", user="someone", groups=["node-viewers"])[0] == 200


def test_no_service_account_has_rights_but_those_of_our_jobs(server, objects):
    accounts = [":".join(identity(o)[1:]) for o in objects if o["kind"] == "ServiceAccount"]
    found = {name: everywhere(server, user=f"system:serviceaccount:{name}") for name in accounts}
    # Kubernetes grants this to every ServiceAccount.
    common = everywhere(server, user="system:serviceaccount:default:default")
    restart = {("apps", "deployments", verb, "keda-operator") for verb in ("get", "patch")}
    assert found.pop("keda:keda-restart") == common | {"keda": common.get("keda", set()) | restart}
    copying = {
        home: common.get(home, set()) | {("", "configmaps", verb, name) for verb in ("get", "patch")}
        for home, name in (("keda", "worker-frontend-ca"), ("orders", "temporal"))
    }
    assert found.pop("temporal:temporal-ca-copy") == common | copying
    renewal = {("", "secrets", "patch", "consul-server-cert")}
    assert found.pop("consul:consul-renewal") == common | {"consul": common.get("consul", set()) | renewal}
    assert found == dict.fromkeys(found, common) != {}


def test_the_subjects_above_are_all_that_is_bound(objects):
    subjects = {subject["name"] for manifest in objects for subject in manifest.get("subjects", [])}
    accounts = {"keda-restart", "temporal-ca-copy", "consul-renewal"}
    assert subjects == {READ_ONLY_GROUP, "orders", "node-viewers", *accounts}


def test_control_a_right_to_secrets_in_one_namespace_is_found(server):
    server.kubectl("create", "role", "wider", "-n", "temporal", "--verb=get", "--resource=secrets")
    server.kubectl("create", "rolebinding", "wider", "-n", "temporal", "--role=wider", "--group=wider")
    assert beyond_reading(everywhere(server, groups=[READ_ONLY_GROUP, "wider"])) == {("secrets", "get")}
