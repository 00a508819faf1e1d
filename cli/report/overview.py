"""Summarises what a first deployment creates."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

from eks_platform_core.keys import at
from eks_platform_core.messages import PRIVATE_ENDPOINT, TAILNET, Access, Summary
from eks_platform_core.wire import RELEASE

from ..project.project import PACK
from .access import ADMIN_GRANT, grants
from .effects import describe_nodes, group_name
from .report import Report, counted, kind
from .routes import ANYWHERE, PUBLIC_ENDPOINT, PlanSnapshot, Route, issuers, items, routes

_NODE_GROUP = "aws:eks/nodeGroup:NodeGroup"


def overview(report: Report) -> dict[str, list[str]]:
    """Returns lines by heading. A change, or a run that stopped on an error, has none."""
    if not report.is_first or report.outcome.errors:
        return {}
    plan = PlanSnapshot.after(report.outcome.resources, report.outcome.sent(Access))
    parts = {
        "Cluster": _cluster(report, plan),
        "Nodes": (f"{group_name(group)}: {describe_nodes(inputs)}" for group, inputs in plan.of(_NODE_GROUP)),
        "Admins": _admins(plan),
        "Admission policy exceptions": _openings(plan),
        "Reachable": _lines_by_target(routes(plan), ": from "),
        "Trusted identity providers": _lines_by_target(issuers(plan), ": "),
        "Systems": _systems(report),
    }
    sections: dict[str, list[str]] = {title: [] for title in parts}
    for summary in report.outcome.sent(Summary):
        sections.setdefault(summary.section, []).append(summary.text)
    return {title: lines for title, sent in sections.items() if (lines := [*sent, *parts.get(title, ())])}


def next_step(report: Report) -> str:
    if report.exit_code or not (report.is_first and report.changes and report.source_map):
        return ""
    if not report.source_map.pack:
        return "Run `eks-platform baseline` to give the project a policy pack."
    pack = [] if report.source_map.pack == PACK else ["--policy-pack", report.source_map.pack]
    up = shlex.join(["eks-platform", "up", "--stack", report.stack, *pack])
    secrets = ", ".join(report.missing_secrets)
    set_secret = shlex.join(["pulumi", "config", "set", "--secret", "--stack", report.stack])
    first = f"Set each of these with `{set_secret}`: {secrets}. " if secrets else ""
    return f"{first}Sign in to AWS, and run `{up}`."


def _cluster(report: Report, plan: PlanSnapshot) -> Iterator[str]:
    where = "".join(f", in {region}" for region in items(report.config, "aws:region"))
    for cluster, inputs in plan.of("aws:eks/cluster:Cluster"):
        if cluster.system == "other":  # The platform describes its own.
            yield f"{inputs.get('name')}: Kubernetes {inputs.get('version', 'of the default version')}{where}"


def _admins(plan: PlanSnapshot) -> Iterator[str]:
    admins = sorted({who for who, what in grants(plan) if what == ADMIN_GRANT})
    yield from admins
    entries = {str(inputs.get("principalArn")) for _, inputs in plan.of("eks/accessEntry:AccessEntry")}
    if others := entries.difference(admins):
        yield f"({counted(len(others), 'other principal')} with other access, listed by --all)"


def _openings(plan: PlanSnapshot) -> Iterator[str]:
    for who, openings in groupby(sorted(set(plan.declared("opening"))), lambda route: route.source):
        yield f"{who}: {', '.join(opening for _, opening in openings)}"


def _lines_by_target(pairs: Iterable[Route], separator: str) -> Iterator[str]:
    sources: dict[str, set[str]] = defaultdict(set)
    for source, target in pairs:
        sources[target].add(source)
    targets = sorted(sources, key=lambda target: (_exposure_rank(target, sources[target]), target))
    return (target + separator + ", ".join(sorted(sources[target])) for target in targets)


def _exposure_rank(target: str, sources: set[str]) -> int:
    """A long list is cut, so the endpoints and the most exposed come first."""
    if target in (PUBLIC_ENDPOINT, PRIVATE_ENDPOINT):
        return 0
    if "internet-facing" in target or sources & {ANYWHERE, "::/0"}:
        return 1
    if sources != {TAILNET}:
        return 2
    return 4 if target[0].isdigit() else 3


def _systems(report: Report) -> Iterator[str]:
    for name, group in groupby(report.resources, lambda resource: resource.system):
        resources = list(group)
        if name == "other":
            parts = [f"{count} {noun}" for noun, count in Counter(map(kind, resources)).most_common()]
        else:
            parts = list(_highlights(PlanSnapshot.after(resources)))
        yield f"{name}, {counted(len(resources), 'resource')}" + (f": {', '.join(parts)}" if parts else "")


def _highlights(plan: PlanSnapshot) -> Iterator[str]:
    yield from (f"VPC {inputs.get('cidrBlock')}" for _, inputs in plan.of("ec2/vpc:Vpc"))
    if zones := {inputs.get("availabilityZone") for _, inputs in plan.of("ec2/subnet:Subnet")}:
        yield counted(len(zones), "zone")
    for _, inputs in plan.of(RELEASE):
        yield f"chart {inputs.get('chart')} {inputs.get('version')}"
    if not any(plan.of(RELEASE)):
        pods = (items(inputs, "spec.template.spec.containers") for _, inputs in plan.of(":Deployment"))
        yield from sorted({container["image"] for containers in pods for container in containers})
    for _, inputs in plan.of("rds/instance:Instance"):
        standby = "(Multi-AZ)" if at(inputs, "multiAz") else "(Single-AZ)"
        version = inputs.get("engineVersion", "from a snapshot")
        yield f"PostgreSQL {version} on {inputs.get('instanceClass')} {standby}"
    for type, noun in (
        (":NatGateway", "NAT gateway"),
        (":Addon", "add-on"),
        (":Connector", "Connector"),
        (":ScaledObject", "ScaledObject"),
        (":ScaledJob", "ScaledJob"),
        (":MetricAlarm", "alarm"),
        ("s3/bucket:Bucket", "bucket"),
    ):
        if count := len(list(plan.of(type))):
            yield counted(count, noun)
