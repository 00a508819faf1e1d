"""What every subcommand needs of its process: messages on stderr, exit codes and signals."""

import contextlib
import signal
from collections.abc import Iterator
from typing import NoReturn

import typer

from ..errors import SetupError, StackFileError


def log(line: str) -> None:
    from ..report.report import printable

    typer.echo(printable(line), err=True)


def log_stage(stage: str) -> None:
    log(f"{stage}...")


def fail(message: str, exit_code: int = 2) -> NoReturn:
    log(f"error: {message}")
    raise typer.Exit(exit_code)


@contextlib.contextmanager
def exit_on_error(suffix: str = "") -> Iterator[None]:
    try:
        yield
    except (StackFileError, SetupError, OSError) as error:
        fail(f"{error}{suffix}", 1 if isinstance(error, StackFileError) else 2)


def clean_up_on_signals() -> None:
    """Acts as on Ctrl-C, so that Pulumi stops and scratch files go. What `nohup` ignores stays ignored."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
