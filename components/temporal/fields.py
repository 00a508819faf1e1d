"""Field types and small sections that Temporal's settings share."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from ..base.problems import Problem
from ..base.settings.fields import Text
from ..base.settings.impact import (
    RESTARTS_PODS,
    Disruption,
    Restart,
    Security,
)
from ..base.settings.model import Settings, rule
from ..base.settings.quantities import Cpu, Memory, low_memory_warning

# A ConfigMap holds 1 MiB; AWS's bundle for all regions has under 200 KiB.
_LARGEST_CA_FILE = 900_000


def read_certificates(path: str) -> str:
    try:
        with Path(path).open("rb") as file:
            content = file.read(_LARGEST_CA_FILE + 1)
    except OSError as error:
        raise ValueError(
            f"cannot be read ({error.strerror}). Give a path from the project's folder."
        ) from None
    if len(content) > _LARGEST_CA_FILE:
        raise ValueError("is too large for a ConfigMap. Keep only the CAs that are in use.")
    if b"PRIVATE KEY" in content:
        raise ValueError("holds a private key. Name a file with only the CA certificates.")
    if b"-----BEGIN CERTIFICATE-----" not in content:
        raise ValueError("holds no certificate. Name a PEM file.")
    return content.decode("utf-8-sig", errors="ignore").replace("\r\n", "\n")


def _ca_file(path: str) -> str:
    read_certificates(path)
    return path


CaFile = Annotated[Text, AfterValidator(_ca_file)]


RESTARTS_SERVERS = Restart("restarts Temporal's servers")
NEW_SIGNER = Security("trusts a new issuer of tokens or certificates", "added")
_RESTARTS_USERS = Restart("restarts the pods that use this CA")


class Pods(Settings):
    """The size of one Deployment."""

    replicas: Annotated[
        int, Disruption("removes pods, and the remaining pods take over their load", "lowered")
    ] = Field(default=2, ge=1)
    """The number of pods, spread over zones."""
    cpu: Annotated[Cpu, RESTARTS_PODS] = "100m"
    """Each pod's CPU request."""
    memory: Annotated[Memory, RESTARTS_PODS] = "512Mi"
    """Each pod's memory request and limit."""

    @rule
    def _has_enough_memory(self) -> Iterator[Problem]:
        return low_memory_warning("memory", self.memory)


class Authority(Settings):
    """A private CA. Generations let a new one take over while both are trusted."""

    generation: Annotated[
        int, Disruption("breaks clients that do not trust the new CA yet"), _RESTARTS_USERS
    ] = Field(default=1, ge=1, le=9999)
    """The generation of the CA that issues the pods' certificates. To rotate the CA, change it together with
    `alsoTrust`."""
    also_trust: Annotated[
        Annotated[int, Field(ge=1, le=9999)] | None,
        NEW_SIGNER,
        Security("stops trusting certificates from that generation of the CA", "removed"),
        _RESTARTS_USERS,
    ] = None
    """A second CA generation to trust during a rotation: the next one or the previous one."""

    @property
    def generations(self) -> tuple[int, ...]:
        return (self.generation, self.also_trust) if self.also_trust else (self.generation,)

    @rule
    def _generations_differ(self) -> Iterator[Problem]:
        if self.also_trust == self.generation:
            fix = "is the generation in use. Name the next or the previous one, or remove it."
            yield Problem("alsoTrust", self.also_trust, fix)
