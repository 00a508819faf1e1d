"""What stands between the cluster and the step to mode API, after which aws-auth counts for nothing."""

from collections.abc import Iterator
from dataclasses import replace

from eks_platform_core.aws import identity

from .aws_auth import EXPORT, AwsAuth
from .cluster import CONFIG_MAP, Cluster
from .differences import dead
from .entry import STANDARD, Entry
from .equivalent import is_of_nodes, lacks
from .findings import Finding
from .iam import Iam
from .matching import Match, in_force

_IF_MEANT = "Or, once nothing relies on that, remove the line from aws-auth."


def obstacles(aws_auth: AwsAuth, planned: list[Entry], cluster: Cluster, iam: Iam) -> Iterator[Finding]:
    """With notes among them."""
    matches, findings = in_force(aws_auth, iam)
    wanted = {entry.identity: entry for entry in planned}
    working = {entry.identity: entry for entry in cluster.entries if not dead(entry, iam)}
    of_eks = set(map(identity, cluster.node_roles))
    for match in matches:
        key = match.who.identity
        # The roles of EKS's own nodes are judged below, whether they have a line or not.
        if key in working or key not in of_eks or not is_of_nodes(match.line):
            yield from _losses(match, wanted.get(key), working.get(key))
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
    for arn, holder in sorted(cluster.node_roles.items()):
        if identity(arn) not in working or working[identity(arn)].type == STANDARD:
            message = f"is the role of {holder}, and has no working entry of a node's type. Create one."
            yield Finding("loses", arn, message)
    if not any(entry.is_admin for entry in working.values()):
        yield Finding("loses", subject, "has no working entry of an administrator. Deploy one first.")


def _losses(match: Match, wanted: Entry | None, live: Entry | None) -> Iterator[Finding]:
    subject = str(match.line)
    if wanted and live:  # An entry keeps its username unless the stack sets one.
        wanted = replace(wanted, username=wanted.username or live.username)
    if wanted and (short := lacks(wanted, match)):
        message = f"is hidden by the stack's entry once that is deployed, and the entry lacks {short}."
        yield Finding("revoked", subject, f"{message} Add what an entry can have. {_IF_MEANT}")
    elif live and (short := lacks(live, match)):
        message = f"is hidden by the cluster's entry, which lacks {short}."
        yield Finding("revoked", subject, f"{message} Deploy an entry that has it. {_IF_MEANT}")
    elif wanted and not live:
        message = "has an equal entry in the stack, and no working one in the cluster yet. Deploy the stack."
        yield Finding("pending", subject, message)
    elif not live:
        fix = "Only its service can make one." if match.who.is_service_linked else "Add one to the stack."
        yield Finding("loses", subject, f"has no working entry, so no access in mode API. {fix} {_IF_MEANT}")
