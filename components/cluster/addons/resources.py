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
from ..first_answer import first_answer
from ..settings.addons import CNI, EBS, EBS_ACCOUNT, AddonSettings
from ..settings.cluster import ClusterSettings
from . import cloudwatch


def configuration_of(
    addon_name: str, settings: ClusterSettings, tags: Mapping[str, str], namespaces: Collection[str] = ()
) -> dict[str, Any]:
    """Ours, with the user's merged in. `namespaces` are the platform's."""
    theirs = settings.addons.get(addon_name, AddonSettings()).configuration
    if addon_name == cloudwatch.CLOUDWATCH:
        return cloudwatch.sparing(
            namespaces, merged(cloudwatch.defaults(settings.pins.get(addon_name)), theirs)
        )
    ours: dict[str, Any] = {"enableNetworkPolicy": "true"} if addon_name == CNI else {}
    if addon_name == EBS and tags:
        ours = {"controller": {"extraVolumeTags": dict(tags)}}
    if addon_name == EBS and settings.autoscaler:
        ours = merged(ours, {"controller": {"podAnnotations": {SAFE_TO_EVICT_VOLUMES: "socket-dir"}}})
    return merged(ours, theirs)


def addon(
    prefix: str,
    parent: pulumi.Resource,
    addon_name: str,
    settings: ClusterSettings,
    *,
    cluster_name: pulumi.Input[str],
    after: Sequence[pulumi.Resource] = (),
    configuration: Mapping[str, object] | None = None,
) -> aws.eks.Addon:
    """An empty `configuration` clears the deployed one, and None leaves it."""
    name = f"{prefix}-{addon_name}"
    associations: list[aws.eks.AddonPodIdentityAssociationArgsDict] = []
    grants: list[pulumi.Resource] = []
    for account, each in sorted(settings.addons.get(addon_name, AddonSettings()).service_accounts.items()):
        if (addon_name, account) == (EBS, EBS_ACCOUNT):  # It has a role of ours, which takes the policies.
            continue
        # The add-on chooses the namespace.
        conditions = {"aws:RequestTag/kubernetes-service-account": account}
        trust = iam.service_trust("pods.eks.amazonaws.com", conditions, tagged=True)
        role, own = iam.role(f"{name}-{account}", trust, parent, policy_arns=each.policy_arns)
        associations.append({"service_account": account, "role_arn": role.arn})
        grants += own
    return aws.eks.Addon(
        name,
        cluster_name=cluster_name,
        addon_name=addon_name,
        addon_version=settings.pins.get(addon_name)
        or _first_default(name, parent, addon_name, settings.version),
        configuration_values=None if configuration is None else json.dumps(configuration),
        pod_identity_associations=associations or None,
        # A new cluster already runs unmanaged copies of the CNI, kube-proxy and CoreDNS.
        resolve_conflicts_on_create="OVERWRITE",
        resolve_conflicts_on_update="OVERWRITE",
        opts=pulumi.ResourceOptions(parent=parent, depends_on=[*after, *grants]),
    )


def _first_default(
    name: str, parent: pulumi.Resource, addon_name: str, kubernetes: str
) -> pulumi.Output[str]:
    default = aws.eks.get_addon_version_output(
        addon_name=addon_name,
        kubernetes_version=kubernetes,
        most_recent=False,
        opts=pulumi.InvokeOptions(parent=parent),
    )
    return first_answer(f"{name}-version", parent, default.version, {"kubernetes": kubernetes})
