"""What the guard's checks are given, and what they find."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from ..common.api_server import ApiServer
from ..common.problems import Problem
from ..network.survey import Survey
from ..settings import PlatformSettings
from ..stack import Stack
from .deployed import Deployed

# After an update that failed, the AWS provider records the value that was asked for.
IF_IT_FAILED = "If that change failed, run `eks-platform recover` first."


@dataclass(frozen=True)
class LiveGroup:
    """What AWS says of a node group."""

    size: int | None = None
    release: str | None = None
    other_bounds: bool = False
    """Whether its bounds are not those in the state."""


@dataclass(frozen=True)
class Run:
    stack: Stack
    deployed: Deployed
    cluster_name: str
    zones: tuple[str, ...]
    caller_arn: str
    network: Survey = field(default_factory=lambda: Survey((), ()))
    own_objects: bool = False
    """Whether the user's code registers Kubernetes objects."""
    caller_gets_in: bool = False
    """Whether an existing cluster let the caller in, as it may by a grant that the stack does not hold."""
    live_groups: Mapping[str, LiveGroup] = field(default_factory=dict)
    """By the resource's name."""
    server: ApiServer | None = None
    """None for a cluster that this run creates."""

    @property
    def settings(self) -> PlatformSettings:
        return self.stack.settings

    @property
    def uses_kubernetes(self) -> bool:
        return self.settings.uses_kubernetes or self.own_objects or self.deployed.has_kubernetes_objects

    @property
    def vpc_exists(self) -> bool:
        network, own = self.settings.network, self.deployed.of("network").one("aws:ec2/vpc:Vpc")
        return bool(network.vpc_id or (own and own["cidrBlock"] == network.cidr))

    @property
    def renames_cluster(self) -> bool:
        return self.deployed.cluster is not None and self.deployed.cluster["name"] != self.cluster_name


@dataclass(frozen=True)
class Change:
    key: str
    old: str
    new: str
    message: str


class Impossible(Change):
    """`message` says why, then the legal next step."""


class Destructive(Change):
    """Allowed once it is acknowledged. `message` says what is lost."""


@dataclass(frozen=True)
class DeletesData(Destructive):
    """Allowed once it is acknowledged and deletion protection is off."""

    protected: bool
    """Whether the resource that would be deleted has that protection."""


Check = Callable[[Run], Iterable[Change | Problem]]


def minor(version: str) -> int:
    return int(version.split(".")[1])


def shorter(key: str, deployed_days: float | None, days: int, what: str) -> Iterator[Change]:
    if deployed_days and days < deployed_days:
        yield Destructive(
            key, str(int(deployed_days)), str(days), f"deletes the {what} that are older, for good."
        )
