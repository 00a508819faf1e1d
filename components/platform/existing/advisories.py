"""Where an existing cluster falls short of the policy pack's rules. The pack sees no resource for it."""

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


def advisories(facts: ClusterDescription) -> Iterator[ConfigWarning]:
    for rule, finding in (*_of_endpoint(facts), *_of_control_plane(facts), *_of_nodes(facts)):
        yield ConfigWarning(KEY, NOT_SHOWN, f"falls short of {rule}: {finding}")
    yield from _of_encryption(facts)


def _of_endpoint(facts: ClusterDescription) -> Iterator[tuple[str, str]]:
    vpc = facts.cluster.vpc_config
    if not vpc.endpoint_private_access:
        fix = facts.command("update-cluster-config", "--resources-vpc-config endpointPrivateAccess=true")
        yield "eks-private-endpoint", f"its nodes call the public endpoint. Run: {fix}"
    ranges = tuple(each for each in vpc.public_access_cidrs or () if ipaddress.ip_network(each).version == 4)
    if vpc.endpoint_public_access and (not vpc.public_access_cidrs or too_wide(ranges)):
        narrowed = "--resources-vpc-config endpointPrivateAccess=true,publicAccessCidrs=YOUR_RANGE"
        fix = facts.command("update-cluster-config", narrowed)
        yield "eks-public-endpoint", f"its API server is open to the internet. Run: {fix}"


def _of_control_plane(facts: ClusterDescription) -> Iterator[tuple[str, str]]:
    cluster = facts.cluster
    if facts.mode == "API_AND_CONFIG_MAP":
        fix = "Before you set the mode to API, run: eks-platform access audit --aws-auth FILE"
        yield "access-no-aws-auth", f"it still honours aws-auth. {fix}"
    if missing := [name for name in LOG_TYPES if name not in (cluster.enabled_cluster_log_types or ())]:
        logging = json.dumps({"clusterLogging": [{"types": missing, "enabled": True}]})
        fix = facts.command("update-cluster-config", f"--logging '{logging}'")
        yield "eks-control-plane-logs", f"it does not log {', '.join(missing)}. Run: {fix}"
    if not cluster.deletion_protection:
        fix = facts.command("update-cluster-config", "--deletion-protection")
        yield "eks-deletion-protection", f"one call can delete it. Run: {fix}"
    running = minor(cluster.version)
    if not in_standard_support(running):
        fix = facts.command("update-cluster-version", f"--kubernetes-version 1.{running + 1}")
        yield "eks-version-supported", f"{cluster.version} is out of standard support. Run: {fix}"
    if not cluster.tags:
        fix = f"aws eks tag-resource --region {facts.region} --resource-arn {cluster.arn} --tags KEY=VALUE"
        yield "eks-tags", f"it has no tag. Run: {fix}"
    cni = facts.addon("vpc-cni")
    if not isinstance(cni, LookupFailure) and not _POLICIES_ON.search(cni.configuration_values or ""):
        finding = "its VPC CNI ignores NetworkPolicies. Unless Calico or Cilium enforces them, run this"
        fix = f"with your present values added: {ENFORCE_POLICIES.format(facts.region, facts.name)}"
        yield "eks-network-policy", f"{finding}, {fix}"


def _of_nodes(facts: ClusterDescription) -> Iterator[tuple[str, str]]:
    groups = facts.node_groups.items()
    if bare := [name for name, group in groups if not group.launch_templates]:
        finding = "no launch template secures the metadata and disks of"
        yield "node-launch-template", f"{finding} {', '.join(bare)}. Replace each with a group that has one."
    if keyed := [name for name, g in groups if any(each.ec2_ssh_key for each in g.remote_accesses or ())]:
        yield "node-no-ssh", f"{', '.join(keyed)} allows SSH. Replace it with a group that has no key."


def _of_encryption(facts: ClusterDescription) -> Iterator[ConfigWarning]:
    """The provider's look-up lacks the key."""
    found = try_aws_cli("eks", "describe-cluster", "--name", facts.name, region=facts.region)
    if isinstance(found, LookupFailure):
        yield found.warning(KEY, "whether its Secrets have a KMS key", "eks:DescribeCluster")
    elif not at(found, "cluster.encryptionConfig"):
        key = """--encryption-config '[{"resources":["secrets"],"provider":{"keyArn":"KEY_ARN"}}]'"""
        fix = facts.command("associate-encryption-config", key)
        yield ConfigWarning(
            KEY, NOT_SHOWN, f"falls short of eks-secrets-kms: it has no KMS key of yours. Run: {fix}"
        )
