"""Standard output and error that fail in one way, whichever library writes to them."""

import io
import os
import sys
from typing import Any


class OutputFailed(Exception):
    """Not an OSError, which Click and Rich turn into exit 1, the code of a refusal."""


class _Stream(io.FileIO):
    failed = False

    def write(self, data: Any) -> int:
        if self.failed:  # Python flushes once more as it exits.
            return len(data)
        try:
            return super().write(data)
        except OSError as error:
            self.failed = True
            raise OutputFailed(error.strerror) from None


def install() -> None:
    if sys.stdout is None:
        raise OutputFailed("standard output is closed")
    sys.stdout = _checked(sys.stdout)
    sys.stderr = _checked(sys.stderr or open(os.devnull, "w"))  # noqa: SIM115


def _checked(stream: Any) -> io.TextIOWrapper:
    raw = _Stream(os.dup(stream.fileno()), "w")
    # What the locale lacks is spelt out.
    return io.TextIOWrapper(io.BufferedWriter(raw), stream.encoding, "backslashreplace", line_buffering=True)
