"""Finds what blocks the switch to mode API, in which EKS ignores aws-auth."""

from collections.abc import Iterator
from dataclasses import replace

from eks_platform_core.aws import identity

from .aws_auth import EXPORT, AwsAuth
from .cluster import CONFIG_MAP, Cluster
from .differences import stale_reason
from .entry import STANDARD, Entry
from .equivalent import is_node_line, missing_grants
from .findings import Finding
from .iam import Iam
from .matching import Match, effective_lines

_OR_REMOVE = "Or, once nothing relies on that, remove the line from aws-auth."


def obstacles(aws_auth: AwsAuth, declared: list[Entry], cluster: Cluster, iam: Iam) -> Iterator[Finding]:
    matches, findings = effective_lines(aws_auth, iam)
    planned = {entry.identity: entry for entry in declared}
    working = {entry.identity: entry for entry in cluster.entries if not stale_reason(entry, iam)}
    node_roles = set(map(identity, cluster.node_roles))
    for match in matches:
        key = match.who.identity
        # The roles of EKS-managed nodes are checked below, whether they have a line or not.
        if key in working or key not in node_roles or not is_node_line(match.line):
            yield from _losses(match, planned.get(key), working.get(key))
    yield from findings

    if not aws_auth.is_whole:
        yield Finding("unclear", "The file", "is one list of aws-auth, which may have more. Give:", EXPORT)
    subject = f"Cluster {cluster.name}"
    if cluster.status != "ACTIVE":
        yield Finding("unclear", subject, f"is {cluster.status}. Run this again once it is ACTIVE.")
    if cluster.mode == CONFIG_MAP:
        message = f"is in mode {CONFIG_MAP}. API_AND_CONFIG_MAP comes first, then the entries, and then API."
        yield Finding("mode", subject, message)
        return
    for arn, owner in sorted(cluster.node_roles.items()):
        if identity(arn) not in working or working[identity(arn)].type == STANDARD:
            message = f"is the role of {owner}, and has no working entry of a node's type. Create one."
            yield Finding("loses", arn, message)
    if not any(entry.is_admin for entry in working.values()):
        yield Finding("loses", subject, "has no working entry of an administrator. Deploy one first.")


def _losses(match: Match, planned: Entry | None, live: Entry | None) -> Iterator[Finding]:
    subject = str(match.line)
    if planned and live:  # An entry keeps its username unless the stack sets one.
        planned = replace(planned, username=planned.username or live.username)
    if planned and (missing := missing_grants(planned, match)):
        message = f"is hidden by the stack's entry once that is deployed, and the entry lacks {missing}."
        yield Finding("revoked", subject, f"{message} Add what an entry can have. {_OR_REMOVE}")
    elif live and (missing := missing_grants(live, match)):
        message = f"is hidden by the cluster's entry, which lacks {missing}."
        yield Finding("revoked", subject, f"{message} Deploy an entry that has it. {_OR_REMOVE}")
    elif planned and not live:
        message = "has an equal entry in the stack, and no working one in the cluster yet. Deploy the stack."
        yield Finding("pending", subject, message)
    elif not live:
        fix = "Only its service can make one." if match.who.is_service_linked else "Add one to the stack."
        yield Finding("loses", subject, f"has no working entry, so no access in mode API. {fix} {_OR_REMOVE}")
