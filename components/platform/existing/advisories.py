"""Applies the policy pack's rules to an existing cluster, for which the pack sees no resource."""

import ipaddress
import json
import re
from collections.abc import Iterator

from eks_platform_core.aws import LOG_TYPES, in_standard_support
from eks_platform_core.keys import at

from ...base.aws.lookup import LookupFailure, try_aws_cli
from ...base.problems import NOT_SHOWN, ConfigWarning
from ...base.settings.fields import too_wide
from ...base.version_numbers import minor
from ..settings.cross_section_existing import ENFORCE_POLICIES
from .description import KEY, ClusterDescription

# The add-on's values are JSON or YAML.
_POLICIES_ON = re.compile(r"""^[^#\n]*enableNetworkPolicy["']?\s*:\s*["']?true""", re.MULTILINE)


def advisories(cluster: ClusterDescription) -> Iterator[ConfigWarning]:
    for check in _endpoint_findings, _control_plane_findings, _node_findings:
        for rule, finding in check(cluster):
            yield ConfigWarning(KEY, NOT_SHOWN, f"falls short of {rule}: {finding}")
    yield from _encryption_warnings(cluster)


def _endpoint_findings(cluster: ClusterDescription) -> Iterator[tuple[str, str]]:
    vpc = cluster.vpc
    if not vpc.endpoint_private_access:
        fix = cluster.command("update-cluster-config", "--resources-vpc-config endpointPrivateAccess=true")
        yield "eks-private-endpoint", f"its nodes call the public endpoint. Run: {fix}"
    ranges = tuple(cidr for cidr in vpc.public_access_cidrs or () if ipaddress.ip_network(cidr).version == 4)
    if vpc.endpoint_public_access and (not vpc.public_access_cidrs or too_wide(ranges)):
        narrowed = "--resources-vpc-config endpointPrivateAccess=true,publicAccessCidrs=YOUR_RANGE"
        fix = cluster.command("update-cluster-config", narrowed)
        yield "eks-public-endpoint", f"its API server is open to the internet. Run: {fix}"


def _control_plane_findings(cluster: ClusterDescription) -> Iterator[tuple[str, str]]:
    details = cluster.details
    if cluster.mode == "API_AND_CONFIG_MAP":
        fix = "Before you set the mode to API, run: eks-platform access audit --aws-auth FILE"
        yield "access-no-aws-auth", f"it still honours aws-auth. {fix}"
    if missing := [name for name in LOG_TYPES if name not in (details.enabled_cluster_log_types or ())]:
        logging = json.dumps({"clusterLogging": [{"types": missing, "enabled": True}]})
        fix = cluster.command("update-cluster-config", f"--logging '{logging}'")
        yield "eks-control-plane-logs", f"it does not log {', '.join(missing)}. Run: {fix}"
    if not details.deletion_protection:
        fix = cluster.command("update-cluster-config", "--deletion-protection")
        yield "eks-deletion-protection", f"one call can delete it. Run: {fix}"
    running = minor(details.version)
    if not in_standard_support(running):
        fix = cluster.command("update-cluster-version", f"--kubernetes-version 1.{running + 1}")
        yield "eks-version-supported", f"{details.version} is out of standard support. Run: {fix}"
    if not details.tags:
        fix = f"aws eks tag-resource --region {cluster.region} --resource-arn {details.arn} --tags KEY=VALUE"
        yield "eks-tags", f"it has no tag. Run: {fix}"
    cni = cluster.addon("vpc-cni")
    if not isinstance(cni, LookupFailure) and not _POLICIES_ON.search(cni.configuration_values or ""):
        finding = "its VPC CNI ignores NetworkPolicies. Unless Calico or Cilium enforces them, run this"
        fix = f"with your present values added: {ENFORCE_POLICIES.format(cluster.region, cluster.name)}"
        yield "eks-network-policy", f"{finding}, {fix}"


def _node_findings(cluster: ClusterDescription) -> Iterator[tuple[str, str]]:
    groups = cluster.node_groups.items()
    if bare := [name for name, group in groups if not group.launch_templates]:
        finding = "no launch template secures the metadata and disks of"
        yield "node-launch-template", f"{finding} {', '.join(bare)}. Replace each with a group that has one."
    with_ssh = [name for name, group in groups if any(ssh.ec2_ssh_key for ssh in group.remote_accesses or ())]
    if with_ssh:
        yield "node-no-ssh", f"{', '.join(with_ssh)} allows SSH. Replace it with a group that has no key."


def _encryption_warnings(cluster: ClusterDescription) -> Iterator[ConfigWarning]:
    """The provider's lookup lacks the KMS key."""
    response = try_aws_cli("eks", "describe-cluster", "--name", cluster.name, region=cluster.region)
    if isinstance(response, LookupFailure):
        yield response.warning(KEY, "whether its Secrets have a KMS key", "eks:DescribeCluster")
    elif not at(response, "cluster.encryptionConfig"):
        key = """--encryption-config '[{"resources":["secrets"],"provider":{"keyArn":"KEY_ARN"}}]'"""
        fix = cluster.command("associate-encryption-config", key)
        message = f"falls short of eks-secrets-kms: it has no KMS key of yours. Run: {fix}"
        yield ConfigWarning(KEY, NOT_SHOWN, message)
