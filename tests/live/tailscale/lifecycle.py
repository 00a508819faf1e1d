"""One stack's life, in order: the real Pulumi CLI, Kubernetes provider, chart, apiserver and operator.

test_operator.py runs this. No proxy runs, as there is no container runtime.
"""

import base64
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import jwt
import pytest

from components.tailscale.status_checks import CHECKS
from components.versions import TAILSCALE
from eks_platform_core.wire import RELEASE
from tests.live import charts
from tests.live.apiserver import apiserver
from tests.live.isolation import require_isolation
from tests.live.processes import Processes, is_listening, wait_until
from tests.live.status.operators import faults
from tests.live.tailscale.kubelet import NAMESPACE, Kubelet
from tests.live.tailscale.login_server import CONTROL_PORT, LoginServer
from tests.live.tools import tool
from tests.support.engine import Stack
from tests.unit.cli.commands.status.world import state

CLIENT_ID, SECRET = "1234567890", "tailscaleOauthClientSecret"
DEVICES = {
    "connectors": {
        "vpc": {"routes": ["10.0.0.0/16"], "replicas": 2, "tags": ["tag:router"]},
        "exit": {"exitNode": True},
    },
    "proxyGroups": {"pool": {"type": "egress"}, "api": {"type": "kube-apiserver", "replicas": 1}},
    "recorders": {"audit": {"bucket": "recordings", "tags": ["tag:recorder"]}},
}
HOSTNAMES = {"vpc-connector-0", "vpc-connector-1", "exit-connector", "pool-0", "pool-1", "api-0", "orders"}
HOSTNAMES.add("pages")  # The Ingress.


def operator_chart(folder):
    """The real one if it is whole. Else ours, with the real CRDs as templates, as a release has them."""
    real = charts.chart_folder("tailscale-operator")
    if charts.is_whole("tailscale-operator"):
        return real
    shutil.copytree(Path(__file__).with_name("chart"), folder)
    shutil.copy(real / "values.yaml", folder)
    shutil.copytree(real / "crds", folder / "templates" / "crds")
    return folder


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    require_isolation()
    folder = tmp_path_factory.mktemp("world")
    with (
        apiserver(folder) as cluster,
        Processes(folder) as processes,
        LoginServer(folder / "login") as login,
        Kubelet(cluster, processes, login) as kubelet,
    ):
        processes.start("testcontrol", [tool("testcontrol")])
        wait_until(lambda: is_listening(CONTROL_PORT), "the control server")
        # A host name and a client id that YAML would read as numbers.
        section = {"loginServer": f"{login.url}/", "hostname": "1234", **DEVICES}
        stack = Stack(
            folder / "stack",
            Path(__file__).with_name("program.py").read_text(),
            config={"tailscale": section, "chart": str(operator_chart(folder / "chart"))},
            secrets={"tailscaleOauthClientId": CLIENT_ID},
            fill_secrets=False,
            kubernetes=tool("pulumi-resource-kubernetes"),
            env={"KUBECONFIG": str(cluster.kubeconfig), "HOME": str(folder)},
        )
        yield SimpleNamespace(cluster=cluster, login=login, kubelet=kubelet, stack=stack, section=section)


def proxy_configs(cluster):
    found = []
    for secret in cluster.get("secrets", namespace=NAMESPACE):
        files = secret.get("data", {})
        found += [json.loads(base64.b64decode(files[name])) for name in files if name.endswith(".hujson")]
    return [{key.lower(): value for key, value in config.items()} for config in found]


def uids(cluster):
    objects = cluster.get("connectors,proxygroups,recorders,proxyclasses")
    return {each["metadata"]["name"]: each["metadata"]["uid"] for each in objects}


def test_a_wrong_secret_fails_the_up_before_any_device(world):
    world.login.client, world.stack.secrets[SECRET] = (CLIENT_ID, "first"), "wrong"
    world.stack.config["patience"] = "5s"
    world.stack.up().refused("ProxyClass")
    del world.stack.config["patience"]
    wait_until(lambda: (CLIENT_ID, "wrong") in world.login.sign_ins, "the operator to try its secret")
    assert list(uids(world.cluster)) == ["platform"]


