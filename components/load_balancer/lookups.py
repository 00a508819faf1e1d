"""Asks AWS about a load balancer's certificate and its hosted zone."""

from collections.abc import Iterator, Mapping

import pulumi_aws as aws

from eks_platform_core.keys import Key

from ..base.aws.lookup import LookupFailure, try_aws_cli, try_lookup
from ..base.problems import Problem


def certificate_problems(
    arn: str, region: str, hostnames: Mapping[Key, str] | None = None
) -> Iterator[Problem]:
    """`hostnames` has those that it must cover, by their keys."""
    key = "certificateArn"
    response = try_aws_cli("acm", "describe-certificate", "--certificate-arn", arn, region=region)
    if isinstance(response, LookupFailure):
        if "ResourceNotFoundException" in response.reason:
            yield Problem(key, arn, "does not exist. Name one from `aws acm list-certificates`.")
        else:
            yield response.warning(key, "whether it is issued", "acm:DescribeCertificate")
    elif (status := response["Certificate"]["Status"]) != "ISSUED":
        fix = "Add its validation record, and wait." if status == "PENDING_VALIDATION" else "Name another."
        yield Problem(key, arn, f"is {status}, and the load balancer needs it ISSUED. {fix}")
    elif names := [name.lower() for name in response["Certificate"].get("SubjectAlternativeNames", ())]:
        for host_key, hostname in (hostnames or {}).items():
            if hostname not in names and f"*.{hostname.partition('.')[2]}" not in names:
                message = f"is not in the certificate, which is for {', '.join(names)}. Name one that has it."
                yield Problem(host_key, hostname, message)


def zone_problems(zone_id: str, hostnames: Mapping[Key, str]) -> Iterator[Problem]:
    """`hostnames` has those that it must hold, by their keys."""
    zone = try_lookup(aws.route53.get_zone, zone_id=zone_id)
    if isinstance(zone, LookupFailure):
        yield Problem(
            "hostedZoneId",
            zone_id,
            f"could not be read ({zone.reason}). Name a zone of this account, and allow the "
            "caller route53:GetHostedZone and route53:ListTagsForResource.",
        )
        return
    if zone.private_zone:
        yield Problem(
            "hostedZoneId",
            zone_id,
            "is a private zone, where ACM never sees its validation record. Name a public zone, or set "
            "certificateArn in its place and make the DNS records yourself.",
        )
    domain = (zone.name or "").rstrip(".").lower()
    for key, hostname in hostnames.items():
        if domain and not f".{hostname}".endswith(f".{domain}"):
            example = f"{hostname.partition('.')[0]}.{domain}"
            message = f"is outside the zone {domain}. Use a name like {example}, or that name's own zone."
            yield Problem(key, hostname, message)
