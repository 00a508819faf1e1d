"""Access that stays in force after its grant leaves the stack."""

import shlex
from collections.abc import Iterator, Mapping

from eks_platform_core.aws import CLUSTER_ADMIN, identity
from eks_platform_core.keys import at

from ...base.checks.change import Change, Destructive, Impossible
from ...base.checks.context import CheckContext
from ..settings.access import AccessEntry
from ..settings.cluster import ClusterSettings

KEY = "cluster.access"
KEPT = "eks-platform:cluster:Kept"
"""Marks, by name, an entry that Pulumi never deletes. The guard cannot read that option itself."""
IN_STACK_FILE = "inStackFile"
"""The marker's output: whether the stack file made the grant, and not the user's code."""

NO_ADMIN = (
    "may leave the cluster with no admin. First set deployerRoleArn, or add an entry with grant: admin."
)
_AWS_AUTH_APPLIES = (
    "once its entry is deleted, any aws-auth line for it applies again. First remove that line: "
    "kubectl -n kube-system edit configmap aws-auth."
)


def unrevoked_grants(
    settings: ClusterSettings, context: CheckContext, grants: Mapping[str, AccessEntry] | None
) -> Iterator[Change]:
    """`grants` is None before the user's code has run. Then only the stack file's are checked."""
    deployed, region = context.deployed.of("cluster"), context.account.region
    kept, entries = deployed.all(KEPT), deployed.all("AccessEntry")
    if grants is None:
        kept = {name: mark for name, mark in kept.items() if mark.get(IN_STACK_FILE)}
        grants = _stack_file_grants(settings)
    for name in sorted(kept.keys() & entries.keys() - grants.keys()):
        arn = entries[name]["principalArn"]
        command = _command("delete-access-entry", region, context.cluster_name, arn)
        message = f"its entry outlives the stack, so it keeps its access. Afterwards run `{command}`."
        yield Destructive(KEY, arn, "not revoked", message)
    for name, association in sorted(deployed.all("AccessPolicyAssociation").items()):
        entry, _, policy = name.rpartition("/")
        if entry in kept and entry in grants and policy not in grants[entry].scopes:
            arn = association["principalArn"]
            command = disassociation(region, context.cluster_name, arn, association["policyArn"])
            message = (
                f"the entry's policies outlive the stack, so it keeps this one. Afterwards run `{command}`."
            )
            yield Destructive(KEY, f"{policy} of {arn}", "not revoked", message)


def last_admin(
    settings: ClusterSettings, context: CheckContext, grants: Mapping[str, AccessEntry]
) -> Iterator[Change]:
    """A new scope overwrites the old, even where the stack deletes nothing."""
    if any(grant.is_admin for grant in grants.values()):
        return
    for name, association in context.deployed.of("cluster").all("AccessPolicyAssociation").items():
        entry, _, policy = name.rpartition("/")
        was_admin = policy == CLUSTER_ADMIN and at(association, "accessScope.type") == "cluster"
        if settings.existing and was_admin and entry in grants and policy in grants[entry].scopes:
            yield Impossible(KEY, f"the admin {association['principalArn']}", "some namespaces", NO_ADMIN)


def aws_auth_fallbacks(
    settings: ClusterSettings, context: CheckContext, grants: Mapping[str, AccessEntry]
) -> Iterator[Change]:
    if settings.authentication_mode != "API_AND_CONFIG_MAP" or context.renames_cluster:
        return
    deployed = context.deployed.of("cluster")
    kept = deployed.all(KEPT)
    staying = {identity(grant.principal_arn) for grant in grants.values()}
    for name, entry in sorted(deployed.all("AccessEntry").items()):
        # Nodes need their aws-auth line, and lose their entry only to go back to it.
        is_standard = (entry.get("type") or "STANDARD") == "STANDARD"
        is_deleted = name not in grants and name not in kept
        if is_standard and is_deleted and identity(entry["principalArn"]) not in staying:
            yield Destructive(KEY, entry["principalArn"], "left to aws-auth", _AWS_AUTH_APPLIES)


def kept_usernames(
    settings: ClusterSettings, context: CheckContext, grants: Mapping[str, AccessEntry] | None
) -> Iterator[Change]:
    """The provider treats an omitted username as one that EKS chose, and changes nothing."""
    grants = _stack_file_grants(settings) if grants is None else grants
    for entry in () if context.renames_cluster else context.deployed.of("cluster").resources:
        username, grant = at(context.deployed.inputs.get(entry.urn), "userName"), grants.get(entry.name)
        if isinstance(username, str) and grant and grant.type == "STANDARD" and not grant.username:
            message = (
                "EKS keeps that username, with all that RBAC binds to it. State another, or remove the entry "
                "in one run and add it in the next."
            )
            old = f"username {username} of {entry.outputs['principalArn']}"
            yield Destructive(KEY, old, "not removed", message)


def _stack_file_grants(settings: ClusterSettings) -> dict[str, AccessEntry]:
    return {f"cluster-{identity(entry.principal_arn)}": entry for entry in settings.entries}


def disassociation(region: str, cluster: str, principal_arn: str, policy_arn: str) -> str:
    return _command("disassociate-access-policy", region, cluster, principal_arn, "--policy-arn", policy_arn)


def _command(verb: str, region: str, cluster: str, principal_arn: str, *flags: str) -> str:
    target = "--region", region, "--cluster-name", cluster, "--principal-arn", principal_arn
    return shlex.join(["aws", "eks", verb, *target, *flags])
