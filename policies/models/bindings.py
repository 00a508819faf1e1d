"""What a binding gives its subjects, read from the roles that the stack and its charts hold."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from eks_platform_core.namespaces import GUARDED_NAMESPACES, addon_namespaces

from ..field import Field
from ..resource import Resource, Stack, with_patches
from .rights import HARMLESS_ROLES, LIFT, RBAC, RUN, allows, is_admin_role, powers

ROLE, CLUSTER_ROLE = f"{RBAC}/Role", f"{RBAC}/ClusterRole"
BINDINGS = (f"{RBAC}/RoleBinding", f"{RBAC}/ClusterRoleBinding")
WHOLE_CLUSTER = "the whole cluster"
_UNSEEN = "do what a role outside this stack allows"
_INTO_VIEW = {f"{RBAC}/aggregate-to-view": "true"}

Gift = tuple[str, bool]
"""What subjects can do, and whether that is certain to make them admins."""


def role_name(binding: Resource) -> Field:
    """A patch may leave out the role. Kubernetes' own ClusterRoleBindings have the names of their roles."""
    by_name = binding.kind == f"{RBAC}/ClusterRoleBindingPatch" and binding["roleRef.name"].absent
    return binding["metadata.name" if by_name else "roleRef.name"]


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
        moved = {each["namespaceConfig.namespace"].known_text() for each in addons} - {""}
        return {
            *GUARDED_NAMESPACES,
            *moved,
            *addon_namespaces(each["addonName"].known_text() for each in addons),
        }

    def place(self, binding: Resource) -> str | None:
        """Where a binding holds, if that is guarded and its subjects do not run there already."""
        if binding.whole_kind.endswith("ClusterRoleBinding"):
            return WHOLE_CLUSTER
        if (home := binding.namespace) not in self.guarded:
            return None
        inside = (
            subject["kind"].text() == "ServiceAccount" and subject["namespace"].text(home) == home
            for subject in binding["subjects"]
        )
        return None if all(inside) else home

    def gifts(self, binding: Resource, place: str) -> set[Gift]:
        reference = binding["roleRef"]
        if binding.is_patch and reference["name"].absent:
            return self._of_patched(binding, place)
        kind = ROLE if reference["kind"].text() == "Role" else CLUSTER_ROLE
        # A generated name is unknown in a first preview, but the dependency on its role is not.
        linked = self.stack.sources(binding, "roleRef", kind) if reference["name"].unknown else []
        if linked:
            return {gift for role in linked for gift in self._of_role(role, binding, place, ())}
        return set(self._of_name(kind, reference["name"].text(), binding, place, ()))

    def _of_patched(self, patch: Resource, place: str) -> set[Gift]:
        for whole in self.stack.with_charts(patch.whole_kind):
            here = place == WHOLE_CLUSTER or whole.shares_namespace(patch)
            if here and whole.is_named(patch["metadata.name"].known_text()):
                return self.gifts(whole, place)
        if name := role_name(patch).text():
            return set(self._of_name(CLUSTER_ROLE, name, patch, place, ()))
        return {(_UNSEEN, False)}

    def way_out(self, binding: Resource) -> set[Gift]:
        """What a binding in a team's namespace gives beyond it. A privileged pod takes its node."""
        gifts = self.gifts(binding, binding.namespace)
        if not any(LIFT in what for what, _ in gifts):
            return set()
        return {(f"{LIFT} and {RUN}", True)} if (RUN, True) in gifts else {(LIFT, False)}

    def _of_name(
        self, kind: str, name: str, binding: Resource, place: str, seen: tuple[Resource, ...]
    ) -> Iterator[Gift]:
        found = [
            role
            for role in self._roles
            if role.whole_kind == kind
            and role.is_named(name)
            and (kind != ROLE or role.shares_namespace(binding))
        ]
        if name and all(role.is_patch for role in found) and name not in HARMLESS_ROLES:
            admin = is_admin_role(name)
            yield "run pods or read Secrets" if admin else _UNSEEN, admin
        if name == "view":
            found += self._labelled(_INTO_VIEW)
        for role in found:
            yield from self._of_role(role, binding, place, seen)

    def _of_role(
        self, role: Resource, binding: Resource, place: str, seen: tuple[Resource, ...]
    ) -> Iterator[Gift]:
        if role in seen:
            return
        seen = (*seen, role)
        for grant in role["rules"]:
            yield from powers(grant, cluster_wide=place == WHOLE_CLUSTER)
            yield from self._of_delegation(grant, binding, place, seen)
        for selector in role["aggregationRule.clusterRoleSelectors"]:
            labels = {key: value.text() for key, value in selector["matchLabels"].items()}
            built_in = all(key.startswith(("kubernetes.io/", f"{RBAC}/aggregate-to-")) for key in labels)
            if built_in and labels != _INTO_VIEW:
                yield "take on the rights of Kubernetes' own roles", True
            for part in self._labelled(labels):
                yield from self._of_role(part, binding, place, seen)

    def _of_delegation(
        self, grant: Field, binding: Resource, place: str, seen: tuple[Resource, ...]
    ) -> Iterator[Gift]:
        """With no resourceNames, `rbac-no-escalation` refuses the role itself."""
        for kind, resource in (ROLE, f"roles.{RBAC}"), (CLUSTER_ROLE, f"clusterroles.{RBAC}"):
            for name in grant["resourceNames"].texts():
                if allows(grant, {"escalate"}, resource) and (kind == ROLE or place == WHOLE_CLUSTER):
                    yield "escalate a role to any right", True
                if allows(grant, {"bind"}, resource):
                    for what, certain in self._of_name(kind, name, binding, place, seen):
                        yield f"bind a role that can {what}", certain

    def _labelled(self, labels: dict[str, str]) -> list[Resource]:
        return [
            role
            for role in self._roles
            if role.whole_kind == CLUSTER_ROLE
            and all(role["metadata.labels"].key(key).known_text() == value for key, value in labels.items())
        ]

    def impersonated(self, binding: Resource) -> Iterator[Field]:
        """The names of the users and groups that a ClusterRoleBinding's subjects can pose as."""
        for role in self._roles if binding.whole_kind.endswith("ClusterRoleBinding") else ():
            if role.whole_kind == CLUSTER_ROLE and role.is_named(role_name(binding).known_text()):
                for grant in role["rules"]:
                    yield from (
                        grant["resourceNames"] if allows(grant, {"impersonate"}, "users groups") else ()
                    )
