"""Checks that need AWS or a secret's value, made before any resource is registered."""

import re
from collections.abc import Iterator, Mapping

import pulumi_aws as aws

from ..base.aws.lookup import LookupFailure, try_aws_cli, try_lookup
from ..base.problems import NOT_SHOWN, Problem
from .names import BOOTSTRAP_TOKEN, GOSSIP_KEY
from .settings import ConsulSettings

# Consul keeps the ids that start with zeros for its built-in tokens and policies.
_UUID = r"(?i)(?!0{8}-0{4})[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def preflight(settings: ConsulSettings, secrets: Mapping[str, str]) -> Iterator[Problem]:
    for key, pattern, form, command in (
        (GOSSIP_KEY.config_key, r"[A-Za-z0-9+/]{43}=", "32 bytes in base64", "openssl rand -base64 32"),
        (BOOTSTRAP_TOKEN.config_key, _UUID, "a UUID", "uuidgen"),
    ):
        if key in secrets and not re.fullmatch(pattern, secrets[key].strip()):
            message = (
                f"the secret {key} is not {form}. Remove it to have one generated, or run: "
                f"{command} | pulumi config set --secret eks-platform:{key}"
            )
            yield Problem("", NOT_SHOWN, message)
    if settings.ui and settings.ui.hostname and settings.ui.hosted_zone_id:
        yield from _zone_problems(settings.ui.hostname, settings.ui.hosted_zone_id)


def certificate_problems(arn: str, region: str) -> Iterator[Problem]:
    key = "ui.certificateArn"
    response = try_aws_cli("acm", "describe-certificate", "--certificate-arn", arn, region=region)
    if isinstance(response, LookupFailure):
        if "ResourceNotFoundException" in response.reason:
            yield Problem(key, arn, "does not exist. Name one from `aws acm list-certificates`.")
        else:
            yield response.warning(key, "whether it is issued", "acm:DescribeCertificate")
    elif (status := response["Certificate"]["Status"]) != "ISSUED":
        fix = "Add its validation record, and wait." if status == "PENDING_VALIDATION" else "Name another."
        yield Problem(key, arn, f"is {status}, and the load balancer needs it ISSUED. {fix}")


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
        message = f"is outside the zone {domain}. Use a name like consul.{domain}, or that name's own zone."
        yield Problem("ui.hostname", hostname, message)
