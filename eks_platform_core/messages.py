"""What the command, the program and the pack tell each other."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import StrEnum, auto
from typing import Literal, get_args

from .redact import redacted

STATE_UNKNOWN = "EKS_PLATFORM_STATE_UNKNOWN"
"""The environment variable that the offline preview sets when it cannot know whether a stack is deployed."""
POLICY_PACK = "EKS_PLATFORM_POLICY_PACK"
"""The environment variable that, set to `optional`, lets one run do without the pack."""
BULLET = "  - "
"""A refusal lists each problem after this."""

# A violation is only text, so the command knows these of the pack's words.
PACK_NAME = "eks-platform"
EXEMPTION_IN_USE, EXEMPTION_STALE, EXEMPTION_INVALID = (
    "exemption-in-use",
    "exemption-stale",
    "exemption-invalid",
)
EXEMPT, EXPIRED = "Exempt: ", " Its exemption expired on "
RULE_FAILED, NO_HELM = "The rule failed with ", "Helm is not installed"
REASON_PLACEHOLDER = "SAY WHY"
"""The reason in an exemption that the report offers. The pack takes none that still has it."""

_PREFIX = "eks-platform/1 "


@dataclass(frozen=True)
class Problem:
    """One line of a refusal, or a warning, with the steps of its key."""

    severity: Literal["error", "warning"]
    stage: Literal["settings", "change"]
    """Only settings that are valid reach the stage of the change."""
    key: Sequence[str | int]
    text: str


@dataclass(frozen=True)
class Consequence:
    """What this run does to the deployed stack, because of the setting `key`."""

    key: str
    text: str
    acknowledged: bool = False


@dataclass(frozen=True)
class OnChange:
    """What follows whenever a setting changes in one way. In `key`, a * stands for any one step."""

    key: str
    when: Literal["set", "unset", "true", "false", "lower", "wider", "item added", "item removed"]
    text: str
    """A {} stands for the key's last step, or with "wider" for the addresses that are added."""
    if_empty: Sequence[str] = ()
    """The ranges that an empty list stands for."""


@dataclass(frozen=True)
class Access:
    """`source` has a route to `target` or its trust, or holds `target` as a right or an open fence."""

    kind: Literal["route", "trust", "grant", "opening"]
    source: str
    target: str


@dataclass(frozen=True)
class Summary:
    """A line for a first plan's overview."""

    section: str
    text: str


class PlanEffect(StrEnum):
    """What the command sees in anyone's plan."""

    CLUSTER_REPLACED = auto()
    CLUSTER_UPGRADED = auto()
    NODES_DELETED = auto()
    NODES_REPLACED = auto()
    NODES_ROLLED = auto()
    NODES_RESIZED = auto()
    DATABASE_REPLACED = auto()
    DATABASE_RESTARTED = auto()
    DATABASE_UPGRADED = auto()
    DATABASE_GROWN = auto()
    STANDBY_REMOVED = auto()
    PASSWORD_CHANGED = auto()


@dataclass(frozen=True)
class Origin:
    """The settings that lie behind a finding on one of a system's resources."""

    system: str
    finding: str
    """A pattern of rules' names, a PlanEffect, or a type of resource. An empty one gives the section."""
    keys: Sequence[str]
    name_prefix: str = ""
    """In a key, the step {} stands for the resource's name without this."""


Message = Problem | Consequence | OnChange | Access | Summary | Origin
_TYPES = {kind.__name__: kind for kind in get_args(Message)}


def encode(message: Message) -> str:
    """Returns a line for Pulumi's debug log, which reaches the events even when the run is then refused."""
    shown = {
        name: redacted(value) if isinstance(value, str) else value for name, value in vars(message).items()
    }
    line = json.dumps({"type": type(message).__name__, **shown})
    return _PREFIX + line.replace("<", "\\u003c")  # Pulumi takes <{%...%}> for a colour.


def decode(line: str) -> Message | None:
    """Returns None for any other line. The types and fields that a later program adds are ignored."""
    if line.startswith(_PREFIX):
        with contextlib.suppress(ValueError, KeyError, TypeError):
            data = json.loads(line.removeprefix(_PREFIX))
            kind = _TYPES[data["type"]]
            message: Message = kind(**{field.name: data[field.name] for field in fields(kind)})
            return message
    return None
