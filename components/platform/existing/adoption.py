"""Which entries are there already, and which outlive the stack."""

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

_OF_EKS = "has an entry that EKS keeps for its nodes. Remove it from the stack: it works as it is."


@dataclass
class Adoption:
    facts: ClusterDescription
    settings: ClusterSettings
    deployed: DeployedComponent
    has_fence: bool = False
    _imports: dict[str, bool] = field(default_factory=dict)
    """By each principal's identity, once it was examined."""

    def __post_init__(self) -> None:
        self._entries, self._kept = self.deployed.all("AccessEntry"), set(self.deployed.all(KEPT))
        self._held = {identity(each["principalArn"]): name for name, each in self._entries.items()}

    def as_granted(self, entry: AccessEntry) -> AccessEntry:
        return entry.past_the_fence() if self.has_fence else entry

    def problems(self) -> Iterator[Problem]:
        """Of the stack file's entries."""
        keys = {arn: key for key, arn in self.settings.principals()}
        for entry in map(self.as_granted, self.settings.entries):
            found = self._examine(entry, f"{self.deployed.name}-{identity(entry.principal_arn)}")
            yield from (each.under("cluster", *keys[entry.principal_arn]) for each in found)
        new = [name for name, imported in self._imports.items() if not imported and name not in self._held]
        if new and self.facts.mode == "API_AND_CONFIG_MAP":
            message = (
                f"each new entry ({len(new)}) hides its principal's aws-auth line, and so takes away what "
                "only that line grants. To see what, first run: eks-platform access audit --aws-auth FILE"
            )
            yield ConfigWarning("cluster.access", NOT_SHOWN, message)

    def terms(self, resource: str, entry: AccessEntry, *, known: bool) -> ImportOptions:
        name = identity(entry.principal_arn)
        if known and name not in self._imports:  # The user's code grants it.
            _settle(self._examine(entry, resource))
        deployer = self.settings.deployer_role_arn
        # Without these the cluster could be left with no admin, or lose its nodes.
        vital = entry.type != "STANDARD" or (name == identity(deployer) if deployer else entry.is_admin)
        import_id = f"{self.facts.name}:{entry.principal_arn}" if self._imports.get(name) else None
        return ImportOptions(
            import_id, bool(import_id) or vital or (resource in self._entries and resource in self._kept)
        )

    def vet(self, resource: str, entry: AccessEntry) -> None:
        problems = only_errors(self._examine(entry, resource))
        if self._imports[identity(entry.principal_arn)]:
            message = "has an entry already, and an Output cannot adopt it. Pass the ARN as text."
            problems.append(Problem((), entry.principal_arn, message))
        _settle(problems)

    def _examine(self, entry: AccessEntry, resource: str) -> Iterator[Problem]:
        arn, name = entry.principal_arn, identity(entry.principal_arn)
        self._imports[name] = False
        if name in self._held or resource in self._entries:
            yield from self._edit_problems(entry, resource, self._held.get(name, resource))
            if name in self._held:
                return
        if name in map(identity, self.facts.node_roles):
            yield Problem((), arn, _OF_EKS)
            return
        live = try_lookup(aws.eks.get_access_entry, cluster_name=self.facts.name, principal_arn=arn)
        if isinstance(live, LookupFailure):
            if not live.not_found:
                message = f"AWS did not say whether it has an entry ({live.reason})."
                yield Problem((), arn, f"{message} Allow the caller eks:DescribeAccessEntry.")
        elif live.type == "FARGATE_LINUX":
            yield Problem((), arn, _OF_EKS)
        elif live.type != entry.type:
            delete = self.facts.command("delete-access-entry", "--principal-arn", shlex.quote(arn))
            message = (
                f"has an entry of type {live.type}, which cannot change. Declare that type, or run: {delete}"
            )
            yield Problem((), arn, message)
        else:
            self._imports[name] = True
            yield from self._adoption(entry, live)

    def _edit_problems(self, entry: AccessEntry, resource: str, holder: str) -> Iterator[Problem]:
        held = self._entries[holder]
        was = held["principalArn"], held.get("type") or "STANDARD"
        if holder != resource:
            message = (
                f"has its entry under the name {holder}, and EKS allows one. Grant it as before, or take "
                "that one out of the stack first, and add this one in a later run."
            )
            yield Problem((), entry.principal_arn, message)
        elif was != (entry.principal_arn, entry.type) and holder in self._kept:
            message = (
                f"would replace the {was[1]} entry of {was[0]}, which the stack never deletes. Take that one "
                "out of the stack and revoke it first, and add this one in a later run."
            )
            yield Problem((), entry.principal_arn, message)

    def _adoption(self, entry: AccessEntry, live: aws.eks.GetAccessEntryResult) -> Iterator[Problem]:
        arn, facts = entry.principal_arn, self.facts
        said = [
            "has an entry already, which this run adopts. Whatever made it must let go without deleting it."
        ]
        groups = sorted(live.kubernetes_groups or ())
        if entry.type == "STANDARD" and groups != entry.groups:
            old, new = ", ".join(groups), ", ".join(entry.groups)
            said.append(f"A second `up` changes its groups from [{old}] to [{new}].")
        if entry.username not in (None, live.user_name):
            said.append(f"A second `up` changes its username from {live.user_name} to {entry.username}.")
        names = "--cluster-name", facts.name, "--principal-arn", arn
        attached = try_aws_cli("eks", "list-associated-access-policies", *names, region=facts.region)
        if isinstance(attached, LookupFailure):
            said.append("Its policies could not be read: `eks-platform access audit` compares them.")
        for each in () if isinstance(attached, LookupFailure) else attached["associatedAccessPolicies"]:
            policy = each["policyArn"].rpartition("/")[2]
            scope = sorted(at(each, "accessScope.namespaces") or ()) or None
            if policy not in entry.scopes:
                command = disassociation(facts.region, facts.name, arn, each["policyArn"])
                said.append(f"It keeps {policy}, unless you run `{command}`.")
            elif scope != entry.scopes[policy]:
                old, new = (
                    ", ".join(these or ["the whole cluster"]) for these in (scope, entry.scopes[policy])
                )
                said.append(f"The scope of its {policy} goes from {old} to {new}.")
                if policy == CLUSTER_ADMIN and scope is None and not self.settings.admin_arns:
                    yield Problem((), arn, f"is an admin, and narrowing that {NO_ADMIN}")
        yield ConfigWarning((), arn, " ".join(said))


def _settle(problems: Iterable[Problem]) -> None:
    raise_or_warn((each.under("cluster", "grant") for each in problems), "The program's grant")
