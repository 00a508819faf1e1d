"""The charts that the platform installs: where they run, and what they need by design."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

_DROPPED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
_CONFINED = {"seccompProfile": {"type": "RuntimeDefault"}}
# The part of the platform's own values that decides what each chart grants and exposes.
PLAIN_VALUES: dict[str, dict[str, Any]] = {
    "aws-load-balancer-controller": {"podSecurityContext": _CONFINED, "securityContext": _DROPPED},
    "cert-manager": {},
    "cluster-autoscaler": {
        "fullnameOverride": "cluster-autoscaler",
        "securityContext": _CONFINED,
        "containerSecurityContext": _DROPPED,
    },
    "consul": {
        "global": {"tls": {"enabled": True}, "acls": {"manageSystemACLs": True}},
        "connectInject": {"enabled": False},
    },
    "keda": {"rbac": {"enabledCustomScaledRefKinds": False, "aggregateToDefaultRoles": True}},
    "tailscale-operator": {"operatorConfig": {"podSecurityContext": _CONFINED, "securityContext": _DROPPED}},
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
        "It keeps the targets of a shared target group in a ConfigMap beside each Service.",
    ),
    AcceptedFinding(
        "cert-manager",
        ("rbac-no-secret-reading", "rbac-no-takeover"),
        ("ClusterRole*/*cert-manager-cainjector", "ClusterRole*/*cert-manager-controller-*"),
        "It writes certificates, starts ACME solvers and injects CAs, in any namespace.",
    ),
    AcceptedFinding(
        "cluster-autoscaler",
        ("rbac-no-takeover",),
        ("ClusterRoleBinding/cluster-autoscaler",),
        "The chart lets it patch Jobs in any namespace, and has no value that takes that away.",
    ),
    AcceptedFinding(
        "consul",
        ("pod-resources",),
        ("StatefulSet/*consul-server",),
        "The chart has no value for the size of the init container.",
    ),
    AcceptedFinding(
        "consul",
        ("rbac-no-takeover",),
        ("ClusterRoleBinding/*consul-sync-catalog",),
        "Catalog sync writes a Service for each of Consul's, where it syncs that way.",
    ),
    AcceptedFinding(
        "keda",
        ("rbac-no-secret-reading",),
        ("ClusterRole/keda-operator",),
        "It reads triggers' Secrets, and is bound only in the namespaces that it serves.",
    ),
    AcceptedFinding(
        "keda",
        ("rbac-no-takeover",),
        ("ClusterRoleBinding/keda-operator-minimal",),
        "It writes its CA into its own webhook.",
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
        "It manages its own kinds, and the admission policies for them.",
    ),
    AcceptedFinding(
        "tailscale-operator",
        ("rbac-no-escalation",),
        ("ClusterRole/tailscale-auth-proxy",),
        "The API server proxy impersonates its callers, of which `tailscale-impersonation` warns.",
    ),
)


def is_accepted(chart: str, rule: str, label: str) -> bool:
    needs = (need for need in ACCEPTED_FINDINGS if need.chart == chart and rule in need.rules)
    return any(fnmatchcase(label, pattern) for need in needs for pattern in need.objects)


def plain_values(chart: str, values: Mapping[str, Any]) -> dict[str, Any] | None:
    """What is left of a release's values when the user's are taken out. None for any other chart."""
    wired = {key: values[key] for key in ("clusterName", "watchNamespace", "autoDiscovery") if key in values}
    return PLAIN_VALUES[chart] | wired if chart in PLAIN_VALUES else None


def quickened(chart: str, values: Mapping[str, Any]) -> Mapping[str, Any]:
    """Spares Helm what takes most of its time, and what no rule reads: CRDs, and the making of RSA keys."""
    if chart == "aws-load-balancer-controller":
        return {"webhookTLS": dict.fromkeys(("caCert", "cert", "key"), "unused"), **values}
    if chart == "tailscale-operator":
        return {**values, "installCRDs": False}
    switch, crds = {"cert-manager": "enabled", "keda": "install"}.get(chart), values.get("crds", {})
    # cert-manager fails when its old switch and its new one are both on, which must stay visible.
    if switch and isinstance(crds, dict) and not values.get("installCRDs"):
        return {**values, "crds": crds | {switch: False}}
    return values
