"""Where the cluster's entries are not the stack's."""

import re
from collections.abc import Iterator
from dataclasses import replace

from eks_platform_core.aws import CLUSTER_ADMIN, identity, principal
from eks_platform_core.fence import ADMINS_GROUP

from .cluster import CONFIG_MAP, MIXED, Cluster
from .declared import Declared
from .entry import STANDARD, Entry, place
from .findings import Finding, note
from .iam import Iam

_DEPLOY = "Deploy the stack with --refresh."
_OF_AUTO_MODE = re.compile(r"AmazonEKS(BlockStorage|Compute|LoadBalancing|Networking)(Cluster)?Policy")


def with_real_names(declared: Declared, cluster: Cluster) -> list[Entry]:
    """The declared entries, with each placeholder replaced by the live ARN that fits it."""
    free = {entry.arn: entry for entry in cluster.entries}
    for entry in declared.entries:
        free.pop(entry.arn, None)
    entries = []
    for entry in declared.entries:
        pattern = declared.generated.get(entry.arn)
        fitting = [live for live in free.values() if pattern and re.fullmatch(pattern, live.arn)]
        if fitting:
            best = min(fitting, key=lambda live: live.grants != entry.grants)
            entry = replace(entry, arn=free.pop(best.arn).arn)
        entries.append(entry)
    return entries


def differences(declared: Declared, cluster: Cluster, iam: Iam) -> Iterator[Finding]:
    """With notes among them."""
    if cluster.mode == CONFIG_MAP:
        yield _without_entries(declared, cluster)
        return
    wanted = {entry.identity: entry for entry in declared.entries}
    for live in sorted(cluster.entries, key=lambda entry: entry.arn):
        if outlived := dead(live, iam):
            fix = "Delete the entry" + (", then deploy with --refresh:" if live.identity in wanted else ":")
            message = f"has an entry that lets nobody in: the principal was {outlived} since. {fix}"
            yield Finding(outlived, live.arn, message, _delete(live, cluster))
        elif live.identity in wanted:
            yield from _compared(wanted[live.identity], live, cluster)
        elif not _is_of_eks(live, cluster):
            yield from _undeclared(live, declared, cluster)
    for key in sorted(wanted.keys() - {live.identity for live in cluster.entries}):
        arn = wanted[key].arn
        subject = f"{arn} (a generated name, whose ending will differ)" if arn in declared.generated else arn
        yield Finding("missing", subject, f"is in the stack, and has no entry. {_DEPLOY}")
    foreign = {who.account for e in cluster.entries if (who := principal(e.arn)) and not iam.covers(who)}
    for account in sorted(foreign):
        message = "Only that account's IAM knows whether they were deleted or created again. Not checked."
        yield note(f"Principals of account {account}", message)


def dead(entry: Entry, iam: Iam) -> str:
    """An entry holds its principal's unique id, so a later one of the same name is somebody else."""
    who = principal(entry.arn)
    if not who or not iam.covers(who) or who.is_service_linked:
        return ""
    actual = iam.find(who)
    if actual is None:
        return "deleted"
    return "recreated" if actual.created and entry.created and actual.created > entry.created else ""


def _without_entries(declared: Declared, cluster: Cluster) -> Finding:
    subject, message = f"Cluster {cluster.name}", f"is in mode {CONFIG_MAP}, so it has no access entries."
    if not declared.entries:
        return note(subject, message)
    command = cluster.command("update-cluster-config", "--access-config", f"authenticationMode={MIXED}")
    return Finding("mode", subject, f"{message} For the stack's, take this step, which is one-way:", command)


def _compared(wanted: Entry, live: Entry, cluster: Cluster) -> Iterator[Finding]:
    def changed(message: str) -> Finding:
        return Finding("changed", live.arn, f"{message}. {_DEPLOY}")

    if wanted.type != live.type:
        yield changed(f"has an entry of type {live.type}, and the stack says {wanted.type}")
    elif live.type == STANDARD:  # EKS names nodes and gives them groups itself.
        # The fence's group gives an admin no access, and gives anyone else a way past the fence.
        idle = {ADMINS_GROUP} if wanted.policies.get(CLUSTER_ADMIN, ()) is None else set()
        for group in sorted(live.groups - wanted.groups - idle):
            yield changed(f"is in the group {group}, which the stack does not give it")
        for group in sorted(wanted.groups - live.groups - idle):
            yield changed(f"is not in the group {group}, which the stack gives it")
        who = principal(live.arn)
        if wanted.username and wanted.username != live.username:
            yield changed(f"has the username {live.username}, and the stack says {wanted.username}")
        elif not wanted.username and who and live.username not in ("", who.caller_arn()):
            yield note(live.arn, f"has the username {live.username}, which stays while the stack sets none.")
    for name in sorted(wanted.policies | live.policies):
        if name not in live.policies:
            yield Finding("missing", live.arn, f"lacks {name} {place(wanted.policies[name])}. {_DEPLOY}")
        elif name not in wanted.policies:
            policy = f"arn:{live.arn.split(':')[1]}:eks::aws:cluster-access-policy/{name}"
            yield Finding(
                "extra",
                live.arn,
                f"has {name} {place(live.policies[name])}, which is not in the stack. Add it, or run:",
                cluster.command(
                    "disassociate-access-policy", "--principal-arn", live.arn, "--policy-arn", policy
                ),
            )
        elif live.policies[name] != wanted.policies[name]:
            has, says = place(live.policies[name]), place(wanted.policies[name])
            yield changed(f"has {name} {has}, and the stack says {says}")


def _is_of_eks(live: Entry, cluster: Cluster) -> bool:
    """Only in the form that EKS gives it: more than that was added by somebody."""
    who = principal(live.arn)
    if who and who.path.startswith("/aws-service-role/"):  # Nobody else can make such an entry.
        return True
    if live.type != STANDARD:
        is_bare = live.policies.keys() <= {"AmazonEKSAutoNodePolicy"}
        return is_bare and live.identity in map(identity, cluster.node_roles)
    is_bare = not live.groups and all(map(_OF_AUTO_MODE.fullmatch, live.policies))
    return is_bare and live.identity == identity(cluster.auto_mode_role)


def _undeclared(live: Entry, declared: Declared, cluster: Cluster) -> Iterator[Finding]:
    # EKS does not say who created a cluster, but makes that entry before anybody can make another.
    is_plain_admin = live.policies == {CLUSTER_ADMIN: None} and not live.groups
    others = (e for e in cluster.entries if e.type == STANDARD and not _is_of_eks(e, cluster))
    is_first = is_plain_admin and live is min(others, key=lambda e: e.created.timestamp() if e.created else 0)
    if is_plain_admin and declared.creator and identity(declared.creator) == live.identity:
        return
    if is_first and declared.creator == "":
        yield note(live.arn, "is an administrator, and taken for the cluster's creator: its entry is oldest.")
        return
    hint = " It may be the cluster's creator." * is_first
    message = f"is not in the stack, and has an entry with {live.grants}.{hint} Add it to the stack, or run:"
    yield Finding("extra", live.arn, message, _delete(live, cluster))


def _delete(live: Entry, cluster: Cluster) -> str:
    return cluster.command("delete-access-entry", "--principal-arn", live.arn)
