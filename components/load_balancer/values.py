"""The values of the controller's chart, and the pods that they make."""

from collections.abc import Iterator, Mapping
from typing import Any

import pulumi

from eks_platform_core.keys import merged

from ..base.helm.pods import ChartPods
from ..base.helm.values import default_budget, resources_beside
from ..base.kubernetes.pod_specs import restricted_container, restricted_pod
from ..base.kubernetes.requests import PodRequests
from ..base.problems import Problem

SERVICE_ACCOUNT = "aws-load-balancer-controller"
_NOBODY = 65534
_SIZE = {"requests": {"cpu": "50m", "memory": "128Mi"}, "limits": {"memory": "512Mi"}}


def chart_values(
    cluster_name: str, region: str, vpc_id: pulumi.Input[str], values: Mapping[str, Any], *, waf: bool = False
) -> dict[str, Any]:
    defaults = {
        "clusterName": cluster_name,
        # Otherwise read from instance metadata, which pods cannot reach at hop limit 1.
        "region": region,
        "vpcId": vpc_id,
        "serviceAccount": {"name": SERVICE_ACCOUNT},
        # The role has no permission for these, and the controller would log a denial for each.
        "enableShield": False,
        "enableWaf": False,
        "enableWafv2": waf,
        # This webhook fails every Service in the cluster until a controller pod is ready, and only
        # fills in a class that our Services state.
        "enableServiceMutatorWebhook": False,
        # This one would fail every Ingress, of any class, while no controller pod is ready.
        "webhookConfig": {"ingressValdationFailurePolicy": "Ignore"},  # The chart's own spelling.
        # With either annotation an Ingress skips its class's parameters.
        "disableIngressClassAnnotation": True,
        "disableIngressGroupNameAnnotation": True,
        "createIngressClassResource": False,
        "ingressClassParams": {"create": False},
        # Otherwise each upgrade swaps the webhook's certificate under the running pods.
        "keepTLSSecret": True,
        "podSecurityContext": restricted_pod(_NOBODY),
        "securityContext": restricted_container(),
        "resources": resources_beside(values, "resources", _SIZE),
        "podDisruptionBudget": default_budget(values, "podDisruptionBudget"),
    }
    return merged(defaults, values)


def pods(values: Mapping[str, Any]) -> Iterator[PodRequests | Problem]:
    chart = ChartPods("the load balancer controller", [""], "resources", "replicaCount", default_replicas=2)
    return chart.pod_requests(chart_values("", "", "", values))
