"""Each way out of a namespace, tried as a team on a real API server."""

import pytest

from components import AccessPolicy, Allow
from tests.live.apiserver import apiserver
from tests.live.processes import wait_until
from tests.support.stacks import config_of, plan_of

from . import attempts
from .attempts import HARMLESS, NLB, NO_KEY, TS, WAYS_OUT, collection, network_policy, pod, service
from .world import (
    ENFORCE,
    Caller,
    add_namespace,
    authorise_writers,
    define,
    deploy,
    wait_for_the_fence,
    writer,
)

ROLE, EDIT = "arn:aws:iam::111122223333:role/", "AmazonEKSEditPolicy"
FENCE = "eks-platform-fence"
NODE_PORT = service(type="NodePort")
CRON = attempts.trigger("cron", attempts.CRON)
each_way_out = pytest.mark.parametrize("name", WAYS_OUT)


@pytest.fixture(scope="module")
def plan():
    """`orders` and `older` have the whole fence. `shop` opens it as a team, and `shop-*` by a grant."""
    config = config_of("dev")
    config["namespaces"] |= {"older": {}, "shop": {"allow": attempts.ALLOW}}
    config["cluster"]["access"] += [
        {
            "principalArn": f"{ROLE}devs",
            "policies": [{"name": EDIT, "namespaces": ["default", "payments", "dev-*"]}],
        },
        {
            "principalArn": f"{ROLE}shop",
            "policies": [{"name": EDIT, "namespaces": ["shop-*"]}],
            "allow": attempts.ALLOW,
        },
        {
            "principalArn": f"{ROLE}lookers",
            "policies": [{"name": "AmazonEKSViewPolicy", "namespaces": ["other"]}],
        },
    ]
    config["cluster"]["groups"]["ci"] = {"rules": [{"resources": ["services"], "verbs": ["create"]}]}
    config["keda"]["namespaces"] = ["shop-a", "dev-keda"]
    rate = {"rate": {"type": "prometheus", "metadata": attempts.PROMETHEUS}}
    config["keda"]["scaledObjects"].append({"namespace": "dev-keda", "name": "a", "triggers": rate})
    config["keda"]["scaledObjects"][0]["triggers"] |= rate | {
        "queue": {"type": "aws-sqs-queue", "metadata": attempts.QUEUE}
    }

    def grant_in_python(platform):
        lab = AccessPolicy(name=EDIT, namespaces=("lab-*",))
        platform.cluster.grant(f"{ROLE}lab", policies=[lab], allow=Allow(node_ports=True))
        platform.cluster.grant(f"{ROLE}wide", policies=[AccessPolicy(name=EDIT, namespaces=("sh*",))])

    return plan_of(config, then=grant_in_python)


@pytest.fixture(scope="module")
def server(tmp_path_factory, plan):
    """In `older`, a team took each way out before there was a fence."""
    with apiserver(tmp_path_factory.mktemp("fence")) as server:
        define(
            server,
            *(WAYS_OUT[name].manifest for name in ("target-group", "auto-modes-target-group", "gateway")),
        )
        server.install_crds("keda")
        authorise_writers(server)
        server.kubectl("create", "priorityclass", "batch", "--value=1000000")
        for name in "older", "other", "dev-bare", "lab-bare":
            add_namespace(server, name)
        team = writer(server, "team")
        for name, way in WAYS_OUT.items():
            assert team.create(way.manifest, "older", name, stored=True) == ""
        assert team.create(network_policy("Ingress", "Egress"), "older", "egress-rules", stored=True) == ""
        assert team.create(pod(), "dev-bare", "running", stored=True) == ""
        deploy(server, plan, "PriorityClass", "ServiceAccount", "NetworkPolicy")
        for name in "dev-a", "lab-a", "shed":
            add_namespace(server, name, "baseline")
        add_namespace(server, "dev-privileged", "privileged")
        for name in "orders", "shed":
            wait_for_the_fence(server, name)
        wait_until(
            lambda: team.create(pod(), "lab-bare") and team.create(attempts.ingress(), "lab-a"), "lab's"
        )
        yield server


@pytest.fixture(scope="module")
def team(server):
    return writer(server, "team")


@each_way_out
def test_a_way_out_is_refused_with_the_key_that_opens_it(team, name):
    way = WAYS_OUT[name]
    answer = team.create(way.manifest, "orders")
    assert FENCE in answer
    assert (f"allow.{way.key}," if way.key else NO_KEY) in answer


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_neighbour_is_admitted(team, name):
    assert team.create(HARMLESS[name], "orders") == ""


