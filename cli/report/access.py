"""Who gains and who loses access to the cluster, read from the resources before and after."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from eks_platform_core.aws import CLUSTER_ADMIN
from eks_platform_core.fence import ADMINS_GROUP, READ_ONLY_GROUP
from eks_platform_core.keys import NAMESPACE, at

from .pod_roles import pod_role_grants
from .routes import Inputs, PlanSnapshot, issuers, items, routes

ADMIN_GRANT = f"{CLUSTER_ADMIN} in the whole cluster"
_READ_ONLY_ROLE = f"{NAMESPACE}group:{READ_ONLY_GROUP}"
_RBAC = "kubernetes:rbac.authorization.k8s.io/v1:"


@dataclass(frozen=True, order=True)
class AccessChange:
    verb: Literal["gains", "loses"]
    who: str
    what: str


def access_changes(before: PlanSnapshot, after: PlanSnapshot) -> list[AccessChange]:
    old, new = set(_all_access(before)), set(_all_access(after))
    gained = sorted(AccessChange("gains", *grant) for grant in new - old)
    return gained + sorted(AccessChange("loses", *grant) for grant in old - new)


def _all_access(plan: PlanSnapshot) -> Iterator[tuple[str, str]]:
    yield from grants(plan)
    yield from pod_role_grants(plan)
    yield from plan.declared("grant")
    yield from (
        (who, f"the admission policy exception {opening}") for who, opening in plan.declared("opening")
    )
    yield from ((source, f"network access to {target}") for source, target in routes(plan))
    yield from ((who, f"trust as an identity provider for {target}") for who, target in issuers(plan))


def grants(plan: PlanSnapshot) -> Iterator[tuple[str, str]]:
    resources = [(resource.type, inputs) for resource, inputs in plan.resources]
    roles = {
        (type.removeprefix(_RBAC), at(inputs, "metadata.namespace"), at(inputs, "metadata.name")): inputs
        for type, inputs in resources
        if type in (f"{_RBAC}Role", f"{_RBAC}ClusterRole")
    }
    for type, inputs in resources:
        principal = str(inputs.get("principalArn"))
        if type == "aws:eks/accessEntry:AccessEntry":
            if inputs.get("type", "STANDARD") != "STANDARD":
                yield principal, f"node permissions through an access entry of type {inputs['type']}"
            groups = (group for group in items(inputs, "kubernetesGroups") if group != ADMINS_GROUP)
            yield from ((principal, f"membership of group {group}") for group in groups)
            if inputs.get("userName"):
                yield principal, f"the Kubernetes user name {inputs['userName']}"
        elif type == "aws:eks/accessPolicyAssociation:AccessPolicyAssociation":
            policy = str(inputs.get("policyArn")).rpartition("/")[2]
            for namespace in items(inputs, "accessScope.namespaces") or [None]:
                yield principal, f"{policy} {_scope(namespace)}"
        elif type == "aws:eks/cluster:Cluster":
            if at(inputs, "accessConfig.bootstrapClusterCreatorAdminPermissions"):
                yield "the cluster's creator", ADMIN_GRANT
            if at(inputs, "accessConfig.authenticationMode") != "API":
                yield "every principal in the aws-auth ConfigMap", "the access that the ConfigMap grants"
        elif type in (f"{_RBAC}RoleBinding", f"{_RBAC}ClusterRoleBinding"):
            yield from _rbac_grants(inputs, roles)


def _rbac_grants(binding: Inputs, roles: Mapping[tuple[str, Any, Any], Inputs]) -> Iterator[tuple[str, str]]:
    namespace = at(binding, "metadata.namespace")
    kind, name = at(binding, "roleRef.kind"), at(binding, "roleRef.name")
    role = roles.get((kind, namespace if kind == "Role" else None, name), {})
    rights = [_describe_rule(rule) for rule in items(role, "rules")] or [f"{kind} {name}"]
    if name == _READ_ONLY_ROLE:  # Its rules are ours, and would fill a screen.
        rights = ["read access to nodes, RBAC objects and the add-ons' resources"]
    for subject in items(binding, "subjects"):
        if (subject_kind := at(subject, "kind")) in ("Group", "User"):
            who = f"{subject_kind.lower()} {at(subject, 'name')}"
            yield from ((who, f"{right} {_scope(namespace)}") for right in rights)


def _describe_rule(rule: Any) -> str:
    verbs, targets, groups, names = (
        ", ".join(sorted(str(item) for item in items(rule, key) if item))
        for key in ("verbs", "resources", "apiGroups", "resourceNames")
    )
    details = (f" ({groups})" if groups else "") + (f" named {names}" if names else "")
    return f"{verbs} on {targets or 'URLs'}{details}"


def _scope(namespace: object) -> str:
    return f"in namespace {namespace}" if namespace else "in the whole cluster"
