"""Runs every check, and matches what they find with the stack file's acknowledgements."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from eks_platform_core.messages import Consequence
from eks_platform_core.redact import redacted

from ..alarms import changes as alarms
from ..cluster import changes as cluster
from ..cluster import node_changes, revocation
from ..cluster.access_settings import AccessEntry
from ..common.problems import NOT_SHOWN, Problem
from ..common.workload import Account
from ..existing import changes as existing
from ..fence import changes as fence
from ..fence.scope import Levels
from ..settings import Acknowledgement
from ..systems import SYSTEMS
from ..teams import changes as teams
from . import aws_only, consul_servers, helpers, routes
from .change import Change, Check, DeletesData, Destructive, Run
from .deployed import Deployed
from .network import flow_logs, network


class Verdict(NamedTuple):
    problems: list[Problem]
    unused: list[Acknowledgement]
    """Those that match no change."""
    acknowledged: list[Consequence]


_CHECKS: tuple[Check, ...] = (
    network,
    flow_logs,
    *cluster.CHECKS,
    *node_changes.CHECKS,
    consul_servers.stranded,
    consul_servers.evicted,
    existing.database_subnets,
    helpers.ownership,
    fence.stranded_load_balancers,
    *(check for system in SYSTEMS for check in system.checks),
    alarms.topic,
    aws_only.left_out,
    routes.new_vpc,
    routes.tailnet,
    routes.outside_routes,
)


def moved(deployed: Deployed, account: Account) -> Iterator[Problem]:
    """Refuses another region or account."""
    was = deployed.account or account
    for key, old, new in ("aws:region", was.region, account.region), ("accountId", was.id, account.id):
        if old != new:
            message = "nothing can be moved there. Set it back, and make a new stack for the new place."
            yield Problem(key, NOT_SHOWN, f"from {old} to {new}: {message}")


def judge(run: Run) -> Verdict:
    changes = [change for check in _CHECKS for change in check(run)]
    return _matched(changes, [each for each in run.settings.acknowledge if not _is_of_grants(each)])


def judge_grants(run: Run, grants: Mapping[str, AccessEntry] | None, levels: Levels | None = None) -> Verdict:
    """Like `judge`, for what the user's code can grant too. `grants` is None until that has run."""
    changes = [
        *revocation.unrevoked(run, grants),
        *(revocation.last_admin(run, grants) if grants else ()),
        *(() if grants is None else revocation.revived(run, grants)),
        *revocation.kept_usernames(run, grants),
        *teams.dropped(run, run.settings.cluster.entries if grants is None else grants.values()),
        *fence.pod_security(run, levels),
    ]
    return _matched(changes, [each for each in run.settings.acknowledge if _is_of_grants(each)])


def _is_of_grants(acknowledgement: Acknowledgement) -> bool:
    key = acknowledgement.key
    return key in (revocation.KEY, fence.LEVELS_KEY) or key.startswith(teams.KEYS)


def _matched(changes: Iterable[Change | Problem], acknowledgements: Iterable[Acknowledgement]) -> Verdict:
    unused = {_identity(each): each for each in acknowledgements}
    given = set(unused)
    problems, acknowledged = [], []
    for change in changes:
        if isinstance(change, Problem):
            problems.append(change)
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
            acknowledged.append(Consequence(change.key, redacted(message)))
        else:
            problems.append(Problem(change.key, NOT_SHOWN, message))
    return Verdict(problems, list(unused.values()), acknowledged)


def _identity(change: Change | Acknowledgement) -> tuple[str, str, str]:
    """As a refusal can show it, so that the line which it offers matches."""
    return change.key, redacted(change.old), redacted(change.new)


def _line(change: Change) -> str:
    key, old, new = _identity(change)
    return f"{{key: {key}, old: {json.dumps(old)}, new: {json.dumps(new)}}}"
