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

    @property
    def refreshes(self) -> bool:
        return any(re.fullmatch(r"(--refresh|-[dfy]*r)(=true)?|-r[dfy]+", word) for word in self.arguments)

    def replaces(self, urn: str) -> bool:
        words = (part for word in self.arguments for part in word.split("=", word.startswith("--")))
        patterns = (value for flag, value in pairwise(words) if flag in ("--replace", "--target-replace"))
        return any(
            re.fullmatch(re.escape(pattern).replace(r"\*\*", ".*").replace(r"\*", "[^:]*"), urn)
            for pattern in patterns
        )
