"""A public certificate and a DNS record for the UI's host name."""

from collections.abc import Mapping

import pulumi
import pulumi_aws as aws

from ..base.resources.outputs import unknown_if_skipped


def issued_certificate(
    name: str, parent: pulumi.Resource, *, hostname: str, zone_id: str, tags: Mapping[str, str]
) -> pulumi.Output[str]:
    """Returns the ARN once ACM has issued the certificate: a listener refuses a pending one."""
    opts = pulumi.ResourceOptions(parent=parent)
    certificate = aws.acm.Certificate(
        name, domain_name=hostname, validation_method="DNS", tags=dict(tags) or None, opts=opts
    )
    challenge = unknown_if_skipped(certificate.domain_validation_options)[0]
    record = aws.route53.Record(
        f"{name}-validation",
        zone_id=zone_id,
        name=challenge.resource_record_name,
        type=challenge.resource_record_type,
        records=[challenge.resource_record_value],
        ttl=300,
        # ACM asks for the same record for every certificate of this name in the account.
        allow_overwrite=True,
        opts=opts,
    )
    return aws.acm.CertificateValidation(
        name, certificate_arn=certificate.arn, validation_record_fqdns=[record.fqdn], opts=opts
    ).certificate_arn


def alias_record(
    name: str, parent: pulumi.Resource, *, hostname: str, zone_id: str, load_balancer: pulumi.Input[str]
) -> None:
    # Not a CNAME, which a zone's apex cannot have.
    nlb_zone = aws.lb.get_hosted_zone_id_output(
        load_balancer_type="network", opts=pulumi.InvokeOptions(parent=parent)
    )
    aws.route53.Record(
        name,
        zone_id=zone_id,
        name=hostname,
        type="A",
        aliases=[{"name": load_balancer, "zone_id": nlb_zone.id, "evaluate_target_health": False}],
        opts=pulumi.ResourceOptions(parent=parent),
    )
