"""Cluster Autoscaler, with a role that can resize this cluster's groups and no others."""

from __future__ import annotations

import pulumi
import pulumi_kubernetes as k8s

from ... import versions
from ...base.aws import iam
from ...base.aws.account import Account
from ...base.aws.documents import policy_document
from ...base.helm.release import helm_release
from ...base.resources.component import KubernetesTarget
from ..settings.autoscaler import NAME, AutoscalerSettings
from .autoscaler_values import chart_values

NAMESPACE = "kube-system"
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
