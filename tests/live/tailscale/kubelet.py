"""Does a kubelet's job for one pod: runs the real operator from that pod's spec while it exists."""

import base64
import json
import threading
from pathlib import Path

from tests.live.tools import tool

NAMESPACE = "tailscale"


class Kubelet(threading.Thread):
    def __init__(self, cluster, processes, login_server):
        super().__init__(daemon=True)
        self.cluster, self.processes, self.login_server = cluster, processes, login_server
        self.pod, self.error = None, None
        self.paused, self._ended = threading.Event(), threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        self.join()
        assert self.error is None, self.error

    def run(self):
        while not self._ended.wait(0.5):
            try:
                self._follow_the_pod()
            except Exception as error:
                self.error = error

    def _follow_the_pod(self):
        listed = self.cluster.kubectl("get", "pods", "-n", NAMESPACE, "-l", "app=operator", "-o", "json")
        pod = None if self.paused.is_set() else next(iter(json.loads(listed.stdout)["items"]), None)
        if self.pod and (not pod or pod["metadata"]["uid"] != self.pod["metadata"]["uid"]):
            self.processes.stop("operator")
            self.pod = None
        if pod and not self.pod:
            self._start(pod)
            self.pod = pod
            # With no probes, a pod is ready as soon as its process has started.
            status = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}
            patch = [
                "patch",
                "pod",
                pod["metadata"]["name"],
                "--subresource=status",
                "-p",
                json.dumps(status),
            ]
            self.cluster.kubectl(*patch, "-n", NAMESPACE)

    def _start(self, pod):
        [container], [volume] = pod["spec"]["containers"], pod["spec"]["volumes"][:1]
        account = pod["spec"]["serviceAccountName"]
        env = {entry["name"]: entry.get("value", "") for entry in container["env"]}
        assert env["OPERATOR_LOGIN_SERVER"] == self.login_server.url
        if "secret" in volume:
            data = self.cluster.get("secret", volume["secret"]["secretName"], NAMESPACE)["data"]
            for variable in ("CLIENT_ID_FILE", "CLIENT_SECRET_FILE"):
                file = self.processes.folder / Path(env[variable]).name
                file.write_bytes(base64.b64decode(data[file.name]))
                env[variable] = file
        else:
            source = volume["projected"]["sources"][0]["serviceAccountToken"]
            file = Path(container["volumeMounts"][0]["mountPath"], source["path"])
            file.parent.mkdir(parents=True, exist_ok=True)
            create = ["create", "token", account, "-n", NAMESPACE, "--audience", source["audience"]]
            file.write_text(self.cluster.kubectl(*create).stdout.strip())
        # Its state Secret needs a real pod's files, so the operator keeps its state in a folder instead.
        del env["OPERATOR_SECRET"]
        env |= {
            "OPERATOR_NAMESPACE": NAMESPACE,
            "OPERATOR_SERVICE_ACCOUNT_NAME": account,
            "KUBECONFIG": self.cluster.kubeconfig_as(f"system:serviceaccount:{NAMESPACE}:{account}"),
            "SSL_CERT_FILE": self.login_server.ca_file,
            "XDG_CONFIG_HOME": self.processes.folder / "operator-state",
        }
        self.processes.start("operator", [tool("k8s-operator")], env)
