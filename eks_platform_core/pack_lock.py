"""How the program learns that our policy pack watches its run.

The engine starts the pack before the program, and gives both its own address on their command lines. The
pack locks one byte of a file, at the number of the engine's port. The system drops that lock with the pack.
"""

import fcntl
import os
import re
import sys
from pathlib import Path


def hold() -> None:
    """For the pack. The file stays open, as closing it would drop the lock."""
    if port := _engine_port(r"(?:^| )\S+:(\d+)(?: |$)"):
        fcntl.lockf(_open(), fcntl.LOCK_SH, 1, port)


def is_held() -> bool:
    """For the program."""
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
    found = re.search(pattern, " ".join(sys.orig_argv))
    return int(found[1]) if found else None


def _open() -> int:
    home = Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi")
    home.mkdir(parents=True, exist_ok=True)
    return os.open(home / "eks-platform-pack.lock", os.O_RDWR | os.O_CREAT, 0o600)
