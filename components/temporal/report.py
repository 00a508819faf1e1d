"""What Temporal tells the report."""

import hashlib
from collections.abc import Iterator

from eks_platform_core.messages import Access, OnImageChange, Origin

from .fields import read_certificates
from .settings import MIGRATES, TemporalSettings

_AUTHENTICATION = ["temporal.frontend.allowUnauthenticated", "temporal.frontend"]

ORIGINS = (
    Origin("temporal", "load-balancer-not-open", ["temporal.frontend.loadBalancer.sourceRanges"]),
    Origin("temporal", "rds-backups", ["temporal.database.backupRetentionDays"]),
    Origin("temporal", "rds-deletion-protection", ["deletionProtection"]),
    Origin("temporal", "rds-multi-az", ["temporal.database.multiAz"]),
    Origin("temporal", "temporal-frontend-auth", _AUTHENTICATION),
    Origin("temporal", "temporal-jwt", ["temporal.frontend.jwt"]),
)


def describe(settings: TemporalSettings) -> Iterator[Access | OnImageChange]:
    yield OnImageChange("temporal", "-schema", MIGRATES.text)
    frontend = settings.frontend
    sources = list(frontend.jwt.jwks_urls if frontend.jwt else ())
    if clients := frontend.client_certificates:
        sources.append("the frontend's private CA for client certificates")
    if clients and clients.ca_file:
        digest = hashlib.sha256(read_certificates(clients.ca_file).encode()).hexdigest()
        sources.append(f"the CA file whose SHA-256 starts with {digest[:12]}")
    yield from (Access("trust", source, "Temporal's frontend") for source in sources if frontend.enabled)
    if settings.accounts:
        yield Access("trust", "the cluster's ServiceAccount token issuer", "Temporal's worker frontend")
    if settings.ui:
        yield Access("trust", settings.ui.oidc.issuer_url, "Temporal's UI")
    if settings.ui and (codec := settings.ui.codec_endpoint):
        sent = "payloads and users' tokens" if settings.ui.codec_pass_access_token else "payloads"
        yield Access("trust", codec, f"Temporal's UI, which sends {sent} to this codec server")
