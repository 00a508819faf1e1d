"""Asks AWS about the zones, or the existing VPC, before anything is registered."""

import pulumi
import pulumi_aws as aws

from ..base.aws.lookup import LookupFailure, try_lookup
from ..base.checks.context import NetworkInfo
from ..base.problems import NOT_SHOWN, Problem
from .settings import NetworkSettings

# AWS lists these like any other zone, but refuses to put a control plane in them.
ZONES_WITHOUT_EKS = ["use1-az3", "usw1-az2", "cac1-az3"]
_UNREADABLE = (
    "could not be read ({}). Use an id from this account and region, and allow the caller ec2:Describe*."
)


def describe_network(
    settings: NetworkSettings, opts: pulumi.InvokeOptions | None = None, *, for_our_nodes: bool = True
) -> NetworkInfo:
    """Without `for_our_nodes` the VPC's DNS is not checked: existing nodes have found their endpoint."""
    return _existing_vpc(settings, opts, for_our_nodes) if settings.vpc_id else _new_vpc(settings, opts)


def _new_vpc(settings: NetworkSettings, opts: pulumi.InvokeOptions | None) -> NetworkInfo:
    # No filter on state: a zone's outage must not move the subnets.
    response = try_lookup(
        aws.get_availability_zones,
        exclude_zone_ids=ZONES_WITHOUT_EKS,
        filters=[{"name": "zone-type", "values": ["availability-zone"]}],
        opts=opts,
    )
    if isinstance(response, LookupFailure):
        message = f"could not be listed ({response.reason}). Allow the caller ec2:DescribeAvailabilityZones."
        return NetworkInfo((settings.cidr,), (), [Problem("zones", NOT_SHOWN, message)])
    usable = sorted(response.names)
    zones = tuple(sorted(settings.zones or usable[:3]))
    problems = []
    if not set(zones) <= set(usable) or (settings.zones is None and len(zones) < 3):
        message = f"EKS can use only {', '.join(usable)} in this region. List two or three of those."
        problems.append(Problem("zones", settings.zones, message))
    private, _ = settings.subnet_ranges
    return NetworkInfo((settings.cidr,), zones, problems, private_ranges=private[: len(zones)])


def _existing_vpc(
    settings: NetworkSettings, opts: pulumi.InvokeOptions | None, for_our_nodes: bool
) -> NetworkInfo:
    vpc = try_lookup(aws.ec2.get_vpc, id=settings.vpc_id, opts=opts)
    if isinstance(vpc, LookupFailure):
        return NetworkInfo((), (), [Problem("vpcId", settings.vpc_id, _UNREADABLE.format(vpc.reason))])
    problems = []
    if for_our_nodes and not (vpc.enable_dns_support and vpc.enable_dns_hostnames):
        message = "nodes could not find the private endpoint. Turn on the VPC's DNS resolution and hostnames."
        problems.append(Problem("vpcId", settings.vpc_id, message))
    zone_of, range_of = {}, {}
    for key, ids in settings.subnet_ids.items():
        for index, subnet_id in enumerate(ids):
            subnet = try_lookup(aws.ec2.get_subnet, id=subnet_id, opts=opts)
            if isinstance(subnet, LookupFailure):
                problems.append(Problem((key, index), subnet_id, _UNREADABLE.format(subnet.reason)))
                continue
            zone_of[subnet_id], range_of[subnet_id] = subnet.availability_zone, subnet.cidr_block
            if subnet.vpc_id != settings.vpc_id:
                message = f"is in {subnet.vpc_id}. Use a subnet of {settings.vpc_id}."
                problems.append(Problem((key, index), subnet_id, message))
            if key == "privateSubnetIds":
                if (zone_id := subnet.availability_zone_id) in ZONES_WITHOUT_EKS:
                    message = f"is in {zone_id}, where EKS does not run. Use another zone."
                    problems.append(Problem((key, index), subnet_id, message))
                if subnet.map_public_ip_on_launch:
                    message = "gives instances public addresses. Use a private subnet."
                    problems.append(Problem((key, index), subnet_id, message))
    zones = {zone_of[subnet_id] for subnet_id in settings.private_subnet_ids if subnet_id in zone_of}
    if len(zones) == 1 and zone_of.keys() >= set(settings.private_subnet_ids):
        message = "are all in one zone. Add a subnet in another."
        problems.append(Problem("privateSubnetIds", settings.private_subnet_ids, message))
    cidrs = {vpc.cidr_block, *(block.cidr_block for block in vpc.cidr_block_associations or ())}
    ranges = tuple(sorted(filter(None, set(map(range_of.get, settings.private_subnet_ids)))))
    return NetworkInfo(tuple(sorted(cidrs)), tuple(sorted(zones)), problems, zone_of, ranges, range_of)
