"""A public certificate and DNS records for a load balancer's host names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pulumi
import pulumi_aws as aws

from ..base.resources.outputs import unknown_if_skipped


def issued_certificate(
    name: str,
    parent: pulumi.Resource,
    *,
    hostnames: Mapping[str, str],
    zone_id: str,
    tags: Mapping[str, str] | None = None,
) -> pulumi.Output[str]:
    """Returns the ARN once ACM has issued the certificate: a listener refuses a pending one.

    `hostnames` maps each to the name of its validation record, which a wildcard shares with its parent.
    """
    opts = pulumi.ResourceOptions(parent=parent)
    # Only the first name is limited to 64 characters.
    first, *others = sorted(hostnames, key=lambda hostname: (len(hostname), hostname))
    certificate = aws.acm.Certificate(
        name,
        domain_name=first,
        subject_alternative_names=others or None,
        validation_method="DNS",
        tags=dict(tags) if tags else None,
        opts=opts,
    )
    challenges = unknown_if_skipped(certificate.domain_validation_options)
    records = []
    for record_name, hostname in {hostnames[each]: each for each in (first, *others)}.items():
        challenge = _challenge(challenges, hostname)
        record = aws.route53.Record(
            record_name,
            zone_id=zone_id,
            name=challenge.resource_record_name,
            type=challenge.resource_record_type,
            records=[challenge.resource_record_value],
            ttl=300,
            # ACM asks for the same record for every certificate of this name in the account.
            allow_overwrite=True,
            opts=opts,
        )
        records.append(record.fqdn)
    return aws.acm.CertificateValidation(
        name, certificate_arn=certificate.arn, validation_record_fqdns=records, opts=opts
    ).certificate_arn


def _challenge(challenges: pulumi.Output[Sequence[Any]], hostname: str) -> pulumi.Output[Any]:
    """The provider lists them in no fixed order."""
    return challenges.apply(lambda items: next(item for item in items if item.domain_name == hostname))


def alias_records(
    hostnames: Mapping[str, str],
    parent: pulumi.Resource,
    *,
    zone_id: str,
    load_balancer: pulumi.Input[str],
    type_: Literal["application", "network"],
) -> list[aws.route53.Record]:
    """`hostnames` maps each to its record's name. They are not CNAMEs, which a zone's apex cannot have."""
    zone = aws.lb.get_hosted_zone_id_output(
        load_balancer_type=type_, opts=pulumi.InvokeOptions(parent=parent)
    )
    return [
        aws.route53.Record(
            name,
            zone_id=zone_id,
            name=hostname,
            type="A",
            aliases=[{"name": load_balancer, "zone_id": zone.id, "evaluate_target_health": False}],
            opts=pulumi.ResourceOptions(parent=parent),
        )
        for hostname, name in hostnames.items()
    ]


def address_of(status: pulumi.Output[Any]) -> pulumi.Output[str]:
    """Returns the load balancer's DNS name, from the status of its Service or Ingress."""

    def address(status: Any) -> Any:
        ingress = status.load_balancer.ingress if status and status.load_balancer else None
        if ingress:
            return ingress[0].hostname
        # A preview on a live cluster is a server-side dry run, whose status is known and empty.
        return pulumi.UNKNOWN if pulumi.runtime.is_dry_run() else None

    return status.apply(address)
