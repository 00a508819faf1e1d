"""What the cluster tells the report."""

from collections.abc import Iterator

from eks_platform_core.messages import (
    PRIVATE_ENDPOINT,
    TAILNET,
    Access,
    Origin,
    Summary,
)
from eks_platform_core.wire import RELEASE

from ..base.aws.account import Account
from .settings.cluster import ClusterSettings

ORIGINS = (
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
    detail = " (an existing cluster)" if settings.existing else f": Kubernetes {settings.version}"
    yield Summary("Cluster", f"{name}{detail}, in {account.region}, in account {account.id}")
    if settings.private_access.tailnet:
        yield Access("route", TAILNET, PRIVATE_ENDPOINT)
