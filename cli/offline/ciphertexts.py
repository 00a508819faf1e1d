"""The cache of the placeholders' ciphertexts, which Pulumi takes half a second to make."""

import contextlib
import hashlib
import os
from pathlib import Path

from eks_platform_core.chart_cache import cache_folder


def cached(salt: str, value: str) -> str | None:
    """A damaged entry counts as missing, and so is made again."""
    try:
        ciphertext, _, checksum = _path(salt, value).read_text().partition("\n")
    except (OSError, UnicodeDecodeError):
        return None
    return ciphertext if checksum == _digest(ciphertext) else None


def store(salt: str, value: str, ciphertext: str) -> None:
    path = _path(salt, value)
    with contextlib.suppress(OSError):  # A read-only cache only costs time.
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary = path.with_suffix(f".{os.getpid()}")
        temporary.write_text(f"{ciphertext}\n{_digest(ciphertext)}")
        temporary.replace(path)


def _path(salt: str, value: str) -> Path:
    return cache_folder() / "placeholders" / _digest(f"{salt}\n{value}")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
