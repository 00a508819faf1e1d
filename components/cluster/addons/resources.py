"""EKS add-ons whose versions change only when asked."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pulumi
import pulumi_aws as aws

from eks_platform_core.keys import merged

from ...base.aws import iam
from ...base.kubernetes.pod_specs import SAFE_TO_EVICT_VOLUMES
from ..pinned_default import pinned_default
from ..settings.addons import CNI, EBS, EBS_ACCOUNT, AddonSettings
from ..settings.cluster import ClusterSettings
from . import cloudwatch


def configuration_of(
    addon_name: str, settings: ClusterSettings, tags: Mapping[str, str], namespaces: Collection[str] = ()
) -> dict[str, Any]:
    """Merges the user's configuration over the platform's. `namespaces` are the platform's own."""
    overrides = settings.addons.get(addon_name, AddonSettings()).configuration
    if addon_name == cloudwatch.CLOUDWATCH:
        return cloudwatch.configured(overrides, settings.pins.get(addon_name), namespaces)
    defaults: dict[str, Any] = {"enableNetworkPolicy": "true"} if addon_name == CNI else {}
    if addon_name == EBS and tags:
        defaults = {"controller": {"extraVolumeTags": dict(tags)}}
    if addon_name == EBS and settings.autoscaler:
        defaults = merged(defaults, {"controller": {"podAnnotations": {SAFE_TO_EVICT_VOLUMES: "socket-dir"}}})
    return merged(defaults, overrides)


def addon(
    prefix: str,
    parent: pulumi.Resource,
    addon_name: str,
    settings: ClusterSettings,
    *,
    cluster_name: pulumi.Input[str],
    after: Sequence[pulumi.Resource],
    configuration: Mapping[str, object] | None,
) -> aws.eks.Addon:
    """An empty `configuration` clears the deployed one, and None leaves it."""
    name = f"{prefix}-{addon_name}"
    associations: list[aws.eks.AddonPodIdentityAssociationArgsDict] = []
    grants: list[pulumi.Resource] = []
    accounts = settings.addons.get(addon_name, AddonSettings()).service_accounts
    for account in sorted(accounts):
        if (addon_name, account) == (EBS, EBS_ACCOUNT):  # The platform's own role takes these policies.
            continue
        # The add-on chooses the namespace.
        conditions = {"aws:RequestTag/kubernetes-service-account": account}
        trust = iam.service_trust("pods.eks.amazonaws.com", conditions, tagged=True)
        arns = accounts[account].policy_arns
        role, attachments = iam.role(f"{name}-{account}", trust, parent, policy_arns=arns)
        associations.append({"service_account": account, "role_arn": role.arn})
        grants += attachments
    version: pulumi.Input[str] | None = settings.pins.get(addon_name)
    if not version:
        default = aws.eks.get_addon_version_output(
            addon_name=addon_name,
            kubernetes_version=settings.version,
            most_recent=False,
            opts=pulumi.InvokeOptions(parent=parent),
        )
        version = pinned_default(f"{name}-version", parent, default.version, {"kubernetes": settings.version})
    return aws.eks.Addon(
        name,
        cluster_name=cluster_name,
        addon_name=addon_name,
        addon_version=version,
        configuration_values=None if configuration is None else json.dumps(configuration),
        pod_identity_associations=associations or None,
        # A new cluster already runs unmanaged copies of the CNI, kube-proxy and CoreDNS.
        resolve_conflicts_on_create="OVERWRITE",
        resolve_conflicts_on_update="OVERWRITE",
        opts=pulumi.ResourceOptions(parent=parent, depends_on=[*after, *grants]),
    )
