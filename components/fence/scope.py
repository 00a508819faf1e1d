"""Where the fence holds, from the teams and the grants."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from eks_platform_core.fence import covers, overlap

from ..base.kubernetes.namespaces import can_be_labelled
from ..base.problems import ConfigWarning, Problem, Refusal
from .settings import Allow


@dataclass(frozen=True)
class PlatformDevices:
    """The platform's own on the tailnet, which no team may pose as."""

    hostnames: Collection[str] = ()
    operator_tags: Collection[str] = ()
    other_tags: Collection[str] = ()

    def problems(self, allow: Allow) -> Iterator[Problem]:
        for index, pattern in enumerate(allow.tailnet.hostnames if allow.tailnet else ()):
            if names := sorted(name for name in self.hostnames if covers(pattern, name)):
                message = f"would let the team pose as the platform's device {names[0]}. Narrow it."
                yield Problem(("tailnet", "hostnames", index), pattern, message)
        for index, tag in enumerate(allow.tailnet.tags if allow.tailnet else ()):
            fix = "Give the team a tag of its own."
            if tag in self.operator_tags:
                yield Problem(
                    ("tailnet", "tags", index), tag, f"is the operator's, which owns the others. {fix}"
                )
            elif tag in self.other_tags:
                yield ConfigWarning(
                    ("tailnet", "tags", index), tag, f"is on a device of the platform too. {fix}"
                )


@dataclass(frozen=True)
class Tenancy:
    """What the fence needs to know of the sections beside `cluster`."""

    teams: Mapping[str, Allow] = field(default_factory=dict)
    triggers: Collection[str] = ()
    """Those of the stack file, as `declared_trigger` writes them."""
    scaler_addresses: Collection[str] = ()
    operator_namespaces: Collection[str] = ()
    """Their ServiceAccounts are not fenced, nor those of kube-system."""
    cert_manager_namespace: str | None = None
    default_scheme: str = ""
    """Of a load balancer that states none. Empty if that is not known."""
    devices: PlatformDevices = field(default_factory=PlatformDevices)


@dataclass(frozen=True)
class FenceScope:
    opened: Mapping[str, set[str]]
    """The `openings` of each fenced namespace, prefix and group."""
    need_a_level: frozenset[str] = frozenset()
    """The namespaces and prefixes in which a grant runs pods."""

    def __bool__(self) -> bool:
        return bool(self.opened or self.need_a_level)


@dataclass(frozen=True)
class PodSecurityLevels:
    """Pod Security, once the user's code has run."""

    needed: Collection[str]
    """Every fence's `need_a_level`."""
    labelled: Collection[str]


def only_in(scope: FenceScope, namespaces: Iterable[str]) -> FenceScope:
    """For a cluster whose other namespaces are somebody else's."""
    return FenceScope(
        {
            name: {each for place, values in scope.opened.items() if covers(place, name) for each in values}
            for name in namespaces
        }
    )


def beyond(scope: FenceScope, earlier: Collection[FenceScope]) -> FenceScope:
    """What is left for a grant in Python. A policy that is registered cannot be opened any more."""
    fenced = [each for one in earlier for each in one.opened.items()]

    def open_in(place: str) -> set[str]:
        return {each for wider, values in fenced if covers(wider, place) for each in values}

    for place, wanted in scope.opened.items():
        for other, _ in fenced:
            if overlap(place, other) and wanted - open_in(other):
                message = "is fenced already. Put allow on its team, or on the first grant that writes there."
                raise Refusal([Problem("allow", other, message)], "The program's grant")
    held = {place for one in earlier for place in one.need_a_level}
    return FenceScope(
        {
            place: values
            for place, values in scope.opened.items()
            if not any(covers(wider, place) for wider, _ in fenced)
        },
        scope.need_a_level - held,
    )


def to_label(need_a_level: Collection[str], stated: Iterable[str], reserved: Collection[str]) -> set[str]:
    """The namespaces that get a level. Under a prefix, those of `cluster.podSecurity`."""
    named = {place for place in need_a_level if not place.endswith("*")}
    named |= {name for name in stated if any(covers(place, name) for place in need_a_level)}
    return {name for name in named if can_be_labelled(name) and name not in reserved}
