"""Temporal's dynamic config, judged as the server judges it.

It exits at a constraint that it cannot read. A wrong key, type or scope it only logs, and ignores the value.
"""

import functools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from eks_platform_core.keys import Key, nearest

from ..base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..base.settings.fields import Text
from ..base.settings.misread import SWITCH_FOR_A_NUMBER
from ..base.settings.model import Settings, rule

KEYS_OF = "1.31"
"""The version of dynamic_keys.txt."""
COMPUTE_PROVIDERS = "workercontroller.compute_providers.enabled"
# CVE-2026-89139 and CVE-2026-120091.
_RUN_COMMANDS = ("subprocess", "k8s")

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
_DEFAULT_PARTITIONS = 4
_DECIMAL = r"(\d+\.?\d*|\.\d+)"
_DURATION = rf"{_DECIMAL}|[+-]?(0|({_DECIMAL}(ns|us|\u00b5s|\u03bcs|ms|s|m|h|d))+)"

_Form = tuple[str, Callable[[object], bool]]


def _enum(prefix: str, names: str) -> set[str]:
    return {*names.split(), *(prefix + re.sub("(?=[A-Z])", "_", name).upper() for name in names.split())}


_QUEUE_TYPES = _enum("TASK_QUEUE_TYPE", "Workflow Activity Nexus")
_TASK_TYPES = _enum("TASK_TYPE", _HISTORY_TASKS)
_TEXT: _Form = "text, in quotes", lambda value: isinstance(value, str)
_WHOLE: _Form = "a whole number, with no quotes", lambda value: type(value) is int
# Each constraint's form, and the scopes of the keys that heed it.
_CONSTRAINTS: dict[str, tuple[_Form, str]] = {
    "chasmTaskType": (_TEXT, "ChasmTaskType"),
    "destination": (_TEXT, "Destination"),
    "historyTaskType": (
        ("a type like ActivityRetryTimer", lambda value: type(value) is int or str(value) in _TASK_TYPES),
        "TaskType",
    ),
    "namespace": (_TEXT, "Namespace TaskQueue Destination"),
    "namespaceID": (_TEXT, "NamespaceID"),
    "shardID": (_WHOLE, "ShardID"),
    "taskQueueName": (_TEXT, "TaskQueue"),
    "taskType": (
        (
            "Workflow, Activity or Nexus",
            lambda value: value > 0 if type(value) is int else str(value) in _QUEUE_TYPES,
        ),
        "TaskQueue",
    ),
}
_IN_ANY_CASE = {name.lower(): name for name in _CONSTRAINTS}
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
    "int": _WHOLE,
    "map": ("a mapping", lambda value: isinstance(value, Mapping)),
    "string": _TEXT,
}


class DynamicValue(Settings):
    """One value of a dynamic config key."""

    value: Any
    """The value."""
    constraints: dict[Text, Any] = Field(default_factory=dict)
    """Where it applies, such as `{namespace: orders}`. By default, everywhere."""

    @rule
    def _server_can_read_it(self) -> Iterator[Problem]:
        for name, value in self.constraints.items():
            if known := _IN_ANY_CASE.get(name.lower()):
                (form, fits), _ = _CONSTRAINTS[known]
                if not fits(value):
                    yield Problem(("constraints", name), value, f"stops the server at start. Write {form}.")
            else:
                meant = nearest(name, _CONSTRAINTS) or f"one of {', '.join(_CONSTRAINTS)}"
                message = f"is not a constraint, and stops the server at start. Use {meant}."
                yield Problem(("constraints", name), NOT_SHOWN, message)


@functools.cache
def known_keys() -> dict[str, tuple[str, str, str]]:
    """The spelling, scope and type of each, by its name in lower case."""
    _, *lines = Path(__file__).with_name("dynamic_keys.txt").read_text().splitlines()
    return {name.lower(): (name, scope, kind) for name, scope, kind in map(str.split, lines)}


def ignored(config: Mapping[str, Sequence[DynamicValue]], version: str) -> Iterator[Problem]:
    same_version = version.startswith(f"{KEYS_OF}.")
    for key, values in config.items():
        if key.lower() not in known_keys():
            names = (name for name, _, _ in known_keys().values())
            meant = nearest(key, names, cutoff=0.8 if same_version else 0.95)
            if meant or same_version:
                fix = f"Did you mean {meant}?" if meant else "Remove it, unless your own image reads it."
                yield ConfigWarning(
                    (key,), NOT_SHOWN, f"is not a key of Temporal {KEYS_OF}, which ignores it. {fix}"
                )
            continue
        _, scope, kind = known_keys()[key.lower()]
        form, fits = _TYPES[kind]
        heeded = [name for name, (_, scopes) in _CONSTRAINTS.items() if scope in scopes.split()]
        for index, each in enumerate(values):
            if isinstance(each.value, bool) and kind in ("int", "float", "duration"):
                yield Problem((key, index, "value"), each.value, SWITCH_FOR_A_NUMBER)
            elif not fits(each.value):
                yield ConfigWarning(
                    (key, index, "value"), each.value, f"is ignored by the server. Write {form}."
                )
            for name in each.constraints:
                if _IN_ANY_CASE.get(name.lower()) not in (None, *heeded):
                    fix = f"Use {' or '.join(heeded)}." if heeded else "Remove it."
                    message = f"does not apply to this key, so the value is never used. {fix}"
                    yield ConfigWarning((key, index, "constraints", name), NOT_SHOWN, message)


def unsafe(config: Mapping[str, Sequence[DynamicValue]]) -> Iterator[ConfigWarning]:
    for key, values in config.items():
        for index, entry in enumerate(values):
            if key.lower() == COMPUTE_PROVIDERS and isinstance(entry.value, list):
                for provider in (name for name in _RUN_COMMANDS if name in entry.value):
                    message = (
                        f"can let a namespace's callers run commands in the worker pod. Remove {provider}."
                    )
                    yield ConfigWarning((key, index, "value"), entry.value, message)


def at_odds(
    config: Mapping[str, Sequence[DynamicValue]], namespaces: Collection[str]
) -> Iterator[ConfigWarning]:
    """Values that the server takes, and that undo one another or miss their namespace."""
    given: dict[tuple[str, frozenset[tuple[str, str]]], tuple[Key, Any]] = {}
    for key, values in config.items():
        for index, each in enumerate(values):
            where = frozenset((name.lower(), str(value)) for name, value in each.constraints.items())
            if given.setdefault((key.lower(), where), ((key, index), each.value))[0] != (key, index):
                yield ConfigWarning(
                    (key, index), NOT_SHOWN, "repeats a key with the same constraints. Keep one."
                )
            name = dict(where).get("namespace")
            if name and name not in namespaces and (meant := nearest(name, namespaces, cutoff=0.8)):
                message = f"is not in temporal.namespaces. Did you mean {meant}?"
                yield ConfigWarning((key, index, "constraints", "namespace"), name, message)

    def partitions(key: str, where: frozenset[tuple[str, str]]) -> Any:
        wider = [each for name, each in given if name == key and each <= where]
        return given[key, max(wider, key=len)][1] if wider else _DEFAULT_PARTITIONS

    for (key, where), (path, _) in given.items():
        write, read = partitions(_WRITE, where), partitions(_READ, where)
        if key in (_WRITE, _READ) and type(write) is type(read) is int and write > read:
            message = (
                f"has tasks written to {write} partitions and read from {read}. Read from at least as many."
            )
            yield ConfigWarning(path, NOT_SHOWN, message)