def test_the_operator_gets_its_token_and_keys_from_the_login_server(world):
    world.stack.secrets[SECRET] = "first\n"
    world.stack.up().succeeded()
    assert world.login.sign_ins[-1] == (CLIENT_ID, "first")
    assert world.login.control_paths == {"/key", "/ts2021"}
    assert next(iter(world.login.keys.values())) == ["tag:k8s-operator"]


def test_every_proxy_config_names_the_login_server(world):
    wait_until(lambda: {c["hostname"] for c in proxy_configs(world.cluster)} == HOSTNAMES, "the configs")
    for config in proxy_configs(world.cluster):
        assert config["serverurl"] == world.login.url
        assert config["authkey"] in world.login.keys
    recorder = world.cluster.get("statefulset", "audit", NAMESPACE)["spec"]["template"]["spec"]
    assert {"name": "TSRECORDER_LOGIN_SERVER", "value": world.login.url} in recorder["containers"][0]["env"]


def test_a_sites_device_ends_https_for_its_service(world):
    secrets = [each.get("data", {}) for each in world.cluster.get("secrets", namespace=NAMESPACE)]
    (serve,) = (
        json.loads(base64.b64decode(each["serve-config"])) for each in secrets if "serve-config" in each
    )
    address = world.cluster.get("service", "orders", "default")["spec"]["clusterIP"]
    assert serve == {
        "TCP": {"443": {"HTTPS": True}},
        "Web": {"${TS_CERT_DOMAIN}:443": {"Handlers": {"/": {"Proxy": f"http://{address}:7233/"}}}},
    }


def test_the_output_covers_every_tag_and_route_in_use(world):
    output = world.stack.outputs()["tailscale"]
    assert {tag for tags in world.login.keys.values() for tag in tags} == set(output["tagOwners"])
    approvers = output["autoApprovers"]
    by_route = approvers["routes"] | dict.fromkeys(["0.0.0.0/0", "::/0"], approvers["exitNode"])
    advertised = {
        route: world.login.keys[config["authkey"]]
        for config in proxy_configs(world.cluster)
        for route in config.get("advertiseroutes") or []
    }
    assert advertised == by_route


def test_every_pod_is_admitted_pinned_and_uploads_no_logs(world):
    def pods():
        found = world.cluster.get("pods", namespace=NAMESPACE)
        # One for each of the seven StatefulSets, which start a replica at a time, and the operator's.
        return found if len(found) == 8 else None

    for pod in wait_until(pods, "the pods"):
        [container] = pod["spec"]["containers"]
        assert {"name": "TS_NO_LOGS_NO_SUPPORT", "value": "true"} in container["env"]
        for each in [container, *pod["spec"].get("initContainers", [])]:
            assert each["image"].endswith(f":v{TAILSCALE}")
        for spread in pod["spec"].get("topologySpreadConstraints", []):
            assert {*spread["matchLabelKeys"], *spread["labelSelector"]["matchLabels"]} <= set(
                pod["metadata"]["labels"]
            )


