"""Where EKS add-ons run."""

from collections.abc import Iterable

# Those that do not run in kube-system.
_NAMESPACES = {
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
    return {_NAMESPACES[name] for name in addons if name in _NAMESPACES}


AWS_ADDON_NAMESPACES = frozenset(
    name for name in _NAMESPACES.values() if name.startswith(("amazon-", "aws-"))
)
"""Those that no application would choose. An existing cluster may have their add-ons without the stack."""
