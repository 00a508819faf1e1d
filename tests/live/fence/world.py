"""A real API server with what the program registered. EKS's access policies are played by RBAC."""

import time
from dataclasses import dataclass

from tests.live.definitions import definition
from tests.live.kubernetes.manifests import manifests
from tests.live.processes import wait_until

from .attempts import collection, pod, service

RBAC = "rbac.authorization.k8s.io"
ENFORCE = "pod-security.kubernetes.io/enforce"
WRITES = ["get", "list", "create", "update", "patch", "delete", "deletecollection"]
GROUPS = [
    "",
    "apps",
    "keda.sh",
    "eventing.keda.sh",
    "elbv2.k8s.aws",
    "eks.amazonaws.com",
    "networking.k8s.io",
    "gateway.networking.k8s.io",
]
KINDS = """services services/status pods pods/ephemeralcontainers deployments ingresses networkpolicies
    scaledobjects scaledjobs triggerauthentications cloudeventsources targetgroupbindings gateways
    serviceaccounts/token""".split()  # noqa: SIM905


@dataclass
class Caller:
    server: object
    user: str | None
    groups: tuple = ()

    def call(self, method, path, body=None):
        """The server's refusal, and "" if there is none."""
        status, answer = self.server.call(method, path, body, self.user, self.groups)
        return "" if status < 300 else answer["message"]

    def create(self, manifest, home, name="trial", stored=False):
        named = manifest | {"metadata": manifest["metadata"] | {"name": name}}
        return self.call("POST", collection(manifest, home) + "?dryRun=All" * (not stored), named)

    def patch(self, manifest, home, name, patch):
        return self.call("PATCH", f"{collection(manifest, home)}/{name}?dryRun=All", patch)

    def delete(self, manifest, home, name):
        return self.call("DELETE", f"{collection(manifest, home)}/{name}?dryRun=All")


def writer(server, user, *groups):
    """Authorised for every kind that is tried, in every namespace, and with no wildcard: like a caller whom
    EKS's webhook authorises, it is no admin to CEL's authorizer."""
    if user.startswith("system:serviceaccount:"):
        groups += (f"system:serviceaccounts:{user.split(':')[2]}",)
    return Caller(server, user, ("writers", *groups))


def authorise_writers(server):
    header = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": "writers"}}
    role = {"kind": "ClusterRole", "rules": [{"apiGroups": GROUPS, "resources": KINDS, "verbs": WRITES}]}
    binding = {
        "kind": "ClusterRoleBinding",
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "writers"},
        "subjects": [{"kind": "Group", "name": "writers"}],
    }
    server.apply([header | role, header | binding])


def define(server, *examples):
    """The kinds of these objects, with no schema, for those whose definitions no chart at hand has."""
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    unapproved = {"api-approved.kubernetes.io": "unapproved"}
    for each in examples:
        plural = collection(each, "a").rpartition("/")[2]
        server.apply([definition(each["apiVersion"], each["kind"], plural, schema, annotations=unapproved)])


def add_namespace(server, name, level=None):
    labels = {ENFORCE: level} if level else {}
    server.call("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
    wait_until(
        lambda: server.call("GET", f"/api/v1/namespaces/{name}/serviceaccounts/default")[0] == 200, name
    )


def deploy(server, plan, *kinds):
    """The plan's namespaces, its admission policies and its objects of `kinds`."""
    wanted = ("Namespace", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", *kinds)
    objects = [each for each in manifests(plan) if each["kind"] in wanted]
    server.apply(sorted(objects, key=lambda each: wanted.index(each["kind"])))
    wait_until_compiled(server)


def wait_until_compiled(server):
    """Before 1.36 the API server can crash if it evaluates one policy while it compiles another. It compiles
    each again once its status is written, and looks for changes every second."""

    def have_a_status():
        return all(
            "observedGeneration" in each["status"] for each in server.get("validatingadmissionpolicies")
        )

    wait_until(have_a_status, "the type checks", 600)
    time.sleep(3)


def wait_for_the_fence(server, home):
    team = writer(server, "team")
    wait_until(lambda: team.create(service(type="NodePort"), home), "the fence")
    wait_until(
        lambda: "systemPriority" in team.create(pod(priorityClassName="system-node-critical"), home), "pods"
    )
