"""Decides which access entries to import, and which outlive the stack."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import pulumi_aws as aws

from eks_platform_core.aws import CLUSTER_ADMIN, identity
from eks_platform_core.keys import at

from ...base.aws.lookup import LookupFailure, try_aws_cli, try_lookup
from ...base.checks.deployed import DeployedComponent
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem, only_errors, raise_or_warn
from ...cluster.access.entries import ImportOptions
from ...cluster.access.revocation import KEPT, NO_ADMIN, disassociation
from ...cluster.settings.access import AccessEntry
from ...cluster.settings.cluster import ClusterSettings
from .description import ClusterDescription

_MANAGED_BY_EKS = "has an entry that EKS keeps for its nodes. Remove it from the stack: it works as it is."


@dataclass
class Adoption:
    cluster: ClusterDescription
    settings: ClusterSettings
    deployed: DeployedComponent
    has_fence: bool = False
    _imports: dict[str, bool] = field(default_factory=dict)
    """Maps each examined principal's identity to whether its entry is imported."""

    def __post_init__(self) -> None:
        self._entries, self._kept = self.deployed.all("AccessEntry"), set(self.deployed.all(KEPT))
        self._names = {identity(entry["principalArn"]): name for name, entry in self._entries.items()}

    def as_granted(self, entry: AccessEntry) -> AccessEntry:
        return entry.with_admins_group() if self.has_fence else entry

    def problems(self) -> Iterator[Problem]:
        keys = {arn: key for key, arn in self.settings.principals()}
        for entry in map(self.as_granted, self.settings.entries):
            for problem in self._examine(entry, f"{self.deployed.name}-{identity(entry.principal_arn)}"):
                yield problem.under("cluster", *keys[entry.principal_arn])
        new = [name for name, imported in self._imports.items() if not imported and name not in self._names]
        if new and self.cluster.mode == "API_AND_CONFIG_MAP":
            message = (
                f"each new entry ({len(new)}) hides its principal's aws-auth line, and so takes away what "
                "only that line grants. To see what, first run: eks-platform access audit --aws-auth FILE"
            )
            yield ConfigWarning("cluster.access", NOT_SHOWN, message)

    def import_options(self, resource: str, entry: AccessEntry, *, known: bool) -> ImportOptions:
        name = identity(entry.principal_arn)
        if known and name not in self._imports:  # The user's code grants it.
            _raise_or_warn(self._examine(entry, resource))
        deployer = self.settings.deployer_role_arn
        # Without these the cluster could be left with no admin, or lose its nodes.
        vital = entry.type != "STANDARD" or (name == identity(deployer) if deployer else entry.is_admin)
        import_id = f"{self.cluster.name}:{entry.principal_arn}" if self._imports.get(name) else None
        was_kept = resource in self._entries and resource in self._kept
        return ImportOptions(import_id, bool(import_id) or vital or was_kept)

    def check_late_principal(self, resource: str, entry: AccessEntry) -> None:
        problems = only_errors(self._examine(entry, resource))
        if self._imports[identity(entry.principal_arn)]:
            message = "has an entry already, and an Output cannot adopt it. Pass the ARN as text."
            problems.append(Problem((), entry.principal_arn, message))
        _raise_or_warn(problems)

    def _examine(self, entry: AccessEntry, resource: str) -> Iterator[Problem]:
        arn, name = entry.principal_arn, identity(entry.principal_arn)
        self._imports[name] = False
        if name in self._names or resource in self._entries:
            yield from self._change_problems(entry, resource, self._names.get(name, resource))
            if name in self._names:
                return
        if name in map(identity, self.cluster.node_roles):
            yield Problem((), arn, _MANAGED_BY_EKS)
            return
        live = try_lookup(aws.eks.get_access_entry, cluster_name=self.cluster.name, principal_arn=arn)
        if isinstance(live, LookupFailure):
            if not live.not_found:
                message = f"AWS did not say whether it has an entry ({live.reason})."
                yield Problem((), arn, f"{message} Allow the caller eks:DescribeAccessEntry.")
        elif live.type == "FARGATE_LINUX":
            yield Problem((), arn, _MANAGED_BY_EKS)
        elif live.type != entry.type:
            delete = self.cluster.command("delete-access-entry", "--principal-arn", shlex.quote(arn))
            message = (
                f"has an entry of type {live.type}, which cannot change. Declare that type, or run: {delete}"
            )
            yield Problem((), arn, message)
        else:
            self._imports[name] = True
            yield from self._import_problems(entry, live)

    def _change_problems(self, entry: AccessEntry, resource: str, old_name: str) -> Iterator[Problem]:
        deployed = self._entries[old_name]
        old_arn, old_type = deployed["principalArn"], deployed.get("type") or "STANDARD"
        if old_name != resource:
            message = (
                f"has its entry under the name {old_name}, and EKS allows one. Grant it as before, or take "
                "that one out of the stack first, and add this one in a later run."
            )
            yield Problem((), entry.principal_arn, message)
        elif (old_arn, old_type) != (entry.principal_arn, entry.type) and old_name in self._kept:
            message = (
                f"would replace the {old_type} entry of {old_arn}, which the stack never deletes. Take that "
                "one out of the stack and revoke it first, and add this one in a later run."
            )
            yield Problem((), entry.principal_arn, message)

    def _import_problems(self, entry: AccessEntry, live: aws.eks.GetAccessEntryResult) -> Iterator[Problem]:
        arn, cluster = entry.principal_arn, self.cluster
        notes = [
            "has an entry already, which this run adopts. Whatever made it must let go without deleting it."
        ]
        groups = sorted(live.kubernetes_groups or ())
        if entry.type == "STANDARD" and groups != entry.groups:
            old, new = ", ".join(groups), ", ".join(entry.groups)
            notes.append(f"A second `up` changes its groups from [{old}] to [{new}].")
        if entry.username not in (None, live.user_name):
            notes.append(f"A second `up` changes its username from {live.user_name} to {entry.username}.")
        names = "--cluster-name", cluster.name, "--principal-arn", arn
        response = try_aws_cli("eks", "list-associated-access-policies", *names, region=cluster.region)
        if isinstance(response, LookupFailure):
            notes.append("Its policies could not be read: `eks-platform access audit` compares them.")
            response = {"associatedAccessPolicies": []}
        for association in response["associatedAccessPolicies"]:
            policy = association["policyArn"].rpartition("/")[2]
            scope = sorted(at(association, "accessScope.namespaces") or ()) or None
            if policy not in entry.scopes:
                command = disassociation(cluster.region, cluster.name, arn, association["policyArn"])
                notes.append(f"It keeps {policy}, unless you run `{command}`.")
            elif scope != entry.scopes[policy]:
                old, new = (
                    ", ".join(names or ["the whole cluster"]) for names in (scope, entry.scopes[policy])
                )
                notes.append(f"The scope of its {policy} goes from {old} to {new}.")
                if policy == CLUSTER_ADMIN and scope is None and not self.settings.admin_arns:
                    yield Problem((), arn, f"is an admin, and narrowing that {NO_ADMIN}")
        yield ConfigWarning((), arn, " ".join(notes))


def _raise_or_warn(problems: Iterable[Problem]) -> None:
    raise_or_warn((problem.under("cluster", "grant") for problem in problems), "The program's grant")
