"""What the look-ups and the guard's checks know of a run, beside their own section."""

import ipaddress
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from ..aws.account import Account
from ..kubernetes.api_server import ApiServer
from ..problems import Problem
from ..settings.fields import within
from .deployed import Deployed


@dataclass(frozen=True)
class LiveGroup:
    size: int | None = None
    release: str | None = None
    bounds_drifted: bool = False
    """Whether its minimum or maximum size differs from the state."""


@dataclass(frozen=True)
class NetworkInfo:
    """The VPC and its zones, as AWS describes them or as this run will make them."""

    cidrs: tuple[str, ...] = ()
    zones: tuple[str, ...] = ()
    problems: list[Problem] = field(default_factory=list)
    zone_of: dict[str, str] = field(default_factory=dict)
    """The zone of each existing subnet that could be read."""
    private_ranges: tuple[str, ...] = ()
    range_of: dict[str, str] = field(default_factory=dict)
    """The range of each existing subnet that could be read."""

    def is_covered_by(self, routes: Iterable[str]) -> bool:
        """EKS picks the endpoint's addresses from any private subnet, and moves them in an upgrade."""
        ranges = list(map(str, ipaddress.collapse_addresses(map(ipaddress.IPv4Network, routes))))
        return all(within(subnet, *ranges) for subnet in self.private_ranges)


@dataclass(frozen=True, kw_only=True)
class CheckContext:
    account: Account
    secrets: Mapping[str, str] = field(repr=False)
    deployed: Deployed
    cluster_name: str
    caller_arn: str
    network: NetworkInfo = field(default_factory=NetworkInfo)
    tags: Mapping[str, str]
    storage_class: str
    addons: Collection[str]
    on_existing_cluster: bool
    only_on_the_tailnet: bool
    vpc_exists: bool
    caller_is_admitted: bool = False
    """Whether an existing cluster admitted the caller, perhaps by a grant outside the stack."""
    live_groups: Mapping[str, LiveGroup] = field(default_factory=dict)
    """The keys are resource names."""
    server: ApiServer | None = None
    """This is None for a cluster that this run creates."""

    @property
    def renames_cluster(self) -> bool:
        return self.deployed.cluster is not None and self.deployed.cluster["name"] != self.cluster_name
