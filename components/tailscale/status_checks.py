"""What `eks-platform status` checks of the devices."""

from eks_platform_core.status_checks import Advice, Condition, OwnerLabel

from .settings import NAMESPACE

_API, _NOT_JOINED = "tailscale.com/v1alpha1", "has not joined the tailnet"
_OPERATOR_LOG = f"kubectl -n {NAMESPACE} logs deployment/operator"

CHECKS = (
    Condition(_API, "ProxyClass", "proxyclasses", "ProxyClassReady"),
    # These two are ready once their pods are asked for.
    Condition(_API, "Connector", "connectors", "ConnectorReady", filled={"status.tailnetIPs": _NOT_JOINED}),
    Condition(_API, "Recorder", "recorders", "RecorderReady", filled={"status.devices": _NOT_JOINED}),
    Condition(_API, "ProxyGroup", "proxygroups", "ProxyGroupReady"),
    Condition("v1", "Service", "services", "TailscaleProxyReady", optional=True),
    OwnerLabel("tailscale.com/parent-resource-ns"),
    Advice(
        rf"^ProxyClass |^Deployment {NAMESPACE}/operator keeps crashing",
        "The Tailscale operator cannot reach the login server, or the login server rejects its credentials "
        "or its tag.",
        _OPERATOR_LOG,
    ),
    Advice(_NOT_JOINED, "Approve the device on the login server, or read its pod's log."),
    Advice(
        r"^(Connector|Recorder|ProxyGroup|Service) .*is not ready.*\btags?\b",
        "The operator's tag must own the device's tags in the tailnet policy. The stack output "
        "tailscale.tagOwners has the entries to add.",
        _OPERATOR_LOG,
    ),
)
