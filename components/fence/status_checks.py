"""How `eks-platform status --probe` tries the fence."""

from eks_platform_core.keys import merged
from eks_platform_core.status_checks import DryRun

from .scope import FenceScope

_SERVICE = {
    "apiVersion": "v1",
    "kind": "Service",
    "metadata": {"generateName": "eks-platform-probe-"},
    "spec": {"ports": [{"port": 80}]},
}


def dry_run(scope: FenceScope, policy_name: str) -> DryRun:
    """No key under `allow` opens externalIPs. The address is one for documentation."""
    return DryRun(
        "the admission policy rejects a team's Service with externalIPs",
        sorted(scope.opened),
        merged(_SERVICE, {"spec": {"externalIPs": ["192.0.2.1"]}}),
        _SERVICE,
        refusal="eks-platform-fence.*externalIPs",
        fault=f"Teams are not confined to their namespaces. The admission policy {policy_name} or its "
        "binding was changed or deleted: deploy with --refresh.",
    )
