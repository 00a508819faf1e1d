"""The namespaces of the platform's systems and of EKS add-ons."""

from collections.abc import Iterable

ENFORCE = "pod-security.kubernetes.io/enforce"
PLATFORM_NAMESPACES = frozenset(
    ("aws-load-balancer-controller", "cert-manager", "consul", "keda", "tailscale", "temporal")
)
GUARDED_NAMESPACES = ("kube-system", *sorted(PLATFORM_NAMESPACES))
"""Their pods and Secrets hold the keys to the cluster, or to one of the platform's systems."""
# The add-ons that do not run in kube-system.
_BY_ADDON = {
    "adot": "opentelemetry-operator-system",
    "amazon-cloudwatch-observability": "amazon-cloudwatch",
    "aws-guardduty-agent": "amazon-guardduty",
    "aws-network-flow-monitoring-agent": "amazon-network-flow-monitor",
    "aws-secrets-store-csi-driver-provider": "aws-secrets-manager",
    "cert-manager": "cert-manager",
    "external-dns": "external-dns",
    "fluent-bit": "fluent-bit",
    "kube-state-metrics": "kube-state-metrics",
    "prometheus-node-exporter": "prometheus-node-exporter",
}


def addon_namespaces(addons: Iterable[str]) -> set[str]:
    return {_BY_ADDON[name] for name in addons if name in _BY_ADDON}


AWS_ADDON_NAMESPACES = frozenset(name for name in _BY_ADDON.values() if name.startswith(("amazon-", "aws-")))
"""No application would choose these. An existing cluster may have their add-ons outside the stack."""
