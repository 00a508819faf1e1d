"""IAM roles for pods"""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from ..field import Field
from ..models.built_in_kinds import is_custom
from ..models.explanations import explained
from ..models.objects import Objects, name_of
from ..models.references import ACCOUNT
from ..models.statements import ROLE, allow_statements, conditions, names_anyone
from ..models.suppliers import ADDON, AGENT, Suppliers, is_unrendered
from ..resource import Resource, Stack, with_patches
from ..rule import Findings, stack_rule

ASSOCIATION = "aws:eks/podIdentityAssociation:PodIdentityAssociation"
_OIDC_PROVIDER = "aws:iam/openIdConnectProvider:OpenIdConnectProvider"
_ROLE_ARN = "eks.amazonaws.com/role-arn"
_PODS = "pods.eks.amazonaws.com"
_NAMESPACE_TAG, _ACCOUNT_TAG = (
    f"aws:requesttag/kubernetes-{key}" for key in ("namespace", "service-account")
)
_Request = Mapping[str, str | None]
"""Values by a pattern of their keys. One that is not known is empty, and one that is not sent is None."""
_NO_TAGS: _Request = {"aws:requesttag/*": None}


@stack_rule()
def identity_role_trusts_pod(stack: Stack) -> Findings:
    """If a ServiceAccount is given an IAM role of this stack, the role's trust policy lets that
    ServiceAccount assume it."""
    for arn, namespace, account in _pod_identities(stack):
        tags_session = not arn.resource["disableSessionTags"].known().flag()
        actions = ("sts:assumerole", "sts:tagsession") if tags_session else ("sts:assumerole",)
        request: _Request = {_NAMESPACE_TAG: namespace, _ACCOUNT_TAG: account} if tags_session else _NO_TAGS
        if (trust := _trust_of(stack, arn)) and not all(
            _allows(trust, "Service", _PODS, action, request) for action in actions
        ):
            grant = (
                "and sts:TagSession, under conditions that this account meets"
                if tags_session
                else "with no condition on session tags, or remove disableSessionTags"
            )
            yield arn.as_set().problem(
                "is a role that Pod Identity cannot assume for this ServiceAccount. In its trust policy, "
                f"allow {_PODS} sts:AssumeRole {grant}."
            )
    for arn, subject in _web_identities(stack):
        trust = _trust_of(stack, arn)
        if trust and not _allows(trust, "Federated", "", "sts:assumerolewithwebidentity", {"*:sub": subject}):
            message = (
                "is a role that does not trust this ServiceAccount through an OIDC provider. Allow it "
                "sts:AssumeRoleWithWebIdentity in the trust policy, or use a Pod Identity association."
            )
            yield explained(arn, message, "")


@stack_rule()
def identity_oidc_provider(stack: Stack) -> Findings:
    """If a ServiceAccount or an add-on gets its role through IAM roles for service accounts (IRSA), the stack
    has an IAM OIDC provider for the cluster."""
    if any(map(_may_be_a_clusters, stack.of(_OIDC_PROVIDER))):
        return
    for arn, _ in _web_identities(stack):
        message = (
            "needs an IAM OIDC provider for the cluster, and this stack has none, so no pod gets the role. "
            "Use a Pod Identity association in its place, or add the provider."
        )
        yield explained(arn, message, stack.model(Suppliers).outside_doubt(arn.resource))


@stack_rule()
def identity_association_works(stack: Stack) -> Findings:
    """For each Pod Identity association, the cluster has the Pod Identity agent, the ServiceAccount exists,
    and no other association names that ServiceAccount."""
    objects, suppliers = stack.model(Objects), stack.model(Suppliers)
    awaited = {
        urn for resource in stack.registered if _makes_accounts(resource) for urn in resource.depends_on
    }
    seen: set[tuple[str, ...]] = set()
    for association in stack.of(ASSOCIATION):
        account = association["serviceAccount"]
        cluster, namespace = (association[key].known_text() for key in ("clusterName", "namespace"))
        if not (namespace and (name := account.text())):
            continue
        if cluster and (cluster, namespace, name) in seen:
            yield account.problem(
                "has another association in this stack, and EKS takes only one. Merge them."
            )
        seen.add((cluster, namespace, name))
        if not (
            name == "default" or association.urn in awaited or objects.may_hold(ACCOUNT, namespace, name)
        ):
            message = "names no ServiceAccount of this stack in that namespace. Create it, or correct it."
            yield explained(account, message, "an association also serves an account that is made later")
    arns = (arn for arn, _, _ in _pod_identities(stack) if not suppliers.is_platforms_to_check(arn.resource))
    if (first := next(arns, None)) is not None and not _has_agent(objects, suppliers):
        message = f"Pod Identity needs an agent, which this stack lacks. Add the add-on {AGENT}."
        yield explained(first.resource.inputs, message, suppliers.doubt(first.resource, "apps/DaemonSet"))


