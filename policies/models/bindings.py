"""Resolves a binding to its permissions, through the roles of the stack and its charts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from eks_platform_core.namespaces import GUARDED_NAMESPACES, addon_namespaces

from ..field import Field
from ..resource import Resource, Stack, with_patches
from . import rights
from .rights import RBAC, Permission, allows

ROLE, CLUSTER_ROLE = f"{RBAC}/Role", f"{RBAC}/ClusterRole"
BINDINGS = (f"{RBAC}/RoleBinding", f"{RBAC}/ClusterRoleBinding")
_UNKNOWN_ROLE = "do what a role outside this stack allows"
_AGGREGATE_TO_VIEW = {f"{RBAC}/aggregate-to-view": "true"}


def role_name(binding: Resource) -> Field:
    """A patch may leave out the role. Kubernetes' own ClusterRoleBindings have the names of their roles."""
    by_name = binding.kind == f"{RBAC}/ClusterRoleBindingPatch" and binding["roleRef.name"].absent
    return binding["metadata.name" if by_name else "roleRef.name"]


def _is_cluster_wide(binding: Resource) -> bool:
    return binding.whole_kind.endswith("ClusterRoleBinding")


@dataclass
class Bindings:
    stack: Stack

    @cached_property
    def _roles(self) -> list[Resource]:
        return self.stack.with_charts(*with_patches(ROLE, CLUSTER_ROLE))

    @cached_property
    def guarded(self) -> set[str]:
        """The platform's namespaces, and those of the stack's add-ons."""
        addons = self.stack.of("aws:eks/addon:Addon")
        custom = {addon["namespaceConfig.namespace"].known_text() for addon in addons} - {""}
        defaults = addon_namespaces(addon["addonName"].known_text() for addon in addons)
        return {*GUARDED_NAMESPACES, *custom, *defaults}

    def guarded_scope(self, binding: Resource) -> str | None:
        """Returns where a binding applies, if that is guarded and some subject is from elsewhere."""
        if _is_cluster_wide(binding):
            return "the whole cluster"
        if (namespace := binding.namespace) not in self.guarded:
            return None
        all_local = all(
            subject["kind"].text() == "ServiceAccount" and subject["namespace"].text(namespace) == namespace
            for subject in binding["subjects"]
        )
        return None if all_local else namespace

    def permissions(self, binding: Resource) -> set[Permission]:
        reference = binding["roleRef"]
        if binding.is_patch and reference["name"].absent:
            return self._resolve_patch(binding)
        kind = ROLE if reference["kind"].text() == "Role" else CLUSTER_ROLE
        # A generated name is unknown in a first preview, but the dependency on its role is not.
        if reference["name"].unknown and (roles := self.stack.sources(binding, "roleRef", kind)):
            return {permission for role in roles for permission in self._resolve_role(role, binding)}
        return set(self._resolve_name(kind, reference["name"].text(), binding))

    def escapes(self, binding: Resource) -> set[Permission]:
        """Returns the permissions that lead out of a team's namespace. A privileged pod controls its node."""
        permissions, lift = self.permissions(binding), rights.LIFT_POD_SECURITY
        if not any(lift in action for action, _ in permissions):
            return set()
        runs_pods = (rights.CREATE_PODS, True) in permissions
        return {(f"{lift} and {rights.CREATE_PODS}" if runs_pods else lift, runs_pods)}

    def _resolve_patch(self, patch: Resource) -> set[Permission]:
        for binding in self.stack.with_charts(patch.whole_kind):
            same_scope = _is_cluster_wide(patch) or binding.shares_namespace(patch)
            if same_scope and binding.is_named(patch["metadata.name"].known_text()):
                return self.permissions(binding)
        name = role_name(patch).text()
        return set(self._resolve_name(CLUSTER_ROLE, name, patch)) if name else {(_UNKNOWN_ROLE, False)}

    def _resolve_name(self, kind: str, name: str, binding: Resource, *seen: Resource) -> Iterator[Permission]:
        named = (role for role in self._roles if role.whole_kind == kind and role.is_named(name))
        roles = [role for role in named if kind != ROLE or role.shares_namespace(binding)]
        if name and all(role.is_patch for role in roles) and name not in rights.HARMLESS_ROLES:
            admin = rights.is_admin_role(name)
            yield "run pods or read Secrets" if admin else _UNKNOWN_ROLE, admin
        if name == "view":
            roles += self._labelled_roles(_AGGREGATE_TO_VIEW)
        for role in roles:
            yield from self._resolve_role(role, binding, *seen)

    def _resolve_role(self, role: Resource, binding: Resource, *seen: Resource) -> Iterator[Permission]:
        if role in seen:
            return
        for grant in role["rules"]:
            yield from rights.permissions_in(grant, cluster_wide=_is_cluster_wide(binding))
            yield from self._resolve_delegation(grant, binding, *seen, role)
        for selector in role["aggregationRule.clusterRoleSelectors"]:
            labels = {key: value.text() for key, value in selector["matchLabels"].items()}
            built_in = all(key.startswith(("kubernetes.io/", f"{RBAC}/aggregate-to-")) for key in labels)
            if built_in and labels != _AGGREGATE_TO_VIEW:
                yield "take on the rights of Kubernetes' own roles", True
            for aggregated in self._labelled_roles(labels):
                yield from self._resolve_role(aggregated, binding, *seen, role)

    def _resolve_delegation(self, grant: Field, binding: Resource, *seen: Resource) -> Iterator[Permission]:
        """Follows `bind` and `escalate`. With no resourceNames, `rbac-no-escalation` refuses the role."""
        for kind, resource in (ROLE, f"roles.{RBAC}"), (CLUSTER_ROLE, f"clusterroles.{RBAC}"):
            for name in grant["resourceNames"].texts():
                if allows(grant, {"escalate"}, resource) and (kind == ROLE or _is_cluster_wide(binding)):
                    yield "escalate a role to any right", True
                if allows(grant, {"bind"}, resource):
                    for action, makes_admin in self._resolve_name(kind, name, binding, *seen):
                        yield f"bind a role that can {action}", makes_admin

    def _labelled_roles(self, labels: dict[str, str]) -> list[Resource]:
        return [
            role
            for role in self._roles
            if role.whole_kind == CLUSTER_ROLE
            and all(role["metadata.labels"].key(key).known_text() == value for key, value in labels.items())
        ]

    def impersonated_names(self, binding: Resource) -> Iterator[Field]:
        for role in self._roles if _is_cluster_wide(binding) else ():
            if role.whole_kind == CLUSTER_ROLE and role.is_named(role_name(binding).known_text()):
                for grant in role["rules"]:
                    if allows(grant, {"impersonate"}, "users groups"):
                        yield from grant["resourceNames"]
