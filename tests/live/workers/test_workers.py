"""A worker with a ServiceAccount's token, who else gets in, and scaling. One story, in order."""

import asyncio
import signal
import time
import uuid

import jwt
import pytest
import yaml
from cryptography import x509
from temporalio.client import Client, TLSConfig
from temporalio.service import RPCError

from components.temporal.roles import FRONTEND, WORKER_FRONTEND
from tests.live.keda.cluster import hand_written, refusal
from tests.live.keda.servers import Operator, Services
from tests.live.kubernetes.manifests import manifests
from tests.live.processes import Processes, wait_until
from tests.live.temporal.clients import Caller

WRITE, READ = "temporal:orders:write", "temporal:orders:read"
TLS_HANDSHAKE = b"\x16\x03\x01"


def caller(live, token):
    """With what the team's ConfigMap says."""
    data = live.server.get("configmap", "temporal", "orders")["data"]
    return Caller(
        live.node.pods["worker-frontend"].ip, data["serverName"], data["ca.crt"].encode(), token=token
    )


def with_client(live, token, action, namespace="orders"):
    async def run():
        who = caller(live, token)
        tls = TLSConfig(server_root_ca_cert=who.ca, domain=who.server_name)
        client = await Client.connect(f"{who.ip}:7233", namespace=namespace, api_key=token, tls=tls)
        return await asyncio.wait_for(action(client), 90)

    return asyncio.run(run())


def start(client):
    return client.start_workflow("Fulfil", "order-1", id=str(uuid.uuid4()), task_queue="orders")


async def fulfil(client):
    return await (await start(client)).result()


@pytest.fixture(scope="module")
def writer(live):
    token = live.token("orders", "worker", WRITE)
    wait_until(lambda: caller(live, token).grpc(7233) == "OK", "the namespace to reach the frontend")
    return token


def test_the_team_gets_both_generations_of_the_ca_and_nothing_else(live):
    data = live.server.get("configmap", "temporal", "orders")["data"]
    assert set(data) == {"address", "serverName", "ca.crt"}
    assert "PRIVATE" not in data["ca.crt"]
    subjects = [
        each.subject.rfc4514_string() for each in x509.load_pem_x509_certificates(data["ca.crt"].encode())
    ]
    assert subjects == ["CN=temporal-workers-ca-1", "CN=temporal-workers-ca-2"]


def test_a_backlog_scales_the_deployment_up_from_zero_over_verified_tls(live, writer):
    server, values = live.server, live.plan.one("Release", "keda").inputs["values"]
    [deployment] = manifests([live.plan.one("Deployment", "worker")])
    server.apply([deployment | {"spec": deployment["spec"] | {"replicas": 0}}])
    server.apply(manifests(live.plan.of("ScaledObject")))

    # What the chart makes of its values.
    roles = values["permissions"]["operator"]["restrict"]["serviceAccountTokenCreationRoles"]
    audiences = [
        {"namespace": r["namespace"], "serviceAccountName": r["name"], "audience": r["audience"]}
        for r in roles
    ]
    env = {"KEDA_SERVICE_ACCOUNT_TOKEN_AUDIENCES": yaml.safe_dump(audiences)}
    (volume,), (mount,) = (
        values["volumes"]["keda"]["extraVolumes"],
        values["volumes"]["keda"]["extraVolumeMounts"],
    )
    root = live.folder / "operator"
    flags = [f"--ca-dir={root}{folder}" for folder in values["certificates"]["operator"]["caDirs"]]
    route = {WORKER_FRONTEND.address: (live.node.pods["worker-frontend"].ip, 7233)}

    def replicas():
        return server.get("deployment", "worker", "orders")["spec"]["replicas"]

    def is_ready():
        conditions = server.get("scaledobject", "worker", "orders")["status"]["conditions"]
        return {each["type"]: each["status"] for each in conditions}.items() >= {
            "Ready": "True",
            "Active": "False",
        }.items()

    root.mkdir()
    with Services(route) as services, Processes(root) as processes:
        # Only its name gets the trigger's token. The group stands in for the chart's RBAC.
        identity = server.kubeconfig_as("system:serviceaccount:keda:keda-operator", ["system:masters"])
        operator = Operator(processes, identity, values, services, flags, env)
        # The control: before it has the CA.
        wait_until(lambda: "signed by unknown authority" in processes.log("operator"), "the refusal")
        live.mount(volume, "keda", root / mount["mountPath"].lstrip("/"))
        operator.restart()
        wait_until(is_ready, "KEDA to read an empty queue")
        assert replicas() == 0
        with_client(live, writer, start)
        wait_until(replicas, "the worker to be scaled up")
        assert set(services.opened(WORKER_FRONTEND.address)) == {TLS_HANDSHAKE}

    def pods():
        return server.get("pod", namespace="orders")

    assert wait_until(pods, "the pod to pass Pod Security and the quota")


def test_the_example_worker_completes_workflows_and_follows_its_token(live, writer):
    project = live.start_worker("example")
    assert with_client(live, writer, fulfil) == "packed order-1"

    # The control: it does send what the file holds. No token of the API server's expires within a test.
    file = project() / "token"
    first = file.read_text()
    file.write_text(live.token("orders", "viewer", READ))
    time.sleep(6)
    with_client(live, writer, start)
    wait_until(
        lambda: "does not have permission" in live.node.log("example"),
        "a refusal",
    )

    assert (project() / "token").read_text() != first
    assert with_client(live, writer, fulfil) == "packed order-1"
    assert live.node.running["example"].poll() is None


