"""Where the grants make the fence hold."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from eks_platform_core.fence import GROUP_SCOPE

from ...fence.scope import FenceScope
from ...fence.settings import Allow, openings
from ..settings.access import AccessEntry, GroupRole


def places_of(entry: AccessEntry, groups: Mapping[str, GroupRole]) -> Iterator[str]:
    """Where it writes, by its policies and through `groups`."""
    yield from entry.writes_in
    for name in () if entry.is_admin else entry.kubernetes_groups:
        if name in groups:
            yield from _places_of_group(name, groups[name])


def _places_of_group(name: str, role: GroupRole) -> Iterable[str]:
    # Fencing every namespace would stop other people's controllers, so there the fence follows the group.
    return (role.namespaces or [GROUP_SCOPE + name]) if role.writes else ()


def scope_of(
    entries: Collection[AccessEntry],
    groups: Mapping[str, GroupRole],
    teams: Mapping[str, Allow],
    reserved: Collection[str],
) -> FenceScope:
    """Who writes in one of the `reserved` namespaces is an admin, which the pack refuses."""
    opened: dict[str, set[str]] = defaultdict(set)
    for name, allow in teams.items():
        opened[name].update(openings(allow))
    for name, role in groups.items():
        for place in _places_of_group(name, role):
            opened.setdefault(place, set())
    for entry in entries:
        for place in places_of(entry, groups):
            opened[place].update(openings(entry.allow))
    with_pods = {place for entry in entries for place in entry.runs_pods_in}
    with_pods |= {place for role in groups.values() if role.runs_pods for place in role.namespaces or ()}
    ours = {"kube-system", *reserved}
    return FenceScope(
        {key: value for key, value in opened.items() if key not in ours}, frozenset(with_pods - ours)
    )
