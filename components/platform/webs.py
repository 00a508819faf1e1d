"""Chooses the subnets of a team's load balancer."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pulumi

from ..network.component import Network
from ..network.settings import NetworkSettings
from ..web.settings import WebSettings


class Subnets(NamedTuple):
    ids: Sequence[pulumi.Input[str]]
    ranges: Sequence[str]


def web_subnets(
    web: WebSettings, settings: NetworkSettings, network: Network, range_of: Mapping[str, str]
) -> Subnets:
    """They hold no pods, as the team's NetworkPolicy admits them. `range_of` is for an existing VPC."""
    if settings.key_of_web_subnets(web.is_public) == "publicSubnetIds":
        ids, ranges = network.public_subnet_ids, settings.subnet_ranges[1]
    else:
        ids, ranges = network.load_balancer_subnet_ids, settings.load_balancer_ranges
    return Subnets(ids, [range_of[str(subnet)] for subnet in ids] if settings.vpc_id else ranges[: len(ids)])
