"""Cluster Autoscaler, with a role that can resize this cluster's groups and no others."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from eks_platform_core.keys import merged

from .. import versions
from ..capacity.charts import ChartPods
from ..capacity.demand import Demand
from ..common import iam
from ..common.documents import policy_document
from ..common.kubernetes import KubernetesTarget, helm_release, restricted_container, restricted_pod
from ..common.problems import Problem
from ..common.values import is_on
from ..common.workload import Account
from .autoscaler_settings import NAME, AutoscalerSettings

NAMESPACE = "kube-system"
PODS = ChartPods("the autoscaler", [""], "resources", "replicaCount")
_NON_ROOT = 65532
_READS = (
    "autoscaling:DescribeAutoScalingGroups",
    "autoscaling:DescribeAutoScalingInstances",
    "autoscaling:DescribeLaunchConfigurations",
    "autoscaling:DescribeScalingActivities",
    "ec2:DescribeImages",
    "ec2:DescribeInstanceTypes",
    "ec2:DescribeLaunchTemplateVersions",
    "ec2:GetInstanceTypesFromInstanceRequirements",
)


def chart_values(
    settings: AutoscalerSettings, cluster_name: str, region: str, kubernetes: str
) -> dict[str, Any]:
    ours: dict[str, Any] = {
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
    # Not merged: a request of the user's could be above our limit.
    if not is_on(settings.values, "resources"):
        ours["resources"] = {"requests": {"cpu": "100m", "memory": "300Mi"}, "limits": {"memory": "1Gi"}}
    if is_on(settings.values, "podDisruptionBudget.minAvailable"):
        ours["podDisruptionBudget"] = {"maxUnavailable": 0}  # The chart fails beside its own default.
    return merged(ours, settings.values)


def pods(settings: AutoscalerSettings) -> Iterator[Demand | Problem]:
    return PODS.demands(chart_values(settings, "", "", ""))


def permissions(account: Account, cluster_name: str) -> str:
    """EKS tags the Auto Scaling group behind each managed group with its cluster's name."""
    return policy_document(
        {"Action": _READS, "Resource": "*"},
        {"Action": "eks:DescribeNodegroup", "Resource": account.arn("eks", f"nodegroup/{cluster_name}/*")},
        {
            "Action": ["autoscaling:SetDesiredCapacity", "autoscaling:TerminateInstanceInAutoScalingGroup"],
            "Resource": account.arn("autoscaling", "autoScalingGroup:*"),
            "Condition": {
                "StringEquals": {f"aws:ResourceTag/k8s.io/cluster-autoscaler/{cluster_name}": "owned"}
            },
        },
    )


def autoscaler(
    name: str,
    parent: pulumi.Resource,
    settings: AutoscalerSettings,
    *,
    account: Account,
    cluster_name: str,
    kubernetes: str,
    control_plane: pulumi.Resource,
    target: KubernetesTarget,
) -> k8s.helm.v3.Release:
    _, association = iam.pod_identity(
        name,
        parent,
        cluster_name=cluster_name,
        namespace=NAMESPACE,
        service_account=NAME,
        policy=permissions(account, cluster_name),
        after=[control_plane],
    )
    return helm_release(
        name,
        versions.AUTOSCALER_CHART,
        namespace=NAMESPACE,
        values=chart_values(settings, cluster_name, account.region, kubernetes),
        opts=target.options(parent, association),
    )
