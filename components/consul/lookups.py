"""Checks that need AWS or a secret's value, made before any resource is registered."""

import re
from collections.abc import Iterator, Mapping

import pulumi_aws as aws

from ..base.aws.lookup import LookupFailure, try_aws_cli, try_lookup
from ..base.problems import NOT_SHOWN, Problem
from .names import GOSSIP_SECRET, TOKEN_SECRET
from .settings import ConsulSettings

# Each optional secret's form, that form in words, and a command that makes one.
_SECRET_FORMS = {
    GOSSIP_SECRET: (r"[A-Za-z0-9+/]{43}=", "32 bytes in base64", "openssl rand -base64 32"),
    # Consul keeps the ids that start with zeros for its built-in tokens and policies.
    TOKEN_SECRET: (
        r"(?i)(?!0{8}-0{4})[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        "a UUID",
        "uuidgen",
    ),
}


def preflight(settings: ConsulSettings, secrets: Mapping[str, str]) -> Iterator[Problem]:
    for key, (pattern, form, command) in _SECRET_FORMS.items():
        if key in secrets and not re.fullmatch(pattern, secrets[key].strip()):
            yield Problem(
                "",
                NOT_SHOWN,
                f"the secret {key} is not {form}. Remove it to have one generated, or run: "
                f"{command} | pulumi config set --secret eks-platform:{key}",
            )
    if settings.ui and settings.ui.hostname and settings.ui.hosted_zone_id:
        yield from _zone_problems(settings.ui.hostname, settings.ui.hosted_zone_id)


def certificate_problems(arn: str, region: str) -> Iterator[Problem]:
    found = try_aws_cli("acm", "describe-certificate", "--certificate-arn", arn, region=region)
    if not isinstance(found, LookupFailure):
        if (status := found["Certificate"]["Status"]) != "ISSUED":
            fix = (
                "Add its validation record, and wait." if status == "PENDING_VALIDATION" else "Name another."
            )
            yield Problem(
                "ui.certificateArn", arn, f"is {status}, and the load balancer needs it ISSUED. {fix}"
            )
    elif "ResourceNotFoundException" in found.reason:
        yield Problem("ui.certificateArn", arn, "does not exist. Name one from `aws acm list-certificates`.")
    else:
        yield found.warning("ui.certificateArn", "whether it is issued", "acm:DescribeCertificate")


def _zone_problems(hostname: str, zone_id: str) -> Iterator[Problem]:
    zone = try_lookup(aws.route53.get_zone, zone_id=zone_id)
    if isinstance(zone, LookupFailure):
        yield Problem(
            "ui.hostedZoneId",
            zone_id,
            f"could not be read ({zone.reason}). Name a zone of this account, and allow the "
            "caller route53:GetHostedZone and route53:ListTagsForResource.",
        )
        return
    if zone.private_zone:
        yield Problem(
            "ui.hostedZoneId",
            zone_id,
            "is a private zone, where ACM never sees its validation record. Name a public zone, or set "
            "certificateArn in place of hostname and hostedZoneId.",
        )
    domain = (zone.name or "").rstrip(".").lower()
    if domain and not f".{hostname}".endswith(f".{domain}"):
        yield Problem(
            "ui.hostname",
            hostname,
            f"is outside the zone {domain}. Use a name like consul.{domain}, or that name's own zone.",
        )
