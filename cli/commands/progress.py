"""Progress on stderr: a live line on a terminal, and a line for each stage elsewhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.text import Text

from ..report.report import printable

_LOG_EVERY = 50


@contextmanager
def progress() -> Iterator[tuple[Callable[[str], None], Callable[[str], None]]]:
    """Yields a function to call with each stage, and one to call with each resource's URN."""
    console = Console(stderr=True, soft_wrap=True)
    seen: set[str] = set()

    with console.status("") if console.is_terminal else nullcontext() as status:

        def log(stage: str) -> None:
            seen.clear()
            console.print(Text(f"{printable(stage)}..."))

        def count(urn: str) -> None:
            if urn in seen:
                return
            seen.add(urn)
            if status:
                status.update(f"{len(seen)} resources so far")
            elif len(seen) % _LOG_EVERY == 0:
                console.print(f"  {len(seen)} resources so far")

        yield log, count
