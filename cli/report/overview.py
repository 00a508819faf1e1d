"""What a first deployment gives, in the words of its user."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby

from eks_platform_core.keys import at
from eks_platform_core.messages import Access, Summary
from eks_platform_core.wire import RELEASE

from ..project.project import PACK
from .access import CLUSTER_ADMIN, grants
from .consequences import group_name, nodes
from .report import Report, counted, kind
from .routes import ANYWHERE, TAILNET, PlanSnapshot, Route, items, routes, signers


def overview(report: Report) -> dict[str, list[str]]:
    """Lines by heading. Empty for a change, and for a run that stopped on an error."""
    if not report.is_first or report.outcome.errors:
        return {}
    side = PlanSnapshot.after(report.outcome.resources, report.outcome.sent(Access))
    parts = {
        "Cluster": _cluster(report, side),
        "Nodes": _nodes(side),
        "Admins": _admins(side),
        "Access beyond the fence": _openings(side),
        "Reachable": (f"{target}: from {sources}" for target, sources in _by_target(routes(side))),
        "Trusted to say who calls": (f"{target}: {sources}" for target, sources in _by_target(signers(side))),
        "Systems": _systems(report),
    }
    sections: dict[str, list[str]] = {title: [] for title in parts}
    for summary in report.outcome.sent(Summary):
        sections.setdefault(summary.section, []).append(summary.text)
    return {title: lines for title, sent in sections.items() if (lines := [*sent, *parts.get(title, ())])}


def next_step(report: Report) -> str:
    if report.exit_code or not (report.is_first and report.changes and report.places):
        return ""
    if not report.places.pack:
        return "Run `eks-platform baseline` to give the project a policy pack."
    pack = [] if report.places.pack == PACK else ["--policy-pack", report.places.pack]
    up = shlex.join(["eks-platform", "up", "--stack", report.stack, *pack])
    return f"With credentials, and the stack's secrets set, run `{up}`."


def _cluster(report: Report, side: PlanSnapshot) -> Iterator[str]:
    place = "".join(f", in {region}" for region in items(report.config, "aws:region"))
    for cluster, inputs in side.of("aws:eks/cluster:Cluster"):
        if cluster.system == "other":  # The platform describes its own.
            yield f"{inputs.get('name')}: Kubernetes {inputs.get('version', 'of the default version')}{place}"


def _nodes(side: PlanSnapshot) -> Iterator[str]:
    for group, inputs in side.of("aws:eks/nodeGroup:NodeGroup"):
        yield f"{group_name(group)}: {nodes(dict(inputs))}"


def _admins(side: PlanSnapshot) -> Iterator[str]:
    granted = list(grants(side))
    admins = sorted({who for who, what in granted if what == CLUSTER_ADMIN})
    yield from admins
    entries = {str(inputs.get("principalArn")) for _, inputs in side.of("eks/accessEntry:AccessEntry")}
    if others := entries.difference(admins):
        yield f"({counted(len(others), 'other principal')} with other grants, which --all lists)"


def _openings(side: PlanSnapshot) -> Iterator[str]:
    for who, openings in groupby(sorted(set(side.stated("opening"))), lambda each: each[0]):
        yield f"{who}: {', '.join(opening for _, opening in openings)}"


def _by_target(found: Iterable[Route]) -> Iterator[tuple[str, str]]:
    sources: dict[str, dict[str, None]] = defaultdict(dict)
    for source, target in found:
        sources[target][source] = None
    targets = sorted(sources, key=lambda target: (_shelter(target, sources[target]), target))
    return ((target, ", ".join(sorted(sources[target]))) for target in targets)


def _shelter(target: str, sources: Collection[str]) -> int:
    """A long list is cut, so the endpoints and the most exposed come first."""
    if target.endswith(" endpoint"):
        return 0
    if "internet-facing" in target or {ANYWHERE, "::/0"}.intersection(sources):
        return 1
    if set(sources) != {TAILNET}:
        return 2
    return 4 if target[0].isdigit() else 3


def _systems(report: Report) -> Iterator[str]:
    for name, group in groupby(report.resources, lambda resource: resource.system):
        resources = list(group)
        if name == "other":
            kinds = Counter(map(kind, resources))
            parts = [f"{count} {each}" for each, count in kinds.most_common()]
        else:
            parts = list(_parts(PlanSnapshot.after(resources)))
        yield f"{name}, {counted(len(resources), 'resource')}" + f": {', '.join(parts)}" * bool(parts)


def _parts(side: PlanSnapshot) -> Iterator[str]:
    yield from (f"VPC {inputs.get('cidrBlock')}" for _, inputs in side.of("ec2/vpc:Vpc"))
    if zones := {inputs.get("availabilityZone") for _, inputs in side.of("ec2/subnet:Subnet")}:
        yield counted(len(zones), "zone")
    for _, inputs in side.of("helm.sh/v3:Release"):
        yield f"chart {inputs.get('chart')} {inputs.get('version')}"
    if not any(side.of(RELEASE)):
        images = (items(inputs, "spec.template.spec.containers") for _, inputs in side.of(":Deployment"))
        yield from sorted({container["image"] for each in images for container in each})
    for _, inputs in side.of("rds/instance:Instance"):
        standby = "with a standby" if at(inputs, "multiAz") else "with no standby"
        yield f"PostgreSQL {inputs.get('engineVersion')} on {inputs.get('instanceClass')} {standby}"
    for type, noun in (
        (":NatGateway", "NAT gateway"),
        (":Addon", "add-on"),
        (":Connector", "Connector"),
        (":ScaledObject", "ScaledObject"),
        (":ScaledJob", "ScaledJob"),
        (":MetricAlarm", "alarm"),
        ("s3/bucket:Bucket", "bucket"),
    ):
        if count := len(list(side.of(type))):
            yield counted(count, noun)
