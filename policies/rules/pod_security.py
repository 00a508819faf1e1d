"""Pod Security Standards"""

from eks_platform_core.namespaces import ENFORCE

from ..field import Field
from ..models.explanations import explained
from ..models.objects import NAMESPACE, Objects
from ..models.pods import WORKLOADS, pod_of
from ..models.suppliers import rendering_doubt
from ..resource import RELEASE, Resource, Stack, with_patches
from ..rule import Findings, rule, stack_rule
from . import charts

# The lists of Kubernetes 1.35.
DEFAULT_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
SAFE_SYSCTLS = {
    "kernel.shm_rmid_forced",
    *(f"net.ipv4.ip_{name}" for name in ("local_port_range", "local_reserved_ports")),
    *("net.ipv4.ip_unprivileged_port_start", "net.ipv4.ping_group_range"),
    *(f"net.ipv4.tcp_{name}" for name in ("syncookies", "fin_timeout", "rmem", "wmem")),
    *(f"net.ipv4.tcp_keepalive_{name}" for name in ("time", "intvl", "probes")),
}
SELINUX_TYPES = ("", "container_t", "container_init_t", "container_kvm_t", "container_engine_t")
VOLUME_TYPES = {
    *("configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim"),
    *("projected", "secret"),
}
CONFINED = ("RuntimeDefault", "Localhost")
_HANDLERS = ("livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop")


@rule(*WORKLOADS, patches=True)
def pod_baseline_privileged(resource: Resource) -> Findings:
    """No container is privileged, or a Windows host process."""
    for context in pod_of(resource).contexts:
        for field in (context["privileged"], context["windowsOptions.hostProcess"]):
            if field.flag():
                yield field.problem("gives the container full access to the node. Remove it.")


@rule(*WORKLOADS, patches=True)
def pod_baseline_host_namespaces(resource: Resource) -> Findings:
    """A pod does not use `hostNetwork`, `hostPID` or `hostIPC`."""
    for key in ("hostNetwork", "hostPID", "hostIPC"):
        if (shared := pod_of(resource).spec[key]).flag():
            yield shared.problem("is on. Remove it.")


@rule(*WORKLOADS, patches=True)
def pod_baseline_host_access(resource: Resource) -> Findings:
    """A pod has no `hostPath` volume and no `hostPort`, and none of its probes or lifecycle hooks calls
    another host."""
    pod = pod_of(resource)
    for volume in pod.spec["volumes"]:
        if not volume["hostPath"].absent:
            yield volume["hostPath"].problem("mounts the node's disk. Use emptyDir or a claim.")
    for container in pod.containers:
        for port in container["ports"]:
            if port["hostPort"].number():
                yield port["hostPort"].problem("opens a port of the node. Use a Service.")
        for handler in filter(None, (container[key] for key in _HANDLERS)):
            for host in filter(None, (handler["httpGet.host"], handler["tcpSocket.host"])):
                yield host.problem("makes the kubelet call another host. Remove it.")


@rule(*WORKLOADS, patches=True)
def pod_baseline_capabilities(resource: Resource) -> Findings:
    """No container adds a capability beyond the runtime's default set."""
    for context in pod_of(resource).container_contexts:
        for capability in context["capabilities.add"]:
            if capability.text() not in DEFAULT_CAPABILITIES:
                yield capability.problem("is beyond the default set. Remove it.")


@rule(*WORKLOADS, patches=True)
def pod_baseline_confinement(resource: Resource) -> Findings:
    """A pod does not loosen seccomp, AppArmor, SELinux or the masks on /proc."""
    pod = pod_of(resource)
    for key, profile in pod.metadata["annotations"].items():
        if key.startswith("container.apparmor.security.beta.kubernetes.io/"):
            name = profile.text()
            if name not in ("", "runtime/default") and not name.startswith("localhost/"):
                yield profile.problem("turns AppArmor off. Use runtime/default.")
    for context in pod.contexts:
        for profile in (context["seccompProfile"], context["appArmorProfile"]):
            if not profile.absent and profile["type"].text() not in CONFINED:
                yield profile["type"].problem("turns the profile off. Use RuntimeDefault.")
        selinux = context["seLinuxOptions"]
        if selinux["type"].text() not in SELINUX_TYPES:
            yield selinux["type"].problem("is not a container type. Use container_t.")
        for field in filter(None, (selinux["user"], selinux["role"])):
            yield field.problem("overrides the SELinux label. Remove it.")
        if context["procMount"].text("Default") != "Default" and not pod.own_user_namespace:
            yield context["procMount"].problem("unmasks /proc. Remove it.")


@rule(*WORKLOADS, patches=True)
def pod_baseline_sysctls(resource: Resource) -> Findings:
    """A pod sets only sysctls that cannot affect other pods on its node."""
    for sysctl in pod_of(resource).spec["securityContext.sysctls"]:
        if sysctl["name"].text() not in SAFE_SYSCTLS:
            yield sysctl["name"].problem("is not a safe sysctl. Remove it.")


@rule(*WORKLOADS, patches=True, in_charts="if stated")
def pod_restricted_escalation(resource: Resource) -> Findings:
    """Every container sets `allowPrivilegeEscalation` to false."""
    pod = pod_of(resource)
    for context in () if pod.windows else pod.container_contexts:
        if (allowed := context["allowPrivilegeEscalation"]).flag(default=True):
            yield allowed.problem("is not false. Set it to false.")


