"""EKS clusters"""

import re

from eks_platform_core.aws import LOG_TYPES, in_standard_support

from ..models.addresses import too_wide
from ..resource import Resource
from ..rule import Findings, rule

CLUSTER = "aws:eks/cluster:Cluster"
ADDON = "aws:eks/addon:Addon"
IDENTITY_PROVIDER = "aws:eks/identityProviderConfig:IdentityProviderConfig"


@rule(CLUSTER, unknown="refuse", hub="EKS.1")
def eks_private_endpoint(cluster: Resource) -> Findings:
    """Nodes reach the API server through its private endpoint."""
    if not (private := cluster["vpcConfig.endpointPrivateAccess"]).flag():
        yield private.problem("is off. Set it to true.")


@rule(CLUSTER, unknown="refuse", hub="EKS.1")
def eks_public_endpoint(cluster: Resource) -> Findings:
    """The public endpoint is off, or open only to ranges that add up to a /8 at most."""
    if cluster["vpcConfig.endpointPublicAccess"].flag(default=True):
        cidrs = cluster["vpcConfig.publicAccessCidrs"]
        if not cidrs or too_wide(cidrs.texts()):
            yield cidrs.problem(
                "opens the API server to the internet. List your own ranges, "
                "or set endpointPublicAccess to false."
            )


@rule(CLUSTER, hub="EKS.8")
def eks_control_plane_logs(cluster: Resource) -> Findings:
    """All five types of control plane log are enabled."""
    types = cluster["enabledClusterLogTypes"]
    if (missing := [name for name in LOG_TYPES if name not in types.texts()]) and not types.partly_unknown:
        yield types.problem(f"lacks {', '.join(missing)}. Add them.")


@rule(CLUSTER, hub="EKS.3")
def eks_secrets_kms(cluster: Resource) -> Findings:
    """Secrets are encrypted under a KMS key of your own."""
    if not (key := cluster["encryptionConfig.provider.keyArn"]):
        yield key.problem("is not set. Name a KMS key, with resources: [secrets].")


@rule(CLUSTER)
def eks_deletion_protection(cluster: Resource) -> Findings:
    """The cluster has deletion protection."""
    if not (protection := cluster["deletionProtection"]).flag():
        yield protection.problem("is off. Set it to true.")


@rule(CLUSTER, ADDON)
def eks_version_pinned(resource: Resource) -> Findings:
    """The cluster and its add-ons state their versions."""
    if not (version := resource["version" if resource.kind == CLUSTER else "addonVersion"]):
        yield version.problem("is not set, so AWS picks one. State it.")


@rule(
    CLUSTER,
    advisory="Support ends on a fixed date, so a program that has not changed would start to fail.",
    hub="EKS.2",
)
def eks_version_supported(cluster: Resource) -> Findings:
    """The Kubernetes version is in standard support."""
    match = re.fullmatch(r"1\.([0-9]{1,3})", cluster["version"].text())
    if match and not in_standard_support(int(match[1])):
        yield cluster["version"].problem(
            "is out of standard support, and extended support costs more. Upgrade one minor at a time."
        )


@rule(CLUSTER, IDENTITY_PROVIDER, advisory="A missing tag is not a security risk.", hub="EKS.6, EKS.7")
def eks_tags(resource: Resource) -> Findings:
    """Clusters and identity provider configurations are tagged."""
    if not (resource["tags"] or resource["tagsAll"] or resource.provider["defaultTags"].json()["tags"]):
        yield resource["tags"].problem("is empty. Add a tag, or set defaultTags on the provider.")


@rule(ADDON, advisory="Calico or Cilium may enforce them instead.")
def eks_network_policy(addon: Resource) -> Findings:
    """The VPC CNI add-on enforces NetworkPolicies."""
    if addon["addonName"].text() == "vpc-cni":
        enabled = addon["configurationValues"].yaml()["enableNetworkPolicy"]
        if not enabled.flag():
            yield enabled.problem('is off, so every NetworkPolicy is ignored. Set it to "true".')
