"""Kubernetes RBAC"""

from collections.abc import Iterator

from eks_platform_core.aws import principal
from eks_platform_core.fence import READING_VERBS
from eks_platform_core.namespaces import GUARDED_NAMESPACES

from ..field import Field
from ..models.bindings import BINDINGS, CLUSTER_ROLE, ROLE, Bindings, role_name
from ..models.rights import NAMED_CONFIG_MAPS, RBAC, allows, is_admin_identity, permissions_in
from ..resource import Resource, Stack, with_patches
from ..rule import Findings, rule, stack_rule
from .access import ASSOCIATION, ENTRY, is_admin

EVERYONE = ("system:anonymous", "system:unauthenticated", "system:authenticated", "system:serviceaccounts")
_BOUND_TO_EVERYONE = ("system:basic-user", "system:discovery", "system:public-info-viewer")


@rule(ROLE, CLUSTER_ROLE, patches=True)
def rbac_no_wildcards(role: Resource) -> Findings:
    """A Role or ClusterRole has no wildcard in its verbs, API groups or resources. As an exception, it may
    read all resources of a named API group other than the core group, such as an add-on's."""
    for grant in role["rules"]:
        groups = [group.text() for group in grant["apiGroups"]]
        reads_add_on = set(grant["verbs"].texts()) <= READING_VERBS and "" not in groups
        for key in ("verbs", "apiGroups") if reads_add_on else ("verbs", "apiGroups", "resources"):
            if "*" in grant[key].texts():
                yield grant[key].problem("has a wildcard. List what is in use.")


@rule(CLUSTER_ROLE, "chart/aws-load-balancer-controller", patches=True)
def rbac_no_secret_reading(resource: Resource) -> Findings:
    """No ClusterRole allows reading every Secret."""
    if (all_secrets := resource["values.clusterSecretsPermissions.allowAllSecrets"]).switch(default=False):
        yield all_secrets.problem("lets the controller read all Secrets. Give it a Role where it needs one.")
    for grant in resource["rules"]:
        if allows(grant, READING_VERBS, "secrets") and not grant["resourceNames"]:
            yield grant["resources"].problem("covers all Secrets. Use a Role, or list resourceNames.")


@rule(ROLE, CLUSTER_ROLE, "chart/consul", patches=True)
def rbac_no_escalation(role: Resource) -> Findings:
    """No role allows `bind`, `escalate` or `impersonate` without `resourceNames`, or on an admin's role or
    identity. No role allows `get` or `create` on `nodes/proxy`, which reaches the kubelet."""
    if (demo := role["values.prometheus.enabled"]).switch(default=False):
        yield demo.problem("adds a demo Prometheus that can run commands in any pod. Run your own.")
    for grant in role["rules"]:
        names = grant["resourceNames"]
        if _has_escalating_verb(grant) and not names:
            yield grant["verbs"].problem(
                "lets its holder take more rights. List resourceNames, or remove it."
            )
        if allows(grant, {"bind", "escalate"}, f"clusterroles.{RBAC}") and "cluster-admin" in names.texts():
            yield names.problem("lets its holder bind or escalate cluster-admin. Name a narrower role.")
        if allows(grant, {"impersonate"}, "users groups") and any(map(is_admin_identity, names.texts())):
            yield names.problem("lets its holder impersonate an admin. Name a user or group of your own.")
        if allows(grant, {"get", "create"}, "nodes/proxy"):
            yield grant["resources"].problem("covers nodes/proxy, which runs commands in any pod. Remove it.")


@rule(*BINDINGS, patches=True)
def rbac_no_cluster_admin(binding: Resource) -> Findings:
    """Nothing is bound to `cluster-admin`. Admins get their rights from an access entry, which can be revoked
    through AWS."""
    if _binds_cluster_admin(binding):
        yield role_name(binding).problem("is cluster-admin. Bind a role with the rights in use.")


