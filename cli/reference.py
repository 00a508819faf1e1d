"""Prints the manual's reference of the commands, which is the `--help` of each."""

from collections.abc import Iterator
from typing import Any

from typer.main import get_command

from .main import app

_HEADER = "# Commands\n\nThis page is the `--help` of each command. `make docs` generates it.\n"
_WIDTH = 110


def reference() -> str:
    return "\n".join([_HEADER, *_sections(get_command(app), "eks-platform")])


def _sections(command: Any, name: str) -> Iterator[str]:
    context = command.context_class(command, info_name=name, terminal_width=_WIDTH)
    yield f"## {name}\n\n```text\n{command.get_help(context)}\n```\n"
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from _sections(subcommand, f"{name} {word}")


if __name__ == "__main__":
    print(reference(), end="")
