"""Prod, deployed by the real AWS provider to the local AWS, with its objects on a real API server.

The Kubernetes provider is a stand-in, so the objects are applied from its state. Each release is a real one,
of a chart that has only the workload. The operators' conditions and the load balancer are played.
"""

import contextlib
import json
import subprocess
from dataclasses import dataclass

from eks_platform_core.fence import ADMINS_GROUP
from eks_platform_core.keys import merged
from eks_platform_core.wire import RELEASE
from tests.live.apiserver import apiserver
from tests.live.fence.world import wait_until_compiled
from tests.live.kubernetes.conftest import ADMIN_VIEW
from tests.live.kubernetes.manifests import DEFINED_BY
from tests.live.kubernetes.players import playing
from tests.live.processes import wait_until
from tests.live.provider.deployment import deployment
from tests.live.tools import tool

from .authenticator import authenticator
from .node import Node, condition
from .troubled_aws import TroubledAws

HOURS = {"timezone": "Etc/UTC", "start": "0 6 * * *", "end": "0 20 * * *", "desiredReplicas": "2"}
EDITS = {
    "cluster.publicAccessCidrs": ["203.0.113.0/24"],
    "namespaces": {"orders": {"serviceAccounts": {"worker": {}}}},
    "keda.scaledObjects": [
        {"namespace": "orders", "name": "worker", "triggers": {"day": {"type": "cron", "metadata": HOURS}}}
    ],
}
WORKLOADS = {"consul": ("StatefulSet", "consul-server"), "keda": ("Deployment", "keda-operator")}
_RESTRICTED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def pod_template(name, **spec):
    containers = [{"name": "main", "image": f"example.com/{name}:1", "securityContext": _RESTRICTED}]
    return {"metadata": {"labels": {"app": name}}, "spec": {"containers": containers, **spec}}


def workload(kind, namespace, name, **labels):
    spec = {"replicas": 2, "selector": {"matchLabels": {"app": name}}, "template": pod_template(name)}
    metadata = {"namespace": namespace, "name": name, "labels": labels}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec}


@dataclass
class Report:
    exit_code: int
    output: str

    def __getattr__(self, name):
        return json.loads(self.output)[name]

    @property
    def health(self):
        return {system["name"]: system["health"] for system in self.systems}

    @property
    def first(self):
        """The line that leads the report."""
        return "{system}: {subject} {text}".format(**self.faults[0])


