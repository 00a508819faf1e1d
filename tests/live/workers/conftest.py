"""What examples/worker registers, on a real API server and a real Temporal."""

import json
import os
import runpy
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.live.apiserver import ApiServer, apiserver
from tests.live.keda.cluster import namespace
from tests.live.kubernetes.manifests import manifests
from tests.live.processes import wait_until
from tests.live.temporal import world
from tests.live.temporal.node import Node
from tests.live.tools import tool
from tests.support.engine import CHECKOUT, stack_config
from tests.support.stacks import plan_of
from tests.support.verdict import edited
from tests.unit.components.temporal.plans import JWT

EXAMPLE = CHECKOUT / "examples" / "worker"
MORE = {
    "worker-example:image": None,
    "temporal.historyShards": 4,
    "temporal.frontend": {"jwt": JWT},
    "temporal.namespaces.billing": {},
    "temporal.workerFrontend.ca": {"generation": 2, "alsoTrust": 1},
    "namespaces.orders.serviceAccounts.viewer.temporal.orders": "read",
    "namespaces.billing.serviceAccounts.worker.temporal.billing": "write",
}
# The node runs these, and the controllers would only make pods that never start.
RUN_BY_THE_NODE = ("Deployment", "Job", "CronJob")


class Cluster(Node):
    def _local(self, pod, text):
        return (
            super()._local(pod, text).replace("oidc.example.com", self.internet.url.removeprefix("https://"))
        )


@dataclass
class World:
    plan: object
    server: ApiServer
    node: Cluster
    folder: Path

    def ask(self, home, account, *audiences, seconds=3600):
        """The API server's status and answer."""
        spec = {"expirationSeconds": seconds, **({"audiences": audiences} if audiences else {})}
        return self.server.call(
            "POST", f"/api/v1/namespaces/{home}/serviceaccounts/{account}/token", {"spec": spec}
        )

    def token(self, home, account, *audiences):
        status, answer = self.ask(home, account, *audiences)
        assert status == 201, answer
        return answer["status"]["token"]

    def copy_ca(self, home):
        """Runs the Job's two containers, as its own ServiceAccount."""
        pod = self.node.pod("Job", f"connection-{home}")
        (read,), (patch,) = pod.spec["initContainers"], pod.spec["containers"]
        self.node.write_volumes(pod, read)
        subprocess.run([self.node._local(pod, word) for word in read["command"]], check=True)
        account = self.server.kubeconfig_as(
            f"system:serviceaccount:temporal:{pod.spec['serviceAccountName']}"
        )
        command = [tool("kubectl"), *(self.node._local(pod, word) for word in patch["args"])]
        subprocess.run(command, check=True, env={"KUBECONFIG": account, "HOME": self.folder})

    def mount(self, volume, home, folder, account=None):
        """Writes a volume's files, as the kubelet does at the start and when they change."""
        folder.mkdir(parents=True, exist_ok=True)
        for source in volume["projected"]["sources"] if "projected" in volume else [volume]:
            if token := source.get("serviceAccountToken"):
                files = {token["path"]: self.token(home, account, token["audience"])}
            else:
                data = self.server.get("configmap", source["configMap"]["name"], home)["data"]
                files = {
                    item["path"]: data[item["key"]] for item in source["configMap"].get("items", [])
                } or data
            for name, text in files.items():
                (folder / ".new").write_text(self.node._local(self.node.pods["worker-frontend"], text))
                (folder / ".new").replace(folder / name)
        return folder

    def start_worker(self, name):
        """The example's program, with its Deployment's volume and variables. Returns what renews those."""
        pod = self.plan.one("Deployment", "worker").manifest["spec"]["template"]["spec"]
        (container,), (volume,) = pod["containers"], pod["volumes"]
        folder, (mount,) = self.folder / name, container["volumeMounts"]

        def project():
            return self.mount(volume, "orders", folder, pod["serviceAccountName"])

        project()
        env = {
            each["name"]: each["value"].replace(mount["mountPath"], str(folder)) for each in container["env"]
        }
        self.node.start(name, [sys.executable, EXAMPLE / "worker.py"], env | {"PYTHONDONTWRITEBYTECODE": "1"})
        return project


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    config = edited(MORE, stack_config("demo", EXAMPLE))
    config["keda"]["scaledObjects"][0] |= {"minReplicaCount": 0, "pollingInterval": 1}
    add_worker = runpy.run_path(os.fspath(EXAMPLE / "__main__.py"))["add_worker"]
    plan = plan_of(config, then=lambda platform: add_worker(platform, "example.com/worker:1"))
    with (
        apiserver(folder) as server,
        world.postgres(folder) as postgres,
        world.internet(tmp_path_factory.mktemp("internet"), postgres.ca) as internet,
        Cluster(tmp_path_factory.mktemp("node"), postgres, internet) as node,
    ):
        server.install_crds("keda", "cert-manager")
        server.apply([namespace("strangers")])
        objects = [each for each in manifests(plan) if each["kind"] not in (*RUN_BY_THE_NODE, "ScaledObject")]
        server.apply(sorted(objects, key=lambda each: each["kind"] != "Namespace"))
        internet.pages["/id/0/keys"] = json.dumps(server.call("GET", "/openid/v1/jwks")[1]).encode()
        postgres.add_user("temporal", "temporal-random")
        node.up(plan)
        found = World(plan, server, node, folder)
        wait_until(lambda: found.ask("strangers", "default", "temporal:orders:write")[0] == 422, "the policy")
        for home in "orders", "keda":
            found.copy_ca(home)
        yield found