@each_way_out
@pytest.mark.parametrize("home", ["shop", "shop-a"])
def test_allow_opens_what_it_names_and_no_more(team, name, home):
    answer = team.create(WAYS_OUT[name].manifest, home)
    assert (answer == "") == WAYS_OUT[name].opened, answer
    assert FENCE in answer or not answer
    assert "resulted in error" not in answer


def test_a_trigger_is_declared_only_for_its_own_namespace(team):
    assert "allow.triggers" in team.create(HARMLESS["declared"], "older")
    assert team.create(HARMLESS["declared"], "dev-keda") == ""


@pytest.mark.parametrize("home", ["default", "payments", "dev-a", "dev-bare", "shed"])
def test_the_fence_follows_a_grant_that_writes(team, home):
    assert "allow.nodePorts" in team.create(NODE_PORT, home)


def test_a_grant_in_python_has_its_own_allow(team):
    assert team.create(NODE_PORT, "lab-a") == ""
    assert "allow.loadBalancers" in team.create(attempts.balancer(), "lab-a")


def test_elsewhere_only_a_group_that_writes_everywhere_is_fenced(server, team):
    assert team.create(NODE_PORT, "other") == ""
    assert team.create(pod(priorityClassName="system-node-critical", hostNetwork=True), "other") == ""
    assert "allow.nodePorts" in writer(server, "pipeline", "ci").create(NODE_PORT, "other")


def test_a_teams_own_account_is_fenced_too(server):
    assert FENCE in writer(server, "system:serviceaccount:orders:worker").create(NODE_PORT, "orders")


@each_way_out
def test_an_admin_is_not_stopped(server, plan, name):
    groups = plan.one("AccessEntry", "platform-admins").inputs["kubernetesGroups"]
    assert writer(server, "someone", *groups).create(WAYS_OUT[name].manifest, "orders") == ""


def test_nor_is_an_admin_with_no_group(server):
    session = "arn:aws:sts::111122223333:assumed-role/{}/run-1"
    assert writer(server, session.format("deployer")).create(NODE_PORT, "orders") == ""
    assert FENCE in writer(server, session.format("deployer-two")).create(NODE_PORT, "orders")
    server.kubectl("create", "clusterrolebinding", "gitops", "--clusterrole=cluster-admin", "--user=gitops")
    server.kubectl(
        "create", "rolebinding", "local", "--clusterrole=cluster-admin", "--user=local", "-n", "orders"
    )
    wait_until(lambda: Caller(server, "gitops").create(NODE_PORT, "orders") == "", "the binding")
    wait_until(lambda: FENCE in Caller(server, "local").create(NODE_PORT, "orders"), "the binding")


def test_operators_do_their_own_work_and_cert_manager_relays_no_ingress(server):
    def account(home):
        return writer(server, f"system:serviceaccount:{home}:operator")

    assert account("aws-load-balancer-controller").create(WAYS_OUT["target-group"].manifest, "orders") == ""
    rewritten = {"spec": {"externalName": "ts-a.tailscale.svc.cluster.local"}}
    assert account("tailscale").patch(service(), "older", "exposed-external-name", rewritten) == ""
    marked = {"metadata": {"finalizers": ["networking.k8s.aws/resources"]}}
    assert (
        writer(server, "eks:network-policy-controller").patch(
            network_policy(), "orders", "eks-platform", marked
        )
        == ""
    )
    assert account("cert-manager").create(NODE_PORT, "orders") == ""
    assert FENCE in account("cert-manager").create(WAYS_OUT["funnel"].manifest, "orders")


