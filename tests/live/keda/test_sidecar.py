"""Real nginx, on the registered config, in front of a plaintext scaler."""

import socket
import ssl
from types import SimpleNamespace

import grpc
import pytest
from cryptography import x509

from tests.live.certificates import CertManager, issue
from tests.live.keda.cluster import manifests
from tests.live.keda.grpc_scaler import SERVICE, Active, Ref, Scaler
from tests.live.keda.servers import Sidecar
from tests.live.processes import Processes, free_port, wait_until
from tests.unit.components.keda.stack import BILLING_ROLE, ORDERS_ROLE, installed, section

HOST = "queue.keda-scalers.svc"
IDENTITY, ROLE = "x-scaler-identity", "x-scaler-role-arn"


@pytest.fixture(scope="module")
def pod(tmp_path_factory):
    with Scaler() as scaler, Processes(tmp_path_factory.mktemp("sidecar")) as processes:
        plan, _ = installed(section(scaler.port))
        issuer = CertManager(manifests(plan))
        sidecar = Sidecar(processes, plan, "queue", issuer)
        ca = issuer.get("cert-manager", "keda-scaler-queue")
        yield SimpleNamespace(scaler=scaler, sidecar=sidecar, issuer=issuer, ca=ca)


def ask(pod, client, *, plaintext=False, headers=(), path=f"/{SERVICE}/IsActive"):
    """The calls that reached the scaler."""
    address, files = f"127.0.0.1:{pod.sidecar.port}", client.files if client else {}
    credentials = grpc.ssl_channel_credentials(
        pod.ca.files["ca.crt"], files.get("tls.key"), files.get("tls.crt")
    )
    options = [("grpc.enable_http_proxy", 0), ("grpc.ssl_target_name_override", HOST)]
    pod.scaler.calls.clear()
    with (
        grpc.insecure_channel(address, options[:1])
        if plaintext
        else grpc.secure_channel(address, credentials, options)
    ) as channel:
        call = channel.unary_unary(path, Ref.SerializeToString, Active.FromString)
        call(Ref(name="worker"), metadata=headers, timeout=30)
    return pod.scaler.calls


@pytest.mark.parametrize(
    ("secret", "identity", "roles"),
    [
        (("orders", "queue.polled.depth"), "orders/polled.depth", [ORDERS_ROLE]),
        (("billing", "queue.reports"), "billing/reports", [BILLING_ROLE]),
        (("orders", "queue.pushed.depth"), "orders/pushed.depth", []),
    ],
)
def test_the_scaler_is_told_who_was_verified_whatever_the_caller_claims(pod, secret, identity, roles):
    claims = [(name, "claimed") for name in (IDENTITY, IDENTITY, ROLE, ROLE, ROLE.replace("-", "_"))]
    (call,) = ask(pod, pod.issuer.get(*secret), headers=[*claims, ("x-other", "kept")])
    assert (call.header(IDENTITY), call.header(ROLE)) == ([identity], roles)
    assert call.header("x-other") == ["kept"]
    assert "claimed" not in [value for _, value in call.headers]


def client(name, ca, seconds=86400):
    return issue({"commonName": name, "usages": ["client auth"]}, ca, seconds)


@pytest.mark.parametrize(
    ("certificate", "logged"),
    [
        pytest.param(lambda pod: None, '"verify":"NONE"', id="none"),
        pytest.param(
            lambda pod: pod.issuer.get("billing", "stock.reports"),
            "unable to verify the first certificate",
            id="the same identity at another scaler",
        ),
        pytest.param(lambda pod: client("orders/stranger", pod.ca), "CN=orders/stranger", id="undeclared"),
        pytest.param(lambda pod: client("billing/reports", pod.ca, -1), "has expired", id="expired"),
        pytest.param(lambda pod: pod.issuer.get(*pod.sidecar.secret), "purpose", id="the server's own"),
    ],
)
def test_other_certificates_never_reach_the_scaler(pod, certificate, logged):
    with pytest.raises(grpc.RpcError):
        ask(pod, certificate(pod))
    assert pod.scaler.calls == []
    wait_until(lambda: logged in pod.sidecar.log(), "the refusal in nginx's log", 10)


def test_plaintext_never_reaches_the_scaler(pod):
    with pytest.raises(grpc.RpcError):
        ask(pod, None, plaintext=True)
    assert pod.scaler.calls == []


def test_only_the_scaler_service_is_passed_on(pod):
    with pytest.raises(grpc.RpcError, match="404"):
        ask(pod, pod.issuer.get("billing", "queue.reports"), path="/admin.Admin/Reset")


def test_a_renewed_certificate_is_served_without_a_reload(pod):
    def served():
        context = ssl.create_default_context(cadata=pod.ca.files["ca.crt"].decode())
        with context.wrap_socket(socket.socket(), server_hostname=HOST) as tls:
            tls.connect(("127.0.0.1", pod.sidecar.port))
            return x509.load_der_x509_certificate(tls.getpeercert(binary_form=True))

    assert served() == pod.issuer.get(*pod.sidecar.secret).certificate
    renewed = pod.issuer.renew(*pod.sidecar.secret)
    renewed.write(pod.sidecar.tls_folder)
    assert served() == renewed.certificate


def test_the_pod_is_ready_only_while_the_scaler_listens(pod, tmp_path):
    assert pod.sidecar.is_ready()
    plan, _ = installed(section(free_port()))
    with Processes(tmp_path) as processes:
        assert not Sidecar(processes, plan, "queue", pod.issuer).is_ready()


def test_nginx_takes_hundreds_of_the_longest_identities_and_roles(pod, tmp_path):
    data = section(pod.scaler.port)
    role = f"arn:aws:iam::111122223333:role/{'path/' * 100}a+b=c,d.e@f"
    data["scalers"]["queue"]["clients"] = [
        {"namespace": "orders", "name": f"{number:057}", "roleArn": role} for number in range(200)
    ]
    plan, _ = installed(data)
    with Processes(tmp_path) as processes:
        crowded = SimpleNamespace(**vars(pod) | {"sidecar": Sidecar(processes, plan, "queue", pod.issuer)})
        (call,) = ask(crowded, client(f"orders/{199:057}", pod.ca))
        assert call.header(ROLE) == [role]
        assert "[warn]" not in crowded.sidecar.log()
