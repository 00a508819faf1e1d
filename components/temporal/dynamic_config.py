"""Temporal's dynamic config, checked as the server checks it.

The server exits on an unreadable constraint. For a wrong key, type or scope it logs, and ignores the value.
"""

import functools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from eks_platform_core.keys import Key, nearest

from ..base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..base.settings.fields import Text
from ..base.settings.impact import (
    INHERITED,
)
from ..base.settings.misread import BOOL_FOR_NUMBER
from ..base.settings.model import Settings, rule

KEYS_VERSION = "1.31"
"""The Temporal version that dynamic_keys.txt describes."""
COMPUTE_PROVIDERS = "workercontroller.compute_providers.enabled"
# CVE-2026-89139 and CVE-2026-120091.
_UNSAFE_PROVIDERS = ("subprocess", "k8s")

_HISTORY_TASKS = """
    ReplicationHistory ReplicationSyncActivity TransferWorkflowTask TransferActivityTask
    TransferCloseExecution TransferCancelExecution TransferStartChildExecution TransferSignalExecution
    TransferResetWorkflow WorkflowTaskTimeout ActivityTimeout UserTimer WorkflowRunTimeout
    DeleteHistoryEvent ActivityRetryTimer WorkflowBackoffTimer VisibilityStartExecution
    VisibilityUpsertExecution VisibilityCloseExecution VisibilityDeleteExecution TransferDeleteExecution
    ReplicationSyncWorkflowState ArchivalArchiveExecution StateMachineOutbound StateMachineTimer
    WorkflowExecutionTimeout ReplicationSyncHsm ReplicationSyncVersionedTransition ChasmPure Chasm
    ReplicationDeleteExecution"""
_WRITE, _READ = "matching.numtaskqueuewritepartitions", "matching.numtaskqueuereadpartitions"
_SECTION = "dynamicConfig"
_DEFAULT_PARTITIONS = 4
_DECIMAL = r"(\d+\.?\d*|\.\d+)"
_DURATION = rf"{_DECIMAL}|[+-]?(0|({_DECIMAL}(ns|us|\u00b5s|\u03bcs|ms|s|m|h|d))+)"

_Form = tuple[str, Callable[[object], bool]]
_Constraints = frozenset[tuple[str, str]]


def _enum(prefix: str, names: str) -> set[str]:
    return {*names.split(), *(prefix + re.sub("(?=[A-Z])", "_", name).upper() for name in names.split())}


_QUEUE_TYPES = _enum("TASK_QUEUE_TYPE", "Workflow Activity Nexus")
_TASK_TYPES = _enum("TASK_TYPE", _HISTORY_TASKS)
_TEXT: _Form = "text, in quotes", lambda value: isinstance(value, str)
_INTEGER: _Form = "a whole number, with no quotes", lambda value: type(value) is int
# Each constraint has a form, and applies to the keys of some scopes.
_CONSTRAINTS: dict[str, tuple[_Form, str]] = {
    "chasmTaskType": (_TEXT, "ChasmTaskType"),
    "destination": (_TEXT, "Destination"),
    "historyTaskType": (
        ("a type like ActivityRetryTimer", lambda value: type(value) is int or str(value) in _TASK_TYPES),
        "TaskType",
    ),
    "namespace": (_TEXT, "Namespace TaskQueue Destination"),
    "namespaceID": (_TEXT, "NamespaceID"),
    "shardID": (_INTEGER, "ShardID"),
    "taskQueueName": (_TEXT, "TaskQueue"),
    "taskType": (
        (
            "Workflow, Activity or Nexus",
            lambda value: value > 0 if type(value) is int else str(value) in _QUEUE_TYPES,
        ),
        "TaskQueue",
    ),
}
_BY_LOWER_CASE = {name.lower(): name for name in _CONSTRAINTS}
_TYPES: dict[str, _Form] = {
    "any": ("anything", lambda value: True),
    "bool": (
        "true or false",
        lambda value: (
            type(value) is not int and bool(re.fullmatch("[01tTfF]|[Tt]rue|TRUE|[Ff]alse|FALSE", str(value)))
        ),
    ),
    "duration": (
        "a duration, like 30s",
        lambda value: type(value) in (int, float) or bool(re.fullmatch(_DURATION, str(value))),
    ),
    "float": ("a number, with no quotes", lambda value: type(value) in (int, float)),
    "int": _INTEGER,
    "map": ("a mapping", lambda value: isinstance(value, Mapping)),
    "string": _TEXT,
}


