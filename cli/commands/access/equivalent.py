"""The entry that comes nearest to a line of aws-auth, and what an entry lacks of a line."""

import re

from eks_platform_core.aws import CLUSTER_ADMIN, RESERVED_PREFIXES

from .aws_auth import Line
from .entry import NODE_TYPES, STANDARD, Entry
from .matching import MASTERS, Match

_GROUP = re.compile(r"(?!.*::)[\w.:@-]{1,63}", re.ASCII)
_SESSION = "{{SessionName}}"


def nearest(match: Match) -> tuple[Entry, list[str]]:
    """The entry, and why it leaves out each part of the line that it does."""
    line, who = match.line, match.who
    if is_of_nodes(line) and who.kind == "role":
        kinds = {kind: groups for kind, (name, groups) in NODE_TYPES.items() if name == line.username}
        if kinds:
            kind = min(kinds, key=lambda kind: len(line.groups - kinds[kind]))
            more = sorted(line.groups - kinds[kind])
            return Entry(who.arn, kind), [f"a node's entry cannot have the group {group}" for group in more]
    objections = {group: _group_objection(group) for group in sorted(line.groups - {MASTERS})}
    reasons = [f"the group {group} {why}" for group, why in objections.items() if why]
    if against_name := _username_objection(line.username, who.kind):
        reasons.append(f"the username {line.username} {against_name}")
    entry = Entry(
        who.arn,
        username="" if against_name else line.username,
        groups=frozenset(group for group, why in objections.items() if not why),
        policies={CLUSTER_ADMIN: None} if MASTERS in line.groups else {},
    )
    return entry, reasons


def lacks(entry: Entry, match: Match) -> str:
    """What the line gives and the entry does not. RBAC is out of sight, so any name or group may count."""
    line = match.line
    if entry.is_admin and not is_of_nodes(line):
        return ""
    username, groups = entry.username or match.who.caller_arn(), entry.groups
    if entry.type != STANDARD:
        username, groups = NODE_TYPES.get(entry.type, (username, groups))
    missing = [
        f"grant: admin for {group}" if group == MASTERS else f"the group {group}"
        for group in sorted(line.groups - groups)
    ]
    if line.username not in ("", username):
        missing.append(f"the username {line.username}")
    return ", ".join(missing)


def is_of_nodes(line: Line) -> bool:
    return line.username.startswith("system:node:") and "system:nodes" in line.groups


def _group_objection(group: str) -> str:
    if group.startswith(RESERVED_PREFIXES):
        return "has a reserved prefix"
    if "{{" in group:
        return "is a template, which an entry does not fill in"
    return "" if _GROUP.fullmatch(group) else "is not up to 63 letters, digits and _.:@- characters"


def _username_objection(username: str, kind: str) -> str:
    if username.startswith(RESERVED_PREFIXES):
        return "has a reserved prefix"
    if "{{" in (username.replace(_SESSION, "") if kind == "role" else username):
        return f"has a template other than a role's {_SESSION}"
    if _SESSION in username and ":" not in username.partition(_SESSION)[0]:
        return f"has no colon before {_SESSION}"
    if username != username.strip() or not username.isprintable():
        return "has an invisible character"
    return ""
