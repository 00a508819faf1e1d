"""Whoever writes a TriggerAuthentication names a Vault address. What does the real operator send there?"""

import http.server
import json
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from eks_platform_core.keys import merged
from tests.live.keda.cluster import cluster, hand_written
from tests.live.keda.servers import Operator, Services
from tests.live.processes import Processes, wait_until
from tests.unit.components.keda.stack import installed, section

OPERATOR = "system:serviceaccount:keda:keda-operator"


@pytest.fixture
def world(tmp_path):
    """The files are the two tokens that the kubelet would mount in the operator's pod."""
    folder = tmp_path
    plan, _ = installed(section())
    with cluster(folder, plan) as server:
        server.kubectl("create", "serviceaccount", "keda-operator", "-n", "keda")
        for file, flags in ("api", []), ("vault", ["--audience=vault"]):
            (folder / file).write_text(
                server.kubectl("create", "token", "keda-operator", "-n", "keda", *flags).stdout.strip()
            )
        yield SimpleNamespace(server=server, folder=folder, values=plan.one("Release").inputs["values"])


@contextmanager
def vault():
    """An address on loopback, and the tokens that were sent to it."""
    tokens = []

    class Login(http.server.BaseHTTPRequestHandler):
        def do_PUT(self):
            tokens.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["jwt"])
            self.send_error(403)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Login) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", tokens
        server.shutdown()


def ask_for(server, processes, name, address, credential):
    """As a team with `edit` could. Returns once the operator has tried, and failed, to log in."""
    login = {"address": address, "authentication": "kubernetes", "mount": "kubernetes", "role": "any"}
    login |= {"secrets": [{"parameter": "caCert", "key": "a", "path": "a"}]}
    metadata = {"name": name, "namespace": "orders"}
    authentication = {"hashiCorpVault": login | ({"credential": credential} if credential else {})}
    server.kubectl("create", "deployment", name, "-n", "orders", "--image=example.com/app:1", "--replicas=0")
    server.apply(
        [
            {
                "apiVersion": "keda.sh/v1alpha1",
                "kind": "TriggerAuthentication",
                "metadata": metadata,
                "spec": authentication,
            },
            hand_written(name, authenticationRef={"name": name}),
        ]
    )

    def tried():
        lines = processes.log("operator").splitlines()
        return any("error resolving auth params" in line and f'"name":"{name}"' in line for line in lines)

    wait_until(tried, f"the operator to try {name}")


def accepted_as(server, token):
    review = server.call("POST", "/apis/authentication.k8s.io/v1/tokenreviews", {"spec": {"token": token}})[1]
    return review["status"]["user"].get("username")


def test_a_vault_address_gets_no_token_that_the_api_server_accepts(world):
    server, folder = world.server, world.folder
    # What the chart gives the operator by default, by its documentation.
    flags = [f"--vault-kubernetes-auth-token-file={folder / 'vault'}"]
    env = {"KEDA_SERVICE_ACCOUNT_TOKEN_AUDIENCES": "- audience: vault"}
    with vault() as (address, tokens), Services({}) as services, Processes(folder) as processes:
        Operator(processes, server.kubeconfig, world.values, services, flags, env)
        ask_for(server, processes, "by-file", address, {"serviceAccount": str(folder / "api")})
        ask_for(server, processes, "by-account", address, {"serviceAccountName": "default"})
        assert tokens == []
        ask_for(server, processes, "by-default", address, None)
        assert set(tokens) == {(folder / "vault").read_text()}
        assert accepted_as(server, tokens[0]) is None


def test_control_the_legacy_mode_hands_over_the_operators_api_token(world):
    server, folder = world.server, world.folder
    legacy = merged(world.values, {"operator": {"serviceAccountTokens": {"mode": "legacy"}}})
    with vault() as (address, tokens), Services({}) as services, Processes(folder) as processes:
        Operator(processes, server.kubeconfig, legacy, services)
        ask_for(server, processes, "legacy", address, {"serviceAccount": str(folder / "api")})
        assert {accepted_as(server, token) for token in tokens} == {OPERATOR}
