"""Warns when the servers' certificate may expire.

A server serves the certificate that it read at its start, and no record tells when that was. But the
certificate is no older than the namespace, nor than a `certificateRevision` that is a date.
"""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from eks_platform_core.keys import at
from eks_platform_core.wire import RELEASE

from ..base.checks.deployed import DeployedComponent
from ..base.problems import ConfigWarning, Problem
from .names import CERTIFICATE_LABEL
from .settings import ConsulSettings

_LIFETIME = timedelta(days=730)  # Fixed in the chart's tls-init Job.
_WARN_BEFORE = timedelta(days=180)
_TIME_ZONE_SLACK = timedelta(days=1)
_DATE = r"2\d{7}"


def expiry_problems(settings: ConsulSettings, deployed: DeployedComponent, today: date) -> Iterator[Problem]:
    revision, fix = settings.certificate_revision, f"Set it to today's date, {today:%Y%m%d}"
    release = deployed.one(RELEASE)
    label = (at(release, "values.server.extraLabels") or {}).get(CERTIFICATE_LABEL, "")
    renewed = _as_date(revision)
    if not renewed and re.fullmatch(_DATE, str(revision)):
        message = f"is no date, so it tells no certificate's age. {fix}."
        yield ConfigWarning("certificateRevision", revision, message)
    elif renewed and renewed > today + _TIME_ZONE_SLACK:
        if not str(label).startswith(f"{revision}-"):
            message = f"is a date to come, which would later hide the certificate's age. {fix}."
            yield Problem("certificateRevision", revision, message)
            return
        renewed = None

    created = at(deployed.one("Namespace"), "metadata.creationTimestamp")
    own_certificate = at(settings.values, "server.serverCert.secretName")
    if not (created and at(release, "values.global.tls.enabled")) or own_certificate:
        return
    expires = max(date.fromisoformat(created[:10]), renewed or date.min) + _LIFETIME
    if expires - today <= _WARN_BEFORE:
        message = (
            f"the servers' certificate may {'have expired' if expires < today else 'expire'} on {expires}, "
            f"and nothing else renews it. {fix}, and deploy: the servers restart one by one."
        )
        yield ConfigWarning("certificateRevision", revision, message)


def _as_date(revision: int) -> date | None:
    try:
        return date.fromisoformat(str(revision)) if re.fullmatch(_DATE, str(revision)) else None
    except ValueError:
        return None
