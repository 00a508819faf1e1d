"""Errors and warnings about a stack."""

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import pulumi

from eks_platform_core import messages
from eks_platform_core.keys import NAMESPACE, Key, format_key
from eks_platform_core.messages import BULLET, STATE_UNKNOWN
from eks_platform_core.redact import SENSITIVE_KEY, looks_secret, shown_key, without

from .messages import send

NOT_SHOWN = object()
THIS_CHANGE = "This change"
"""The `source` of the change guard's refusals."""
_MAX_VALUE_LENGTH = 160


@dataclass(frozen=True)
class Problem:
    """`key` is a dotted path or a tuple of steps. `message` says what is wrong, then the fix."""

    key: str | Key
    value: object
    message: str

    @property
    def path(self) -> Key:
        return tuple(filter(None, self.key.split("."))) if isinstance(self.key, str) else self.key

    def under(self, *prefix: str | int) -> Self:
        return replace(self, key=(*prefix, *self.path))

    def hiding(self, secrets: Collection[str]) -> Self:
        """A rule may quote any value, and not only the one that it refuses."""
        shown = _format_value(self.value) or ""
        value = self.value if without(shown, secrets) == shown else NOT_SHOWN
        return replace(self, value=value, message=without(self.message, secrets))

    def as_message(self, source: str) -> messages.Problem:
        return messages.Problem(
            "warning" if isinstance(self, ConfigWarning) else "error",
            "change" if source == THIS_CHANGE else "settings",
            self._steps,
            str(self),
        )

    @property
    def _steps(self) -> list[str | int]:
        return [_shown_step(step, index == 0) for index, step in enumerate(self.path)]

    def __str__(self) -> str:
        steps = self._steps
        key = format_key(steps)
        # A message may quote the value, or a key, by itself.
        hidden = [str(step) for step, shown in zip(self.path, steps, strict=True) if step != shown]
        message = without(self.message, [*hidden, *secrets_in(self.value)])
        shown = _format_value(self.value)
        if shown is None or hidden or SENSITIVE_KEY.search(key):
            return f"{key}: {message}".strip()
        return f"{key} = {shown}: {message}".strip()


class ConfigWarning(Problem):
    """A setting that is likely to fail, or has no effect. It does not stop the run."""


def first_run_problem(key: str | Key, value: object, message: str) -> Problem:
    """Refuses only the run that creates the VPC or the cluster, so it warns if the state is unknown."""
    if os.environ.get(STATE_UNKNOWN):
        message += " A first `up` refuses this; a deployed stack is not affected."
        return ConfigWarning(key, value, message)
    return Problem(key, value, message)


def only_errors(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if not isinstance(problem, ConfigWarning)]


class Refusal(pulumi.RunError):
    """Pulumi prints a RunError as its message alone, with no traceback."""

    def __init__(self, problems: Iterable[Problem], source: str = "The settings") -> None:
        by_text = {str(problem): problem for problem in problems}
        self.problems = list(by_text.values())
        lines = [BULLET + text for text in by_text]
        count = "1 problem" if len(lines) == 1 else f"{len(lines)} problems"
        send(problem.as_message(source) for problem in self.problems)
        super().__init__("\n".join([f"{source} cannot be applied ({count}):", *lines]))


def _shown_step(step: str | int, is_first: bool) -> str | int:
    if isinstance(step, int):
        return step
    namespace = match[0] if is_first and (match := re.match(r"[\w-]+:", step)) else ""
    return namespace + shown_key(step.removeprefix(namespace))


def secrets_in(value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [key for key in map(str, value) if shown_key(key) != key] + secrets_in(list(value.values()))
    if isinstance(value, list | tuple):
        return [secret for item in value for secret in secrets_in(item)]
    return [value.strip()] if isinstance(value, str) and looks_secret(value) else []


def _format_value(value: object) -> str | None:
    """Mappings stay out of messages, since any of their values may be a credential."""
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str | int | float | None) for item in items) or secrets_in(value):
        return None
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]}..."


def refusal(problems: Iterable[Problem], source: str = "The stack file") -> Refusal:
    return Refusal(map(_with_namespace, problems), source)


def raise_or_warn(problems: Iterable[Problem], source: str = "The stack file") -> None:
    problems = list(problems)
    warnings = [_with_namespace(problem) for problem in problems if isinstance(problem, ConfigWarning)]
    send(warning.as_message(source) for warning in warnings)
    for text in dict.fromkeys(map(str, warnings)):
        pulumi.log.warn(text)
    if errors := only_errors(problems):
        raise refusal(errors, source)


def _with_namespace(problem: Problem) -> Problem:
    first, *rest = problem.path
    return replace(problem, key=(first if ":" in str(first) else f"{NAMESPACE}{first}", *rest))
