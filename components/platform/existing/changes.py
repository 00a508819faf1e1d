"""Changes to a stack on an existing cluster that the guard refuses."""

from collections.abc import Iterator

from eks_platform_core.keys import at

from ...base.checks.change import Change, Impossible
from ...base.checks.deployed import Deployed, Outputs
from ...base.problems import NOT_SHOWN, Problem
from ...cluster.settings.cluster import ClusterSettings
from ..context import StackContext
from .description import KEY, NAME, ClusterDescription

COMPONENT = "eks-platform:cluster:ExistingCluster"
RECORD = "eks-platform:cluster:ControlPlane"
"""A component with no children, so that its outputs reach the state however the run ends."""

_NEW_STACK = "Set it back, and make a new stack for the other cluster."


def cluster_record(deployed: Deployed) -> Outputs:
    return deployed.of("cluster").one(RECORD) or {}


def other_cluster_problems(deployed: Deployed, settings: ClusterSettings) -> Iterator[Problem]:
    component = deployed.of("cluster")
    old_name = cluster_record(deployed).get("name") or at(component.one("AccessEntry"), "clusterName")
    created = component.all("eks-platform:cluster:Cluster") or deployed.of("network").one("Vpc")
    if settings.existing and created:
        message = (
            "would delete the cluster and the network that this stack made. Remove the key, and make a new "
            "stack for the existing one."
        )
        yield Problem(KEY, NOT_SHOWN, message)
    elif not component.all(COMPONENT) or not old_name:
        return
    elif not settings.existing:
        message = f"from {old_name} to none: would create a cluster, and nothing moves there. {_NEW_STACK}"
        yield Problem(KEY, NOT_SHOWN, message)
    elif settings.existing.name != old_name:
        message = f"from {old_name} to {settings.existing.name}: nothing moves between clusters. {_NEW_STACK}"
        yield Problem(NAME, NOT_SHOWN, message)


def recreation_problems(deployed: Deployed, cluster: ClusterDescription) -> Iterator[Problem]:
    """Each cluster has an endpoint of its own."""
    if cluster_record(deployed).get("endpoint") not in (None, cluster.details.endpoint):
        message = (
            "is not the cluster that this stack was deployed to, but a later one of the same name. Make a "
            "new stack for it. To clear this one, run: PULUMI_K8S_DELETE_UNREACHABLE=true pulumi destroy"
        )
        yield Problem(NAME, cluster.name, message)


def database_subnets(context: StackContext) -> Iterator[Change]:
    settings, group = context.settings, context.deployed.of("temporal").one("SubnetGroup")
    if settings.cluster.existing and group and any(needs.database for needs in settings.needs.values()):
        before, after = sorted(group["subnetIds"]), sorted(set(settings.network.private_subnet_ids))
        if set(before) - set(after):
            message = "RDS cannot leave a subnet that it uses. Keep those, and only add."
            yield Impossible("network.privateSubnetIds", ",".join(before), ",".join(after), message)
