"""Asks AWS about what a team's load balancer is about to use."""

from collections.abc import Iterator

import pulumi_aws as aws

from ..base.aws.lookup import LookupFailure, try_aws_cli, try_lookup
from ..base.checks.context import CheckContext
from ..base.problems import Problem
from ..load_balancer.listeners import NO_WEB_ACL
from ..load_balancer.lookups import certificate_problems, zone_problems
from .changes import applied_settings, deployed_webs
from .settings import WebSettings

_ADDRESS_TYPES = ("A", "CNAME")


def lookups(namespace: str, web: WebSettings, context: CheckContext) -> Iterator[Problem]:
    applied, region = applied_settings(namespace, context), context.account.region
    issued = deployed_webs(context).all("Certificate").get(namespace)
    if web.hosted_zone_id:
        problems = list(zone_problems(web.hosted_zone_id, web.hosts_by_key))
        yield from problems or _record_problems(namespace, web, context)
    elif issued and issued.get("arn") == web.certificate_arn:
        message = "is the one that hostedZoneId made, and goes with that key. Request one of your own."
        yield Problem("certificateArn", web.certificate_arn, message)
    elif web.certificate_arn and (
        web.certificate_arn != applied.get("certificateArn") or set(web.hosts) - set(applied["hosts"])
    ):
        yield from certificate_problems(web.certificate_arn, region, web.hosts_by_key)
    if web.web_acl_arn and web.web_acl_arn not in (NO_WEB_ACL, applied.get("webAclArn")):
        yield from _web_acl_problems(web.web_acl_arn, region)


def _record_problems(namespace: str, web: WebSettings, context: CheckContext) -> Iterator[Problem]:
    """Route 53 refuses a second record, and only once the load balancer has been built."""
    in_state = {
        _plain(record.outputs["name"]): record.name
        for record in context.deployed.resources
        if record.types[-1] == "aws:route53/record:Record"
        and record.outputs.get("type") in _ADDRESS_TYPES
        and record.outputs.get("zoneId") == web.hosted_zone_id
    }
    others = {name: owner for name, owner in in_state.items() if not owner.startswith(f"{namespace}_")}
    # A validation record is one label below its host, and serves that host's wildcard too.
    validated = {name.partition(".")[2]: owner for name, owner in others.items() if name.startswith("_")}
    new = {key: host for key, host in web.hosts_by_key.items() if host in others or host not in in_state}
    found = try_lookup(aws.route53.get_records, zone_id=web.hosted_zone_id) if new else None
    if isinstance(found, LookupFailure):
        yield found.warning(
            "hostedZoneId", "whether the hosts have records", "route53:ListResourceRecordSets"
        )
    records = found.resource_record_sets if isinstance(found, aws.route53.GetRecordsResult) else None
    types = {_plain(record.name): record.type for record in records or () if record.type in _ADDRESS_TYPES}
    for key, host in new.items():
        if owner := others.get(host) or validated.get(host.removeprefix("*.")):
            message = (
                f"needs a record that this stack holds already, as {owner}. Pulumi creates before it "
                "deletes, so remove the host there in one run, and add this one in the next."
            )
            yield Problem(key, host, message)
        elif host in types:
            message = (
                f"has a record of type {types[host]} in the zone already. Delete that first. To move a live "
                "site with no gap, set certificateArn in place of hostedZoneId, and edit the record."
            )
            yield Problem(key, host, message)


def _plain(name: str) -> str:
    """Route 53 writes a wildcard in octal."""
    return name.rstrip(".").lower().replace("\\052", "*")


def _web_acl_problems(arn: str, region: str) -> Iterator[Problem]:
    *_, name, id_ = arn.split("/")
    response = try_aws_cli(
        "wafv2", "get-web-acl", f"--name={name}", f"--id={id_}", "--scope=REGIONAL", region=region
    )
    if isinstance(response, LookupFailure):
        if "WAFNonexistentItemException" in response.reason:
            message = "does not exist. Name one from `aws wafv2 list-web-acls --scope REGIONAL`."
            yield Problem("webAclArn", arn, message)
        else:
            yield response.warning("webAclArn", "whether it exists", "wafv2:GetWebACL")
