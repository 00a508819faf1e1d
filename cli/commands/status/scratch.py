"""Objects that last only as long as a probe."""

import contextlib
import signal
from collections.abc import Iterator, Mapping
from typing import Any, Self

from eks_platform_core.keys import merged
from eks_platform_core.status_checks import PROBE_LABEL

from ...errors import SetupError
from .api_server import ApiServer, Refused
from .findings import CLUSTER, Finding, Unknown, sentence

_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


class Scratch:
    """On exit it deletes what it created, also after an interrupt. A failure of that joins `findings`."""

    def __init__(self, api: ApiServer, findings: list[Finding]) -> None:
        self.api, self._findings = api, findings
        self._paths: list[str] = []

    def __enter__(self) -> Self:
        return self

    def create(self, path: str, name: str, manifest: Mapping[str, Any]) -> None:
        # The path is noted first, since the object may be made although the answer never comes.
        self._paths.append(f"{path}/{name}")
        metadata = {"metadata": {"name": name, "labels": {PROBE_LABEL: "true"}}}
        try:
            self.api.call("post", path, merged(manifest, metadata))
        except Refused as error:
            if error.status < 500:
                self._paths.pop()
            raise

    def __exit__(self, *_: object) -> None:
        with _signals_deferred():
            for path in reversed(self._paths):
                self._delete(path)

    def _delete(self, path: str) -> None:
        try:
            self.api.call("delete", path, propagation_policy="Background")
        except SetupError as error:
            if not (isinstance(error, Refused) and error.status == 404):
                reason = f"{sentence(error)} Run: kubectl delete --raw {path}"
                self._findings.append(
                    Unknown(CLUSTER, "whether the probe's temporary objects were deleted", reason)
                )


@contextlib.contextmanager
def _signals_deferred() -> Iterator[None]:
    """A signal acts when the block ends. A signal mask would not do, since another thread could take it."""
    received: list[int] = []
    handlers = [signal.signal(number, lambda which, _: received.append(which)) for number in _SIGNALS]
    try:
        yield
    finally:
        for number, handler in zip(_SIGNALS, handlers, strict=True):
            signal.signal(number, handler)
        for which in received:
            signal.raise_signal(which)
