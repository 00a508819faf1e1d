"""What the cluster tells the report."""

from collections.abc import Iterator

from eks_platform_core.messages import (
    PRIVATE_ENDPOINT,
    TAILNET,
    Access,
    OnChange,
    Origin,
    PlanEffect,
    Summary,
)
from eks_platform_core.wire import RELEASE

from ..base.aws.account import Account
from ..base.messages import retention, source_ranges
from .settings.cluster import ClusterSettings


def _origin(effect: PlanEffect, node_group_keys: str, *other_keys: str) -> Origin:
    keys = [f"cluster.nodeGroups.{{}}.{key}" for key in node_group_keys.split()]
    return Origin("cluster", effect, [*keys, *other_keys], "cluster-")


EXPLANATIONS: tuple[OnChange | Origin, ...] = (
    OnChange("cluster.authenticationMode", "set", "cannot be undone"),
    # The plan shows this too, but a refused run has none.
    OnChange("cluster.nodeGroups.*", "unset", "drains and removes the nodes of {}"),
    source_ranges("cluster.publicAccessCidrs"),
    source_ranges("cluster.privateAccess.cidrs"),
    retention("cluster.logRetentionDays"),
    Origin("cluster", PlanEffect.CLUSTER_REPLACED, ["cluster.name", "cluster.serviceCidr", "network.*"]),
    Origin("cluster", PlanEffect.CLUSTER_UPGRADED, ["cluster.version"]),
    _origin(PlanEffect.NODES_DELETED, "", "cluster.nodeGroups.{}"),
    _origin(PlanEffect.NODES_REPLACED, "instanceTypes image spot zones", "network.privateSubnetIds"),
    _origin(PlanEffect.NODES_ROLLED, "diskSizeGib release releaseGeneration", "cluster.version", "tags.*"),
    _origin(PlanEffect.NODES_RESIZED, "desiredSize minSize maxSize"),
    Origin("cluster", "access-entries-enabled", ["cluster.authenticationMode"]),
    Origin("cluster", "access-no-aws-auth", ["cluster.authenticationMode"]),
    Origin("cluster", "access-no-creator-admin", ["cluster.bootstrapClusterCreatorAdminPermissions"]),
    Origin("cluster", "eks-deletion-protection", ["deletionProtection"]),
    Origin("cluster", "eks-public-endpoint", ["cluster.publicAccessCidrs"]),
    Origin("cluster", "eks-version-supported", ["cluster.version"]),
    Origin("cluster", "rbac-*", ["cluster.groups.{}"], "eks-platform:group:"),
    Origin("cluster", RELEASE, ["cluster.autoscaler.values"]),
)


def describe(settings: ClusterSettings, name: str, account: Account) -> Iterator[Access | Summary]:
    detail = ", which exists already" if settings.existing else f": Kubernetes {settings.version}"
    yield Summary("Cluster", f"{name}{detail}, in {account.region}, in account {account.id}")
    if settings.private_access.tailnet:
        yield Access("route", TAILNET, PRIVATE_ENDPOINT)
