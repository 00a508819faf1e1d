"""Converts a line of aws-auth to the closest access entry, and finds what an entry lacks of a line."""

import re

from eks_platform_core.aws import CLUSTER_ADMIN, RESERVED_PREFIXES

from .aws_auth import Line
from .entry import NODE_TYPES, STANDARD, Entry
from .matching import MASTERS, Match

_GROUP = re.compile(r"(?!.*::)[\w.:@-]{1,63}", re.ASCII)
_SESSION = "{{SessionName}}"


def closest_entry(match: Match) -> tuple[Entry, list[str]]:
    """Returns the entry, and a reason for each part of the line that it leaves out."""
    line, who = match.line, match.who
    if is_node_line(line) and who.kind == "role":
        kinds = {kind: groups for kind, (name, groups) in NODE_TYPES.items() if name == line.username}
        if kinds:
            kind = min(kinds, key=lambda kind: len(line.groups - kinds[kind]))
            extra = sorted(line.groups - kinds[kind])
            return Entry(who.arn, kind), [
                f"a node's access entry cannot have the group {group}" for group in extra
            ]
    errors = {group: _group_error(group) for group in sorted(line.groups - {MASTERS})}
    reasons = [f"the group {group} {why}" for group, why in errors.items() if why]
    if username_error := _username_error(line.username, who.kind):
        reasons.append(f"the username {line.username} {username_error}")
    entry = Entry(
        who.arn,
        username="" if username_error else line.username,
        groups=frozenset(group for group, why in errors.items() if not why),
        policies={CLUSTER_ADMIN: None} if MASTERS in line.groups else {},
    )
    return entry, reasons


def missing_grants(entry: Entry, match: Match) -> str:
    """Returns what only the line grants. RBAC is not visible here, so any name or group may matter."""
    line = match.line
    if entry.is_admin and not is_node_line(line):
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


def is_node_line(line: Line) -> bool:
    return line.username.startswith("system:node:") and "system:nodes" in line.groups


def _group_error(group: str) -> str:
    if group.startswith(RESERVED_PREFIXES):
        return "has a reserved prefix"
    if "{{" in group:
        return "is a template, which access entries do not expand"
    return "" if _GROUP.fullmatch(group) else "is not up to 63 letters, digits and _.:@- characters"


def _username_error(username: str, kind: str) -> str:
    if username.startswith(RESERVED_PREFIXES):
        return "has a reserved prefix"
    if "{{" in (username.replace(_SESSION, "") if kind == "role" else username):
        return f"has a template other than a role's {_SESSION}"
    if _SESSION in username and ":" not in username.partition(_SESSION)[0]:
        return f"has no colon before {_SESSION}"
    if username != username.strip() or not username.isprintable():
        return "has an invisible character"
    return ""
