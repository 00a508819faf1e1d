"""The controller's chart, installed by Helm, and one process in the place of its pods."""

import base64
import json
import subprocess
import urllib.request

from tests.live import charts
from tests.live.processes import wait_until
from tests.live.tools import tool

NAME = "aws-load-balancer-controller"


class Controller:
    def __init__(self, cluster, processes, aws):
        self.cluster, self.processes, self.aws = cluster, processes, aws
        self.release = self.arguments = None

    def install(self, release):
        self.release, values = release, json.dumps(release["values"])
        real = charts.chart_folder(NAME)
        chart = real if charts.is_whole(NAME) else charts.OUR_CONTROLLER_CHART
        files = f"--values={real / 'values.yaml'}", "--values=-"
        self._helm(release, "upgrade", "--install", release["name"], chart, *files, stdin=values)
        self.run()

    def run(self):
        """With the Deployment's arguments, unless it already has them."""
        home = self.release["namespace"]
        pod = self.cluster.get("deployment", self.release["name"], home)["spec"]["template"]["spec"]
        [container] = pod["containers"]
        if container["args"] != self.arguments:
            self.stop()
            self._start(home, pod, container)
        wait_until(lambda: self._serves_webhooks(home), "the webhook's endpoints")

    def uninstall(self, release):
        self._helm(release, "uninstall", release["name"])
        self.stop()

    def stop(self):
        if self.arguments:
            self.processes.stop(NAME)
        self.arguments = None

    def errors(self):
        return [line for line in self.processes.log(NAME).splitlines() if '"level":"error"' in line]

    def _helm(self, release, *arguments, stdin=None):
        command = [
            tool("helm"),
            f"--kubeconfig={self.cluster.kubeconfig}",
            f"--namespace={release['namespace']}",
        ]
        environment = {"HOME": str(self.processes.folder)}
        done = subprocess.run(
            [*command, *arguments], input=stdin, text=True, capture_output=True, env=environment
        )
        assert done.returncode == 0, done.stderr

    def _start(self, home, pod, container):
        [volume] = pod["volumes"]
        certificates = self.processes.folder / volume["name"]
        certificates.mkdir(exist_ok=True)
        for name, content in self.cluster.get("secret", volume["secret"]["secretName"], home)["data"].items():
            (certificates / name).write_bytes(base64.b64decode(content))
        account = f"system:serviceaccount:{home}:{pod['serviceAccountName']}"
        outside_a_pod = [
            f"--kubeconfig={self.cluster.kubeconfig_as(account)}",
            f"--webhook-cert-dir={certificates}",
            "--enable-leader-election=false",  # A restart would wait for the old lease.
        ]
        self.arguments = container["args"]
        self.processes.start(NAME, [tool(NAME), *self.arguments, *outside_a_pod], self.aws.environment)
        probe = container["readinessProbe"]["httpGet"]
        url = f"http://127.0.0.1:{probe['port']}{probe['path']}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        wait_until(lambda: direct.open(url).read(), "the controller")

    def _serves_webhooks(self, home):
        slices = self.cluster.get("endpointslices", namespace=home)
        return any(each["conditions"]["ready"] for part in slices for each in part["endpoints"] or ())
