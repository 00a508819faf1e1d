"""Managed node groups, on our own launch template: the one of pulumi-eks cannot be hardened."""

from __future__ import annotations

from collections.abc import Sequence

import pulumi
import pulumi_aws as aws

from ..common import iam
from ..common.outputs import once_made
from ..common.workload import Account
from .node_settings import NodeGroupSettings

_EFFECTS = {"NoSchedule": "NO_SCHEDULE", "PreferNoSchedule": "PREFER_NO_SCHEDULE", "NoExecute": "NO_EXECUTE"}


def node_role(
    name: str, parent: pulumi.Resource, account: Account
) -> tuple[aws.iam.Role, list[pulumi.Resource]]:
    # The CNI runs on the host network and uses this role. At hop limit 1, ordinary pods cannot.
    policies = ["AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryPullOnly"]
    arns = [account.managed_policy(policy) for policy in policies]
    return iam.role(f"{name}-nodes", iam.service_trust("ec2.amazonaws.com"), parent, policy_arns=arns)


def node_group(
    name: str,
    parent: pulumi.Resource,
    settings: NodeGroupSettings,
    *,
    cluster_name: pulumi.Input[str],
    version: str,
    role: aws.iam.Role,
    subnet_ids: Sequence[pulumi.Input[str]],
    after: Sequence[pulumi.Resource],
) -> aws.eks.NodeGroup:
    disks: dict[str, int | None] = {"/dev/xvda": settings.disk_size_gib}
    if settings.image.startswith("bottlerocket"):
        # Its first volume holds only the system, and keeps the size that the image gives it.
        disks = {"/dev/xvda": None, "/dev/xvdb": settings.disk_size_gib}
    template = aws.ec2.LaunchTemplate(
        name,
        metadata_options={
            "http_endpoint": "enabled",
            "http_tokens": "required",
            "http_put_response_hop_limit": 1,
        },
        # The AWS-managed key: a key of our own would have to name a role that new accounts lack.
        block_device_mappings=[
            {
                "device_name": device,
                "ebs": {
                    "volume_type": "gp3",
                    "volume_size": size,
                    "encrypted": "true",
                    "delete_on_termination": "true",
                },
            }
            for device, size in disks.items()
        ],
        opts=pulumi.ResourceOptions(parent=parent),
    )
    template_version = once_made(template.latest_version).apply(lambda number: str(int(number)))
    least, desired, most = settings.sizes
    return aws.eks.NodeGroup(
        name,
        cluster_name=cluster_name,
        # Without it, nodes on a launch template miss the cluster's upgrades.
        version=version,
        node_role_arn=role.arn,
        subnet_ids=subnet_ids,
        ami_type=settings.ami_type,
        instance_types=settings.instance_types,
        capacity_type="SPOT" if settings.spot else "ON_DEMAND",
        launch_template={"id": template.id, "version": template_version},
        scaling_config={"min_size": least, "desired_size": desired, "max_size": most},
        # EKS may report the strategy or not, so it is sent at creation and never compared.
        update_config={"max_unavailable": 1, "update_strategy": "DEFAULT"},
        labels=settings.labels or None,
        taints=[{"key": t.key, "value": t.value, "effect": _EFFECTS[t.effect]} for t in settings.taints]
        or None,
        opts=pulumi.ResourceOptions(
            parent=parent,
            depends_on=after,
            ignore_changes=["updateConfig.updateStrategy"],
            # The provider's hour is too short: EKS drains one node at a time, for up to 15 minutes.
            custom_timeouts=pulumi.CustomTimeouts(update=f"{60 + 20 * most}m", delete=f"{60 + 20 * most}m"),
        ),
    )