@each_way_out
def test_what_exists_can_be_edited_and_deleted(team, name):
    edit = {
        "metadata": {"labels": {"version": "2"}, "annotations": {"a": "b"}, "finalizers": ["example.com/a"]}
    }
    edit["spec"] = {
        "Service": {"ports": [{"port": 81}]},
        "ScaledObject": {"maxReplicaCount": 3},
    }.get(WAYS_OUT[name].manifest["kind"], {})
    assert team.patch(WAYS_OUT[name].manifest, "older", name, edit) == ""
    assert team.delete(WAYS_OUT[name].manifest, "older", name) == ""


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("internal-nlb", {"metadata": {"annotations": {f"{NLB}scheme": "internet-facing"}}}),
        ("balancer-with-no-class", {"metadata": {"annotations": {f"{NLB}scheme": None}}}),
        ("public-nlb-for-a-cluster-ip", {"metadata": {"annotations": {f"{NLB}scheme": None}}}),
        ("nlb-for-some-ranges", {"spec": {"loadBalancerSourceRanges": None}}),
        ("nlb-for-some-ranges", {"spec": {"loadBalancerSourceRanges": ["10.0.0.0/8"]}}),
        (
            "ingress-in-a-group",
            {"spec": {"defaultBackend": {"service": {"name": "a", "port": {"number": 80}}}}},
        ),
        ("ingress-in-a-group", {"spec": {"tls": [{"hosts": ["billing.example.com"]}]}}),
        ("node-port", {"spec": {"type": "LoadBalancer"}}),
        ("external-ip", {"spec": {"externalIPs": ["192.0.2.1", "192.0.2.2"]}}),
        ("own-device", {"metadata": {"annotations": {f"{TS}hostname": "temporal"}}}),
        ("own-device", {"metadata": {"annotations": {f"{TS}tags": None}}}),
        ("exposed-external-name", {"spec": {"externalName": "other.billing.svc"}}),
        ("tailnet-ingress", {"spec": {"tls": [{"hosts": ["temporal"]}]}}),
        (
            "ingress-of-a-listed-class",
            {"spec": attempts.ingress("private", host="billing.example.com")["spec"]},
        ),
        ("ingress-of-a-listed-class", {"spec": {"ingressClassName": "alb"}}),
        ("own-consul-name", {"metadata": {"annotations": {f"{attempts.CONSUL}name": "billing"}}}),
        ("mysql", {"spec": {"triggers": [attempts.trigger("mysql", {"query": "select 2"}, "own")]}}),
        ("mysql", {"spec": {"triggers": [attempts.trigger("mysql", {"query": "select 1"}, "other")]}}),
        ("vault", {"spec": {"hashiCorpVault": {"address": "http://other"}}}),
        ("event-source", {"spec": {"destination": {"http": {"uri": "http://other"}}}}),
        ("network-policy", {"spec": {"policyTypes": ["Egress"]}}),
    ],
)
def test_what_exists_cannot_be_edited_into_more(team, name, edit):
    assert FENCE in team.patch(WAYS_OUT[name].manifest, "older", name, edit)


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("mysql", {"spec": {"triggers": [*WAYS_OUT["mysql"].manifest["spec"]["triggers"], CRON]}}),
        ("own-device", {"metadata": {"annotations": None}}),
        ("own-device", {"metadata": {"annotations": {f"{TS}expose": None}}}),
        ("funnel", {"metadata": {"annotations": {f"{TS}funnel": None}}}),
        ("public-nlb", {"spec": {"type": "ClusterIP"}}),
        ("public-nlb", {"spec": {"loadBalancerSourceRanges": ["203.0.113.0/24"]}}),
        ("nlb-for-some-ranges", {"spec": {"loadBalancerSourceRanges": ["10.0.0.0/16"]}}),
        ("ingress-in-a-group", {"spec": {"tls": [{"hosts": ["shop.example.com"]}]}}),
    ],
)
def test_what_exists_can_be_made_safer(team, name, edit):
    assert team.patch(WAYS_OUT[name].manifest, "older", name, edit) == ""


def test_a_service_that_opted_out_of_consul_cannot_opt_in_under_its_old_name(team):
    assert team.create(HARMLESS["out-of-consul"], "orders", "opted-out", stored=True) == ""
    opting_in = {"metadata": {"annotations": {f"{attempts.CONSUL}sync": None}}}
    assert "allow.consulServices" in team.patch(service(), "orders", "opted-out", opting_in)


def test_a_harmless_object_cannot_be_edited_into_a_way_out(team):
    assert team.create(service(), "orders", "edited", stored=True) == ""
    for name, way in WAYS_OUT.items():
        if way.manifest["kind"] == "Service":
            for part in "edited", *["edited/status"] * (name == "own-device"):
                assert FENCE in team.patch(service(), "orders", part, way.manifest), name


def test_the_stacks_network_policies_stay(server, team):
    owned = {"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": "0"}]}}
    for name in "eks-platform", "eks-platform-default-deny":
        assert "allow.networkPolicies" in team.delete(network_policy(), "orders", name)
        assert "allow.networkPolicies" in team.patch(network_policy(), "orders", name, owned)
        assert team.delete(network_policy(), "shop", name) == ""
    assert FENCE in team.call("DELETE", collection(network_policy(), "orders"))
    assert len(server.get("networkpolicies", namespace="orders")) == 2
    assert FENCE in team.delete(network_policy(), "older", "egress-rules")
    assert FENCE in team.patch(network_policy(), "older", "egress-rules", owned)


