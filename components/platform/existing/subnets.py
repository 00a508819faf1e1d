"""The subnets for databases and internal load balancers, where the stack file names none."""

from collections.abc import Iterator

import pulumi_aws as aws

from ...base.aws.lookup import LookupFailure, try_lookup
from ...base.problems import NOT_SHOWN, Problem
from ...network.egress import default_route
from ...network.lookups import ZONES_WITHOUT_EKS
from ...network.settings import NetworkSettings
from ..settings.stack_file import PlatformSettings
from .description import ClusterDescription


def private_subnets(cluster: ClusterDescription) -> tuple[str, ...]:
    """Returns one subnet per zone, or none below two zones. It prefers the nodes' subnets."""
    vpc = cluster.vpc
    node_subnets = {subnet for group in cluster.node_groups.values() for subnet in group.subnet_ids or ()}
    by_zone: dict[str, str] = {}
    for subnet_id in dict.fromkeys([*sorted(node_subnets), *sorted(vpc.subnet_ids or ())]):
        subnet = try_lookup(aws.ec2.get_subnet, id=subnet_id)
        if (
            not isinstance(subnet, LookupFailure)
            and subnet.availability_zone not in by_zone
            and subnet.availability_zone_id not in ZONES_WITHOUT_EKS
            and not subnet.map_public_ip_on_launch
            and default_route(subnet_id, vpc.vpc_id) in ("other", "none")
        ):
            by_zone[subnet.availability_zone] = subnet_id
    return tuple(sorted(by_zone.values())) if len(by_zone) > 1 else ()


def network_problems(network: NetworkSettings, vpc_id: str) -> Iterator[Problem]:
    if network.vpc_id not in (None, vpc_id):
        message = f"is not the cluster's. Set it to {vpc_id}, or remove the network section."
        yield Problem("network.vpcId", network.vpc_id, message)
        return
    for index, subnet in enumerate(network.private_subnet_ids):
        if default_route(subnet, vpc_id) == "internet gateway":
            message = "is public: it goes out through an internet gateway. Use a private subnet."
            yield Problem(("network", "privateSubnetIds", index), subnet, message)


def missing_subnet_problems(settings: PlatformSettings, region: str) -> Iterator[Problem]:
    vpc_id = settings.network.vpc_id
    needed_by = [name for name, needs in settings.needs.items() if needs.private_subnets]
    if needed_by and not settings.network.private_subnet_ids:
        message = (
            f"is required for {' and '.join(needed_by)}, as AWS showed no private subnets in two zones "
            f"among the cluster's and its node groups'. Set network.vpcId: {vpc_id}, and choose some from: "
            f"aws ec2 describe-subnets --region {region} --filters Name=vpc-id,Values={vpc_id}"
        )
        yield Problem("network.privateSubnetIds", NOT_SHOWN, message)
