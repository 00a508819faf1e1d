"""The values of Cluster Autoscaler's chart."""

from typing import Any

from eks_platform_core.keys import merged

from ... import versions
from ...base.helm.values import is_on
from ...base.kubernetes.pod_specs import restricted_container, restricted_pod
from ..settings.autoscaler import NAME, AutoscalerSettings

_NON_ROOT = 65532


def chart_values(
    settings: AutoscalerSettings, cluster_name: str, region: str, kubernetes: str
) -> dict[str, Any]:
    defaults: dict[str, Any] = {
        "fullnameOverride": NAME,
        "autoDiscovery": {"clusterName": cluster_name},
        # Otherwise read from instance metadata, which pods cannot reach at hop limit 1.
        "awsRegion": region,
        "image": {"tag": versions.AUTOSCALER_IMAGES.get(kubernetes)},
        "rbac": {"serviceAccount": {"name": NAME}},
        # Groups that differ only in their zone grow together.
        "extraArgs": {"balance-similar-node-groups": True},
        "securityContext": restricted_pod(_NON_ROOT),
        "containerSecurityContext": restricted_container(),
    }
    # Not merged: the user's request could be above our limit.
    if not is_on(settings.values, "resources"):
        defaults["resources"] = {"requests": {"cpu": "100m", "memory": "300Mi"}, "limits": {"memory": "1Gi"}}
    if is_on(settings.values, "podDisruptionBudget.minAvailable"):
        defaults["podDisruptionBudget"] = {"maxUnavailable": 0}  # The chart fails if both are set.
    return merged(defaults, settings.values)
