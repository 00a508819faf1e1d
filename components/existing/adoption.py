"""Which entries are there already, and which outlive the stack."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

import pulumi_aws as aws

from ..cluster.access import Terms
from ..cluster.access_settings import AccessEntry
from ..cluster.principals import identity
from ..cluster.revocation import KEPT, disassociation
from ..cluster.settings import ClusterSettings
from ..common.look_up import Unanswered, ask, ask_cli
from ..common.problems import NOT_SHOWN, Doubt, Problem
from ..guard.deployed import Outputs, Part
from ..stack import settle
from .facts import Facts

_OF_EKS = "has an entry that EKS keeps for its nodes. Remove it from the stack: it works as it is."


@dataclass
class Adoption:
    facts: Facts
    settings: ClusterSettings
    deployed: Part
    _imports: dict[str, bool] = field(default_factory=dict)
    """By each principal's identity, once it was examined."""

    def __post_init__(self) -> None:
        self._held = {
            identity(each["principalArn"]): each for each in self.deployed.all("AccessEntry").values()
        }
        self._kept = set(self.deployed.all(KEPT))

    def problems(self) -> Iterator[Problem]:
        """Of the stack file's entries."""
        keys = {arn: key for key, arn in self.settings.principals()}
        for entry in self.settings.entries:
            yield from (each.under("cluster", *keys[entry.principal_arn]) for each in self._examine(entry))
        new = [name for name, imported in self._imports.items() if not imported and name not in self._held]
        if new and self.facts.mode == "API_AND_CONFIG_MAP":
            message = (
                f"each new entry ({len(new)}) hides its principal's aws-auth line, and so takes away what "
                "only that line grants. To see what, first run: eks-platform access audit --aws-auth FILE"
            )
            yield Doubt("cluster.access", NOT_SHOWN, message)

    def terms(self, entry: AccessEntry) -> Terms:
        name = identity(entry.principal_arn)
        if name not in self._imports:  # The user's code grants it.
            settle((each.under("cluster", "grant") for each in self._examine(entry)), "The program's grant")
        deployer = self.settings.deployer_role_arn
        # Without these the cluster could be left with no admin, or lose its nodes.
        vital = entry.type != "STANDARD" or (name == identity(deployer) if deployer else entry.is_admin)
        import_id = f"{self.facts.name}:{entry.principal_arn}" if self._imports[name] else None
        return Terms(import_id, bool(import_id) or vital or self._is_kept(name))

    def _is_kept(self, name: str) -> bool:
        return name in self._held and f"{self.deployed.name}-{name}" in self._kept

    def _examine(self, entry: AccessEntry) -> Iterator[Problem]:
        arn, name = entry.principal_arn, identity(entry.principal_arn)
        self._imports[name] = False
        if name in self._held:
            yield from self._edit_problems(entry, self._held[name])
            return
        if name in map(identity, self.facts.node_roles):
            yield Problem((), arn, _OF_EKS)
            return
        live = ask(aws.eks.get_access_entry, cluster_name=self.facts.name, principal_arn=arn)
        if isinstance(live, Unanswered):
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
            yield Doubt((), arn, " ".join(self._consequences(entry, live)))

    def _edit_problems(self, entry: AccessEntry, held: Outputs) -> Iterator[Problem]:
        was = held["principalArn"], held.get("type") or "STANDARD"
        if was != (entry.principal_arn, entry.type) and self._is_kept(identity(entry.principal_arn)):
            message = (
                f"would replace the {was[1]} entry of {was[0]}, which the stack never deletes. Take that one "
                "out of the stack and revoke it first, and add this one in a later run."
            )
            yield Problem((), entry.principal_arn, message)

    def _consequences(self, entry: AccessEntry, live: aws.eks.GetAccessEntryResult) -> Iterator[str]:
        yield "has an entry already, which this run adopts. Whatever made it must let go without deleting it."
        groups = sorted(live.kubernetes_groups or ())
        if entry.type == "STANDARD" and groups != entry.groups:
            old, new = ", ".join(groups), ", ".join(entry.groups)
            yield f"A second `up` changes its groups from [{old}] to [{new}]."
        if entry.username not in (None, live.user_name):
            yield f"A second `up` changes its username from {live.user_name} to {entry.username}."
        names = "--cluster-name", self.facts.name, "--principal-arn", entry.principal_arn
        attached = ask_cli("eks", "list-associated-access-policies", *names, region=self.facts.region)
        if isinstance(attached, Unanswered):
            yield "It keeps policies that the stack does not name. `eks-platform access audit` lists them."
            return
        for each in attached["associatedAccessPolicies"]:
            if (policy := each["policyArn"].rpartition("/")[2]) not in entry.scopes:
                command = disassociation(
                    self.facts.region, self.facts.name, entry.principal_arn, each["policyArn"]
                )
                yield f"It keeps {policy}, unless you run `{command}`."