def test_garbage_is_collected_and_a_namespace_can_be_deleted(server):
    add_namespace(server, "dev-gone", "baseline")
    server.kubectl("create", "configmap", "owner", "-n", "dev-gone")
    uid = server.get("configmap", "owner", "dev-gone")["metadata"]["uid"]
    owned = network_policy("Egress")
    owned["metadata"]["ownerReferences"] = [
        {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid}
    ]
    for name, each in ("owned", owned), ("other", network_policy("Egress")):
        assert Caller(server, None).create(each, "dev-gone", name, stored=True) == ""
    server.kubectl("delete", "configmap", "owner", "-n", "dev-gone")
    wait_until(lambda: len(server.get("networkpolicies", namespace="dev-gone")) == 1, "the garbage collector")
    server.kubectl("delete", "namespace", "dev-gone", "--timeout=120s")


@pytest.mark.parametrize("name", ["system-node-critical", "system-cluster-critical", "eks-platform-consul"])
def test_nobody_gives_a_pod_a_system_priority(server, team, name):
    for caller in team, Caller(server, None):
        assert "allow.systemPriority" in caller.create(pod(priorityClassName=name), "orders")
    assert team.create(pod(priorityClassName=name), "shop") == ""
    assert team.create(pod(priorityClassName=name), "kube-system") == ""


def test_nor_does_a_controller(server, team):
    template = {
        "metadata": {"labels": {"a": "b"}},
        "spec": attempts.pod_spec(priorityClassName="system-node-critical"),
    }
    deployment = attempts.manifest(
        "apps/v1", "Deployment", {"selector": {"matchLabels": {"a": "b"}}, "template": template}
    )
    assert team.create(deployment, "payments", "critical", stored=True) == ""
    wait_until(
        lambda: "allow.systemPriority" in str(server.get("deployment", "critical", "payments")), "its status"
    )


@pytest.mark.parametrize("home", ["default", "payments", "dev-a"])
def test_where_a_grant_runs_pods_none_takes_the_node(team, home):
    assert "violates PodSecurity" in team.create(pod(hostPID=True), home)
    assert team.create(pod(), home) == ""


@pytest.mark.parametrize("home", ["dev-bare", "dev-privileged", "lab-bare"])
def test_under_a_prefix_a_pod_needs_a_level(server, team, home):
    for caller in team, Caller(server, None):
        assert "cluster.podSecurity" in caller.create(pod(), home)


def test_a_pod_that_runs_there_already_gets_no_new_container(server, team):
    assert team.patch(pod(), "dev-bare", "running", {"metadata": {"labels": {"a": "b"}}}) == ""
    debugger = {"spec": {"ephemeralContainers": [{"name": "debug", "image": "example.com/debug:1"}]}}
    assert FENCE in team.patch(pod(), "dev-bare", "running/ephemeralcontainers", debugger)
    other_image = {
        "spec": {"containers": [server.get("pod", "running", "dev-bare")["spec"]["containers"][0]]}
    }
    other_image["spec"]["containers"][0]["image"] = "example.com/other:1"
    assert FENCE in team.patch(pod(), "dev-bare", "running", other_image)
    assert team.delete(pod(), "dev-bare", "running") == ""


def test_a_level_lets_pods_in(server, team):
    add_namespace(server, "dev-new")
    assert FENCE in team.create(pod(), "dev-new")
    server.kubectl("label", "namespace", "dev-new", f"{ENFORCE}=baseline")
    wait_until(lambda: team.create(pod(), "dev-new") == "", "the label")


def test_only_kedas_operator_gets_a_trigger_accounts_token(server, team):
    def ask(caller, account, audience):
        spec = {"audiences": [audience], "expirationSeconds": 600}
        return caller.call(
            "POST", f"/api/v1/namespaces/orders/serviceaccounts/{account}/token", {"spec": spec}
        )

    trigger = "keda-temporal-orders", "temporal:orders:read"
    for caller in (
        team,
        writer(server, "system:node:a"),
        writer(server, "system:serviceaccount:keda:keda-webhook"),
    ):
        assert "Only KEDA's operator" in ask(caller, *trigger)
    assert ask(writer(server, "system:serviceaccount:keda:keda-operator"), *trigger) == ""
    assert ask(team, "worker", "temporal:orders:write") == ""


def test_the_policies_type_check(server):
    for name in FENCE, f"{FENCE}-pods", "temporal-worker-tokens":
        assert server.get("validatingadmissionpolicy", name)["status"]["typeChecking"] == {}
