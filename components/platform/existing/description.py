"""What AWS says about an existing cluster."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import pulumi_aws as aws

from eks_platform_core.keys import nearest

from ...base.aws.lookup import LookupFailure, try_lookup
from ...base.problems import Problem, refusal

KEY = ("cluster", "existing")
NAME = (*KEY, "name")


@dataclass(frozen=True)
class ClusterDescription:
    name: str
    region: str
    cluster: aws.eks.GetClusterResult
    node_groups: Mapping[str, aws.eks.GetNodeGroupResult]
    _addons: dict[str, aws.eks.GetAddonResult | LookupFailure] = field(default_factory=dict)

    @property
    def mode(self) -> str:
        """A cluster from before access entries reports none."""
        return (
            next((each.authentication_mode for each in self.cluster.access_configs or ()), "") or "CONFIG_MAP"
        )

    @property
    def auto_mode(self) -> bool:
        return any(each.enabled for each in self.cluster.compute_configs or ())

    @property
    def authority(self) -> str:
        return self.cluster.certificate_authorities[0].data

    @property
    def service_cidr(self) -> str | None:
        return next((each.service_ipv4_cidr for each in self.cluster.kubernetes_network_configs or ()), None)

    @property
    def node_roles(self) -> list[str]:
        """Those whose entries EKS makes and maintains."""
        roles = [each.node_role_arn for each in self.node_groups.values()]
        return list(filter(None, roles + [each.node_role_arn for each in self.cluster.compute_configs or ()]))

    def addon(self, name: str) -> aws.eks.GetAddonResult | LookupFailure:
        if name not in self._addons:
            self._addons[name] = try_lookup(aws.eks.get_addon, cluster_name=self.name, addon_name=name)
        return self._addons[name]

    def command(self, verb: str, *flags: str) -> str:
        """For the user to run."""
        name = "--name" if "cluster" in verb else "--cluster-name"
        return " ".join(["aws eks", verb, "--region", self.region, name, self.name, *flags])


def look_up(name: str, region: str) -> ClusterDescription:
    """Raises a Refusal unless the cluster is there to be used."""
    cluster = try_lookup(aws.eks.get_cluster, name=name)
    if isinstance(cluster, LookupFailure):
        raise refusal(
            [Problem(NAME, name, _missing(name, region) if cluster.not_found else _denied(cluster))]
        )
    if cluster.status not in ("ACTIVE", "UPDATING"):
        message = (
            f"is {cluster.status}. Wait for it: aws eks wait cluster-active --region {region} --name {name}"
        )
        raise refusal([Problem(NAME, name, message)])
    listed = try_lookup(aws.eks.get_node_groups, cluster_name=name)
    if isinstance(listed, LookupFailure):
        raise refusal([Problem(NAME, name, _denied(listed))])
    groups = {}
    for each in sorted(listed.names or ()):
        group = try_lookup(aws.eks.get_node_group, cluster_name=name, node_group_name=each)
        if not isinstance(group, LookupFailure):
            groups[each] = group
        elif not group.not_found:
            raise refusal([Problem(NAME, name, _denied(group))])
    return ClusterDescription(name, region, cluster, groups)


def _missing(name: str, region: str) -> str:
    listed = try_lookup(aws.eks.get_clusters)
    meant = None if isinstance(listed, LookupFailure) else nearest(name, listed.names or ())
    fix = (
        f"Did you mean {meant}?"
        if meant
        else f"Check aws:region, and: aws eks list-clusters --region {region}"
    )
    return f"is no cluster of this account in {region}. {fix}"


def _denied(answer: LookupFailure) -> str:
    return f"could not be read ({answer.reason}). Allow the caller eks:Describe* and eks:List*."
