"""The Pulumi command that runs the program. The engine tells a program none of its flags."""

import contextlib
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import psutil


@dataclass(frozen=True)
class PulumiCommand:
    program: str = "pulumi"
    arguments: tuple[str, ...] = ()

    @classmethod
    def find(cls) -> Self:
        with contextlib.suppress(psutil.Error):
            for parent in psutil.Process().parents():
                if parent.name() == "pulumi":
                    return cls(parent.exe(), tuple(parent.cmdline()[1:]))
        return cls()

    def refreshes(self, urn: str, project_default: bool) -> bool:
        flags = (re.fullmatch(r"(?:--refresh|-[dfy]*r[dfy]*)(?:=(\w+))?", word) for word in self.arguments)
        asked = [project_default, *(flag[1] in (None, "true", "True", "1") for flag in flags if flag)][-1]
        targets = self._values("--target", "-t", "--target-replace")
        is_targeted = not targets or _matches(targets, urn)
        return asked and is_targeted and not _matches(self._values("--exclude"), urn)

    def replaces(self, urn: str) -> bool:
        return _matches(self._values("--replace", "--target-replace"), urn)

    def _values(self, *flags: str) -> list[str]:
        words: list[str] = []
        for argument in self.arguments:
            words += argument.split("=", 1) if argument.startswith("-") else [argument]
        return [value for flag, value in pairwise(words) if flag in flags]


def _matches(globs: list[str], urn: str) -> bool:
    expressions = (re.escape(glob).replace(r"\*\*", ".*").replace(r"\*", "[^:]*") for glob in globs)
    return any(re.fullmatch(expression, urn) for expression in expressions)
