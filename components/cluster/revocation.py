"""Grants that leave the stack, and are not revoked by that."""

import shlex
from collections.abc import Iterator, Mapping

from ..common.problems import Doubt
from ..guard.change import Change, Destructive, Run
from .access import Grant
from .principals import identity

KEY = "cluster.access"
KEPT = "eks-platform:cluster:Kept"
"""A component with the name of an entry that Pulumi never deletes. The guard cannot read that option."""

_REVIVES = (
    "any aws-auth line for it applies again. Remove that too: kubectl -n kube-system edit configmap aws-auth"
)


def unrevoked(run: Run, grants: Mapping[str, Grant]) -> Iterator[Change]:
    own, region = run.deployed.of("cluster"), run.stack.account.region
    kept, entries = own.all(KEPT), own.all("AccessEntry")
    for name in sorted(kept.keys() & entries.keys() - grants.keys()):
        arn = entries[name]["principalArn"]
        command = _command("delete-access-entry", region, run.cluster_name, arn)
        message = f"its entry outlives the stack, so it keeps its access. Afterwards run `{command}`."
        yield Destructive(KEY, arn, "not revoked", message)
    for name, association in sorted(own.all("AccessPolicyAssociation").items()):
        entry, _, policy = name.rpartition("/")
        if entry in kept and entry in grants and policy not in grants[entry].settings.scopes:
            arn = association["principalArn"]
            command = disassociation(region, run.cluster_name, arn, association["policyArn"])
            message = (
                f"the entry's policies outlive the stack, so it keeps this one. Afterwards run `{command}`."
            )
            yield Destructive(KEY, f"{policy} of {arn}", "not revoked", message)


def revived(run: Run, grants: Mapping[str, Grant]) -> Iterator[Doubt]:
    if run.settings.cluster.authentication_mode != "API_AND_CONFIG_MAP" or run.renames_cluster:
        return
    staying = {identity(grant.settings.principal_arn) for grant in grants.values()}
    for name, entry in sorted(run.deployed.of("cluster").all("AccessEntry").items()):
        if name not in grants and identity(entry["principalArn"]) not in staying:
            yield Doubt(
                KEY, entry["principalArn"], f"leaves the stack. Once its entry is deleted, {_REVIVES}"
            )


def disassociation(region: str, cluster: str, principal_arn: str, policy_arn: str) -> str:
    return _command("disassociate-access-policy", region, cluster, principal_arn, "--policy-arn", policy_arn)


def _command(verb: str, region: str, cluster: str, principal_arn: str, *more: str) -> str:
    where = "--region", region, "--cluster-name", cluster, "--principal-arn", principal_arn
    return shlex.join(["aws", "eks", verb, *where, *more])