def test_the_example_worker_finishes_its_activity_before_it_stops(live, writer):
    process = live.node.running["example"]

    async def stopped_half_way(client):
        handle = await start(client)
        while not any(
            each.last_started_time.seconds
            for each in (await handle.describe()).raw_description.pending_activities
        ):
            await asyncio.sleep(0.1)
        process.send_signal(signal.SIGTERM)
        assert await asyncio.to_thread(process.wait, 60) == 0
        return [event.WhichOneof("attributes") for event in (await handle.fetch_history()).events]

    assert "activity_task_completed_event_attributes" in with_client(live, writer, stopped_half_way)


def test_a_token_opens_only_its_own_namespace_and_role(live, writer):
    billing, reader = (
        live.token("billing", "worker", "temporal:billing:write"),
        live.token("orders", "viewer", READ),
    )
    assert caller(live, billing).grpc(7233, "billing") == caller(live, reader).grpc(7233) == "OK"
    assert (
        caller(live, billing).grpc(7233) == caller(live, writer).grpc(7233, "billing") == "PERMISSION_DENIED"
    )
    with pytest.raises(RPCError, match="unauthorized"):
        with_client(live, reader, start)


def test_no_other_token_opens_it_and_its_own_open_no_other_frontend(live, writer):
    public = live.node.internet.token(aud=["temporal", WRITE], permissions=["orders:write"])
    for token in None, live.token("orders", "worker"), public:
        assert caller(live, token).grpc(7233) == "PERMISSION_DENIED"

    ca = live.node.issued("temporal-frontend-1").files["ca.crt"]
    for token, status in (public, "OK"), (writer, "PERMISSION_DENIED"):
        assert (
            Caller(live.node.pods["frontend"].ip, FRONTEND.dns_names[0], ca, token=token).grpc(7233) == status
        )


def test_a_scalers_token_goes_only_to_our_frontend(live):
    def trigger(kind="temporal", **metadata):
        ours = {"scalerAddress": None, "enableTLS": None, "endpoint": WORKER_FRONTEND.address, **metadata}
        return hand_written(
            "mine", type=kind, metadata=ours, authenticationRef={"name": "keda-temporal-orders"}
        )

    def authentication(name, **spec):
        metadata = {"name": name, "namespace": "orders"}
        return {
            "apiVersion": "keda.sh/v1alpha1",
            "kind": "TriggerAuthentication",
            "metadata": metadata,
            "spec": spec,
        }

    assert refusal(live.server, trigger()) == ""
    for wrong in (
        trigger("metrics-api"),
        trigger(endpoint="elsewhere.orders.svc:7233"),
        trigger(endpoint=None, endpointFromEnv="ADDRESS"),
        trigger(enableTLS="false"),
    ):
        assert "serves only the trigger type temporal" in refusal(live.server, wrong)

    def bound(account):
        return {"boundServiceAccountToken": [{"parameter": "bearerToken", "serviceAccountName": account}]}

    vault = {
        "address": "https://vault.example.com",
        "authentication": "kubernetes",
    }
    vault["secrets"] = [{"parameter": "a", "key": "a", "path": "a"}]
    vault["credential"] = {"serviceAccountName": "keda-temporal-orders"}
    assert refusal(live.server, authentication("mine", **bound("viewer"))) == ""
    for spec in bound("keda-temporal-orders"), {"hashiCorpVault": vault}:
        assert "goes only through" in refusal(live.server, authentication("mine", **spec))


def test_the_quota_takes_a_pod_that_states_no_request_and_refuses_a_large_one(live):
    def pod(**resources):
        [deployment] = manifests([live.plan.one("Deployment", "worker")])
        spec = deployment["spec"]["template"]["spec"]
        spec["containers"][0]["resources"] = resources
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "a", "namespace": "orders"},
            "spec": spec,
        }

    assert refusal(live.server, pod()) == ""
    assert "exceeded quota" in refusal(live.server, pod(requests={"cpu": "5"}))


def test_only_a_declared_account_gets_a_token_and_every_other_token_passes(live, writer):
    def refused(*request, **more):
        status, answer = live.ask(*request, **more)
        return answer["message"] if status != 201 else ""

    live.server.kubectl("create", "serviceaccount", "worker", "-n", "strangers")
    for request in (
        ("strangers", "worker"),
        ("billing", "worker"),
        ("orders", "viewer"),
        ("orders", "default"),
    ):
        assert "is not declared" in refused(*request, WRITE)
    assert "is not declared" in refused("orders", "worker", "temporal:temporal-system:admin")
    assert "has one audience" in refused("orders", "worker", WRITE, "temporal:billing:write")
    assert "has one audience" in refused("orders", "worker", "vault", WRITE)
    assert "3600 seconds or less" in refused("orders", "worker", WRITE, seconds=3601)
    for audiences in (), ("sts.amazonaws.com",), ("vault", "temporal"):
        assert refused("strangers", "worker", *audiences, seconds=86400) == ""
    claims = jwt.decode(writer, options={"verify_signature": False})
    assert claims["exp"] - claims["iat"] == 3600

    # The control: without the binding a stranger gets in, though never as an administrator.
    live.server.kubectl("delete", "validatingadmissionpolicybinding", "temporal-worker-tokens")
    wait_until(lambda: not refused("strangers", "worker", WRITE), "the policy to lapse")
    assert caller(live, live.token("strangers", "worker", WRITE)).grpc(7233) == "OK"
    admin = live.token("strangers", "worker", "temporal:temporal-system:admin")
    assert caller(live, admin).grpc(7233) == "PERMISSION_DENIED"
