"""The real KEDA operator, API server and sidecar, on what the `keda` section registers."""

import datetime
import json
from types import SimpleNamespace

import grpc
import pytest

from components.keda.status_checks import CHECKS
from tests.live import charts
from tests.live.certificates import CertManager
from tests.live.keda.cluster import QUEUE, SCALED, before_the_policy, cluster, hand_written, manifests
from tests.live.keda.grpc_scaler import Scaler
from tests.live.keda.servers import Operator, Services, Sidecar
from tests.live.processes import Processes, wait_until
from tests.live.status.operators import faults
from tests.unit.components.keda.stack import ORDERS_ROLE, installed, section

TLS_HANDSHAKE, PLAINTEXT_HTTP2 = b"\x16\x03\x01", b"PRI"


def stack(port):
    """With an object for each test, since KEDA keeps state by name."""
    data = section(port)
    polled, pushed = data["scaledObjects"]
    data["scaledObjects"] += [
        polled | {"name": name} for name in ("unissued", "borrower", "late", "polled-on", "early")
    ]
    data["scaledObjects"] += [pushed | {"name": "pushed-on"}]
    return data


@pytest.fixture(scope="module")
def keda(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scaling")
    with Scaler() as scaler:
        plan, _ = installed(stack(scaler.port))
        issuer, values = CertManager(manifests(plan)), plan.one("Release").inputs["values"]
        with cluster(folder, plan) as server, Services({}) as services, Processes(folder) as processes:
            server.apply(s for s in issuer.secrets() if s["metadata"]["name"] != "queue.unissued.depth")
            sidecar = Sidecar(processes, plan, "queue", issuer)
            services.routes[QUEUE] = sidecar.port
            operator = Operator(processes, operator_kubeconfig(server, values), values, services)
            yield SimpleNamespace(
                plan=plan,
                values=values,
                server=server,
                issuer=issuer,
                scaler=scaler,
                sidecar=sidecar,
                services=services,
                operator=operator,
            )


def operator_kubeconfig(server, values):
    """With only the rights that the chart grants, where its templates are at hand."""
    if not charts.is_whole("keda"):
        return server.kubeconfig
    server.apply(m for m in charts.render("keda", "keda", values) if m["apiVersion"].startswith("rbac."))
    return server.kubeconfig_as("system:serviceaccount:keda:keda-operator")


def deploy(keda, name, namespace="orders", **container):
    labels = {"app": name}
    pod = {"containers": [{"name": "app", "image": "example.com/app:1", **container}]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
    metadata = {"name": name, "namespace": namespace}
    keda.server.apply([{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}])


def scale(keda, name):
    keda.server.apply(m for m in manifests(keda.plan, *SCALED) if m["metadata"]["name"] == name)


def replicas(keda, name, namespace="orders"):
    return keda.server.get("deployment", name, namespace)["spec"]["replicas"]


def failure(keda, name):
    conditions = keda.server.get("scaledobject", name, "orders")["status"]["conditions"]
    return next(c["message"] for c in conditions if (c["type"], c["status"]) == ("Ready", "False"))


def run_as_its_service_account(keda, pod):
    (container,) = pod["containers"]
    return keda.server.kubectl(
        *container["args"], f"--as=system:serviceaccount:keda:{pod['serviceAccountName']}"
    )


def test_polling_scales_up_from_zero_under_the_triggers_identity(keda):
    deploy(keda, "polled")
    scale(keda, "polled")
    wait_until(lambda: keda.scaler.about("polled", "IsActive"), "a poll")
    assert replicas(keda, "polled") == 0
    keda.scaler.busy.add("polled")
    wait_until(lambda: replicas(keda, "polled") == 1, "one replica")
    for call in keda.scaler.about("polled"):
        assert call.header("x-scaler-identity") == ["orders/polled.depth"]
        assert call.header("x-scaler-role-arn") == [ORDERS_ROLE]
        assert call.metadata == {"queue": "polled", "scalerAddress": QUEUE, "enableTLS": "true"}


def test_status_explains_an_object_that_waits_for_its_workload(keda):
    def fault():
        return faults(keda.server, "keda", CHECKS).get("ScaledObject orders/early")

    scale(keda, "early")
    wait_until(lambda: fault().advice.startswith("KEDA cannot find the target workload"), "KEDA's message")
    assert not fault().fails
    deploy(keda, "early")
    wait_until(lambda: fault() is None, "the object to be ready")


def test_a_push_scales_up_from_zero(keda):
    deploy(keda, "pushed")
    scale(keda, "pushed")
    wait_until(lambda: keda.scaler.about("pushed", "StreamIsActive"), "the stream")
    assert replicas(keda, "pushed") == 0
    keda.scaler.pushing.add("pushed")
    wait_until(lambda: replicas(keda, "pushed") == 1, "one replica")
    keda.scaler.pushing.clear()


def test_a_scaled_job_starts_a_job_whose_pod_is_admitted(keda):
    keda.scaler.busy.add("invoices")
    scale(keda, "invoices")
    (pod,) = wait_until(lambda: keda.server.get("pods", namespace="billing"), "the Job's pod")
    keda.scaler.busy.discard("invoices")
    assert pod["spec"]["containers"][0]["image"] == "example.com/invoices:2.1"
    isolated = keda.plan.one("NetworkPolicy", "invoices").inputs["spec"]["podSelector"]["matchLabels"]
    assert isolated.items() <= pod["metadata"]["labels"].items()


def test_a_workload_that_is_deployed_after_its_scaled_object_is_picked_up(keda):
    keda.scaler.busy.add("late")
    scale(keda, "late")
    wait_until(lambda: "not found" in failure(keda, "late"), "KEDA to miss the workload")
    deploy(keda, "late")
    wait_until(lambda: replicas(keda, "late") == 1, "one replica")


def test_a_teams_own_trigger_reaches_a_scaler_that_ends_tls_itself(keda):
    (container,) = keda.plan.one("Deployment", "stock").inputs["spec"]["template"]["spec"]["containers"]
    env = {variable["name"]: variable["value"] for variable in container["env"]}
    (mount,) = (mount["mountPath"] for mount in container["volumeMounts"] if mount["name"] == "tls")
    files = {
        f"{mount}/{name}": pem for name, pem in keda.issuer.get("keda-scalers", "stock-tls").files.items()
    }
    key, certificate, ca = (files[env[f"SCALER_TLS_{part}_FILE"]] for part in ("KEY", "CERT", "CLIENT_CA"))
    with Scaler(grpc.ssl_server_credentials([(key, certificate)], ca, require_client_auth=True)) as native:
        address = "stock.keda-scalers.svc:9443"
        keda.services.routes[address] = native.port
        native.busy.add("reports")
        deploy(keda, "reports", "billing")
        trigger = {"metadata": {"scalerAddress": address}, "authenticationRef": {"name": "stock.reports"}}
        keda.server.apply([hand_written("reports", "billing", **trigger)])
        wait_until(lambda: replicas(keda, "reports", "billing") == 1, "one replica")
    assert {call.common_name for call in native.calls} == set(json.loads(env["SCALER_CLIENTS"]))


def test_another_scalers_certificate_never_reaches_the_scaler(keda):
    borrowed = keda.issuer.get("billing", "stock.reports").secret("orders", "queue.borrower.depth")
    # It keeps the right CA, so that KEDA trusts the sidecar and the refusal is the sidecar's.
    del borrowed["data"]["ca.crt"], borrowed["type"]
    keda.server.kubectl("patch", "secret/queue.borrower.depth", "-n", "orders", "-p", json.dumps(borrowed))
    deploy(keda, "borrower")
    scale(keda, "borrower")
    wait_until(lambda: failure(keda, "borrower"), "KEDA to give up")
    # Go withholds a certificate whose CA the server did not ask for. test_sidecar.py presents one.
    wait_until(lambda: '"verify":"NONE"' in keda.sidecar.log(), "the sidecar's refusal")
    assert keda.scaler.about("borrower") == []


def test_with_the_secret_missing_nothing_is_sent(keda):
    deploy(keda, "unissued")
    scale(keda, "unissued")
    wait_until(lambda: failure(keda, "unissued"), "KEDA to give up")
    assert "certificate signed by unknown authority" in keda.operator.processes.log("operator")
    assert set(keda.services.opened(QUEUE)) == {TLS_HANDSHAKE}
    assert keda.scaler.about("unissued") == []


def test_control_a_hand_written_trigger_falls_back_to_plaintext_and_sends_the_environment(keda):
    address = "plain.orders.svc:6000"
    metadata = {"scalerAddress": address, "enableTLS": None, "passwordFromEnv": "PASSWORD"}
    with Scaler() as plain:
        keda.services.routes[address] = plain.port
        deploy(keda, "careless", env=[{"name": "PASSWORD", "value": "hunter2"}])
        with before_the_policy(keda.server, keda.plan):
            missing = {"name": "queue.unissued.depth"}
            keda.server.apply([hand_written("careless", metadata=metadata, authenticationRef=missing)])
        calls = wait_until(lambda: plain.about("careless"), "a call")
    assert calls[0].metadata["passwordFromEnv"] == "hunter2"
    assert set(keda.services.opened(address)) == {PLAINTEXT_HTTP2}
    # The policy is back, and lets KEDA drop its finalizer from an object that it would refuse.
    keda.server.kubectl("delete", "scaledobject/careless", "--namespace=orders", "--timeout=60s")


def test_scaling_goes_on_after_every_certificate_is_renewed_and_the_old_ones_expire(keda):
    def renew(seconds):
        server = keda.issuer.renew(*keda.sidecar.secret, seconds)
        server.write(keda.sidecar.tls_folder)
        secrets = [("orders", "queue.polled-on.depth"), ("orders", "queue.pushed-on.depth")]
        clients = [keda.issuer.renew(*secret, seconds) for secret in secrets]
        keda.server.apply(client.secret(*secret) for client, secret in zip(clients, secrets, strict=True))
        return clients[-1].certificate.not_valid_after_utc + datetime.timedelta(seconds=1)

    def expired_streams():
        lines = keda.sidecar.log().splitlines()
        return sum("StreamIsActive" in line and "certificate has expired" in line for line in lines)

    for name in ("polled-on", "pushed-on"):
        deploy(keda, name)
    expiry = renew(seconds=25)
    for name in ("polled-on", "pushed-on"):
        scale(keda, name)
    wait_until(lambda: keda.scaler.about("polled-on", "IsActive"), "a poll")
    wait_until(lambda: keda.scaler.about("pushed-on", "StreamIsActive"), "the stream")
    renew(seconds=86400)
    wait_until(lambda: datetime.datetime.now(datetime.UTC) > expiry, "the first certificates to expire")
    keda.services.cut()

    # Polling recovers by itself. The stream keeps offering the expired certificate.
    keda.scaler.busy.add("polled-on")
    keda.scaler.pushing.add("pushed-on")
    wait_until(lambda: replicas(keda, "polled-on") == 1, "one polled replica")
    wait_until(lambda: expired_streams() > 1, "two streams with the expired certificate")
    assert replicas(keda, "pushed-on") == 0

    deploy(keda, "keda-operator", "keda")
    run_as_its_service_account(
        keda, keda.plan.one("CronJob").inputs["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    )
    assert keda.server.get("deployment", "keda-operator", "keda")["metadata"]["generation"] == 2
    keda.operator.restart()  # The kubelet's part.
    wait_until(lambda: replicas(keda, "pushed-on") == 1, "one pushed replica")
    keda.scaler.pushing.clear()


def test_the_uninstall_hook_leaves_no_finalizer_behind(keda):
    def leftovers():
        return keda.server.get("scaledobjects,scaledjobs,triggerauthentications")

    keda.server.apply([hand_written("teams-own", "billing")])
    wait_until(lambda: all(found["metadata"].get("finalizers") for found in leftovers()), "finalizers")
    *rights, job = keda.values["extraObjects"]
    keda.server.apply(rights)
    try:
        run_as_its_service_account(keda, job["spec"]["template"]["spec"])
        assert leftovers() == []
    finally:
        keda.server.apply(manifests(keda.plan, "TriggerAuthentication"))
