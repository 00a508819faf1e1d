"""Which certificates exist, and where a pod finds them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .fields import Authority
from .settings import TemporalSettings

SECRETS_DIR = "/etc/temporal/tls"


def secret_file(secret: str, key: str) -> str:
    return f"{SECRETS_DIR}/{secret}/{key}"


def key_pair(secret: str) -> dict[str, str]:
    return {"certFile": secret_file(secret, "tls.crt"), "keyFile": secret_file(secret, "tls.key")}


def secret_keys(config: object) -> Iterator[tuple[str, str]]:
    """The Secret and key of every certificate file that `config` names. A pod mounts these and no more."""
    if isinstance(config, str) and config.startswith(f"{SECRETS_DIR}/"):
        secret, key = config.removeprefix(f"{SECRETS_DIR}/").split("/")
        yield secret, key
    elif isinstance(config, Mapping | list):
        for item in config.values() if isinstance(config, Mapping) else config:
            yield from secret_keys(item)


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
    def ca_files(self) -> list[str]:
        """One for each trusted generation, the one in use first."""
        return [secret_file(self.secret(generation), "ca.crt") for generation in self.authority.generations]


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
        """Empty for the user's certificate, whose Secret may have no ca.crt: see `Pod.trust_frontend`."""


def authority_prefix(domain: str) -> str:
    """A CA's name, up to its generation."""
    return f"temporal-{domain}-ca-"
