"""What a team, its workers and its triggers register."""

import json

import pytest
import yaml

from tests.support.existing import Cleared
from tests.support.stacks import config_of, plan, plan_of
from tests.support.verdict import edited

WORKER = "namespaces.orders.serviceAccounts.worker"


@pytest.fixture(scope="module")
def everything():
    return plan("everything")


def test_a_team_has_one_namespace_whichever_sections_name_it(everything):
    patch = everything.one("NamespacePatch", "cluster-orders")
    assert patch.inputs["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] == "restricted"
    assert not everything.of("Namespace", "orders")
    inside = [each for each in everything if each.inputs.get("metadata", {}).get("namespace") == "orders"]
    assert {"LimitRange", "ResourceQuota", "NetworkPolicy", "ConfigMap"} <= {
        each.inputs["kind"] for each in inside
    }
    assert all(patch.urn in everything.waits_for(each) for each in inside)


def test_an_account_with_policies_gets_a_role_that_only_it_can_assume(everything):
    association = everything.one("PodIdentityAssociation", "orders_worker").inputs
    assert (association["namespace"], association["serviceAccount"]) == ("orders", "worker")
    assert everything.exported["namespaces"]["orders"]["roleArns"] == {"worker": association["roleArn"]}
    assert not plan("dev").of("PodIdentityAssociation", "orders")


def test_ingress_is_open_to_the_team_and_its_list_and_opens_no_scaler(everything):
    spec = everything.one("NetworkPolicy", "orders").inputs["spec"]
    monitoring = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "monitoring"}}}
    ranges = ["10.2.192.0/20", *(f"10.2.{third}.0/22" for third in (240, 244, 248))]  # Then those of `web`.
    peers = [{"podSelector": {}}, monitoring, *({"ipBlock": {"cidr": cidr}} for cidr in ranges)]
    assert spec["ingress"] == [{"from": peers}]
    [excepted] = spec["podSelector"]["matchExpressions"]
    for name in "keda-scalers/queue-depth", "billing/keda-job-invoice-run":
        labels = everything.one("NetworkPolicy", name).inputs["spec"]["podSelector"]["matchLabels"]
        assert labels[excepted["key"]] in excepted["values"]


def test_nothing_for_workers_exists_until_an_account_asks():
    def of_workers(registered):
        return [each.name for each in registered if "worker-" in each.name or "connection" in each.name]

    assert of_workers(plan("dev"))
    assert of_workers(plan_of(edited({WORKER: {}, "keda.scaledObjects": []}))) == []


def test_an_account_rolls_no_other_server():
    without = plan_of(edited({WORKER: {}, "keda.scaledObjects": []}))
    for each in without.of("ConfigMap", "temporal"):
        assert plan("dev").one("ConfigMap", each.name).inputs == each.inputs


def test_the_token_policy_is_bound_before_the_frontend_and_so_outlives_it(everything):
    binding = everything.one("ValidatingAdmissionPolicyBinding", "temporal-worker-tokens")
    assert binding.urn in everything.one("Deployment", "temporal-worker-frontend").dependencies


def test_only_the_declared_namespaces_and_kedas_operator_reach_that_frontend(everything):
    [rule] = everything.one("NetworkPolicy", "temporal-worker-frontend").inputs["spec"]["ingress"]
    teams, keda = rule["from"]
    assert teams["namespaceSelector"]["matchExpressions"][0]["values"] == ["orders"]
    assert keda == {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "keda"}},
        "podSelector": {"matchLabels": {"app": "keda-operator"}},
    }
    assert rule["ports"] == [{"port": 7233, "protocol": "TCP"}]


def test_the_copy_of_the_ca_mounts_each_generation_and_no_key(everything):
    pod = everything.one("Job", "connection-orders").inputs["spec"]["template"]["spec"]
    mounted = {v["secret"]["secretName"]: v["secret"]["items"] for v in pod["volumes"] if "secret" in v}
    assert mounted == {f"temporal-worker-frontend-{n}": [{"key": "ca.crt", "path": "ca.crt"}] for n in (1, 2)}
    [rule] = everything.one("Role", "connection-orders").inputs["rules"]
    assert (rule["resources"], rule["resourceNames"]) == (["configmaps"], ["temporal"])


def test_keda_starts_after_it_has_the_ca_and_again_when_that_changes(everything):
    release = everything.one("Release", "keda")
    assert everything.one("Job", "connection-keda").urn in release.dependencies
    annotations = [
        each.one("Release", "keda").inputs["values"]["podAnnotations"]["keda"]
        for each in (everything, plan("dev"))
    ]
    assert [each["eks-platform/temporal-ca"] for each in annotations] == ["1,2", "1"]


