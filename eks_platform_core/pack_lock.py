"""How the program detects that our policy pack checks its run.

The engine starts the pack before the program, and gives both its own address on their command lines. The
pack locks one byte of a file, at the offset of the engine's port. The lock ends when the pack exits.
"""

import fcntl
import os
import re
import sys
from pathlib import Path


def hold() -> None:
    """The pack calls this. The file stays open, as closing it would drop the lock."""
    if port := _engine_port(r"(?:^| )\S+:(\d+)(?: |$)"):
        fcntl.lockf(_open(), fcntl.LOCK_SH, 1, port)


def is_held() -> bool:
    if not (port := _engine_port(r" --engine \S+:(\d+)")):
        return False
    descriptor = _open()
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
    except (BlockingIOError, PermissionError):  # POSIX allows either.
        return True
    finally:
        os.close(descriptor)
    return False


def _engine_port(pattern: str) -> int | None:
    match = re.search(pattern, " ".join(sys.orig_argv))
    return int(match[1]) if match else None


def _open() -> int:
    folder = Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi")
    folder.mkdir(parents=True, exist_ok=True)
    return os.open(folder / "eks-platform-pack.lock", os.O_RDWR | os.O_CREAT, 0o600)