@rule(*WORKLOADS, patches=True, in_charts="if stated")
def pod_restricted_non_root(resource: Resource) -> Findings:
    """No container runs as root, unless its pod has its own user namespace."""
    pod = pod_of(resource)
    if pod.own_user_namespace:
        return
    for field in pod.in_effect("runAsNonRoot"):
        if not field.flag():
            yield field.problem("is not true. Set it to true, on the pod or on each container.")
    for context in pod.contexts:
        if context["runAsUser"].number(default=-1) == 0:
            yield context["runAsUser"].problem("is root. Use another id.")


@rule(*WORKLOADS, patches=True, in_charts="if stated")
def pod_restricted_capabilities(resource: Resource) -> Findings:
    """Every container drops all capabilities, and adds back at most NET_BIND_SERVICE."""
    pod = pod_of(resource)
    for context in () if pod.windows else pod.container_contexts:
        dropped = context["capabilities.drop"]
        if "ALL" not in dropped.texts() and not dropped.partly_unknown:
            yield dropped.problem("lacks ALL. Set it to [ALL].")
        for capability in context["capabilities.add"]:
            if capability.text() != "NET_BIND_SERVICE":
                yield capability.problem("is not NET_BIND_SERVICE. Remove it.")


@rule(*WORKLOADS, patches=True, in_charts="if stated")
def pod_restricted_confinement(resource: Resource) -> Findings:
    """Every container has a seccomp profile and the default masks on /proc."""
    pod = pod_of(resource)
    for field in () if pod.windows else pod.in_effect("seccompProfile.type"):
        if field.text() not in CONFINED:
            yield field.problem("confines nothing. Set it to RuntimeDefault, on the pod or each container.")
    for context in pod.container_contexts:
        if context["procMount"].text("Default") != "Default":
            yield context["procMount"].problem("unmasks /proc. Remove it.")


@rule(*WORKLOADS, patches=True)
def pod_restricted_volumes(resource: Resource) -> Findings:
    """A pod uses only the volume types that the restricted standard allows. It mounts other storage through a
    PersistentVolumeClaim."""
    for volume in pod_of(resource).spec["volumes"]:
        for key, source in volume.items():
            if key != "name" and key not in VOLUME_TYPES:
                yield source.problem("is not an allowed volume type. Use a PersistentVolumeClaim.")


_BASELINE = (
    pod_baseline_privileged,
    pod_baseline_host_namespaces,
    pod_baseline_host_access,
    pod_baseline_capabilities,
    pod_baseline_confinement,
    pod_baseline_sysctls,
)
_RESTRICTED = (
    pod_restricted_escalation,
    pod_restricted_non_root,
    pod_restricted_capabilities,
    pod_restricted_confinement,
    pod_restricted_volumes,
)
_RULES_BY_LEVEL = {"privileged": (), "baseline": _BASELINE, "restricted": (*_BASELINE, *_RESTRICTED)}
_NOT_ADMITTED = (
    "breaks the level {}, so the namespace will refuse the pods, even with an exemption. "
    "Correct the pod, or lower the namespace's level."
)


@stack_rule()
def pod_admitted(stack: Stack) -> Findings:
    """A pod meets the Pod Security level that the stack enforces in its namespace. This rule cannot be
    exempted, because the API server would still refuse the pod."""
    objects = stack.model(Objects)
    for workload in objects.of(*with_patches(*WORKLOADS)):
        labels = _namespace_labels(objects, objects.namespace_of(workload))
        if not (level := _enforced_level(labels)) or workload.whole_kind == "core/PodTemplate":
            continue
        doubt = rendering_doubt(workload)
        if any(each.key(f"{ENFORCE}-version").known_text() not in ("", "latest") for each in labels):
            doubt = "the namespace pins a version of the standard, which may allow it"
        for standard in _RULES_BY_LEVEL[level]:
            for finding in standard.run(workload)[0]:
                yield explained(finding.field, _NOT_ADMITTED.format(level), doubt)
    for release in stack.registered:
        if release.kind == RELEASE and release.rendering.objects is None:
            yield from _by_its_values(release, _enforced_level(_namespace_labels(objects, release.namespace)))


def _by_its_values(release: Resource, level: str) -> Findings:
    doubt = "the chart was not rendered, and may not use that value"
    for finding in charts.chart_pod_security.run(release)[0]:
        breaks_baseline = finding.field.path.rpartition(".")[2] in charts.BEYOND_BASELINE
        if level == "restricted" or (level == "baseline" and breaks_baseline):
            yield explained(finding.field, _NOT_ADMITTED.format(level), doubt)


def _namespace_labels(objects: Objects, namespace: str) -> list[Field]:
    return [each["metadata.labels"] for each in objects.named(NAMESPACE, "", namespace)]


def _enforced_level(labels: list[Field]) -> str:
    """Where several resources state a level, as for two clusters, only the lowest is sure to hold."""
    stated = {each.key(ENFORCE).known_text() for each in labels}
    return next((level for level in _RULES_BY_LEVEL if level in stated), "")
