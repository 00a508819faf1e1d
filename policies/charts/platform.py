"""The base values of the platform's charts, and the findings that are accepted in them."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

_NO_PRIVILEGES = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
_SECCOMP = {"seccompProfile": {"type": "RuntimeDefault"}}
_RESTRICTED = {"podSecurityContext": _SECCOMP, "securityContext": _NO_PRIVILEGES}
# The part of the platform's own values that decides what each chart grants and exposes.
BASELINE_VALUES: dict[str, dict[str, Any]] = {
    "aws-load-balancer-controller": _RESTRICTED,
    "cert-manager": {},
    "cluster-autoscaler": {
        "fullnameOverride": "cluster-autoscaler",
        "securityContext": _SECCOMP,
        "containerSecurityContext": _NO_PRIVILEGES,
    },
    "consul": {
        "global": {"tls": {"enabled": True}, "acls": {"manageSystemACLs": True}},
        "connectInject": {"enabled": False},
    },
    "keda": {"rbac": {"enabledCustomScaledRefKinds": False, "aggregateToDefaultRoles": True}},
    "tailscale-operator": {"operatorConfig": _RESTRICTED},
}
# The API groups that each chart defines, for when it is not at hand. An add-on of that name does too.
API_GROUPS = {
    "aws-load-balancer-controller": ("aga.k8s.aws", "elbv2.k8s.aws", "gateway.k8s.aws"),
    "aws-secrets-store-csi-driver-provider": ("secrets-store.csi.x-k8s.io",),
    "cert-manager": ("acme.cert-manager.io", "cert-manager.io"),
    "keda": ("eventing.keda.sh", "keda.sh"),
    "tailscale-operator": ("tailscale.com",),
}


@dataclass(frozen=True)
class AcceptedFinding:
    chart: str
    rules: tuple[str, ...]
    objects: tuple[str, ...]
    """Patterns of `Kind/name`."""
    reason: str


ACCEPTED_FINDINGS = (
    AcceptedFinding(
        "aws-load-balancer-controller",
        ("rbac-no-takeover",),
        ("ClusterRoleBinding/*aws-load-balancer-controller-rolebinding",),
        "The controller records the targets of a shared target group in a ConfigMap beside each Service.",
    ),
    AcceptedFinding(
        "cert-manager",
        ("rbac-no-secret-reading", "rbac-no-takeover"),
        ("ClusterRole*/*cert-manager-cainjector", "ClusterRole*/*cert-manager-controller-*"),
        "cert-manager writes certificates, starts ACME solvers and injects CAs, in any namespace.",
    ),
    AcceptedFinding(
        "cluster-autoscaler",
        ("rbac-no-takeover",),
        ("ClusterRoleBinding/cluster-autoscaler",),
        "The chart lets the autoscaler patch Jobs in any namespace, and has no value to turn that off.",
    ),
    AcceptedFinding(
        "consul",
        ("pod-resources",),
        ("StatefulSet/*consul-server",),
        "The chart has no value for the init container's requests and limits.",
    ),
    AcceptedFinding(
        "consul",
        ("rbac-no-takeover",),
        ("ClusterRoleBinding/*consul-sync-catalog",),
        "When catalog sync copies Consul's services to Kubernetes, it writes a Service for each.",
    ),
    AcceptedFinding(
        "keda",
        ("rbac-no-secret-reading",),
        ("ClusterRole/keda-operator",),
        "The operator reads triggers' Secrets. The role is bound only in the namespaces that KEDA serves.",
    ),
    AcceptedFinding(
        "keda",
        ("rbac-no-takeover",),
        ("ClusterRoleBinding/keda-operator-minimal",),
        "The operator writes its CA into its own webhook configuration.",
    ),
    AcceptedFinding(
        "tailscale-operator",
        ("pod-read-only-root", "pod-restricted-non-root"),
        ("Deployment/operator",),
        "The image runs as root and writes under its home folder, for which the chart has no volume.",
    ),
    AcceptedFinding(
        "tailscale-operator",
        ("rbac-no-takeover",),
        ("ClusterRoleBinding/tailscale-operator",),
        "The operator manages its own custom resources, and the admission policies for them.",
    ),
    AcceptedFinding(
        "tailscale-operator",
        ("rbac-no-escalation",),
        ("ClusterRole/tailscale-auth-proxy",),
        "The API server proxy impersonates its callers. `tailscale-impersonation` warns about that.",
    ),
)


def is_accepted(chart: str, rule: str, label: str) -> bool:
    accepted = (finding for finding in ACCEPTED_FINDINGS if finding.chart == chart and rule in finding.rules)
    return any(fnmatchcase(label, pattern) for finding in accepted for pattern in finding.objects)


def baseline_values(chart: str, values: Mapping[str, Any]) -> dict[str, Any] | None:
    """Returns a release's values without the user's, or None if the chart is not the platform's."""
    kept = {key: values[key] for key in ("clusterName", "watchNamespace", "autoDiscovery") if key in values}
    return BASELINE_VALUES[chart] | kept if chart in BASELINE_VALUES else None


def fast_render_values(chart: str, values: Mapping[str, Any]) -> Mapping[str, Any]:
    """Turns off RSA key generation, which takes most of Helm's time and which no rule reads."""
    if chart == "aws-load-balancer-controller":
        return {"webhookTLS": dict.fromkeys(("caCert", "cert", "key"), "unused"), **values}
    return values
