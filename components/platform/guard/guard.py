"""Runs every check, and matches what they find with the stack file's acknowledgements."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import filterfalse
from typing import NamedTuple

from eks_platform_core.messages import Consequence
from eks_platform_core.redact import redacted

from ...alarms import changes as alarms
from ...base.aws.account import Account
from ...base.checks.change import Change, DeletesData, Destructive
from ...base.checks.deployed import Deployed
from ...base.problems import NOT_SHOWN, Problem
from ...cluster import changes as cluster
from ...cluster.access import revocation
from ...cluster.nodes import changes as node_changes
from ...cluster.settings.access import AccessEntry
from ...fence.scope import PodSecurityLevels
from ...teams import changes as teams
from ...web.changes import web_changes
from ..context import StackContext
from ..existing import changes as existing
from ..settings.sections import SYSTEM_SETTINGS, Acknowledgement
from ..systems import SYSTEMS
from . import aws_only, consul_servers, controllers, fence, prometheus, routes
from .declared import declared_changes
from .network import vpc_changes

_REGIONAL_ARN = re.compile(r"arn:[^:]+:[^:]+:(?P<region>[^:]+):(?P<id>\d{12}):")


class GuardResult(NamedTuple):
    problems: list[Problem]
    unused: list[Acknowledgement]
    consequences: list[Consequence]


def relocation_problems(deployed: Deployed, account: Account) -> Iterator[Problem]:
    names = ("network", "cluster", *SYSTEM_SETTINGS)
    resources = (resource for name in names for resource in deployed.of(name).resources)
    # IAM ARNs have no region, and a resource whose creation failed may have an empty ARN.
    arns = (_REGIONAL_ARN.match(str(resource.outputs.get("arn"))) for resource in resources)
    before = next((Account(arn["id"], arn["region"]) for arn in arns if arn), account)
    for key, old, new in ("aws:region", before.region, account.region), ("accountId", before.id, account.id):
        if old != new:
            message = "nothing can be moved there. Set it back, and make a new stack for the new place."
            yield Problem(key, NOT_SHOWN, f"from {old} to {new}: {message}")


def _changes(context: StackContext) -> Iterator[Change | Problem]:
    settings = context.settings
    yield from vpc_changes(context)
    yield from declared_changes(context)
    for check in (*cluster.CHECKS, *node_changes.CHECKS):
        yield from check(settings.cluster, context)
    yield from consul_servers.lost_zones(context)
    yield from consul_servers.evictions(context)
    yield from existing.database_subnets(context)
    yield from controllers.installer_changes(context)
    yield from fence.orphaned_load_balancers(context)
    for key, system in SYSTEMS.items():
        for system_check in system.checks:
            yield from system_check(settings.systems.get(key), context)
    yield from teams.new_teams(() if settings.aws_only else settings.namespaces, context)
    yield from alarms.topic(settings.alarms, context)
    yield from prometheus.missing_crds(context)
    yield from aws_only.problems(context)
    yield from routes.new_vpc(context)
    yield from routes.tailnet(context)
    yield from routes.outside_routes(context)


def check_changes(context: StackContext) -> GuardResult:
    return _evaluate(_changes(context), filterfalse(_is_for_grants, context.settings.acknowledge))


def check_grants(
    context: StackContext, grants: Mapping[str, AccessEntry] | None, levels: PodSecurityLevels | None = None
) -> GuardResult:
    """Checks the grants, to which the user's code can add. `grants` is None until that has run."""
    section = context.settings.cluster
    entries = section.entries if grants is None else grants.values()
    changes = [
        *revocation.unrevoked_grants(section, context, grants),
        *(revocation.last_admin(section, context, grants) if grants else ()),
        *(() if grants is None else revocation.aws_auth_fallbacks(section, context, grants)),
        *revocation.kept_usernames(section, context, grants),
        *teams.removed_teams(context.settings.namespaces, entries, section.groups, context),
        *web_changes(context.settings.webs, context),
        *fence.pod_security(context, levels),
    ]
    return _evaluate(changes, filter(_is_for_grants, context.settings.acknowledge))


def _is_for_grants(acknowledgement: Acknowledgement) -> bool:
    key = acknowledgement.key
    return key in (revocation.KEY, fence.LEVELS_KEY) or key.startswith(teams.KEYS)


def _evaluate(
    changes: Iterable[Change | Problem], acknowledgements: Iterable[Acknowledgement]
) -> GuardResult:
    unused = {_identity(entry): entry for entry in acknowledgements}
    acknowledged = set(unused)
    problems, consequences = [], []
    for change in changes:
        if isinstance(change, Problem):
            problems.append(change)
            continue
        identity = key, old, new = _identity(change)
        steps = []
        if isinstance(change, DeletesData) and change.protected:
            steps.append("First deploy deletionProtection: false, with nothing else changed.")
        if isinstance(change, Destructive):
            unused.pop(identity, None)
            if identity not in acknowledged:
                line = f"{{key: {key}, old: {json.dumps(old)}, new: {json.dumps(new)}}}"
                steps.append(f"If you mean it, add this line under eks-platform:acknowledge: - {line}")
        message = " ".join([f"from {change.old} to {change.new}: {change.message}", *steps])
        if isinstance(change, Destructive) and not steps:
            consequences.append(Consequence(change.key, redacted(message)))
        else:
            problems.append(Problem(change.key, NOT_SHOWN, message))
    return GuardResult(problems, list(unused.values()), consequences)


def _identity(change: Change | Acknowledgement) -> tuple[str, str, str]:
    """The values are redacted, so that the line which a refusal offers will match."""
    return change.key, redacted(change.old), redacted(change.new)
