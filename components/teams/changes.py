"""A team that leaves the stack file, and keeps its way into the namespace."""

import re
from collections.abc import Collection, Iterator, Mapping

from eks_platform_core.fence import covers

from ..base.checks.change import Change, Destructive
from ..base.checks.context import CheckContext
from ..base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..cluster.settings.access import AccessEntry, GroupRole

KEYS = "namespaces."
"""How the keys of these changes start."""
_BEYOND_A_VIEW = re.compile(r"^secrets$|\*|/(exec|attach|portforward|proxy)$")


def dropped(
    declared: Collection[str],
    entries: Collection[AccessEntry],
    groups: Mapping[str, GroupRole],
    context: CheckContext,
) -> Iterator[Change | Problem]:
    teams = context.deployed.of("teams", any_name=True).all("eks-platform:teams:Team")
    for name in sorted(teams.keys() - set(declared)):
        holders = set(_holders(entries, groups, name))
        if strong := sorted(who for who, does_more in holders if does_more):
            message = (
                "deletes the team's quota, NetworkPolicy and accounts. The namespace stays, and so does the "
                f"access of {', '.join(strong)}. Remove that too."
            )
            yield Destructive(f"{KEYS}{name}", "declared", "removed", message)
        elif holders:
            viewers = ", ".join(sorted(who for who, _ in holders))
            message = f"leaves the stack, and {viewers} can still look into the namespace."
            yield ConfigWarning(("namespaces", name), NOT_SHOWN, message)


def _holders(
    entries: Collection[AccessEntry], groups: Mapping[str, GroupRole], namespace: str
) -> Iterator[tuple[str, bool]]:
    """Who has a grant on that namespace in particular, and whether it is more than a view."""
    for entry in (each for each in entries if not each.is_admin):
        for policy, places in entry.scopes.items():
            if any(covers(place, namespace) for place in places or ()):
                yield entry.principal_arn, policy != "AmazonEKSViewPolicy"
    for name, role in groups.items():
        if namespace in (role.namespaces or ()):
            resources = (resource for rule in role.rules for resource in rule.resources)
            yield f"the group {name}", role.writes or any(map(_BEYOND_A_VIEW.search, resources))
