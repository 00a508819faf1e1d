"""Whether the nodes in an existing subnet can reach the internet."""

from collections.abc import Iterator
from typing import Literal

import pulumi_aws as aws

from eks_platform_core.keys import Key

from ..base.aws.lookup import LookupFailure, try_lookup
from ..base.problems import ConfigWarning, Problem
from .settings import NetworkSettings

_FIX = "Route 0.0.0.0/0 to a NAT gateway, or use another subnet."


def egress_problems(settings: NetworkSettings) -> Iterator[Problem]:
    for index, subnet in enumerate(settings.private_subnet_ids):
        yield from _subnet_problems(("privateSubnetIds", index), subnet, str(settings.vpc_id))


def _subnet_problems(key: Key, subnet: str, vpc: str) -> Iterator[Problem]:
    match way_out(subnet, vpc):
        case LookupFailure() as unanswered:
            yield unanswered.warning(key, "whether this subnet has a route out", "ec2:DescribeRouteTables")
        case "internet gateway":
            message = "goes out through an internet gateway, which nodes with no public address cannot use."
            yield Problem(key, subnet, f"{message} {_FIX}")
        case "none":
            message = "has no default route. Unless VPC endpoints and mirrors serve all, nodes cannot join."
            yield ConfigWarning(key, subnet, f"{message} {_FIX}")


def way_out(subnet: str, vpc: str) -> Literal["internet gateway", "other", "none"] | LookupFailure:
    # A subnet that is associated with no table uses the VPC's main one.
    for name, value in ("association.subnet-id", subnet), ("association.main", "true"):
        tables = try_lookup(aws.ec2.get_route_tables, vpc_id=vpc, filters=[{"name": name, "values": [value]}])
        if isinstance(tables, LookupFailure) or tables.ids:
            break
    else:
        return "other"
    table = (
        tables
        if isinstance(tables, LookupFailure)
        else try_lookup(aws.ec2.get_route_table, route_table_id=tables.ids[0])
    )
    if isinstance(table, LookupFailure):
        return table
    # Some VPNs and firewalls take the two halves, to win over the default route.
    out = [each for each in table.routes or () if (each.cidr_block or "").endswith(("/0", "/1"))]
    if not out:
        return "none"
    return "internet gateway" if all((each.gateway_id or "").startswith("igw-") for each in out) else "other"
