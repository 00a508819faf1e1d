"""What the command, the program and the pack tell each other."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from enum import StrEnum, auto
from typing import Literal, get_args

from .directions import Direction
from .redact import redacted

STATE_UNKNOWN = "EKS_PLATFORM_STATE_UNKNOWN"
"""The offline preview sets this variable when it cannot know whether a stack is deployed."""
POLICY_PACK = "EKS_PLATFORM_POLICY_PACK"
"""Setting this variable to `optional` lets one run go without the pack."""
TAILNET = "the tailnet"
"""The `source` of a route that only devices of the tailnet can take."""
PRIVATE_ENDPOINT = "the private endpoint"
"""The `target` of a route to the Kubernetes API from inside the VPC."""
BULLET = "  - "
"""A refusal lists each problem after this."""

# A violation is only text, so the command recognises the pack's by these strings.
PACK_NAME = "eks-platform"
EXEMPTION_IN_USE = "exemption-in-use"
EXEMPTION_STALE = "exemption-stale"
EXEMPTION_INVALID = "exemption-invalid"
EXEMPT, EXPIRED = "Exempt: ", " Its exemption expired on "
RULE_FAILED, NO_HELM = "The rule failed with ", "Helm is not installed"
REASON_PLACEHOLDER = "SAY WHY"
"""The report suggests exemptions with this reason, and the pack rejects it."""
NEVER_EXEMPT = {"pod-admitted": "the API server would still refuse the pods"}
"""The rules that no exemption covers, each with the reason."""

_PREFIX = "eks-platform/1 "


@dataclass(frozen=True)
class Problem:
    severity: Literal["error", "warning"]
    stage: Literal["settings", "change"]
    """Only valid settings reach the `change` stage."""
    key: Sequence[str | int]
    text: str


@dataclass(frozen=True)
class Consequence:
    """What an acknowledged change of the setting `key` does to the deployed stack."""

    key: str
    text: str


Severity = Literal["fixed", "loss", "disruption", "security", "restart", "harmless"]
"""What changing a setting does, from the gravest down."""


@dataclass(frozen=True)
class OnChange:
    """What changing a setting in one direction does."""

    key: str
    """A * matches any one step, and a ** at the end any number of steps."""
    when: Direction
    text: str
    """{name} is the step that the last * matches, and {addresses} those that ranges gain or lose."""
    if_empty: Sequence[str] = ()
    """What an absent value or an empty list stands for."""
    severity: Severity = "harmless"
    effect: str = ""
    """The PlanEffect that shows it. Where there is a plan, the report then says what that has instead."""
    value: str = ""
    """With `added` or `removed`, the only value that counts."""


@dataclass(frozen=True)
class OnImageChange:
    """The effect of a new image tag on those of a system's resources whose names end in `name_suffix`."""

    system: str
    name_suffix: str
    text: str


@dataclass(frozen=True)
class Access:
    """`source` can reach `target`, is trusted by it, or holds it as a grant or a fence opening."""

    kind: Literal["route", "trust", "grant", "opening"]
    source: str
    target: str
    resource: str = ""
    """The name of the security group rule that this describes, which the report then does not read."""


@dataclass(frozen=True)
class Summary:
    """A line for a first plan's overview."""

    section: str
    text: str


class PlanEffect(StrEnum):
    """An effect that the command detects in any program's plan."""

    CLUSTER_REPLACED = auto()
    CLUSTER_UPGRADED = auto()
    NODES_DELETED = auto()
    NODES_REPLACED = auto()
    NODES_ROLLED = auto()
    NODES_RESIZED = auto()
    ADDON_UPDATED = auto()
    ADDON_REMOVED = auto()
    ADDRESS_RELEASED = auto()
    PODS_ISOLATED = auto()
    RELEASE_UPGRADED = auto()
    BOUNDS_LOWERED = auto()
    JOBS_DELETED = auto()
    DATABASE_REPLACED = auto()
    DATABASE_RESTARTED = auto()
    DATABASE_UPGRADED = auto()
    DATABASE_GROWN = auto()
    STANDBY_REMOVED = auto()
    PASSWORD_CHANGED = auto()


@dataclass(frozen=True)
class Origin:
    """The settings that cause a finding on one of a system's resources."""

    system: str
    finding: str
    """A pattern of rule names, or a resource type. If empty, the origin is the section."""
    keys: Sequence[str]
    name_prefix: str = ""
    """In a key, the step {} stands for the resource's name without this prefix."""


@dataclass(frozen=True)
class CheckRequest:
    """`eks-platform check` writes these to the standard input of `components.check`, as lines of JSON."""

    program: Literal["platform", "bootstrap"]
    project: str
    stack: str
    config: Mapping[str, str]
    """The config as Pulumi passes it, with a placeholder for each secret."""
    secret_keys: Sequence[str]


@dataclass
class CheckReply:
    """What the program logged for one request. Its debug log holds the encoded messages."""

    errors: list[str]
    warnings: list[str]
    debug: list[str]


Message = Problem | Consequence | OnChange | OnImageChange | Access | Summary | Origin
_TYPES = {kind.__name__: kind for kind in get_args(Message)}


def encode(message: Message) -> str:
    """Returns a line for Pulumi's debug log, which reaches the events even when the run is then refused."""
    data = {key: redacted(value) if isinstance(value, str) else value for key, value in vars(message).items()}
    line = json.dumps({"type": type(message).__name__, **data})
    return _PREFIX + line.replace("<", "\\u003c")  # Pulumi takes <{%...%}> for a colour.


def decode(line: str) -> Message | None:
    """Returns None for any other line. The types and fields that a later program adds are ignored."""
    if line.startswith(_PREFIX):
        with contextlib.suppress(ValueError, KeyError, TypeError):
            data = json.loads(line.removeprefix(_PREFIX))
            kind = _TYPES[data["type"]]
            message: Message = kind(
                **{field.name: data[field.name] for field in fields(kind) if field.name in data}
            )
            return message
    return None
