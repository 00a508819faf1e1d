"""Who may reach the Kubernetes API's two endpoints."""

from collections.abc import Iterator
from typing import Annotated

from eks_platform_core.aws import PRIVATE_RANGES

from ...base.aws.limits import security_group_rules
from ...base.problems import Problem
from ...base.settings.fields import (
    UNROUTED_RANGES,
    Cidr,
    Text,
    matching,
    too_wide,
    within,
)
from ...base.settings.impact import (
    ADMITS,
    HARMLESS,
    SHUTS_OUT,
    Disruption,
    Security,
)
from ...base.settings.model import Settings, rule

SecurityGroupId = Annotated[
    Text, matching(r"sg-[0-9a-f]+", "is not a security group id. Write it like sg-0123456789abcdef0.")
]
_NOT_ROUTED = "is never routed, so no call comes from it. List the address that the endpoint sees."


class PrivateAccess(Settings):
    """Who else may reach the private endpoint, such as a CI runner or a subnet router."""

    cidrs: Annotated[tuple[Cidr, ...], ADMITS, SHUTS_OUT] = ()
    """CIDRs that may reach the private endpoint. They must already be routed to the VPC."""
    security_group_ids: Annotated[
        tuple[SecurityGroupId, ...],
        Security("allows access from the added security group", "added"),
        Disruption("removes access from that security group", "removed"),
    ] = ()
    """Security groups in the VPC whose members may reach the private endpoint."""
    tailnet: Annotated[bool, HARMLESS] = False
    """Set to true if Pulumi reaches the private endpoint through this stack's Tailscale Connector. An earlier
    update must have installed the Connector."""

    @rule
    def _not_everyone(self) -> Iterator[Problem]:
        if too_wide(self.cidrs):
            yield Problem("cidrs", self.cidrs, "admits nearly any address. List your own networks.")

    @rule
    def _rules_fit(self) -> Iterator[Problem]:
        yield from security_group_rules("cidrs", len({*self.cidrs, *self.security_group_ids}))

    @rule
    def _ranges_are_routed(self) -> Iterator[Problem]:
        for index, cidr in enumerate(self.cidrs):
            if within(cidr, *UNROUTED_RANGES):
                yield Problem(("cidrs", index), cidr, _NOT_ROUTED)


def public_range_problems(cidrs: tuple[str, ...]) -> Iterator[Problem]:
    if too_wide(cidrs):
        message = "opens the API server to the internet. List the addresses that you come from."
        yield Problem("publicAccessCidrs", cidrs, message)
    for index, cidr in enumerate(cidrs):
        if within(cidr, *PRIVATE_RANGES):
            message = "is private, so the public endpoint never sees it. Move it to privateAccess.cidrs."
            yield Problem(("publicAccessCidrs", index), cidr, message)
        elif within(cidr, *UNROUTED_RANGES):
            yield Problem(("publicAccessCidrs", index), cidr, _NOT_ROUTED)