@stack_rule()
def rbac_no_takeover(stack: Stack) -> Findings:
    """No binding grants rights that can be used to become cluster admin, such as creating pods, running
    commands in them, requesting tokens or reading Secrets. This applies cluster-wide and in the system
    namespaces, such as `kube-system`."""
    resolver = Bindings(stack)
    bindings = list(filter(_can_grant, stack.with_charts(*with_patches(*BINDINGS))))
    admins = set(_admin_user_names(stack))
    for binding in bindings:
        subjects = (subject["name"].known_text() for subject in binding["subjects"])
        if _binds_cluster_admin(binding):  # `rbac-no-cluster-admin` reports this.
            admins.update(subjects)
            continue
        if scope := resolver.guarded_scope(binding):
            granted = resolver.permissions(binding)
            fix = "Take that out of the role, or grant it only in a team's namespace."
        elif (scope := binding.namespace) not in resolver.guarded:
            granted, fix = resolver.escapes(binding), "Take the right to edit namespaces out of the role."
        else:
            continue
        role = binding["roleRef"] or binding["subjects"]
        if actions := ", ".join(sorted(action for action, makes_admin in granted if makes_admin)):
            admins.update(subjects)
            yield role.problem(f"lets its subjects {actions} in {scope}, which amounts to admin. {fix}")
        elif granted and not (granted == {(NAMED_CONFIG_MAPS, False)} and _only_to_guarded_accounts(binding)):
            actions = ", ".join(sorted(action for action, _ in granted))
            yield role.warning(f"lets its subjects {actions} in {scope}. Check that it makes no admin.")
    for patch in stack.with_charts(f"{CLUSTER_ROLE}Patch"):
        for grant in patch["rules"] if any(map(patch.is_named, _BOUND_TO_EVERYONE)) else ():
            granted = set(permissions_in(grant, cluster_wide=True))
            if actions := ", ".join(sorted({action for action, _ in granted})):
                yield grant.problem(f"lets every user {actions}. Put it in a role of your own.")
    for binding in bindings:
        for name in resolver.impersonated_names(binding):
            if any(_matches_user(name.text(), admin) for admin in admins - {""}):
                yield name.problem("lets its holder impersonate an admin of this stack. Remove that name.")


@rule(*BINDINGS, patches=True)
def rbac_named_subjects(binding: Resource) -> Findings:
    """No binding names a `default` ServiceAccount, or a subject that stands for everyone, such as
    `system:authenticated`."""
    for subject in binding["subjects"]:
        name, kind = subject["name"], subject["kind"]
        if name.text() in EVERYONE or (name.text() == "default" and kind.text() == "ServiceAccount"):
            yield name.problem("is shared by unrelated callers. Name a group or ServiceAccount of your own.")


def _only_to_guarded_accounts(binding: Resource) -> bool:
    """Whoever can act as such an account is already an admin, so an ordinary ConfigMap adds nothing."""
    return all(
        subject["kind"].text() == "ServiceAccount" and subject["namespace"].text() in GUARDED_NAMESPACES
        for subject in binding["subjects"]
    )


def _has_escalating_verb(grant: Field) -> bool:
    """A wildcard counts on the resources that have such a verb. No Role reaches users and groups."""
    if {"bind", "escalate", "impersonate"} & set(grant["verbs"].texts()):
        return True
    identities = " users groups" if grant.resource.whole_kind == CLUSTER_ROLE else ""
    return allows(grant, {"*"}, f"roles.{RBAC} clusterroles.{RBAC} serviceaccounts{identities}")


def _can_grant(binding: Resource) -> bool:
    return not binding.is_patch or bool(binding["subjects"])


def _binds_cluster_admin(binding: Resource) -> bool:
    is_cluster_role = binding["roleRef.kind"].known_text() != "Role"
    return _can_grant(binding) and is_cluster_role and role_name(binding).text() == "cluster-admin"


def _admin_user_names(stack: Stack) -> Iterator[str]:
    principals = {admin["principalArn"].known_text() for admin in filter(is_admin, stack.of(ASSOCIATION))}
    for arn in principals - {""}:
        yield arn
        if parsed := principal(arn):
            yield parsed.caller_arn()
    for entry in stack.of(ENTRY):
        if entry["principalArn"].known_text() in principals:
            yield entry["userName"].known_text()


def _matches_user(name: str, admin: str) -> bool:
    prefix, placeholder, _ = admin.partition("{{")
    return name.startswith(prefix) if placeholder else name == admin
