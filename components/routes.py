"""Whether the routes that a stack file states can reach the cluster's private endpoint."""

import ipaddress
from collections.abc import Iterable, Iterator

from .common.fields import within
from .common.problems import Problem
from .network.survey import Survey
from .settings import PlatformSettings


def reach_endpoint(routes: Iterable[str], network: Survey) -> bool:
    """EKS picks the endpoint's addresses from any private subnet, and moves them in an upgrade."""
    joined = [str(each) for each in ipaddress.collapse_addresses(map(ipaddress.IPv4Network, routes))]
    return all(within(subnet, *joined) for subnet in network.private_ranges)


def tailnet_problems(settings: PlatformSettings, network: Survey) -> Iterator[Problem]:
    if not (settings.cluster.private_access.tailnet and settings.tailscale):
        return
    routes = [route for connector in settings.tailscale.connectors.values() for route in connector.routes]
    if not reach_endpoint(routes, network):
        message = (
            f"no Connector routes all of {', '.join(network.private_ranges)}, where the endpoint is. "
            f"Add the VPC's {', '.join(network.cidrs)} to the routes of one in tailscale.connectors."
        )
        yield Problem("cluster.privateAccess.tailnet", True, message)