def test_the_users_own_lists_in_kedas_values_are_kept():
    own = {"namespace": "orders", "name": "metrics", "audience": "metrics"}
    values = {
        "permissions": {"operator": {"restrict": {"serviceAccountTokenCreationRoles": [own]}}},
        "certificates": {"operator": {"caDirs": ["/mine"]}},
        "volumes": {"keda": {"extraVolumes": [{"name": "mine", "emptyDir": {}}]}},
    }
    final = plan_of(edited({"keda.values": values})).one("Release", "keda").inputs["values"]
    ours = {"namespace": "orders", "name": "keda-temporal-orders", "audience": "temporal:orders:read"}
    assert final["permissions"]["operator"]["restrict"]["serviceAccountTokenCreationRoles"] == [own, ours]
    assert final["certificates"]["operator"]["caDirs"] == ["/mine", "/etc/temporal-ca"]
    assert [each["name"] for each in final["volumes"]["keda"]["extraVolumes"]] == [
        "mine",
        "worker-frontend-ca",
    ]


def test_built_in_triggers(everything):
    spec = everything.one("ScaledObject").inputs["spec"]
    triggers = {each["name"]: each for each in spec["triggers"]}
    assert spec["minReplicaCount"] == 1
    assert triggers["load"] == {
        "name": "load",
        "type": "cpu",
        "metricType": "Utilization",
        "metadata": {"value": "70"},
    }
    assert triggers["rate"]["authenticationRef"] == {"name": "metrics"}
    assert triggers["queue"]["metadata"]["awsRegion"] == "eu-west-1"
    made = {
        each.inputs["metadata"]["name"] for each in everything.of("TriggerAuthentication", "keda-orders/")
    }
    assert made == {triggers[name]["authenticationRef"]["name"] for name in ("queue", "tasks")}

    [statement] = json.loads(everything.one("RolePolicy", "keda-operator").inputs["policy"])["Statement"]
    queue = "arn:aws:sqs:eu-west-1:111122223333:orders"
    assert (statement["Action"], statement["Resource"]) == (["sqs:GetQueueAttributes"], [queue])


def test_the_frontend_knows_only_the_clusters_keys_and_the_declared_roles():
    registered = plan_of(edited({"keda": None}))
    config = yaml.safe_load(
        registered.one("ConfigMap", "temporal-worker-frontend").inputs["data"]["config.yaml"]
    )
    authorization = config["global"]["authorization"]
    assert authorization["permissionsRegex"] == "^temporal:(?P<namespace>orders):(?P<role>write)$"
    assert len(authorization["jwtKeyProvider"]["keySourceURIs"]) == 1


def test_a_new_cpu_trigger_is_warned_of_until_it_is_deployed():
    config = config_of("dev")
    config["keda"]["scaledObjects"][0]["triggers"]["load"] = {"type": "cpu", "metadata": {"value": 70}}
    assert "until the Deployment exists" in Cleared(config).accepted().warned
    urn = "urn:pulumi:test::eks-platform::eks-platform:keda:ScaledWorkload"
    running = {"spec": {"triggers": [{"type": "cpu"}]}}
    state = {f"{urn}::orders/orders-worker": {}}
    state[f"{urn}$kubernetes:keda.sh/v1alpha1:ScaledObject::orders/orders-worker"] = running
    assert "until the Deployment exists" not in Cleared(config, state=state).accepted().warned


def test_long_and_similar_names_stay_valid_and_apart():
    def with_policy(name):
        return {"policyArns": [f"arn:aws:iam::111122223333:policy/{name}"], "temporal": {"orders": "read"}}

    team = {"serviceAccounts": {"api": with_policy("worker-s3"), "api-worker": with_policy("s3")}}
    registered = plan_of(edited({f"namespaces.{'a' * 62}{end}": team for end in "bc"}))
    jobs = [each.manifest["metadata"]["name"] for each in registered.of("Job", "connection-a")]
    assert (len(set(jobs)), max(map(len, jobs))) == (2, 63)


def test_the_guard_names_a_team_that_leaves_with_its_scaled_object():
    state = {
        each.urn.replace("pulumi:pulumi:Stack$", ""): each.outputs
        for each in plan("dev")
        if "keda" in each.urn or "teams" in each.urn
    }
    config = edited({"namespaces": None, "keda.scaledObjects": []})
    Cleared(config, state=state).refused("namespaces.orders: from declared to removed")
