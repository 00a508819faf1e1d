"""Changes to the network, on which the cluster and the database stand."""

from collections.abc import Iterator

from eks_platform_core.keys import at

from ...base.checks.change import Change, DeletesData, Destructive, Impossible, shorter
from ...cluster.changes import NEW_CLUSTER
from ...temporal.changes import deployed_database
from ..context import StackContext


def network(context: StackContext) -> Iterator[Change]:
    settings, cluster, database = (
        context.settings.network,
        context.deployed.cluster,
        deployed_database(context),
    )
    own = context.deployed.of("network").one("aws:ec2/vpc:Vpc")
    # The endpoint's group is there before the cluster, which a failed run may not have reached.
    vpc_id = at(cluster, "vpcConfig.vpcId") or at(
        context.deployed.of("cluster").one("SecurityGroup"), "vpcId"
    )
    old = own["cidrBlock"] if own else vpc_id
    new = settings.vpc_id or settings.cidr
    key = "network.vpcId" if settings.vpc_id or not own else "network.cidr"
    if own and settings.vpc_id and settings.vpc_id == vpc_id:
        yield Impossible(
            key, old, new, "is the VPC that this stack made, which it would delete. Remove the key."
        )
    elif old and old != new:
        if database:
            message = (
                "the database cannot move to another VPC. Set it back, or remove the temporal section first."
            )
            yield Impossible(key, old, new, message)
        elif cluster and not context.renames_cluster:
            yield Impossible(key, old, new, f"a cluster cannot move to another VPC. {NEW_CLUSTER}")
        else:
            yield DeletesData(
                key, old, new, "replaces the VPC and everything in it.", context.deployed.protects(cluster)
            )
    elif own:
        subnets = context.deployed.of("network").all("aws:ec2/subnet:Subnet").values()
        zones = sorted({subnet["availabilityZone"] for subnet in subnets})
        # Before the cluster exists, a run that failed may have left only some of the subnets.
        if set(zones) - set(context.network.zones) or (cluster and zones != list(context.network.zones)):
            message = (
                f"a cluster keeps the zones that it started in. Set network.zones: [{', '.join(zones)}]."
            )
            yield Impossible("network.zones", ",".join(zones), ",".join(context.network.zones), message)
    elif cluster and not context.renames_cluster:
        before, after = sorted(at(cluster, "vpcConfig.subnetIds")), sorted(set(settings.private_subnet_ids))
        change = "network.privateSubnetIds", ",".join(before), ",".join(after)
        if set(before) - set(after) and database:
            yield Impossible(*change, "RDS cannot leave a subnet that it uses. Keep those, and only add.")
        elif before != after:
            yield Destructive(*change, "replaces every node, and works only if the zones stay the same.")


def flow_logs(context: StackContext) -> Iterator[Change]:
    settings, days = (
        context.settings.network,
        at(context.deployed.of("network").one("LogGroup"), "retentionInDays"),
    )
    if not settings.vpc_id:
        yield from shorter(
            "network.flowLogRetentionDays", days, settings.flow_log_retention_days, "flow logs"
        )
