"""The namespaces that the grants need fenced."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from eks_platform_core.fence import GROUP_SCOPE

from ...fence.scope import FenceScope
from ...fence.settings import Allow, openings
from ..settings.access import AccessEntry, GroupRole


def write_scopes_of(entry: AccessEntry, groups: Mapping[str, GroupRole]) -> Iterator[str]:
    """Yields where an entry can write, by its policies and through `groups`."""
    yield from entry.writes_in
    for name in () if entry.is_admin else entry.kubernetes_groups:
        if name in groups:
            yield from _group_write_scopes(name, groups[name])


def _group_write_scopes(name: str, role: GroupRole) -> Iterable[str]:
    # Fencing every namespace would stop other people's controllers, so there the fence follows the group.
    return (role.namespaces or [GROUP_SCOPE + name]) if role.writes else ()


def scope_of(
    entries: Collection[AccessEntry],
    groups: Mapping[str, GroupRole],
    teams: Mapping[str, Allow],
    reserved: Collection[str],
) -> FenceScope:
    """Leaves out the `reserved` namespaces: whoever writes there is an admin, which the pack refuses."""
    opened: dict[str, set[str]] = defaultdict(set)
    for name, allow in teams.items():
        opened[name].update(openings(allow))
    for name, role in groups.items():
        for scope in _group_write_scopes(name, role):
            opened.setdefault(scope, set())
    for entry in entries:
        for scope in write_scopes_of(entry, groups):
            opened[scope].update(openings(entry.allow))
    with_pods = {scope for entry in entries for scope in entry.runs_pods_in}
    with_pods |= {scope for role in groups.values() if role.runs_pods for scope in role.namespaces or ()}
    excluded = {"kube-system", *reserved}
    fenced = {scope: allowed for scope, allowed in opened.items() if scope not in excluded}
    return FenceScope(fenced, frozenset(with_pods - excluded))
