"""The policy exemptions that imported entries need, under the program's resource names."""

from collections.abc import Iterator

from eks_platform_core.aws import CLUSTER_ADMIN, principal

from .entry import Entry


def exemptions(entries: list[Entry], account: str) -> list[dict[str, str]]:
    return [
        {"rule": rule, "resource": resource, "reason": reason}
        for entry in entries
        for rule, resource, reason in _needed(entry, account)
    ]


def _needed(entry: Entry, account: str) -> Iterator[tuple[str, str, str]]:
    who, name = principal(entry.arn), f"cluster-{entry.identity}"
    if who and who.kind == "user":
        yield "access-roles-only", name, "This IAM user was in aws-auth, and has no role yet."
        if entry.is_admin:
            yield "access-cluster-admin", f"{name}/{CLUSTER_ADMIN}", "This IAM user was an admin in aws-auth."
    if who and who.account != account and entry.is_admin:
        reason = f"It was an admin in aws-auth, from outside the cluster's account, {account}."
        yield "access-cluster-admin-origin", f"{name}/{CLUSTER_ADMIN}", reason
