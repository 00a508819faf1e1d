"""The API server takes, and can evaluate, the largest policies that the program registers."""

import json

import pytest

from components.base.kubernetes.admission import LARGEST_POLICY
from components.fence.policies import objects_policy, pods_policy
from components.fence.scope import FenceScope, Tenancy
from components.keda.admission import trigger_policy
from tests.live.apiserver import apiserver
from tests.live.processes import wait_until
from tests.support.stacks import config_of, plan_of

from .attempts import CRON, exposed, pod, scaled, service, trigger
from .world import add_namespace, authorise_writers, deploy, wait_until_compiled, writer


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with apiserver(tmp_path_factory.mktemp("sizes")) as server:
        server.install_crds("keda")
        authorise_writers(server)
        yield server


def enforce(server, name, spec):
    header = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": name}}
    binding = {"policyName": name, "validationActions": ["Deny"]}
    server.apply([header | {"kind": "ValidatingAdmissionPolicy", "spec": spec}])
    server.apply([header | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding}])


def test_thousands_of_temporal_grants(server):
    config = config_of("dev")
    names = [f"a-temporal-namespace-with-a-long-name-{index}" for index in range(60)]
    config["temporal"]["namespaces"] |= {name: {} for name in names}
    accounts = {f"worker-{index}": {"temporal": dict.fromkeys(names, "write")} for index in range(60)}
    config["namespaces"]["orders"]["serviceAccounts"] |= accounts
    plan = plan_of(config)
    assert len(json.dumps(plan.one("ValidatingAdmissionPolicy", "worker-tokens").inputs)) > 200_000
    deploy(server, plan, "ServiceAccount")

    def ask(account, name):
        spec = {"audiences": [f"temporal:{name}:write"], "expirationSeconds": 600}
        path = f"/api/v1/namespaces/orders/serviceaccounts/{account}/token"
        return writer(server, "team").call("POST", path, {"spec": spec})

    wait_until(lambda: "is not declared" in ask("worker", names[0]), "the policy")
    assert [ask("worker-0", names[0]), ask("worker-9", names[9]), ask("worker", "orders")] == ["", "", ""]
    server.kubectl("delete", "validatingadmissionpolicybindings", "--all")


@pytest.mark.parametrize(("count", "rows"), [(25_000, 0), (4_000, 8)])
def test_a_fence_as_large_as_is_accepted(server, count, rows):
    """Short names, since evaluating costs by the item."""
    home, team = f"t{rows}-{count - 1}", writer(server, "team")
    places = [f"t{rows}-{index}" for index in range(count)]
    opened = {f"triggers t{index}" for index in range(rows)}
    scope = FenceScope(dict.fromkeys(places, opened), frozenset(places))
    policies = {
        "fence": objects_policy(scope, (), Tenancy(teams=dict.fromkeys(places)), None),
        "pods": pods_policy(scope, (), ()),
        "triggers": trigger_policy(places, (f"{each}.svc" for each in places)),
    }
    assert 0.7 < max(len(json.dumps(each)) for each in policies.values()) / LARGEST_POLICY < 1
    add_namespace(server, home, "baseline")
    for name, spec in policies.items():
        enforce(server, name, spec)
    wait_until_compiled(server)

    wait_until(lambda: "allow.tailnet" in team.create(exposed(), home), "the fence")
    wait_until(
        lambda: "allow.systemPriority" in team.create(pod(priorityClassName="system-node-critical"), home),
        "pods",
    )
    wait_until(lambda: "does not serve" in team.create(scaled(trigger("cron", CRON)), "default"), "KEDA's")
    assert "allow.triggers" in team.create(scaled(trigger("kafka", {})), home)
    for harmless in service(), pod(), scaled(trigger("cron", CRON)):
        assert team.create(harmless, home) == ""
    assert team.create(pod(), "default") == ""
    server.kubectl("delete", "validatingadmissionpolicybindings", "--all")