def test_status_tells_a_device_that_has_joined_from_one_that_is_only_ready(world):
    def found():
        return faults(world.cluster, "tailscale", CHECKS, *world.stack.state())

    wait_until(lambda: "0/2" in found()["ProxyGroup pool"].text, "the group's condition")
    before = found()
    assert {before[name].text for name in ("Connector exit", "Recorder audit")} == {
        "has not joined the tailnet."
    }
    assert before["ProxyGroup pool"].text == "is not ready: 0/2 ProxyGroup pods running."
    assert not before.keys() & {"ProxyClass platform", "Service default/orders"}
    owners = {name.split("-")[1]: fault.system for name, fault in before.items() if "tailscale/ts-" in name}
    assert owners == {"exit": "tailscale", "vpc": "tailscale", "orders": "teams", "web": "teams"}

    recorded = state(*world.stack.state())
    [release] = recorded.of(RELEASE)
    assert recorded.objects("apps/v1", "Deployment") == {"tailscale/operator": release}
    assert release.outputs["status"]["revision"] >= 1

    # As its proxy would, on logging in.
    [secret] = (
        name
        for name in world.cluster.kubectl("get", "secrets", "-n", NAMESPACE, "-o", "name").stdout.split()
        if "ts-exit" in name
    )
    device = {"device_id": "exit", "device_fqdn": "exit.example.net.", "device_ips": '["100.64.0.1"]'}
    world.cluster.kubectl("patch", secret, "-n", NAMESPACE, "-p", json.dumps({"stringData": device}))
    wait_until(lambda: "Connector exit" not in found(), "the device's address")


def test_nothing_that_the_operator_writes_counts_as_drift(world):
    assert world.stack.preview(flags=["--refresh", "--expect-no-changes"]).succeeded().changes == []


def test_a_new_secret_restarts_the_operator_and_only_a_new_type_replaces_a_device(world):
    before = uids(world.cluster)
    world.login.client, world.stack.secrets[SECRET] = (CLIENT_ID, "second"), "second"
    world.section["proxyGroups"] = DEVICES["proxyGroups"] | {"pool": {"type": "ingress"}}
    world.stack.up().succeeded()
    wait_until(lambda: (CLIENT_ID, "second") in world.login.sign_ins, "a sign-in with the new secret")
    assert [name for name, uid in uids(world.cluster).items() if uid != before[name]] == ["pool"]


def test_federation_signs_in_with_the_subject_in_the_output(world):
    world.section["federation"] = {"clientId": "42", "audience": "login.example.com/42"}
    world.section["connectors"] = DEVICES["connectors"] | {"spare": {"exitNode": True}}
    world.stack.up().succeeded()
    client_id, token = world.login.sign_ins[-1]
    claims = jwt.decode(token, options={"verify_signature": False})
    output = world.stack.outputs()["tailscale"]["federation"]
    assert (client_id, claims["sub"], claims["aud"]) == ("42", output["subject"], [output["audience"]])
    assert "operator-oauth" not in world.cluster.kubectl("get", "secrets", "-n", NAMESPACE).stdout


def test_control_without_the_operator_a_finalizer_sticks(world):
    world.kubelet.paused.set()
    wait_until(lambda: world.kubelet.pod is None, "the operator to stop")
    deletion = world.cluster.kubectl("delete", "connector", "spare", "--timeout=3s", check=False)
    assert "timed out" in deletion.stderr
    world.kubelet.paused.clear()
    wait_until(lambda: "spare" not in uids(world.cluster), "the operator to release it")


def test_destroy_takes_every_device_off_the_tailnet_and_leaves_nothing(world):
    # Record each device as its proxy would have, on logging in.
    sets = world.cluster.get("statefulsets", namespace=NAMESPACE)
    devices = {f"{s['metadata']['name']}-{n}" for s in sets for n in range(s["spec"]["replicas"])}
    for device in devices:
        profile = json.dumps({"Config": {"NodeID": device}})
        state = {"stringData": {"device_id": device, "_current-profile": "p", "p": profile}}
        world.cluster.kubectl("patch", "secret", device, "-n", NAMESPACE, "-p", json.dumps(state))

    world.stack.destroy().succeeded()

    assert len(devices) == len(HOSTNAMES) + 1  # And the recorder.
    assert world.login.deleted_devices == devices
    assert world.cluster.get("crds") == []
    assert NAMESPACE not in [each["metadata"]["name"] for each in world.cluster.get("namespaces")]
    assert "orders" not in [each["metadata"]["name"] for each in world.cluster.get("services")]
    assert world.cluster.get("ingresses", namespace="default") == []
