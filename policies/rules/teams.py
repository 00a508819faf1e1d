"""Teams' namespaces"""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from eks_platform_core.fence import FENCED, POD_RESOURCES, READING_POLICIES, covers, read_long_list
from eks_platform_core.namespaces import GUARDED_NAMESPACES

from ..field import Field
from ..models.admission import POLICY, is_enforced, validates_all
from ..models.bindings import CLUSTER_ROLE, ROLE, Bindings
from ..models.rights import RBAC, allows
from ..resource import Resource, Stack
from ..rule import Findings, stack_rule
from .access import ASSOCIATION, policy_name

_FENCED_KINDS = (
    f"{POD_RESOURCES} services ingresses.networking.k8s.io networkpolicies.networking.k8s.io "
    "scaledobjects.keda.sh"
)


@stack_rule(advisory="Another admission controller, or another stack, may enforce the same limits.")
def team_fenced(stack: Stack) -> Findings:
    """Each namespace that people can write to is covered by eks-platform's admission policies (the fence).
    These stop a team from creating load balancers, joining the tailnet, misusing KEDA's operator and taking
    over nodes."""
    fenced = {scope for policy in stack.of(POLICY) for scope in _fenced_scopes(stack, policy)}
    fenced |= Bindings(stack).guarded  # Other rules refuse these.
    for field, namespace in (*_writable_by_policy(stack), *_writable_by_role(stack)):
        if namespace and namespace not in fenced and not any(covers(scope, namespace) for scope in fenced):
            yield field.problem(
                "lets a team write to a namespace with no fence of admission policies. The team can expose a "
                "Service, or take over a node unless Pod Security is enforced there. Add that namespace to "
                "the namespaces section, or use cluster.grant."
            )


@stack_rule()
def access_addon_namespace(stack: Stack) -> Findings:
    """No access policy other than `AmazonEKSViewPolicy` is scoped to the namespace of one of the stack's EKS
    add-ons. The pods there have IAM roles, and no Pod Security level applies to them."""
    reserved = sorted(Bindings(stack).guarded - {*GUARDED_NAMESPACES})
    for association in stack.of(ASSOCIATION) if reserved else ():
        if policy_name(association) != "AmazonEKSViewPolicy":
            for namespace in association["accessScope.namespaces"]:
                if covered := ", ".join(name for name in reserved if fnmatchcase(name, namespace.text())):
                    yield namespace.problem(
                        f"covers {covered}, where an add-on runs, which amounts to admin. Narrow it, or use "
                        "AmazonEKSViewPolicy."
                    )


def _fenced_scopes(stack: Stack, policy: Resource) -> Iterator[str]:
    if validates_all(policy, "services") and is_enforced(stack, policy):
        keys = ("name", "expression")
        variables = ({key: item[key].known_text() for key in keys} for item in policy["spec.variables"])
        yield from read_long_list(FENCED, variables)


def _writable_by_policy(stack: Stack) -> Iterator[tuple[Field, str]]:
    for association in stack.of(ASSOCIATION):
        if policy_name(association) not in READING_POLICIES:
            yield from ((field, field.known_text()) for field in association["accessScope.namespaces"])


def _writable_by_role(stack: Stack) -> Iterator[tuple[Field, str]]:
    for binding in stack.of(f"{RBAC}/RoleBinding"):
        to_people = any(subject["kind"].known_text() in ("Group", "User") for subject in binding["subjects"])
        if to_people and _needs_fence(stack, binding):
            yield binding["roleRef"], binding["metadata.namespace"].known_text()


def _needs_fence(stack: Stack, binding: Resource) -> bool:
    kind = ROLE if binding["roleRef.kind"].known_text() == "Role" else CLUSTER_ROLE
    name = binding["roleRef.name"].known_text()
    roles = stack.sources(binding, "roleRef", kind) or [
        role
        for role in stack.of(kind)
        if role.is_named(name) and (kind != ROLE or role.shares_namespace(binding))
    ]
    built_in = kind == CLUSTER_ROLE and name in ("edit", "admin")
    grants = (grant for role in roles for grant in role["rules"])
    return built_in or any(allows(grant, {"create", "update", "patch"}, _FENCED_KINDS) for grant in grants)
