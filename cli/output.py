"""Makes a failed write to stdout or stderr raise one exception, whichever library wrote."""

import io
import os
import sys
from typing import Any


class OutputFailed(Exception):
    """This is not an OSError, which Click and Rich would turn into exit 1, the code of a refusal."""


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
    sys.stdout = _wrap(sys.stdout)
    sys.stderr = _wrap(sys.stderr or open(os.devnull, "w"))  # noqa: SIM115


def _wrap(stream: Any) -> io.TextIOWrapper:
    raw = _Stream(os.dup(stream.fileno()), "w")
    return io.TextIOWrapper(io.BufferedWriter(raw), stream.encoding, "backslashreplace", line_buffering=True)