class World:
    def __init__(self, folder, cluster, node, prod, aws, users):
        self.folder, self.cluster, self.node, self.aws = folder, cluster, node, aws
        self.stack, self._users = prod.stack, users
        self.outputs = self.stack.outputs()
        self.resources = self._record_the_charts_objects()
        variables = self.stack.shell("env", "-0").stdout.split("\0")
        self._environment = dict(variable.split("=", 1) for variable in variables if variable)
        self._environment = {k: v for k, v in self._environment.items() if not k.endswith("_PROXY")}
        self._sessions = {
            "preview": self._session("previewRoleArn", "previewers"),
            "deployer": self._session("deployerRoleArn", "admins", ADMINS_GROUP),
            "stranger": self._session("previewRoleArn"),
        }

    def _record_the_charts_objects(self):
        """The real provider does, as tests/live/tailscale shows. Returns the state's resources."""
        state = json.loads(self.stack.pulumi("stack", "export"))
        for release in (each for each in state["deployment"]["resources"] if each["type"] == RELEASE):
            namespace, name = release["id"].split("/")
            kind, own_name = WORKLOADS.get(name, ("Deployment", name))
            release["outputs"]["resourceNames"] = {f"{kind}.apps/apps/v1": [f"{namespace}/{own_name}"]}
            release["outputs"]["status"]["revision"] = 1
        (self.folder / "state.json").write_text(json.dumps(state))
        self.stack.pulumi("stack", "import", f"--file={self.folder / 'state.json'}")
        return state["deployment"]["resources"]

    def _session(self, role, *groups):
        arn = self.stack.config["cluster"][role]
        session = self.aws.client("sts").assume_role(RoleArn=arn, RoleSessionName="ci")["Credentials"]
        if groups:
            self._users[session["AccessKeyId"]] = {"username": role, "groups": groups}
        names = {"ACCESS_KEY_ID": "AccessKeyId", "SECRET_ACCESS_KEY": "SecretAccessKey"}
        return {
            f"AWS_{key}": session[name] for key, name in (names | {"SESSION_TOKEN": "SessionToken"}).items()
        }

    def environment(self, role):
        tools = f"{tool('helm').parent}:{tool('kubectl').parent}"
        return {
            **self._environment,
            **self.aws.environment,
            **self._sessions[role],
            "KUBECONFIG": str(self.cluster.kubeconfig),
            "PATH": f"{self._environment['PATH']}:{tools}",
            "HOME": str(self.folder),
        }

    def start(self, *flags, role="preview", **variables):
        # A test that runs in the background would pass on its deafness to signals.
        program = ["env", "--default-signal", self.stack.folder / ".venv/bin/eks-platform"]
        command = [*program, "status", "--stack", "prod", *flags]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            command, cwd=self.stack.folder, env=self.environment(role) | variables, **streams
        )

    def status(self, *flags, format="json", **options):
        process = self.start("--format", format, *flags, **options)
        output, errors = process.communicate(timeout=240)
        assert "Traceback" not in errors, errors
        return Report(process.returncode, output or errors)

    def run(self, command):
        """Runs a command as the report printed it."""
        shell = {"shell": True, "env": self.environment("deployer"), "capture_output": True, "text": True}
        done = subprocess.run(command, **shell)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def one(self, kind, name):
        (found,) = (each for each in self.resources if each["urn"].endswith(f":{kind}::{name}"))
        return found

    def set_status(self, kind, name, status, namespace=None):
        scope = ["--namespace", namespace] if namespace else []
        patch = ["--subresource=status", "--type=merge", "--patch", json.dumps({"status": status})]
        self.cluster.kubectl("patch", kind, name, *scope, *patch)

    def settle(self):
        def is_ready(item):
            return item["status"].get("readyReplicas", 0) == item["spec"]["replicas"]

        def is_settled():
            pods, workloads = self.cluster.get("pods"), self.cluster.get("deployments,statefulsets")
            phases = {pod["status"]["phase"] for pod in pods}
            return phases <= {"Running", "Succeeded"} and all(map(is_ready, workloads))

        wait_until(is_settled, "every pod to run")

    @contextlib.contextmanager
    def pods_that(self, trouble, *starts):
        """The pods whose NAMESPACE/NAME starts so are replaced by troubled ones, and then by sound ones."""

        def named():
            pods = {"{namespace}/{name}".format(**pod["metadata"]): pod for pod in self.cluster.get("pods")}
            return {pod["metadata"]["uid"]: pod for name, pod in pods.items() if name.startswith(starts)}

        def replace():
            old = named()
            for metadata in (pod["metadata"] for pod in old.values()):
                path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**metadata)
                self.cluster.call("DELETE", path, {"gracePeriodSeconds": 0})
            return old

        def have_their_trouble(old):
            new = named()
            owners = [{pod["metadata"]["generateName"] for pod in pods.values()} for pods in (old, new)]
            # A StatefulSet starts no second pod while its first is not ready.
            is_whole = len(new) == len(old) or all(
                "statefulset" in str(pod["metadata"]) for pod in old.values()
            )
            has_status = all(
                any(each.get("reason") == "Played" for each in pod["status"].get("conditions", []))
                for pod in new.values()
            )
            return owners[0] == owners[1] and is_whole and has_status

        self.node.troubles = dict.fromkeys(starts, trouble)
        try:
            old = replace()
            wait_until(lambda: have_their_trouble(old), "the pods' trouble")
            yield
        finally:
            self.node.troubles = {}
            replace()
            self.settle()

    def install(self):
        policies = [each for each in self.resources if each["type"].endswith(":ValidatingAdmissionPolicy")]
        for resource in policies:
            self.apply(resource["inputs"])
        wait_until_compiled(self.cluster)
        for resource in self.resources:
            if resource["type"] == RELEASE:
                self.helm_install(*resource["id"].split("/"))
            elif resource["type"].startswith("kubernetes:") and resource not in policies:
                self.apply(resource["inputs"])
        self.cluster.kubectl("-n", "consul", "create", "secret", "generic", "consul-ca-cert")  # The chart's.
        self.cluster.apply([workload("Deployment", "kube-system", "coredns")])
        self.cluster.apply([workload("Deployment", "orders", "worker")])
        for kind in ("ProxyClass", "Connector"):
            for item in self.cluster.get(kind):
                joined = {"tailnetIPs": ["100.64.0.1"]} if kind == "Connector" else {}
                ready = {"conditions": [condition(f"{kind}Ready", "True")], **joined}
                self.set_status(kind, item["metadata"]["name"], ready)
        self.set_status(
            "scaledobject", "worker", {"conditions": [{"type": "Ready", "status": "True"}]}, "orders"
        )
        self._play_the_load_balancer_controller()
        self.aws.client("s3").put_object(Bucket=self.outputs["consul"]["backupBucket"], Key="consul.snap")
        self.settle()

    def apply(self, manifest):
        if manifest["kind"] == "Secret":  # The state has only the ciphertext.
            manifest = manifest | {"stringData": {"key": "the-secret-in-the-cluster"}}
        if manifest["kind"] == "CronJob":  # So that only a test starts a Job.
            manifest = merged(manifest, {"spec": {"suspend": True}})
        namespace = manifest["metadata"].get("namespace")
        scope = f"/namespaces/{namespace}" if namespace else ""
        plural = manifest["kind"].lower()
        plural = (
            f"{plural[:-1]}ies" if plural[-1] == "y" else f"{plural}es" if plural[-1] == "s" else f"{plural}s"
        )
        prefix = "/apis" if "/" in manifest["apiVersion"] else "/api"
        status, answer = self.cluster.call(
            "POST", f"{prefix}/{manifest['apiVersion']}{scope}/{plural}", manifest
        )
        assert status == 201, answer
        if manifest["apiVersion"].startswith("cert-manager.io/"):  # As Pulumi waits, before what needs it.
            name = manifest["metadata"]["name"]
            wait_until(lambda: "status" in self.cluster.get(plural, name, namespace), name)

    def helm_install(self, namespace, name):
        chart = self.folder / "charts" / name
        (chart / "templates").mkdir(parents=True)
        (chart / "Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": name, "version": "1.0.0"}))
        kind, own_name = WORKLOADS.get(name, ("Deployment", name))
        (chart / "templates/workload.yaml").write_text(
            json.dumps(workload(kind, namespace, own_name), indent=1)
        )
        self.run(
            f"helm install {name} {chart} --namespace {namespace} --set password=the-secret-in-a-release"
        )

    def _play_the_load_balancer_controller(self):
        balancers, [service] = self.aws.client("elbv2"), self.load_balanced()
        created = balancers.create_target_group(Name="ui", Protocol="TLS", Port=8501, TargetType="ip")
        arn = created["TargetGroups"][0]["TargetGroupArn"]
        balancers.register_targets(TargetGroupArn=arn, Targets=[{"Id": "192.0.2.1"}, {"Id": "192.0.2.2"}])
        self.binding = {
            "apiVersion": "elbv2.k8s.aws/v1beta1",
            "kind": "TargetGroupBinding",
            "metadata": {"namespace": "consul", "name": "ui"},
            "spec": {"targetGroupARN": arn, "serviceRef": {"name": service["metadata"]["name"], "port": 443}},
        }
        self.cluster.apply([self.binding])

    def load_balanced(self):
        return [each for each in self.cluster.get("services") if each["spec"]["type"] == "LoadBalancer"]


@contextlib.contextmanager
def deployed(folder):
    with (
        authenticator(folder) as (flags, users),
        apiserver(folder, **flags) as cluster,
        deployment(folder, "prod", cluster) as prod,
    ):
        prod.edit(EDITS)
        prod.up()
        cluster.install_crds(*DEFINED_BY.values())
        cluster.kubectl("create", "clusterrole", "admin-view", *ADMIN_VIEW)
        for group, role in (("previewers", "admin-view"), ("admins", "cluster-admin")):
            cluster.kubectl(
                "create", "clusterrolebinding", group, f"--clusterrole={role}", f"--group={group}"
            )
        with (
            TroubledAws(prod.aws.behind, prod.stack.config["accountId"]).serving() as aws,
            playing(cluster, Node) as node,
        ):
            world = World(folder, cluster, node, prod, aws, users)
            world.install()
            yield world
