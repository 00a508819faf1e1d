"""Finds the differences between the cluster's access entries and the stack's."""

import re
from collections.abc import Iterator
from dataclasses import replace

from eks_platform_core.aws import CLUSTER_ADMIN, identity, principal
from eks_platform_core.fence import ADMINS_GROUP

from .cluster import CONFIG_MAP, MIXED, Cluster
from .declared import DeclaredAccess
from .entry import STANDARD, Entry, scope_text
from .findings import Finding, note
from .iam import Iam

_DEPLOY = "Deploy the stack with --refresh."
_AUTO_MODE_POLICY = re.compile(r"AmazonEKS(BlockStorage|Compute|LoadBalancing|Networking)(Cluster)?Policy")


def with_real_names(declared: DeclaredAccess, cluster: Cluster) -> list[Entry]:
    """Replaces each placeholder ARN with the live ARN that matches it."""
    declared_arns = {entry.arn for entry in declared.entries}
    unmatched = {live.arn: live for live in cluster.entries if live.arn not in declared_arns}
    entries = []
    for entry in declared.entries:
        pattern = declared.generated.get(entry.arn)
        if candidates := [live for live in unmatched.values() if pattern and re.fullmatch(pattern, live.arn)]:
            best = min(candidates, key=lambda live: live.grants != entry.grants)
            entry = replace(entry, arn=unmatched.pop(best.arn).arn)
        entries.append(entry)
    return entries


def differences(declared: DeclaredAccess, cluster: Cluster, iam: Iam) -> Iterator[Finding]:
    if cluster.mode == CONFIG_MAP:
        yield _config_map_finding(declared, cluster)
        return
    planned = {entry.identity: entry for entry in declared.entries}
    for live in sorted(cluster.entries, key=lambda entry: entry.arn):
        if reason := stale_reason(live, iam):
            fix = "Delete the entry" + (", then deploy with --refresh:" if live.identity in planned else ":")
            message = (
                f"has an access entry that no longer works, because the IAM principal was {reason} after "
                f"the entry was created. {fix}"
            )
            yield Finding(reason, live.arn, message, _delete_command(live, cluster))
        elif live.identity in planned:
            yield from _compare(planned[live.identity], live, cluster)
        elif not _is_eks_managed(live, cluster):
            yield from _undeclared(live, declared, cluster)
    for key in sorted(planned.keys() - {live.identity for live in cluster.entries}):
        arn = planned[key].arn
        subject = f"{arn} (a generated name, whose suffix will differ)" if arn in declared.generated else arn
        yield Finding(
            "missing", subject, f"is in the stack, but has no access entry in the cluster. {_DEPLOY}"
        )
    foreign = {who.account for e in cluster.entries if (who := principal(e.arn)) and not iam.covers(who)}
    for account in sorted(foreign):
        message = "Not checked for deleted or recreated principals, which needs access to that account's IAM."
        yield note(f"Principals of account {account}", message)


def stale_reason(entry: Entry, iam: Iam) -> str:
    """Returns "deleted", "recreated" or "". An entry is bound to its principal's unique id, not its name."""
    who = principal(entry.arn)
    if not who or not iam.covers(who) or who.is_service_linked:
        return ""
    actual = iam.find(who)
    if actual is None:
        return "deleted"
    return "recreated" if actual.created and entry.created and actual.created > entry.created else ""


def _config_map_finding(declared: DeclaredAccess, cluster: Cluster) -> Finding:
    subject, message = (
        f"Cluster {cluster.name}",
        f"uses authentication mode {CONFIG_MAP}, so it has no access entries.",
    )
    if not declared.entries:
        return note(subject, message)
    command = cluster.command("update-cluster-config", "--access-config", f"authenticationMode={MIXED}")
    return Finding(
        "mode",
        subject,
        f"{message} To enable the stack's entries, run this command, which cannot be undone:",
        command,
    )


def _compare(planned: Entry, live: Entry, cluster: Cluster) -> Iterator[Finding]:
    def changed(message: str) -> Finding:
        return Finding("changed", live.arn, f"{message}. {_DEPLOY}")

    if planned.type != live.type:
        yield changed(f"has an entry of type {live.type}, but the stack declares {planned.type}")
    elif live.type == STANDARD:  # EKS names nodes and gives them groups itself.
        # The fence's group gives an admin no access, and gives anyone else a way past the fence.
        ignored = {ADMINS_GROUP} if planned.is_admin else set()
        for group in sorted(live.groups - planned.groups - ignored):
            yield changed(f"is in the group {group}, which the stack does not give it")
        for group in sorted(planned.groups - live.groups - ignored):
            yield changed(f"is not in the group {group}, which the stack gives it")
        who = principal(live.arn)
        if planned.username and planned.username != live.username:
            yield changed(f"has the username {live.username}, but the stack declares {planned.username}")
        elif not planned.username and who and live.username not in ("", who.caller_arn()):
            yield note(
                live.arn,
                f"has the username {live.username}, which is kept as long as the stack sets no username.",
            )
    for name in sorted(planned.policies | live.policies):
        actual, expected = scope_text(live.policies.get(name)), scope_text(planned.policies.get(name))
        if name not in live.policies:
            yield Finding("missing", live.arn, f"lacks {name} {expected}. {_DEPLOY}")
        elif name not in planned.policies:
            policy = f"arn:{live.arn.split(':')[1]}:eks::aws:cluster-access-policy/{name}"
            flags = "--principal-arn", live.arn, "--policy-arn", policy
            message = f"has {name} {actual}, which is not in the stack. Add it, or run:"
            yield Finding("extra", live.arn, message, cluster.command("disassociate-access-policy", *flags))
        elif live.policies[name] != planned.policies[name]:
            yield changed(f"has {name} {actual}, but the stack grants it {expected}")


def _is_eks_managed(live: Entry, cluster: Cluster) -> bool:
    """An entry counts only in the form that EKS gives it: anything more was added by somebody."""
    who = principal(live.arn)
    if who and who.path.startswith("/aws-service-role/"):  # Nobody else can make such an entry.
        return True
    if live.type != STANDARD:
        is_bare = live.policies.keys() <= {"AmazonEKSAutoNodePolicy"}
        return is_bare and live.identity in map(identity, cluster.node_roles)
    is_bare = not live.groups and all(map(_AUTO_MODE_POLICY.fullmatch, live.policies))
    return is_bare and live.identity == identity(cluster.auto_mode_role)


def _undeclared(live: Entry, declared: DeclaredAccess, cluster: Cluster) -> Iterator[Finding]:
    # EKS does not say who created a cluster, but makes that entry before anybody can make another.
    is_plain_admin = live.policies == {CLUSTER_ADMIN: None} and not live.groups
    others = (e for e in cluster.entries if e.type == STANDARD and not _is_eks_managed(e, cluster))
    is_first = is_plain_admin and live is min(others, key=lambda e: e.created.timestamp() if e.created else 0)
    if is_plain_admin and declared.creator and identity(declared.creator) == live.identity:
        return
    if is_first and declared.creator == "":
        yield note(
            live.arn,
            "is an administrator, and is assumed to be the cluster's creator because its access entry is "
            "the oldest.",
        )
        return
    hint = " It may be the cluster's creator." if is_first else ""
    message = (
        f"is not in the stack, but has an access entry with {live.grants}.{hint} Add it to the stack, or run:"
    )
    yield Finding("extra", live.arn, message, _delete_command(live, cluster))


def _delete_command(live: Entry, cluster: Cluster) -> str:
    return cluster.command("delete-access-entry", "--principal-arn", live.arn)
