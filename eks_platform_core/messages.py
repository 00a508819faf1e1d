"""What the command, the program and the pack tell each other."""

import contextlib
import json
from dataclasses import asdict, dataclass

STATE_UNKNOWN = "EKS_PLATFORM_STATE_UNKNOWN"
"""The environment variable that the offline preview sets when it cannot know whether a stack is deployed."""

POLICY_PACK = "EKS_PLATFORM_POLICY_PACK"
"""The environment variable that, set to `optional`, lets one run do without the pack."""

REASON_PLACEHOLDER = "SAY WHY"
"""The reason in an exemption that the report offers. The pack takes none that still has it."""

_PREFIX = "eks-platform/1 "


@dataclass(frozen=True)
class Consequence:
    """What an acknowledged change of the setting `key` does."""

    key: str
    text: str


def encode(message: Consequence) -> str:
    """A line for Pulumi's debug log, which reaches the events even when the run is then refused."""
    line = json.dumps({"kind": type(message).__name__, **asdict(message)})
    return _PREFIX + line.replace("<", "\\u003c")  # Pulumi takes <{%...%}> for a colour.


def decode(line: str) -> Consequence | None:
    """None for any other line, and for a kind of message that a later version of the program sends."""
    with contextlib.suppress(ValueError):
        match json.loads(line.removeprefix(_PREFIX)) if line.startswith(_PREFIX) else None:
            case {"kind": "Consequence", "key": str(key), "text": str(text)}:
                return Consequence(key, text)
    return None
