"""Tells which of our programs a project runs, without running it: its imports may load a provider SDK."""

import ast
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from eks_platform_core.keys import NAMESPACE

from .project import CORE

_INSTALLED, _IN_A_CHECKOUT = "eks_platform.components", "components"


class Program(NamedTuple):
    name: Literal["platform", "bootstrap"]
    checkout: Path | None = None
    """The folder that the program imports our code from, if it does not use the installed package."""

    @property
    def package(self) -> str:
        return _IN_A_CHECKOUT if self.checkout else _INSTALLED


def find_program(main: Path, config_keys: Collection[str]) -> Program | None:
    """Returns None for a program that does not read our settings."""
    imports = [f"{name}." for name in _imports(main)]
    checkouts = [folder for folder in main.parents if (folder / CORE).is_dir()]
    for checkout in None, *checkouts[:1]:
        package = _IN_A_CHECKOUT if checkout else _INSTALLED
        if any(name.startswith(f"{package}.bootstrap.program.") for name in imports):
            return Program("bootstrap", checkout)
        if any(name.startswith((f"{package}.program.", f"{package}.build.")) for name in imports):
            return Program("platform", checkout)
    # The program may call ours through a module of its own.
    if f"{NAMESPACE}accountId" in config_keys or f"{NAMESPACE}cluster" in config_keys:
        return Program("platform")
    return Program("bootstrap") if f"{NAMESPACE}bootstrap" in config_keys else None


def _imports(path: Path) -> Iterator[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):  # The preview reports a program that does not run.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
