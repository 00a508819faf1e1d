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
        yield Finding(
            "unclear",
            "The file",
            "holds only one of aws-auth's lists, and there may be others. Pass the output of:",
            EXPORT,
        )
    subject = f"Cluster {cluster.name}"
    if cluster.status != "ACTIVE":
        yield Finding("unclear", subject, f"is {cluster.status}. Run this again once it is ACTIVE.")
    if cluster.mode == CONFIG_MAP:
        message = (
            f"uses authentication mode {CONFIG_MAP}. Switch to API_AND_CONFIG_MAP first, then create the "
            "access entries, and then switch to API."
        )
        yield Finding("mode", subject, message)
        return
    for arn, owner in sorted(cluster.node_roles.items()):
        if identity(arn) not in working or working[identity(arn)].type == STANDARD:
            message = f"is the role of {owner}, but has no working access entry of a node type. Create one."
            yield Finding("loses", arn, message)
    if not any(entry.is_admin for entry in working.values()):
        yield Finding("loses", subject, "has no working access entry for an administrator. Deploy one first.")


def _losses(match: Match, planned: Entry | None, live: Entry | None) -> Iterator[Finding]:
    subject = str(match.line)
    if planned and live:  # An entry keeps its username unless the stack sets one.
        planned = replace(planned, username=planned.username or live.username)
    if planned and (missing := missing_grants(planned, match)):
        message = (
            "will be overridden by the stack's access entry once that is deployed, and the entry lacks "
            f"{missing}."
        )
        yield Finding(
            "revoked", subject, f"{message} Add the missing parts that access entries support. {_OR_REMOVE}"
        )
    elif live and (missing := missing_grants(live, match)):
        message = f"is overridden by the cluster's access entry, which lacks {missing}."
        yield Finding(
            "revoked", subject, f"{message} Deploy an entry that includes what is missing. {_OR_REMOVE}"
        )
    elif planned and not live:
        message = (
            "has an equivalent access entry in the stack, but no working one in the cluster yet. Deploy "
            "the stack."
        )
        yield Finding("pending", subject, message)
    elif not live:
        fix = (
            "Only its AWS service can create one." if match.who.is_service_linked else "Add one to the stack."
        )
        yield Finding(
            "loses",
            subject,
            f"has no working access entry, so it loses access in mode API. {fix} {_OR_REMOVE}",
        )
