"""What Temporal tells the report."""

import hashlib
from collections.abc import Iterator

from eks_platform_core.messages import Access, OnChange, OnImageChange, Origin, PlanEffect

from ..base.messages import retention, source_ranges
from .fields import read_certificates
from .settings import TemporalSettings

_NEW_SIGNER, _FORMER_SIGNER = "trusts a new signer", "refuses the tokens of a former signer"
_CERTIFICATES = "trusts client certificates: alone, as administrators"
_OPEN = "lets whoever reaches the frontend administer Temporal"
_ANOTHER_DATABASE = ["temporal", "temporal.database.restoreFrom", "temporal.database.external.host"]
_AUTHENTICATION = ["temporal.frontend.allowUnauthenticated", "temporal.frontend"]

EXPLANATIONS: tuple[OnChange | Origin, ...] = (
    OnChange("temporal", "unset", "removes Temporal and what it holds"),
    OnChange("temporal.ui.oidc.issuerUrl", "set", _NEW_SIGNER),
    OnChange("temporal.internalCa.alsoTrust", "set", _NEW_SIGNER),
    OnChange("temporal.*.ca.alsoTrust", "set", _NEW_SIGNER),
    OnChange("temporal.frontend.clientCertificates", "set", _CERTIFICATES),
    OnChange("temporal.frontend.clientCertificates.caFile", "set", _NEW_SIGNER),
    OnChange("temporal.frontend.tls.issuer.name", "set", "clients must trust the new issuer"),
    OnChange("temporal.frontend.jwt", "unset", _FORMER_SIGNER),
    OnChange("temporal.frontend.jwt.jwksUrls", "item added", _NEW_SIGNER),
    OnChange("temporal.frontend.jwt.jwksUrls", "item removed", _FORMER_SIGNER),
    OnChange("temporal.frontend.jwt.audience", "set", "accepts tokens for that audience, and no other"),
    OnChange("temporal.frontend.allowUnauthenticated", "true", _OPEN),
    source_ranges("temporal.frontend.loadBalancer.sourceRanges"),
    retention("temporal.database.backupRetentionDays"),
    retention("temporal.database.logRetentionDays"),
    Origin("temporal", PlanEffect.DATABASE_REPLACED, _ANOTHER_DATABASE),
    Origin("temporal", PlanEffect.DATABASE_RESTARTED, ["temporal.database.instanceClass"]),
    Origin("temporal", PlanEffect.DATABASE_UPGRADED, ["temporal.database.postgresVersion"]),
    Origin("temporal", PlanEffect.DATABASE_GROWN, ["temporal.database.storageGb"]),
    Origin("temporal", PlanEffect.STANDBY_REMOVED, ["temporal.database.multiAz"]),
    Origin("temporal", PlanEffect.PASSWORD_CHANGED, ["temporal.database.passwordGeneration"]),
    Origin("temporal", "load-balancer-not-open", ["temporal.frontend.loadBalancer.sourceRanges"]),
    Origin("temporal", "rds-backups", ["temporal.database.backupRetentionDays"]),
    Origin("temporal", "rds-deletion-protection", ["deletionProtection"]),
    Origin("temporal", "rds-multi-az", ["temporal.database.multiAz"]),
    Origin("temporal", "temporal-frontend-auth", _AUTHENTICATION),
    Origin("temporal", "temporal-jwt", ["temporal.frontend.jwt"]),
)


def describe(settings: TemporalSettings) -> Iterator[Access | OnImageChange]:
    migration = "may migrate Temporal's schema, which cannot be undone"
    yield OnImageChange("temporal", "-schema", "temporal.version", migration)
    frontend = settings.frontend
    sources = list(frontend.jwt.jwks_urls if frontend.jwt else ())
    if clients := frontend.client_certificates:
        sources.append("its own CA for client certificates")
    if clients and clients.ca_file:
        digest = hashlib.sha256(read_certificates(clients.ca_file).encode()).hexdigest()
        sources.append(f"the CA file whose SHA-256 starts with {digest[:12]}")
    yield from (Access("trust", source, "Temporal's frontend") for source in sources if frontend.enabled)
    if settings.accounts:
        yield Access("trust", "the cluster's ServiceAccounts", "Temporal's frontend for workers")
    if settings.ui:
        yield Access("trust", settings.ui.oidc.issuer_url, "Temporal's UI")
