"""What a workload section tells the rest of the stack file, and is told by it."""

from collections.abc import Iterable
from dataclasses import dataclass

from .problems import Problem
from .settings import Settings

PLATFORM_NAMESPACES = frozenset(
    ("aws-load-balancer-controller", "cert-manager", "consul", "keda", "tailscale", "temporal")
)
"""The components create these, so a stack file cannot name one for applications."""

_PARTITIONS = {
    "cn-": "aws-cn",
    "us-gov-": "aws-us-gov",
    "us-iso-": "aws-iso",
    "us-isob-": "aws-iso-b",
    "eu-isoe-": "aws-iso-e",
    "us-isof-": "aws-iso-f",
    "eusc-": "aws-eusc",
}


@dataclass(frozen=True)
class Account:
    """Where a stack is deployed. Known from the stack file, so ARNs built from it are known in preview."""

    id: str
    region: str

    @property
    def partition(self) -> str:
        return next((name for prefix, name in _PARTITIONS.items() if self.region.startswith(prefix)), "aws")

    def arn(self, service: str, resource: str) -> str:
        return f"arn:{self.partition}:{service}:{self.region}:{self.id}:{resource}"

    def managed_policy(self, name: str) -> str:
        return f"arn:{self.partition}:iam::aws:policy/{name}"


@dataclass(frozen=True)
class Surroundings:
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
    tailnet: bool = False
    tailnet_tags: tuple[str, ...] = ()
    """Tags of the Services that the workload puts on the tailnet."""
    nodes: int = 1
    """Nodes with no taint."""
    namespaces: tuple[str, ...] = ()
    """Application namespaces, which the platform creates first."""
    secrets: tuple[str, ...] = ()
    """Flat secret keys that must be set."""


class Workload(Settings):
    def needs(self) -> Needs:
        return Needs()

    def conflicts(self, surroundings: Surroundings) -> Iterable[Problem]:
        """Problems that only show beside the other sections."""
        return ()
