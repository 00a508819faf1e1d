"""Whether the nodes in an existing subnet can reach the internet."""

from collections.abc import Iterator
from typing import Literal

import pulumi_aws as aws

from ..base.aws.lookup import LookupFailure, try_lookup
from ..base.problems import ConfigWarning, Problem
from .settings import NetworkSettings

_FIX = "Route 0.0.0.0/0 to a NAT gateway, or use another subnet."


def egress_problems(settings: NetworkSettings) -> Iterator[Problem]:
    for index, subnet in enumerate(settings.private_subnet_ids):
        key, route = ("privateSubnetIds", index), default_route(subnet, str(settings.vpc_id))
        if isinstance(route, LookupFailure):
            yield route.warning(key, "whether this subnet has a route out", "ec2:DescribeRouteTables")
        elif route == "internet gateway":
            message = "goes out through an internet gateway, which nodes with no public address cannot use."
            yield Problem(key, subnet, f"{message} {_FIX}")
        elif route == "none":
            message = "has no default route. Unless VPC endpoints and mirrors serve all, nodes cannot join."
            yield ConfigWarning(key, subnet, f"{message} {_FIX}")


def default_route(subnet: str, vpc: str) -> Literal["internet gateway", "other", "none"] | LookupFailure:
    # A subnet that is associated with no table uses the VPC's main one.
    for name, value in ("association.subnet-id", subnet), ("association.main", "true"):
        tables = try_lookup(aws.ec2.get_route_tables, vpc_id=vpc, filters=[{"name": name, "values": [value]}])
        if isinstance(tables, LookupFailure):
            return tables
        if tables.ids:
            break
    else:
        return "other"
    table = try_lookup(aws.ec2.get_route_table, route_table_id=tables.ids[0])
    if isinstance(table, LookupFailure):
        return table
    # Some VPNs and firewalls route the two /1 halves, to win over the default route.
    routes = [route for route in table.routes or () if (route.cidr_block or "").endswith(("/0", "/1"))]
    if not routes:
        return "none"
    is_public = all((route.gateway_id or "").startswith("igw-") for route in routes)
    return "internet gateway" if is_public else "other"
