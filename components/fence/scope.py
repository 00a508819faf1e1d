"""The namespaces and groups that the fence covers."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from eks_platform_core.fence import covers, overlap

from ..base.kubernetes.namespaces import can_be_labelled
from ..base.problems import ConfigWarning, Problem, Refusal
from .settings import Allow


@dataclass(frozen=True)
class PlatformDevices:
    """The platform's tailnet devices, which no team may pose as."""

    hostnames: Collection[str] = ()
    operator_tags: Collection[str] = ()
    other_tags: Collection[str] = ()

    def problems(self, allow: Allow) -> Iterator[Problem]:
        if not allow.tailnet:
            return
        for index, pattern in enumerate(allow.tailnet.hostnames):
            if names := sorted(name for name in self.hostnames if covers(pattern, name)):
                message = f"would let the team pose as the platform's device {names[0]}. Narrow it."
                yield Problem(("tailnet", "hostnames", index), pattern, message)
        for index, tag in enumerate(allow.tailnet.tags):
            key, fix = ("tailnet", "tags", index), "Give the team a tag of its own."
            if tag in self.operator_tags:
                yield Problem(key, tag, f"is the operator's, which owns the others. {fix}")
            elif tag in self.other_tags:
                yield ConfigWarning(key, tag, f"is on a device of the platform too. {fix}")


@dataclass(frozen=True)
class Tenancy:
    """The fence's inputs from sections other than `cluster`."""

    teams: Mapping[str, Allow] = field(default_factory=dict)
    hosts: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The `web.hosts` of each team that has a load balancer."""
    triggers: Collection[str] = ()
    """The stack file's triggers, as `declared_trigger` writes them."""
    scaler_addresses: Collection[str] = ()
    operator_namespaces: Collection[str] = ()
    """ServiceAccounts in these namespaces and in kube-system are not fenced."""
    cert_manager_namespace: str | None = None
    default_scheme: str = ""
    """The scheme of a load balancer that sets none, or empty if it is unknown."""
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
    """The namespaces that need, and that have, a Pod Security label once the user's code has run."""

    needed: Collection[str]
    labelled: Collection[str]


def limited_to(scope: FenceScope, namespaces: Iterable[str]) -> FenceScope:
    """Narrows a scope, for a cluster whose other namespaces are somebody else's."""
    return FenceScope({name: _openings_in(name, scope.opened.items()) for name in namespaces})


def _openings_in(name: str, fenced: Iterable[tuple[str, set[str]]]) -> set[str]:
    return {opening for pattern, openings in fenced if covers(pattern, name) for opening in openings}


def unfenced_part(scope: FenceScope, earlier: Collection[FenceScope]) -> FenceScope:
    """Returns the part of `scope` that no earlier fence covers. A registered fence cannot be opened."""
    fenced = [item for fence in earlier for item in fence.opened.items()]
    unfenced = {}
    for pattern, openings in scope.opened.items():
        for other, _ in fenced:
            if overlap(pattern, other) and openings - _openings_in(other, fenced):
                message = "is fenced already. Put allow on its team, or on the first grant that writes there."
                raise Refusal([Problem("allow", other, message)], "The program's grant")
        if not any(covers(other, pattern) for other, _ in fenced):
            unfenced[pattern] = openings
    return FenceScope(unfenced, scope.need_a_level.difference(*(fence.need_a_level for fence in earlier)))


def namespaces_to_label(
    patterns: Collection[str], listed: Iterable[str], reserved: Collection[str]
) -> set[str]:
    """Returns the namespaces that get a level. A prefix matches those `listed` in `cluster.podSecurity`."""
    names = {pattern for pattern in patterns if not pattern.endswith("*")}
    names |= {name for name in listed if any(covers(pattern, name) for pattern in patterns)}
    return {name for name in names if can_be_labelled(name) and name not in reserved}
