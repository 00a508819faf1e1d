"""Workloads and namespaces"""

import posixpath
import re

from eks_platform_core.namespaces import ENFORCE

from ..models.objects import NAMESPACE
from ..models.pods import UNPINNED, WORKLOADS, is_pinned, pod_of
from ..resource import RELEASE, Resource, Stack, with_patches
from ..rule import Findings, rule, stack_rule

_NAMESPACED_KINDS = ("core/Service", "core/Secret", "core/ConfigMap", "core/ServiceAccount")
# The node's own files and sockets, or a folder above them.
_NODE_PATH = re.compile(
    r"/+(var(/lib)?|dev|(boot|etc|proc|root|run|sys|usr|var/run|var/lib/(kubelet|containerd|docker))(/.*)?)?"
)


@rule(*WORKLOADS, patches=True, in_charts="advisory")
def pod_read_only_root(resource: Resource) -> Findings:
    """Every container's root filesystem is read-only."""
    pod = pod_of(resource)
    for context in () if pod.windows else pod.container_contexts:
        if not (read_only := context["readOnlyRootFilesystem"]).flag():
            yield read_only.problem("is off. Set it to true, and mount an emptyDir where it writes.")


@rule(*WORKLOADS, patches=True, in_charts="advisory")
def pod_image_pinned(resource: Resource) -> Findings:
    """Every image has a version tag or a digest."""
    for container in pod_of(resource).containers:
        if (image := container["image"]) and not is_pinned(image.text()):
            yield image.problem(UNPINNED)


@rule(*WORKLOADS, in_charts="advisory")
def pod_resources(resource: Resource) -> Findings:
    """Every container has a CPU request and a memory limit. A CPU limit is not required, since it only
    throttles the container."""
    spec = pod_of(resource).spec
    if spec["resources.limits.memory"]:
        return
    for container in (*spec["containers"], *spec["initContainers"]):
        resources = container["resources"]
        # Kubernetes takes a limit as the request where there is none.
        if not (resources["requests.cpu"] or resources["limits.cpu"]):
            yield resources["requests.cpu"].problem("is not set. Request what the container needs.")
        if not resources["limits.memory"]:
            yield resources["limits.memory"].problem(
                "is not set, so a leak can use up the node's memory. Set a limit."
            )


@rule(*WORKLOADS, in_charts="advisory")
def pod_service_account(resource: Resource) -> Findings:
    """A pod that mounts an API token does not use the `default` ServiceAccount."""
    spec = pod_of(resource).spec
    account = spec["serviceAccountName"] or spec["serviceAccount"]
    is_default = not account.unknown and account.text() in ("", "default")
    if is_default and (mounted := spec["automountServiceAccountToken"]).flag(default=True):
        yield mounted.problem("is on for the default account. Set it to false, or set serviceAccountName.")


@rule("core/PersistentVolume", patches=True)
def volume_no_host_path(volume: Resource) -> Findings:
    """No PersistentVolume exposes the node's own files. Pod Security would admit a pod that mounts them
    through a claim."""
    if not (mounted := volume["spec.hostPath"]).absent:
        yield mounted.problem("gives the node's disk to any pod that claims it. Use a CSI or a local volume.")
    if _NODE_PATH.fullmatch(posixpath.normpath((path := volume["spec.local.path"]).text())):
        yield path.problem("holds the node's own files. Name a data disk.")


@rule(*WORKLOADS, RELEASE, *_NAMESPACED_KINDS, in_charts="advisory")
def namespace_not_default(resource: Resource) -> Findings:
    """No workload, Helm release, Service, Secret, ConfigMap or ServiceAccount is in the `default`
    namespace."""
    if resource.namespace == "default":
        field = resource["namespace" if resource.kind == RELEASE else "metadata.namespace"]
        yield field.problem("is the default namespace. Name one of its own.")


@rule(NAMESPACE, in_charts="advisory")
def namespace_pod_security(namespace: Resource) -> Findings:
    """A namespace enforces a Pod Security Standard, which also applies to pods that Pulumi does not
    create."""
    if not (level := namespace["metadata.labels"].key(ENFORCE)):
        yield level.problem("is not set. Set it to restricted or baseline.")


@stack_rule()
def namespace_not_privileged(stack: Stack) -> Findings:
    """No namespace has the Pod Security level `privileged`, except the Tailscale operator's, whose proxies
    need it."""
    operators = [release.namespace for release in stack.of("chart/tailscale-operator")]
    for namespace in stack.with_charts(*with_patches(NAMESPACE)):
        level = namespace["metadata.labels"].key(ENFORCE)
        if level.text() == "privileged" and not any(map(namespace.is_named, operators)):
            yield level.problem("admits any pod. Set it to restricted or baseline.")


@stack_rule()
def namespace_network_policy(stack: Stack) -> Findings:
    """If the stack creates a namespace and declares a workload other than a Job in it, the namespace has a
    NetworkPolicy."""
    guarded = {policy.namespace for policy in stack.of("networking.k8s.io/NetworkPolicy")}
    serving = stack.of(*(kind for kind in WORKLOADS if not kind.endswith("Job")))
    unguarded = {workload.namespace for workload in serving} - guarded
    for namespace in stack.of(NAMESPACE):
        if any(map(namespace.is_named, unguarded)):
            yield namespace.inputs.problem("Any pod in the cluster can reach its pods. Add a NetworkPolicy.")
