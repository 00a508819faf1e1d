"""What a workload section tells the rest of the stack file, and is told by it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import ClassVar, Literal

from ..aws.account import Account
from ..problems import Problem
from ..settings.model import Settings


@dataclass(frozen=True)
class SectionContext:
    account: Account
    vpc_cidrs: tuple[str, ...]
    """Empty for an existing VPC until AWS has been asked."""
    service_cidr: str
    deletion_protection: bool = True


@dataclass(frozen=True)
class Needs:
    cert_manager: bool = False
    load_balancer_controller: bool = False
    public_subnets: bool = False
    storage: bool = False
    pod_identity: bool = False
    network_policies: bool = False
    """Ports of its own stay closed only if the cluster enforces them."""
    database: bool = False
    """One in the private subnets, which admits the nodes' security groups."""
    private_subnets: bool = False
    tailnet_hostnames: tuple[str, ...] = ()
    """Of the Services that the workload puts on the tailnet."""
    tailnet_tags: tuple[str, ...] = ()
    """The tags of those."""
    nodes: int = 1
    """Nodes with no taint."""
    namespaces: tuple[str, ...] = ()
    """Application namespaces, which the platform creates first."""
    secrets: tuple[str, ...] = ()
    """Flat secret keys that must be set. `SystemSettings.needs` fills them in."""


@dataclass(frozen=True)
class SecretKey:
    """A flat key under `eks-platform:`. Plain data, since the offline preview reads it from the schema."""

    name: str
    generated: bool = False
    """The component makes one if the key is not set. Any other must be set, where it is used."""
    only_with: str | None = None
    """The dotted path of the part of the section that uses it."""
    not_with: str | None = None
    """The dotted path of the part that takes its place."""
    form: Literal["text", "uuid", "base64"] = "text"
    """What an offline preview's placeholder must look like."""


class SystemSettings(Settings):
    home_namespace: ClassVar[str]
    """The component creates it, so a stack file cannot name it for applications."""
    chart_name: ClassVar[str] = ""
    secret_keys: ClassVar[tuple[SecretKey, ...]] = ()

    def needs(self) -> Needs:
        return replace(self._needs(), secrets=tuple(self._needed_secrets()))

    def _needs(self) -> Needs:
        return Needs()

    def _needed_secrets(self) -> Iterator[str]:
        for key in self.secret_keys:
            used = key.only_with is None or attrgetter(key.only_with)(self)
            if used and not key.generated and not (key.not_with and attrgetter(key.not_with)(self)):
                yield key.name

    def conflicts(self, context: SectionContext) -> Iterable[Problem]:
        """Problems that only show beside the other sections."""
        return ()
