"""Who gains and who loses access to the cluster, read from the resources before and after."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .outcome import Resource
from .standins.values import at

_RBAC = "kubernetes:rbac.authorization.k8s.io/v1:"

Inputs = Mapping[str, Any]
Typed = Sequence[tuple[str, Inputs]]


@dataclass(frozen=True, order=True)
class AccessChange:
    verb: str
    """`gains` or `loses`."""
    who: str
    what: str


def access_changes(resources: Sequence[Resource]) -> list[AccessChange]:
    before = set(_grants([(r.type, r.old_inputs) for r in resources if r.old_inputs]))
    after = set(_grants([(r.type, r.inputs) for r in resources if r.inputs]))
    lost = sorted(AccessChange("loses", *grant) for grant in before - after)
    return lost + sorted(AccessChange("gains", *grant) for grant in after - before)


def _grants(resources: Typed) -> Iterator[tuple[str, str]]:
    roles = {
        (
            type.removeprefix(_RBAC),
            at(inputs, "metadata.namespace"),
            at(inputs, "metadata.name"),
        ): inputs
        for type, inputs in resources
        if type in (f"{_RBAC}Role", f"{_RBAC}ClusterRole")
    }
    for type, inputs in resources:
        principal = str(inputs.get("principalArn"))
        if type == "aws:eks/accessEntry:AccessEntry":
            if inputs.get("type", "STANDARD") != "STANDARD":
                yield principal, f"the rights of a node of type {inputs['type']}"
            yield from ((principal, f"membership of group {g}") for g in _items(inputs, "kubernetesGroups"))
            if inputs.get("userName"):
                yield principal, f"the Kubernetes user name {inputs['userName']}"
        elif type == "aws:eks/accessPolicyAssociation:AccessPolicyAssociation":
            policy = str(inputs.get("policyArn")).rpartition("/")[2]
            for namespace in _items(inputs, "accessScope.namespaces") or [None]:
                yield principal, f"{policy} {_place(namespace)}"
        elif type == "aws:eks/cluster:Cluster":
            if at(inputs, "accessConfig.bootstrapClusterCreatorAdminPermissions"):
                yield "the cluster's creator", f"AmazonEKSClusterAdminPolicy {_place(None)}"
            if at(inputs, "vpcConfig.endpointPublicAccess") is not False:
                for cidr in _items(inputs, "vpcConfig.publicAccessCidrs") or ["0.0.0.0/0"]:
                    yield str(cidr), "a route to the public endpoint"
        elif type in (f"{_RBAC}RoleBinding", f"{_RBAC}ClusterRoleBinding"):
            yield from _bound(inputs, roles)


def _bound(binding: Inputs, roles: Mapping[tuple[str, Any, Any], Inputs]) -> Iterator[tuple[str, str]]:
    namespace = at(binding, "metadata.namespace")
    kind, name = at(binding, "roleRef.kind"), at(binding, "roleRef.name")
    role = roles.get((kind, namespace if kind == "Role" else None, name), {})
    rights = [_describe(rule) for rule in _items(role, "rules")] or [f"{kind} {name}"]
    for subject in _items(binding, "subjects"):
        if (subject_kind := at(subject, "kind")) in ("Group", "User"):
            who = f"{subject_kind.lower()} {at(subject, 'name')}"
            yield from ((who, f"{right} {_place(namespace)}") for right in rights)


def _describe(rule: Any) -> str:
    verbs, targets, groups, names = (
        ", ".join(sorted(str(item) for item in _items(rule, key) if item))
        for key in ("verbs", "resources", "apiGroups", "resourceNames")
    )
    return f"{verbs} on {targets or 'URLs'}" + f" ({groups})" * bool(groups) + f" named {names}" * bool(names)


def _place(namespace: object) -> str:
    return f"in namespace {namespace}" if namespace else "in the whole cluster"


def _items(value: Any, path: str) -> list[Any]:
    """A list that is secret is one item, which says so."""
    found = at(value, path)
    return found if isinstance(found, list) else [found] if found else []
