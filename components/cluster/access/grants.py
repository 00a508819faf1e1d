"""Grants in Python: on our own cluster, or on any other."""

from collections.abc import Mapping, Sequence
from typing import Any

import pulumi

from eks_platform_core.aws import identity
from eks_platform_core.fence import READ_ONLY_GROUP

from ...base.aws.account import Account
from ...base.problems import NOT_SHOWN, Problem, Refusal
from ...base.resources.component import KubernetesTarget
from ...fence.settings import Allow
from ..settings.access import AccessEntry, AccessPolicy, GroupRole
from .entries import Entries, Grant, GrantDraft, Grantee
from .rbac import bind_group, read_only_role


class AccessComponent(pulumi.ComponentResource):
    """The access entries of one cluster, and the RBAC behind their groups."""

    _entries: Entries
    _groups: dict[str, GroupRole]

    def _bind(self, group: str, role: GroupRole, namespace: str | None) -> None:
        raise NotImplementedError

    def _fence(
        self, owner: str, entries: Sequence[AccessEntry], groups: Mapping[str, GroupRole]
    ) -> Sequence[pulumi.Resource]:
        """Fences the grants, and returns what write access waits for. `owner` is empty for the settings."""
        raise NotImplementedError

    def _add(self, draft: GrantDraft, after: Sequence[pulumi.Resource] = ()) -> Grant:
        return self._entries.add(draft, after)

    def _declare(self, entries: Sequence[AccessEntry], groups: Mapping[str, GroupRole]) -> None:
        ordered = sorted(entries, key=lambda entry: identity(entry.principal_arn))
        drafts = [self._entries.draft(entry) for entry in ordered]
        # The Kubernetes provider, which the fence and RBAC need, depends on the administrators' entries.
        for draft in drafts:
            if not draft.entry.writes_in:
                self._add(draft)
        fence = self._fence("", entries, groups)
        for draft in drafts:
            if draft.entry.writes_in:
                self._add(draft, fence)
        for draft in drafts:  # The output `access` lists them in this order.
            self._entries.grants[draft.name] = self._entries.grants.pop(draft.name)
        self._define_groups(entries, groups)

    @property
    def access(self) -> list[dict[str, Any]]:
        """A summary of each principal's access."""
        return [grant.summary for grant in self._entries.grants.values()]

    def grant_admin(self, principal: Grantee, *, name: str | None = None) -> Grant:
        """Grants everything. See `grant` for the arguments."""
        return self._grant(principal, name, {}, grant="admin")

    def grant_read_only(self, principal: Grantee, *, name: str | None = None) -> Grant:
        """Grants a view, with nodes and the platform's custom resources, but no Secrets."""
        return self._grant(principal, name, {}, grant="readOnly")

    def grant(
        self,
        principal: Grantee,
        *,
        policies: Sequence[AccessPolicy] = (),
        groups: Sequence[str] = (),
        roles: Mapping[str, GroupRole] | None = None,
        username: str | None = None,
        name: str | None = None,
        allow: Allow | None = None,
    ) -> Grant:
        """Gives a principal its one entry.

        `groups` are bound elsewhere. Each key of `roles` is a group too, whose Role and binding are created.
        `name` names the resources, and is needed only when the principal is an Output. `allow` opens parts of
        the fence, in namespaces that are not fenced yet.
        """
        roles = roles or {}
        fields = {"policies": policies, "kubernetes_groups": (*groups, *roles), "allow": allow or Allow()}
        return self._grant(principal, name, roles, username=username, **fields)

    def _grant(
        self, principal: Grantee, name: str | None, roles: Mapping[str, GroupRole], **fields: Any
    ) -> Grant:
        draft = self._entries.draft_for(principal, name, fields)
        groups = draft.entry.kubernetes_groups
        defined = {group: role for group, role in self._groups.items() if group in groups}
        fence = self._fence(draft.name, [draft.entry], {**roles, **defined})
        grant = self._add(draft, fence if draft.entry.writes_in else ())
        self._define_groups([grant.settings], roles)
        return grant

    def _define_groups(self, entries: Sequence[AccessEntry], roles: Mapping[str, GroupRole]) -> None:
        if any(READ_ONLY_GROUP in entry.groups for entry in entries):
            roles = {**roles, READ_ONLY_GROUP: read_only_role()}
        for group, role in roles.items():
            if group not in self._groups:
                self._groups[group] = role
                for namespace in sorted(set(role.namespaces)) if role.namespaces else [None]:
                    self._bind(group, role, namespace)
            elif self._groups[group] != role:
                raise Refusal([Problem("roles", group, "already has other rules. Use another group name.")])


class ClusterAccess(AccessComponent):
    """Access entries and grants on a cluster that something else manages. It must accept access entries.

    `groups` and read-only grants need RBAC, and so a Kubernetes provider, in `target` or in `opts`. The
    namespaces of a Role must exist.
    """

    def __init__(
        self,
        name: str,
        *,
        cluster_name: pulumi.Input[str],
        account: Account,
        entries: Sequence[AccessEntry] = (),
        groups: Mapping[str, GroupRole] | None = None,
        target: KubernetesTarget | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        if problems := [
            problem.under("entries", index)
            for index, entry in enumerate(entries)
            for problem in entry.conflicts(account)
        ]:
            raise Refusal(problems)
        super().__init__("eks-platform:cluster:ClusterAccess", name, None, opts)
        self._prefix, self._target = name, target or KubernetesTarget()
        self._entries, self._groups = Entries(name, self, cluster_name, account), {}
        self._declare(entries, groups or {})
        self.register_outputs({})

    def _fence(
        self, owner: str, entries: Sequence[AccessEntry], groups: Mapping[str, GroupRole]
    ) -> Sequence[pulumi.Resource]:
        if any(entry.allow != Allow() for entry in entries):
            message = "opens a fence, and ClusterAccess makes none. Remove it, or use cluster.existing."
            raise Refusal([Problem("allow", NOT_SHOWN, message)])
        return ()

    def _bind(self, group: str, role: GroupRole, namespace: str | None) -> None:
        # Pulumi's default provider would write to whichever cluster kubectl points at.
        if not (self._target.provider or self.get_provider("kubernetes:rbac.authorization.k8s.io/v1:Role")):
            message = f"the group {group} needs RBAC. Pass target=KubernetesTarget(the cluster's provider)."
            raise Refusal([Problem("target", NOT_SHOWN, message)])
        if {"/", "%"}.intersection(self._prefix):
            message = "goes into the names of Roles, which cannot hold / or %. Choose another."
            raise Refusal([Problem("name", self._prefix, message)])
        opts = self._target.options(self, *self._entries.admins)
        # The Role has this component's name, so that two components can bind one group.
        bind_group(self._prefix, f"{self._prefix}:group", group, role.rules, namespace, opts)
