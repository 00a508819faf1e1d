"""The `network` section."""

import ipaddress
from collections.abc import Collection, Iterator
from typing import Annotated

from pydantic import Field

from eks_platform_core.messages import PlanEffect

from ..base.problems import Problem
from ..base.settings.fields import UNROUTED_RANGES, Cidr, LogRetentionDays, Text, matching, within
from ..base.settings.impact import (
    Disruption,
    Fixed,
    InState,
    Loss,
    deletes_older,
)
from ..base.settings.model import Settings, rule

VpcId = Annotated[Text, matching(r"vpc-[0-9a-f]+", "is not a VPC id. Write it like vpc-0123456789abcdef0.")]
SubnetId = Annotated[
    Text, matching(r"subnet-[0-9a-f]+", "is not a subnet id. Write it like subnet-0123456789abcdef0.")
]
Zone = Annotated[Text, matching(r"[a-z-]+-\d[a-z]", "is not a zone. Write it like eu-west-1a.")]

SUBNET_TAGS = ("Name", "kubernetes.io/role/elb")
"""No other resource of the platform has as many tags of its own as a public subnet."""
LONGEST_ALB_PREFIX = 27
"""An Application Load Balancer takes no smaller subnet."""
NEW_VPC_KEYS = ("cidr", "zones", "nat_gateways", "flow_log_retention_days")


_ANOTHER_VPC = Fixed(
    "cannot change once a cluster or a database is deployed, because neither can move to another VPC"
)


class NetworkSettings(Settings):
    """A new VPC, or with `vpcId` an existing one."""

    cidr: Annotated[Cidr, _ANOTHER_VPC] = "10.0.0.0/16"
    """The CIDR of the new VPC, /16 to /22. Each private subnet gets a quarter of it, and each public subnet a
    sixteenth."""
    zones: Annotated[
        Annotated[tuple[Zone, ...], Field(min_length=2, max_length=3)] | None,
        Fixed("cannot differ from the Availability Zones that the cluster was created in"),
    ] = None
    """Two or three Availability Zones. If omitted, the region's first three that EKS supports."""
    nat_gateways: Annotated[
        Annotated[int, Field(ge=1, le=3)] | None,
        Loss(
            "permanently releases Elastic IPs, which may be on third-party allow-lists",
            "lowered",
            effect=PlanEffect.ADDRESS_RELEASED,
        ),
        Disruption(
            "moves a zone's outbound traffic to another NAT gateway and IP address, which drops its open "
            "connections"
        ),
    ] = None
    """The number of NAT gateways. If omitted, one per zone. With fewer, an outage in one zone can cut other
    zones off from the internet."""
    flow_log_retention_days: Annotated[
        LogRetentionDays, deletes_older("flow logs", InState("network", "LogGroup", "retentionInDays"))
    ] = 90
    """How long CloudWatch keeps the VPC's flow logs."""
    vpc_id: Annotated[VpcId | None, _ANOTHER_VPC] = None
    """An existing VPC to use instead of creating one. The stack never modifies it."""
    private_subnet_ids: Annotated[
        tuple[SubnetId, ...],
        Disruption("replaces every node group and all its nodes", effect=PlanEffect.NODES_REPLACED),
    ] = ()
    """With `vpcId`, the private subnets for the nodes. They must span at least two zones and have a route to
    the internet."""
    public_subnet_ids: Annotated[
        tuple[SubnetId, ...],
        Disruption("detaches the internet-facing load balancers from the removed subnet", "removed"),
    ] = ()
    """With `vpcId`, the public subnets for internet-facing load balancers, if the stack has any."""
    load_balancer_subnet_ids: Annotated[
        tuple[SubnetId, ...],
        Disruption(
            "moves the teams' internal load balancers to other subnets, and their hosts are down during "
            "the move"
        ),
    ] = ()
    """With `vpcId`, the subnets for the teams' internal load balancers (`namespaces.*.web`). No pods may run
    in these subnets. If omitted, the public subnets."""

    @property
    def unused_fields(self) -> Collection[str]:
        return NEW_VPC_KEYS if self.vpc_id else ()

    @property
    def subnet_ids(self) -> dict[str, tuple[str, ...]]:
        """An existing VPC's subnets, by key."""
        return {
            "privateSubnetIds": self.private_subnet_ids,
            "publicSubnetIds": self.public_subnet_ids,
            "loadBalancerSubnetIds": self.load_balancer_subnet_ids,
        }

    @property
    def subnet_ranges(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """A new VPC's private and public ranges, in the order of its zones."""
        *private, rest = ipaddress.IPv4Network(self.cidr).subnets(prefixlen_diff=2)
        return tuple(map(str, private)), tuple(map(str, rest.subnets(prefixlen_diff=2)))

    @property
    def load_balancer_ranges(self) -> tuple[str, ...]:
        """A new VPC's ranges for the internal load balancers of teams, or none if they would be too small.

        They divide the last sixteenth, which no zone's public subnet takes.
        """
        ranges = list(ipaddress.IPv4Network(self.subnet_ranges[1][-1]).subnets(prefixlen_diff=2))
        return tuple(str(each) for each in ranges if each.prefixlen <= LONGEST_ALB_PREFIX)

    def key_of_web_subnets(self, public: bool) -> str:
        """Returns the key of the subnets that a team's load balancer takes, which hold no pods."""
        has_own = self.load_balancer_subnet_ids if self.vpc_id else self.load_balancer_ranges
        return "loadBalancerSubnetIds" if has_own and not public else "publicSubnetIds"

    @rule
    def _new_or_existing(self) -> Iterator[Problem]:
        if self.vpc_id is None:
            if any(self.subnet_ids.values()):
                yield Problem("vpcId", None, "is needed beside subnet ids. Add the VPC that holds them.")
            return
        for name in NEW_VPC_KEYS:
            if name in self.model_fields_set:
                key = type(self).model_fields[name].alias or name
                yield Problem(key, getattr(self, name), "only applies to a new VPC. Remove it, or vpcId.")
        if len(set(self.private_subnet_ids)) < 2:
            message = "EKS needs two zones. List a subnet in each."
            yield Problem("privateSubnetIds", self.private_subnet_ids, message)

    @rule
    def _room_for_subnets(self) -> Iterator[Problem]:
        if not 16 <= int(self.cidr.split("/")[1]) <= 22:
            yield Problem("cidr", self.cidr, "is too large for a VPC or too small for pods. Use /16 to /22.")

    @rule
    def _range_is_allowed(self) -> Iterator[Problem]:
        if within(self.cidr, *UNROUTED_RANGES):
            yield Problem("cidr", self.cidr, "is a range that no VPC can have. Use one like 10.0.0.0/16.")

    @rule
    def _zones_fit(self) -> Iterator[Problem]:
        if self.zones and len(set(self.zones)) < len(self.zones):
            yield Problem("zones", self.zones, "names a zone twice. List each once.")
        if self.zones and (self.nat_gateways or 0) > len(self.zones):
            message = f"is more than one per zone. Use {len(self.zones)}."
            yield Problem("natGateways", self.nat_gateways, message)