class DynamicValue(Settings):
    """One value of a dynamic config key."""

    value: Annotated[Any, INHERITED]
    """The value of the dynamic configuration key."""
    constraints: Annotated[dict[Text, Any], INHERITED] = Field(default_factory=dict)
    """Limits where the value applies, such as `{namespace: orders}`. If omitted, it applies everywhere."""

    @rule
    def _constraints_are_valid(self) -> Iterator[Problem]:
        for name, value in self.constraints.items():
            if known := _BY_LOWER_CASE.get(name.lower()):
                (form, is_valid), _ = _CONSTRAINTS[known]
                if not is_valid(value):
                    yield Problem(("constraints", name), value, f"stops the server at start. Write {form}.")
            else:
                guess = nearest(name, _CONSTRAINTS) or f"one of {', '.join(_CONSTRAINTS)}"
                message = f"is not a constraint, and stops the server at start. Use {guess}."
                yield Problem(("constraints", name), NOT_SHOWN, message)


_Config = Mapping[str, Sequence[DynamicValue]]


@functools.cache
def known_keys() -> dict[str, tuple[str, str, str]]:
    """Returns each key's spelling, scope and type, by its name in lower case."""
    _, *lines = Path(__file__).with_name("dynamic_keys.txt").read_text().splitlines()
    return {name.lower(): (name, scope, kind) for name, scope, kind in map(str.split, lines)}


def ignored_values(config: _Config, version: str) -> Iterator[Problem]:
    same_version = version.startswith(f"{KEYS_VERSION}.")
    for key, values in config.items():
        if key.lower() not in known_keys():
            names = (name for name, _, _ in known_keys().values())
            guess = nearest(key, names, cutoff=0.8 if same_version else 0.95)
            if guess or same_version:
                fix = f"Did you mean {guess}?" if guess else "Remove it, unless your own image reads it."
                message = f"is not a key of Temporal {KEYS_VERSION}, which ignores it. {fix}"
                yield ConfigWarning((_SECTION, key), NOT_SHOWN, message)
            continue
        _, scope, kind = known_keys()[key.lower()]
        form, is_valid = _TYPES[kind]
        usable = [name for name, (_, scopes) in _CONSTRAINTS.items() if scope in scopes.split()]
        for index, entry in enumerate(values):
            path = (_SECTION, key, index)
            if isinstance(entry.value, bool) and kind in ("int", "float", "duration"):
                yield Problem((*path, "value"), entry.value, BOOL_FOR_NUMBER)
            elif not is_valid(entry.value):
                yield ConfigWarning((*path, "value"), entry.value, f"is ignored by the server. Write {form}.")
            for name in entry.constraints:
                if _BY_LOWER_CASE.get(name.lower()) not in (None, *usable):
                    fix = f"Use {' or '.join(usable)}." if usable else "Remove it."
                    message = f"does not apply to this key, so the value is never used. {fix}"
                    yield ConfigWarning((*path, "constraints", name), NOT_SHOWN, message)


def unsafe_values(config: _Config) -> Iterator[ConfigWarning]:
    for key, values in config.items():
        for index, entry in enumerate(values):
            if key.lower() == COMPUTE_PROVIDERS and isinstance(entry.value, list):
                for provider in (name for name in _UNSAFE_PROVIDERS if name in entry.value):
                    message = (
                        f"can let a namespace's callers run commands in the worker pod. Remove {provider}."
                    )
                    yield ConfigWarning((_SECTION, key, index, "value"), entry.value, message)


def conflicting_values(config: _Config, namespaces: Collection[str]) -> Iterator[ConfigWarning]:
    """Warns of values that the server accepts, but that undo one another or misspell a namespace."""
    entries: dict[tuple[str, _Constraints], tuple[Key, Any]] = {}
    for key, values in config.items():
        for index, entry in enumerate(values):
            constraints = frozenset((name.lower(), str(value)) for name, value in entry.constraints.items())
            path: Key = (_SECTION, key, index)
            if (key.lower(), constraints) in entries:
                yield ConfigWarning(path, NOT_SHOWN, "repeats a key with the same constraints. Keep one.")
            else:
                entries[key.lower(), constraints] = path, entry.value
            name = dict(constraints).get("namespace")
            if name and name not in namespaces and (guess := nearest(name, namespaces, cutoff=0.8)):
                message = f"is not in temporal.namespaces. Did you mean {guess}?"
                yield ConfigWarning((*path, "constraints", "namespace"), name, message)

    def partitions(key: str, constraints: _Constraints) -> Any:
        wider = [subset for name, subset in entries if name == key and subset <= constraints]
        return entries[key, max(wider, key=len)][1] if wider else _DEFAULT_PARTITIONS

    for (key, constraints), (path, _) in entries.items():
        write, read = partitions(_WRITE, constraints), partitions(_READ, constraints)
        if key in (_WRITE, _READ) and type(write) is type(read) is int and write > read:
            message = (
                f"has tasks written to {write} partitions and read from {read}. Read from at least as many."
            )
            yield ConfigWarning(path, NOT_SHOWN, message)
