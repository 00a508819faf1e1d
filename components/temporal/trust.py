"""Which certificates exist, and where a pod finds them."""

from collections.abc import Iterator
from dataclasses import dataclass

from eks_platform_core.keys import walk

from .fields import Authority
from .settings import TemporalSettings

SECRETS_DIR = "/etc/temporal/tls"


def _secret_file(secret: str, key: str) -> str:
    return f"{SECRETS_DIR}/{secret}/{key}"


def key_pair(secret: str) -> dict[str, str]:
    return {"certFile": _secret_file(secret, "tls.crt"), "keyFile": _secret_file(secret, "tls.key")}


def secret_keys(config: object) -> Iterator[tuple[str, str]]:
    """Yields the Secret and key of every certificate file that `config` names."""
    for _, value in walk(config):
        if isinstance(value, str) and value.startswith(f"{SECRETS_DIR}/"):
            secret, key = value.removeprefix(f"{SECRETS_DIR}/").split("/")
            yield secret, key


@dataclass(frozen=True)
class Identity:
    """A certificate that every trusted generation of its CA issues.

    Pods read a CA's certificate from these Secrets, so that none refers to the one with the CA's key.
    """

    name: str
    authority: Authority

    def secret(self, generation: int | None = None) -> str:
        return f"temporal-{self.name}-{generation or self.authority.generation}"

    @property
    def key_pair(self) -> dict[str, str]:
        return key_pair(self.secret())

    @property
    def secrets(self) -> list[str]:
        """Returns a Secret's name for each trusted CA generation, the one in use first."""
        return [self.secret(generation) for generation in self.authority.generations]

    @property
    def ca_files(self) -> list[str]:
        return [_secret_file(secret, "ca.crt") for secret in self.secrets]


class Trust:
    def __init__(self, settings: TemporalSettings) -> None:
        frontend = settings.frontend
        self.internode = Identity("internode", settings.internal_ca)
        self.admin = Identity("admin", settings.internal_ca)
        self.workers = Identity("worker-frontend", settings.worker_frontend.ca)
        self.frontend = Identity("frontend", frontend.ca) if frontend.tls.private else None
        self.client = Identity("client", frontend.ca) if frontend.client_certificates else None
        self.frontend_secret = (
            self.frontend.secret() if self.frontend else frontend.tls.secret_name or "temporal-frontend-tls"
        )
        self.frontend_name = frontend.dns_names[0]
        self.frontend_ca_files = self.frontend.ca_files if self.frontend else []
        """This is empty for a user's certificate, whose Secret may lack ca.crt. See `Pod.trust_frontend`."""


def ca_name_prefix(domain: str) -> str:
    return f"temporal-{domain}-ca-"
