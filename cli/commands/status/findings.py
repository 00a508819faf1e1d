"""What the checks of `status` yield."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import IntEnum, auto
from typing import NamedTuple

from ...report.report import counted, printable

CLUSTER, TEAMS = "cluster", "teams"
GRACE = timedelta(minutes=5)
"""A node, a pod or a device may take this long to get ready."""


class Layer(IntEnum):
    """What a finding is about. The report starts with the lowest."""

    CONTROL_PLANE = auto()
    NODES = auto()
    ADDONS = auto()
    DATABASE = auto()
    CERTIFICATES = auto()
    PODS = auto()
    JOBS = auto()
    PROBES = auto()
    RELEASES = auto()
    OBJECTS = auto()
    LOAD_BALANCERS = auto()
    PRIVILEGES = auto()
    BACKUPS = auto()
    ALARMS = auto()
    STATE = auto()


Part = tuple[str, Layer]
"""One layer of a system, or a node by its name."""


@dataclass(frozen=True)
class Fault:
    system: str
    layer: Layer
    subject: str
    text: str
    """This continues the subject."""
    advice: str = ""
    command: str = ""
    """A shell command, already quoted."""
    fails: bool = True
    """False for what is likely to pass by itself, or is not this stack's to mend."""
    breaks: Collection[Part] = ()
    needs: Collection[Part] = ()
    """A fault that breaks one of these is taken for the cause of this one."""
    log: str = ""
    """A container's last words. They choose the advice and are never shown, since they may hold anything."""


@dataclass(frozen=True)
class Unknown:
    system: str
    subject: str
    reason: str
    fails: bool = True


@dataclass(frozen=True)
class Seen:
    """Something was looked at. A system's line counts these."""

    system: str
    noun: str


@dataclass(frozen=True)
class Proof:
    """A probe went as it should."""

    system: str
    claim: str


Finding = Fault | Unknown | Seen | Proof


class Check(NamedTuple):
    system: str
    subject: str
    run: Callable[[], Iterable[Finding]]


def age(time: str | datetime) -> timedelta:
    return datetime.now(UTC) - (datetime.fromisoformat(time) if isinstance(time, str) else time)


def duration(span: timedelta) -> str:
    minutes = int(span.total_seconds() // 60)
    if minutes < 120:
        return counted(max(minutes, 0), "minute")
    return f"{minutes // 60} hours" if minutes < 2880 else f"{minutes // 1440} days"


def sentence(text: object) -> str:
    """Makes another program's message one short line that ends in a full stop."""
    words = " ".join(printable(str(text or "No reason was given")).split())
    return f"{words[:400]}..." if len(words) > 400 else f"{words.rstrip('.')}."
