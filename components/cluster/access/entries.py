"""Access entries and their policy associations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import pulumi
import pulumi_aws as aws

from eks_platform_core.aws import identity

from ...base.aws.account import Account
from ...base.problems import NOT_SHOWN, Problem, Refusal
from ..settings.access import AccessEntry, refusal_reason

Grantee: TypeAlias = "str | pulumi.Output[str] | aws.iam.Role"
_ONE_ENTRY = "already has an entry, and EKS allows one per principal. Put all its access into one grant."


@dataclass(frozen=True)
class Grant:
    """One principal's access. Depend on `resources` to use it."""

    entry: aws.eks.AccessEntry
    associations: list[aws.eks.AccessPolicyAssociation]
    settings: AccessEntry
    summary: dict[str, Any]

    @property
    def resources(self) -> list[pulumi.Resource]:
        return [self.entry, *self.associations]


class GrantDraft(NamedTuple):
    """A grant that is checked, and not yet registered."""

    name: str
    entry: AccessEntry
    arn: pulumi.Input[str]


@dataclass(frozen=True)
class ImportOptions:
    """How a stack manages a grant on a cluster that outlives it."""

    import_id: str | None = None
    """Set for an entry that exists in AWS but not yet in the state."""
    kept: bool = False
    """Pulumi forgets the entry and its associations, and never deletes them."""
    after: Sequence[pulumi.Resource] = ()


class AdoptionPolicy:
    """Chooses each grant's import options. A cluster that the stack creates needs none."""

    def import_options(self, name: str, entry: AccessEntry, *, known: bool) -> ImportOptions:
        """`name` is the resource's. Unless the principal is `known`, `entry` has a placeholder for it."""
        return ImportOptions()

    def check_arn(self, name: str, entry: AccessEntry) -> None:
        """Raises a Refusal for a principal whose ARN resolved too late to choose its options."""


class Entries:
    """A cluster's grants, one for each principal."""

    def __init__(
        self,
        prefix: str,
        parent: pulumi.Resource,
        cluster_name: pulumi.Input[str],
        account: Account,
        adoption: AdoptionPolicy | None = None,
    ) -> None:
        self._adoption = adoption or AdoptionPolicy()
        self._prefix, self._parent, self._cluster_name, self._account = prefix, parent, cluster_name, account
        self._grant_names: dict[str, str] = {}
        self.grants: dict[str, Grant] = {}

    @property
    def admins(self) -> list[pulumi.Resource]:
        admins = (grant for grant in self.grants.values() if grant.settings.is_admin)
        return [resource for grant in admins for resource in grant.resources]

    def draft(self, entry: AccessEntry) -> GrantDraft:
        name = identity(entry.principal_arn)
        return GrantDraft(name, entry, self._claim(entry.principal_arn, name))

    def draft_for(self, principal: Grantee, name: str | None, fields: Mapping[str, Any]) -> GrantDraft:
        if isinstance(principal, str):
            return self.draft(AccessEntry(principal_arn=principal, **fields))
        if isinstance(principal, aws.iam.Role):
            name, principal = name or principal.pulumi_resource_name, principal.arn
        if name is None:
            raise Refusal([Problem("name", NOT_SHOWN, "an Output cannot name a resource. Pass name=.")])
        # The other fields are checked here, and the ARN as soon as it is known.
        entry = AccessEntry(principal_arn=f"arn:aws:iam::{self._account.id}:role/unknown", **fields)

        def checked(arn: str) -> str:
            self._claim(arn, name)
            self._adoption.check_arn(
                f"{self._prefix}-{name}", entry.model_copy(update={"principal_arn": arn})
            )
            return arn

        return GrantDraft(name, entry, principal.apply(checked))

    def _claim(self, arn: str, name: str) -> str:
        reason = refusal_reason(arn)
        if not reason and arn.split(":")[1] != self._account.partition:
            reason = f"is in another partition. Start it with arn:{self._account.partition}:."
        if not reason and self._grant_names.setdefault(identity(arn), name) != name:
            reason = _ONE_ENTRY
        if reason:
            raise Refusal([Problem("principal", arn, reason)])
        return arn

    def add(self, draft: GrantDraft, after: Sequence[pulumi.Resource] = ()) -> Grant:
        settings, arn, name = draft.entry, draft.arn, f"{self._prefix}-{draft.name}"
        if draft.name in self.grants:
            raise Refusal([Problem("principal", arn if isinstance(arn, str) else draft.name, _ONE_ENTRY)])
        options = self._adoption.import_options(name, settings, known=isinstance(arn, str))
        # AWS knows an entry by its principal, and an association by principal and policy. Creating the
        # replacement first would fail for an entry, and overwrite an association that is then deleted.
        opts = pulumi.ResourceOptions(
            parent=self._parent,
            delete_before_replace=True,
            retain_on_delete=options.kept or None,
            depends_on=[*options.after, *after] or None,
        )
        ignored = ["tags", "tagsAll"] if options.kept else []
        if options.import_id:  # Before 3.174 Pulumi fails an import on any difference, so these wait a run.
            ignored += ["kubernetesGroups", "userName"]
        importing = pulumi.ResourceOptions(import_=options.import_id, ignore_changes=ignored or None)
        entry = aws.eks.AccessEntry(
            name,
            cluster_name=self._cluster_name,
            principal_arn=arn,
            type=settings.type,
            user_name=settings.username,
            # An omitted list keeps the old groups; only an empty one clears them.
            kubernetes_groups=settings.groups if settings.type == "STANDARD" else None,
            opts=opts.merge(importing),
        )
        associations = [
            aws.eks.AccessPolicyAssociation(
                f"{name}/{policy}",
                cluster_name=self._cluster_name,
                # Replacing the entry drops its policies. With its own output here, that replaces this too.
                principal_arn=entry.principal_arn,
                policy_arn=f"arn:{self._account.partition}:eks::aws:cluster-access-policy/{policy}",
                access_scope={"type": "namespace", "namespaces": scope} if scope else {"type": "cluster"},
                opts=opts,
            )
            for policy, scope in settings.scopes.items()
        ]
        summary = {
            "principalArn": arn,
            "type": settings.type,
            "policies": {policy: scope or "cluster" for policy, scope in settings.scopes.items()},
            "kubernetesGroups": settings.groups,
        }
        self.grants[draft.name] = Grant(entry, associations, settings, summary)
        return self.grants[draft.name]
