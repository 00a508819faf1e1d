"""What a cluster would do for the registered objects: run the sidecar and the operator, route Services."""

import contextlib
import os
import select
import socket
import socketserver
import subprocess
import threading

from tests.live.certificates import issue
from tests.live.processes import free_port, is_listening, wait_until
from tests.live.tools import tool


class Sidecar:
    """nginx, with the registered command and config. Only the mount paths and the address are moved."""

    def __init__(self, processes, plan, name, cert_manager):
        self.processes, self.name, self.port = processes, f"nginx-{name}", free_port()
        deployment = plan.one("Deployment", name).manifest
        pod = deployment["spec"]["template"]["spec"]
        (self.container,) = (container for container in pod["containers"] if container["name"] == "nginx")
        self.registered_port = self.container["ports"][0]["containerPort"]
        self.mounts = {
            mount["mountPath"]: processes.folder / self.name / mount["name"]
            for mount in self.container["volumeMounts"]
        }
        for volume in pod["volumes"]:
            folder = processes.folder / self.name / volume["name"]
            folder.mkdir(parents=True)
            if "secret" in volume:
                self.secret = deployment["metadata"]["namespace"], volume["secret"]["secretName"]
                self.tls_folder = cert_manager.get(*self.secret).write(folder)
            elif "configMap" in volume:
                manifests = {r.manifest["metadata"]["name"]: r.manifest for r in plan.of("ConfigMap")}
                for file, text in manifests[volume["configMap"]["name"]]["data"].items():
                    (folder / file).write_text(self._moved(text))
        program, *arguments = map(self._moved, self.container["command"])
        as_root = ["-g", "user root root;"] if os.geteuid() == 0 else []
        processes.start(self.name, [tool(program), *arguments, *as_root])
        wait_until(lambda: is_listening(self.port), "nginx")

    def log(self):
        return self.processes.log(self.name)

    def is_ready(self):
        command = self.container["readinessProbe"]["exec"]["command"]
        command = [word.replace(f"/{self.registered_port}", f"/{self.port}") for word in command]
        return subprocess.run(command, capture_output=True).returncode == 0

    def _moved(self, text):
        for path, folder in self.mounts.items():
            text = text.replace(path, str(folder))
        return text.replace(f"listen {self.registered_port} ", f"listen 127.0.0.1:{self.port} ")


class Services(socketserver.ThreadingTCPServer):
    """An HTTPS_PROXY that stands in for cluster DNS, so that KEDA dials and verifies the registered name.

    It reaches only the loopback ports or addresses in `routes`, and notes how each connection opens.
    """

    daemon_threads = True

    def __init__(self, routes):
        super().__init__(("127.0.0.1", 0), _Tunnel)
        self.routes, self.openings, self.connections = routes, [], []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def opened(self, address):
        return [first_bytes for dialled, first_bytes in self.openings if dialled == address]

    def cut(self):
        """End every connection, as a rollout of the scaler does."""
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __exit__(self, *details):
        self.shutdown()
        self.cut()
        super().__exit__(*details)


class _Tunnel(socketserver.StreamRequestHandler):
    def handle(self):
        address = self.rfile.readline().split()[1].decode()
        while self.rfile.readline().strip():
            pass
        if address not in self.server.routes:
            return
        client = self.connection
        self.server.connections.append(client)
        with contextlib.suppress(OSError), socket.socket() as upstream:
            route = self.server.routes[address]
            upstream.connect(route if isinstance(route, tuple) else ("127.0.0.1", route))
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            if first_bytes := client.recv(3, socket.MSG_PEEK):
                self.server.openings.append((address, first_bytes))
            while True:
                for source in select.select([client, upstream], [], [])[0]:
                    if not (data := source.recv(65536)):
                        return
                    (upstream if source is client else client).sendall(data)


class Operator:
    def __init__(self, processes, kubeconfig, values, services, flags=(), env=None):
        self.processes = processes
        authority = issue({"commonName": "keda", "isCA": True})
        own_certificates = issue({"commonName": "keda-operator"}, authority).write(processes.folder / "keda")
        self.command = [
            tool("keda-operator"),
            f"--cert-dir={own_certificates}",
            "--enable-prometheus-metrics=false",
            "--health-probe-bind-address=0",
            f"--metrics-service-bind-address=127.0.0.1:{free_port()}",
            f"--service-account-token-mode={values['operator']['serviceAccountTokens']['mode']}",
            *flags,
        ]
        self.env = {
            "KUBECONFIG": kubeconfig,
            "WATCH_NAMESPACE": values["watchNamespace"],
            "POD_NAMESPACE": "keda",
            "KEDA_CLUSTER_OBJECT_NAMESPACE": "keda",
            "HTTPS_PROXY": f"http://127.0.0.1:{services.server_address[1]}",
            **(env or {}),
        }
        self.processes.start("operator", self.command, self.env)

    def restart(self):
        self.processes.stop("operator")
        self.processes.start("operator", self.command, self.env)
