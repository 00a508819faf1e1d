"""Runs every check, and matches what they find with the stack file's acknowledgements."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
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
from ..context import StackContext
from ..existing import changes as existing
from ..settings.sections import SYSTEM_SETTINGS, Acknowledgement
from ..systems import SYSTEMS
from . import aws_only, consul_servers, fence, helpers, routes
from .network import flow_logs, network

_REGIONAL_ARN = re.compile(r"arn:[^:]+:[^:]+:(?P<region>[^:]+):(?P<id>\d{12}):")


class GuardResult(NamedTuple):
    problems: list[Problem]
    unused: list[Acknowledgement]
    """Those that match no change."""
    consequences: list[Consequence]


def moved(deployed: Deployed, account: Account) -> Iterator[Problem]:
    """Refuses another region or account."""
    ours = (
        resource
        for name in ("network", "cluster", *SYSTEM_SETTINGS)
        for resource in deployed.of(name).resources
    )
    # IAM ARNs have no region, and a resource whose creation failed may have an empty ARN.
    arns = (_REGIONAL_ARN.match(str(resource.outputs.get("arn"))) for resource in ours)
    was = next((Account(arn["id"], arn["region"]) for arn in arns if arn), account)
    for key, old, new in ("aws:region", was.region, account.region), ("accountId", was.id, account.id):
        if old != new:
            message = "nothing can be moved there. Set it back, and make a new stack for the new place."
            yield Problem(key, NOT_SHOWN, f"from {old} to {new}: {message}")


def _changes(context: StackContext) -> Iterator[Change | Consequence | Problem]:
    settings = context.settings
    yield from network(context)
    yield from flow_logs(context)
    for check in (*cluster.CHECKS, *node_changes.CHECKS):
        yield from check(settings.cluster, context)
    yield from consul_servers.stranded(context)
    yield from consul_servers.evicted(context)
    yield from existing.database_subnets(context)
    yield from helpers.ownership(context)
    yield from fence.stranded_load_balancers(context)
    for key, system in SYSTEMS.items():
        for system_check in system.checks:
            yield from system_check(settings.systems.get(key), context)
    yield from alarms.topic(settings.alarms, context)
    yield from aws_only.left_out(context)
    yield from routes.new_vpc(context)
    yield from routes.tailnet(context)
    yield from routes.outside_routes(context)


def check_changes(context: StackContext) -> GuardResult:
    return _matched(
        _changes(context), [each for each in context.settings.acknowledge if not _is_of_grants(each)]
    )


def check_grants(
    context: StackContext, grants: Mapping[str, AccessEntry] | None, levels: PodSecurityLevels | None = None
) -> GuardResult:
    """Like `check_changes`, for what the user's code can grant too. `grants` is None until that has run."""
    section = context.settings.cluster
    entries = section.entries if grants is None else grants.values()
    changes = [
        *revocation.unrevoked(section, context, grants),
        *(revocation.last_admin(section, context, grants) if grants else ()),
        *(() if grants is None else revocation.revived(section, context, grants)),
        *revocation.kept_usernames(section, context, grants),
        *teams.dropped(context.settings.namespaces, entries, section.groups, context),
        *fence.pod_security(context, levels),
    ]
    return _matched(changes, [each for each in context.settings.acknowledge if _is_of_grants(each)])


def _is_of_grants(acknowledgement: Acknowledgement) -> bool:
    key = acknowledgement.key
    return key in (revocation.KEY, fence.LEVELS_KEY) or key.startswith(teams.KEYS)


def _matched(
    changes: Iterable[Change | Consequence | Problem], acknowledgements: Iterable[Acknowledgement]
) -> GuardResult:
    unused = {_identity(each): each for each in acknowledgements}
    given = set(unused)
    problems, consequences = [], []
    for change in changes:
        if isinstance(change, Problem):
            problems.append(change)
            continue
        if isinstance(change, Consequence):
            consequences.append(change)
            continue
        exact = _identity(change)
        steps = []
        if isinstance(change, DeletesData) and change.protected:
            steps.append("First deploy deletionProtection: false, with nothing else changed.")
        if isinstance(change, Destructive):
            unused.pop(exact, None)
            if exact not in given:
                steps.append(f"If you mean it, add to eks-platform:acknowledge: {_line(change)}")
        message = " ".join([f"from {change.old} to {change.new}: {change.message}", *steps])
        if isinstance(change, Destructive) and not steps:
            consequences.append(Consequence(change.key, redacted(message), acknowledged=True))
        else:
            problems.append(Problem(change.key, NOT_SHOWN, message))
    return GuardResult(problems, list(unused.values()), consequences)


def _identity(change: Change | Acknowledgement) -> tuple[str, str, str]:
    """As a refusal can show it, so that the line which it offers matches."""
    return change.key, redacted(change.old), redacted(change.new)


def _line(change: Change) -> str:
    key, old, new = _identity(change)
    return f"{{key: {key}, old: {json.dumps(old)}, new: {json.dumps(new)}}}"