def _pod_identities(stack: Stack) -> Iterator[tuple[Field, str, str]]:
    """Yields each role with its namespace and account. An empty string stands for one that is not known."""
    for each in stack.of(ASSOCIATION):
        yield each["roleArn"], each["namespace"].known_text(), each["serviceAccount"].known_text()
    for addon in stack.of(ADDON):
        for entry in addon["podIdentityAssociations"].known():
            yield entry["roleArn"], "", entry["serviceAccount"].known_text()


def _web_identities(stack: Stack) -> Iterator[tuple[Field, str]]:
    """Yields each role with the subject of its token. Where an account has both, Pod Identity wins."""
    objects = stack.model(Objects)
    associated = {(namespace, account) for _, namespace, account in _pod_identities(stack)}
    for account in objects.of(*with_patches(ACCOUNT)):
        arn = account["metadata.annotations"].known().key(_ROLE_ARN)
        namespace, name = objects.namespace_of(account), name_of(account)
        if arn and (namespace, name) not in associated:
            yield arn.as_set(), f"system:serviceaccount:{namespace}:{name}" if namespace and name else ""
    for addon in stack.of(ADDON):
        if (arn := addon["serviceAccountRoleArn"]) and not addon["podIdentityAssociations"]:
            yield arn.as_set(), ""


def _trust_of(stack: Stack, arn: Field) -> Field | None:
    """Returns the trust policy, if the role is the stack's and the policy is known."""
    if text := arn.known_text():
        role = stack.model(_roles_by_arn).get(text)
    else:
        sources = stack.sources(arn.resource, arn.path.partition(".")[0].partition("[")[0], ROLE)
        role = sources[0] if len(sources) == 1 else None
    trust = role["assumeRolePolicy"].json() if role else None
    return trust if trust is not None and trust.is_mapping else None


def _roles_by_arn(stack: Stack) -> dict[str, Resource]:
    return {role.outputs["arn"].text(): role for role in stack.registered if role.kind == ROLE}


def _allows(trust: Field, principal_type: str, principal: str, action: str, request: _Request) -> bool:
    """An empty `principal` stands for any of that type."""
    for statement in allow_statements(trust):
        named = statement["Principal"][principal_type].texts()
        is_named = names_anyone(statement) or (principal in named if principal else bool(named))
        has_action = any(fnmatchcase(action, pattern.lower()) for pattern in statement["Action"].texts())
        if is_named and (has_action or statement["NotAction"]) and _may_hold(statement, request):
            return True
    return trust.report_unknowns()


def _may_hold(statement: Field, request: _Request) -> bool:
    return all(
        any(_may_match(operator, value, operand) for operand in operands)
        for operator, key, operands in conditions(statement)
        for pattern, value in request.items()
        if fnmatchcase(key, pattern)
    )


def _may_match(operator: str, value: str | None, operand: str) -> bool:
    """Only a plain comparison, or a demand for a key that is not sent, can fail."""
    if operator == "Null":
        return value is not None or operand != "false"
    if operator not in ("StringEquals", "StringLike"):
        return True
    if value is None or "${" in operand:
        return value is not None
    if operator == "StringLike":
        return not value or fnmatchcase(value, operand)
    return value == operand if value else "*" not in operand  # No name of Kubernetes holds a star.


def _may_be_a_clusters(provider: Resource) -> bool:
    url = provider["url"]
    return url.unknown or bool(provider.dependencies.get("url")) or "eks" in url.text()


def _makes_accounts(resource: Resource) -> bool:
    """Whether it may make the account of an association that it waits for, unseen by the pack."""
    return resource.kind == ADDON or is_custom(resource) or is_unrendered(resource)


def _has_agent(objects: Objects, suppliers: Suppliers) -> bool:
    names = (
        *(addon["addonName"].text() for addon in suppliers.addons),
        *map(name_of, objects.of("apps/DaemonSet")),
    )
    return suppliers.has_auto_mode or any("pod-identity-agent" in name for name in names)
