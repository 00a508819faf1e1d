"""What AWS says about an existing cluster."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import pulumi_aws as aws

from eks_platform_core.keys import nearest

from ...base.aws.lookup import LookupFailure, try_lookup
from ...base.problems import Problem, Refusal, refusal

KEY = ("cluster", "existing")
NAME = (*KEY, "name")


@dataclass(frozen=True)
class ClusterDescription:
    name: str
    region: str
    details: aws.eks.GetClusterResult
    node_groups: Mapping[str, aws.eks.GetNodeGroupResult]
    _addons: dict[str, aws.eks.GetAddonResult | LookupFailure] = field(default_factory=dict)

    @property
    def vpc(self) -> aws.eks.outputs.GetClusterVpcConfigResult:
        return self.details.vpc_config

    @property
    def mode(self) -> str:
        """A cluster that predates access entries reports no mode."""
        configs = self.details.access_configs
        return (configs[0].authentication_mode if configs else None) or "CONFIG_MAP"

    @property
    def auto_mode(self) -> bool:
        return any(config.enabled for config in self.details.compute_configs or ())

    @property
    def authority(self) -> str:
        return self.details.certificate_authorities[0].data

    @property
    def service_cidr(self) -> str | None:
        configs = self.details.kubernetes_network_configs
        return configs[0].service_ipv4_cidr if configs else None

    @property
    def node_roles(self) -> list[str]:
        """EKS creates and maintains the access entries of these roles."""
        roles = [group.node_role_arn for group in self.node_groups.values()]
        roles += [config.node_role_arn for config in self.details.compute_configs or ()]
        return list(filter(None, roles))

    def addon(self, name: str) -> aws.eks.GetAddonResult | LookupFailure:
        if name not in self._addons:
            self._addons[name] = try_lookup(aws.eks.get_addon, cluster_name=self.name, addon_name=name)
        return self._addons[name]

    def command(self, verb: str, *flags: str) -> str:
        name = "--name" if "cluster" in verb else "--cluster-name"
        return " ".join(["aws eks", verb, "--region", self.region, name, self.name, *flags])


def look_up(name: str, region: str) -> ClusterDescription:
    """Raises a Refusal unless the cluster exists and is usable."""
    details = try_lookup(aws.eks.get_cluster, name=name)
    if isinstance(details, LookupFailure):
        raise _not_found(name, region) if details.not_found else _unreadable(name, details)
    if details.status not in ("ACTIVE", "UPDATING"):
        wait = f"aws eks wait cluster-active --region {region} --name {name}"
        raise refusal([Problem(NAME, name, f"is {details.status}. Wait for it: {wait}")])
    response = try_lookup(aws.eks.get_node_groups, cluster_name=name)
    if isinstance(response, LookupFailure):
        raise _unreadable(name, response)
    groups = {}
    for group_name in sorted(response.names or ()):
        group = try_lookup(aws.eks.get_node_group, cluster_name=name, node_group_name=group_name)
        if not isinstance(group, LookupFailure):
            groups[group_name] = group
        elif not group.not_found:
            raise _unreadable(name, group)
    return ClusterDescription(name, region, details, groups)


def _not_found(name: str, region: str) -> Refusal:
    response = try_lookup(aws.eks.get_clusters)
    fix = f"Check aws:region, and: aws eks list-clusters --region {region}"
    if not isinstance(response, LookupFailure) and (closest := nearest(name, response.names or ())):
        fix = f"Did you mean {closest}?"
    return refusal([Problem(NAME, name, f"is no cluster of this account in {region}. {fix}")])


def _unreadable(name: str, failure: LookupFailure) -> Refusal:
    message = f"could not be read ({failure.reason}). Allow the caller eks:Describe* and eks:List*."
    return refusal([Problem(NAME, name, message)])
