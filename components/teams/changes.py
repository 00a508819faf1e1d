"""Access to a namespace that remains after its team leaves the stack file."""

import re
from collections.abc import Collection, Iterator, Mapping

from eks_platform_core.fence import covers

from ..base.checks.change import Change, Destructive
from ..base.checks.context import CheckContext
from ..base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..cluster.settings.access import AccessEntry, GroupRole

KEYS = "namespaces."
"""The prefix of these changes' keys."""
_SENSITIVE_RESOURCE = re.compile(r"^secrets$|\*|/(exec|attach|portforward|proxy)$")


def removed_teams(
    declared: Collection[str],
    entries: Collection[AccessEntry],
    groups: Mapping[str, GroupRole],
    context: CheckContext,
) -> Iterator[Change | Problem]:
    teams = context.deployed.of("teams", any_name=True).all("eks-platform:teams:Team")
    for name in sorted(teams.keys() - set(declared)):
        grantees = set(_grantees(entries, groups, name))
        if privileged := sorted(grantee for grantee, is_privileged in grantees if is_privileged):
            message = (
                "deletes the team's quota, NetworkPolicy and accounts. The namespace stays, and so does the "
                f"access of {', '.join(privileged)}. Remove that too."
            )
            yield Destructive(f"{KEYS}{name}", "declared", "removed", message)
        elif grantees:
            viewers = ", ".join(sorted(grantee for grantee, _ in grantees))
            message = f"leaves the stack, and {viewers} can still look into the namespace."
            yield ConfigWarning(("namespaces", name), NOT_SHOWN, message)


def _grantees(
    entries: Collection[AccessEntry], groups: Mapping[str, GroupRole], namespace: str
) -> Iterator[tuple[str, bool]]:
    """Yields whoever has a grant on this namespace in particular, and whether it exceeds viewing."""
    for entry in entries:
        for policy, patterns in entry.scopes.items():
            if not entry.is_admin and any(covers(pattern, namespace) for pattern in patterns or ()):
                yield entry.principal_arn, policy != "AmazonEKSViewPolicy"
    for name, role in groups.items():
        if namespace in (role.namespaces or ()):
            resources = (resource for rule in role.rules for resource in rule.resources)
            yield f"the group {name}", role.writes or any(map(_SENSITIVE_RESOURCE.search, resources))
