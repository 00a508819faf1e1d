"""The AWS Load Balancer Controller, which turns a Service into a Network Load Balancer."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pulumi

from eks_platform_core.keys import merged

from ..capacity.charts import ChartPods
from ..capacity.demand import Demand
from ..common.iam import pod_identity
from ..common.kubernetes import (
    KubernetesComponent,
    KubernetesTarget,
    helm_release,
    namespace,
    restricted_container,
    restricted_pod,
)
from ..common.problems import Problem
from ..common.values import default_budget
from ..common.workload import Account
from ..versions import LOAD_BALANCER_CONTROLLER_CHART
from .permissions import controller_policy
from .settings import NAMESPACE

SERVICE_ACCOUNT = "aws-load-balancer-controller"
_NOBODY = 65534


def chart_values(cluster_name: str, region: str, vpc_id: pulumi.Input[str]) -> dict[str, Any]:
    return {
        "clusterName": cluster_name,
        # Otherwise read from instance metadata, which pods cannot reach at hop limit 1.
        "region": region,
        "vpcId": vpc_id,
        "serviceAccount": {"name": SERVICE_ACCOUNT},
        # The role has no permission for these, and the controller would log a denial for each.
        "enableShield": False,
        "enableWaf": False,
        "enableWafv2": False,
        # This webhook fails every Service in the cluster until a controller pod is ready, and only
        # fills in a class that our Services state.
        "enableServiceMutatorWebhook": False,
        # We make no Ingress, and this one would fail everyone else's while no controller pod is ready.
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
        "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}, "limits": {"memory": "512Mi"}},
    }


def pods(values: Mapping[str, Any]) -> Iterator[Demand | Problem]:
    chart = ChartPods("the load balancer controller", [""], "resources", "replicaCount", default_replicas=2)
    return chart.demands(merged(chart_values("", "", ""), values))


def _service_account(values: Mapping[str, Any]) -> str:
    """Read from the merged values, so that a renamed ServiceAccount keeps its credentials."""
    match values:
        case {"serviceAccount": {"name": str(name)}} if name:
            return name
    return SERVICE_ACCOUNT


class LoadBalancerController(KubernetesComponent):
    """Make each Service that it serves depend on it, so that `destroy` can still delete the load balancer.

    `target.ready` must hold the cluster and its Pod Identity agent. With the control plane as `cluster`, the
    role is associated while the nodes start: a pod that is admitted within seconds of that has no
    credentials. With `install=False` it is empty, and stands for one that the cluster has.
    """

    def __init__(
        self,
        name: str,
        *,
        account: Account,
        cluster_name: str,
        vpc_id: pulumi.Input[str],
        values: Mapping[str, Any],
        install: bool = True,
        target: KubernetesTarget | None = None,
        cluster: Sequence[pulumi.Resource] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("eks-platform:load-balancer:Controller", name, target, opts)
        if not install:
            self.register_outputs({})
            return
        budget = {"podDisruptionBudget": default_budget(values, "podDisruptionBudget")}
        final_values = merged(chart_values(cluster_name, account.region, vpc_id) | budget, values)
        self.role, association = pod_identity(
            name,
            self,
            cluster_name=cluster_name,
            namespace=NAMESPACE,
            service_account=_service_account(final_values),
            policy=controller_policy(account.partition),
            after=self.target.ready if cluster is None else cluster,
        )
        home = namespace(name, NAMESPACE, "restricted", self.child())
        self.release = helm_release(
            name,
            LOAD_BALANCER_CONTROLLER_CHART,
            namespace=NAMESPACE,
            values=final_values,
            opts=self.child(home, association),
        )
        self.register_outputs({"roleArn": self.role.arn})
