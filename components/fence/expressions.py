"""The CEL that the fence's rules share."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from eks_platform_core.fence import FENCED, GROUP_SCOPE, OPENED

from ..base.kubernetes.cel import cel, long_list, variables
from .scope import FenceScope

NEW, OLD = "variables.new", "variables.old"
Getter = Callable[[str], str]
"""Takes `NEW` or `OLD`, and returns an expression on that object."""


@dataclass(frozen=True)
class Rule:
    resources: tuple[str, ...]
    """The plural names of the kinds that it checks."""
    admitted_if: tuple[str, ...]
    """One of these expressions must be true."""
    message: str
    key: str | None = None
    """The key under `allow` that lifts the rule, if any."""
    own_fix: str = ""
    """For what the team can mend itself: an expression that says what to do, before the message."""
    on_delete: bool = False
    """Whether it judges a deletion too, in which there is no `NEW`."""


def refusal(message: str, key: str | None) -> str:
    if key is None:
        return f"{message} No key under allow opens this: ask an admin."
    return f"{message} An admin can open this with allow.{key}, on the team or its grant in the stack file."


def covers(pattern: str, name: str) -> str:
    return (
        f"({pattern}.endsWith('*') ? {name}.startsWith({pattern}.substring(0, size({pattern}) - 1)) "
        f": {pattern} == {name})"
    )


def lists_namespace(name: str) -> str:
    """Tests whether the list of namespaces and prefixes `name` covers the request."""
    return f"variables.{name}.exists(each, {covers('each', 'request.namespace')})"


def scope_variables(
    scope: FenceScope, elsewhere: Collection[str], opened: Iterable[str]
) -> list[dict[str, str]]:
    """Defines `applies`, and `allowed`: the `KEY VALUE` of each row in `opened` that covers the request."""
    in_group = f"each.substring({len(GROUP_SCOPE)}) in request.userInfo.groups"
    return [
        *long_list(FENCED, scope.opened),
        *long_list(OPENED, opened),
        *long_list("elsewhere", elsewhere),
        *variables(
            scopes=f"variables.{FENCED}.filter(each, each.startsWith({cel(GROUP_SCOPE)}) ? {in_group} : "
            f"{covers('each', 'request.namespace')})",
            applies=f"size(variables.scopes) > 0 && !{lists_namespace('elsewhere')}",
            allowed=f"variables.{OPENED}"
            ".filter(row, variables.scopes.exists(each, row.startsWith(each + ' ')))"
            ".map(row, row.substring(row.indexOf(' ') + 1))",
        ),
    ]


def allows(key: str, value: str = "'true'") -> str:
    return f"('{key} ' + {value} in variables.allowed)"


def allows_any(key: str) -> str:
    return f"variables.allowed.exists(row, row.startsWith('{key} '))"


def allows_name(key: str, name: str) -> str:
    """Like `allows`, but the allowed values may be prefixes."""
    opening = f"('{key} ' + {name})"
    return f"variables.allowed.exists(row, {covers('row', opening)})"


def strings(*expressions: str) -> str:
    """A CEL list's items must have one type, and the fields of `NEW` and `OLD` are untyped."""
    return f"[{', '.join(f'string({item})' for item in expressions)}]"


def unchanged(items: Getter) -> str:
    return f"(oldObject != null && sets.equivalent({items(OLD)}, {items(NEW)}))"


def nothing_added(items: Getter) -> str:
    return f"(oldObject != null && sets.contains({items(OLD)}, {items(NEW)}))"


def annotation(subject: str, key: str, default: str = "''") -> str:
    return f"{subject}.metadata.?annotations[?'{key}'].orValue({default})"


def prefixed(subject: str, prefix: str, field: str = "annotations") -> str:
    """Lists `KEY=VALUE` for each annotation, or label, that has the prefix."""
    return (
        f"{subject}.metadata.?{field}.orValue({{}}).filter(key, key.startsWith('{prefix}'))"
        f".map(key, key + '=' + {subject}.metadata.{field}[key])"
    )
