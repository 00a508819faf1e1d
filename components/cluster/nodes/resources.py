"""Managed node groups, on our own launch template: the one of pulumi-eks cannot be hardened."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import pulumi
import pulumi_aws as aws

from ...base.aws import iam
from ...base.aws.account import Account
from ...base.resources.outputs import unknown_if_skipped
from ..pinned_default import pinned_default
from ..settings import node_releases as releases
from ..settings.nodes import NodeGroupSettings

_EFFECTS = {"NoSchedule": "NO_SCHEDULE", "PreferNoSchedule": "PREFER_NO_SCHEDULE", "NoExecute": "NO_EXECUTE"}
_TAGGED = ("instance", "volume", "network-interface")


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
    tags: Mapping[str, str],
    size: int | None,
    keep_size: bool,
) -> aws.eks.NodeGroup:
    """`size` is the number of nodes that an autoscaler chose. With `keep_size`, only a new group gets it."""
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
                    "volume_size": gib,
                    "encrypted": "true",
                    "delete_on_termination": "true",
                },
            }
            for device, gib in disks.items()
        ],
        tag_specifications=[{"resource_type": kind, "tags": tags} for kind in _TAGGED] if tags else None,
        opts=pulumi.ResourceOptions(parent=parent),
    )
    template_version = unknown_if_skipped(template.latest_version).apply(lambda number: str(int(number)))
    sizes = settings.sizes
    unavailable = int(settings.max_unavailable.removesuffix("%"))
    # EKS may report the strategy or not, so it is sent at creation and never compared.
    ignored = ["updateConfig.updateStrategy", *(["scalingConfig.desiredSize"] if keep_size else [])]
    # The provider's hour is too short: EKS drains one node at a time, for up to 15 minutes.
    timeout = f"{60 + 20 * sizes.max}m"
    return aws.eks.NodeGroup(
        name,
        cluster_name=cluster_name,
        # Without it, nodes on a launch template miss the cluster's upgrades.
        version=version,
        release_version=_release(name, parent, settings, version, template_version),
        node_role_arn=role.arn,
        subnet_ids=subnet_ids,
        ami_type=settings.ami_type,
        instance_types=settings.instance_types,
        capacity_type="SPOT" if settings.spot else "ON_DEMAND",
        launch_template={"id": template.id, "version": template_version},
        scaling_config={
            "min_size": sizes.min,
            "desired_size": settings.size_from(size),
            "max_size": sizes.max,
        },
        # A None inside it would reach the engine, and count as a change of a deployed group.
        update_config={"max_unavailable_percentage": unavailable, "update_strategy": "DEFAULT"}
        if settings.max_unavailable.endswith("%")
        else {"max_unavailable": unavailable, "update_strategy": "DEFAULT"},
        node_repair_config=None if settings.auto_repair is None else {"enabled": settings.auto_repair},
        labels=settings.labels or None,
        taints=[{"key": t.key, "value": t.value, "effect": _EFFECTS[t.effect]} for t in settings.taints]
        or None,
        opts=pulumi.ResourceOptions(
            parent=parent,
            depends_on=after,
            ignore_changes=ignored,
            custom_timeouts=pulumi.CustomTimeouts(update=timeout, delete=timeout),
        ),
    )


def _release(
    name: str, parent: pulumi.Resource, group: NodeGroupSettings, version: str, template: pulumi.Output[str]
) -> pulumi.Input[str] | None:
    if group.release or group.release_generation is None:
        return group.release
    published = aws.ssm.get_parameter_output(
        name=releases.parameter(version, group.image, group.is_arm),
        opts=pulumi.InvokeOptions(parent=parent),
    )
    keepers: dict[str, pulumi.Input[str]] = {
        "generation": str(group.release_generation),
        "kubernetes": version,
        "image": group.ami_type,
        # A roll that names no new release takes the newest, and the record must follow.
        "template": template,
    }
    return pinned_default(f"{name}-release", parent, published.insecure_value, keepers)
