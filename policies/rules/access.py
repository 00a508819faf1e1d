"""Access entries"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from eks_platform_core.aws import CLUSTER_ADMIN, RESERVED_PREFIXES
from eks_platform_core.namespaces import GUARDED_NAMESPACES

from ..models.statements import ROLE
from ..resource import Resource, Stack
from ..rule import Findings, rule, stack_rule
from .eks import CLUSTER

ENTRY = "aws:eks/accessEntry:AccessEntry"
ASSOCIATION = "aws:eks/accessPolicyAssociation:AccessPolicyAssociation"
_EXISTING_CLUSTER = "eks-platform:cluster:ExistingCluster"
_ADMIN_VIEW = "AmazonEKSAdminViewPolicy"
_ACTIONS = {
    **dict.fromkeys((CLUSTER_ADMIN, "AmazonEKSAdminPolicy", "AmazonEKSEditPolicy"), "run pods"),
    **dict.fromkeys(
        (_ADMIN_VIEW, "AmazonEKSSecretReaderPolicy", "AmazonEKSSecretAdminPolicy"), "read Secrets"
    ),
}
_HARMLESS = ("AmazonEKSViewPolicy", "AmazonEKSAutoNodePolicy", "AmazonEKSHybridPolicy")
_NODE_GROUPS = ("system:nodes", "system:bootstrappers", "system:node-proxier")
_FOREIGN_FIX = "Use a role of this one, or list it under clusterAdmins in the exemption file."
_PRINCIPAL = re.compile(r"arn:aws[a-z-]*:iam::(?P<account>\d{12}):(?P<kind>root$|user/|role/)(?P<path>.*)")


@rule(CLUSTER, unknown="refuse")
def access_no_creator_admin(cluster: Resource) -> Findings:
    """The IAM principal that creates the cluster does not automatically become a cluster admin."""
    if (flag := cluster["accessConfig.bootstrapClusterCreatorAdminPermissions"]).flag(default=True):
        yield flag.problem("is not false. Set it to false, and give the deployer an access entry.")


@rule(CLUSTER, unknown="refuse")
def access_entries_enabled(cluster: Resource) -> Findings:
    """The cluster uses access entries, so that a lock-out can be repaired through the EKS API."""
    if (mode := cluster["accessConfig.authenticationMode"]).text("CONFIG_MAP") == "CONFIG_MAP":
        yield mode.problem(
            "is CONFIG_MAP, the default. Set it to API, or on a live cluster to API_AND_CONFIG_MAP first."
        )


@rule(CLUSTER, advisory="A cluster must pass through this mode to get from `CONFIG_MAP` to `API`.")
def access_no_aws_auth(cluster: Resource) -> Findings:
    """The authentication mode is not `API_AND_CONFIG_MAP`, in which the `aws-auth` ConfigMap still grants
    access."""
    if (mode := cluster["accessConfig.authenticationMode"]).text() == "API_AND_CONFIG_MAP":
        yield mode.problem("still honours aws-auth. Move its mappings to access entries, then set API.")


@rule("core/ConfigMap", patches=True)
def access_no_masters(config_map: Resource) -> Findings:
    """The `aws-auth` ConfigMap maps nobody to `system:masters`, whose rights RBAC cannot limit or revoke."""
    if not config_map.is_named("aws-auth") or config_map.namespace not in ("kube-system", ""):
        return
    lists = [config_map["data"][key] for key in ("mapRoles", "mapUsers")]
    for text in lists:
        if not text.yaml().is_list and re.search(r"^[^#\n]*:", text.known_text(), re.MULTILINE):
            yield text.problem("is not a YAML list, so it maps nobody. Correct its indentation and quotes.")
    for mapping in (mapping for text in lists for mapping in text.yaml()):
        # The authenticator ignores the case of these keys.
        groups = (group for key, field in mapping.items() if key.lower() == "groups" for group in field)
        for group in groups:
            if group.text() == "system:masters":
                yield group.problem("is system:masters. Give the principal an access entry instead.")


@rule(ENTRY)
def access_roles_only(entry: Resource) -> Findings:
    """An access entry names an IAM role, whose credentials expire, and not an IAM user or an account root."""
    match = _PRINCIPAL.match(entry["principalArn"].text())
    if match and match["kind"] != "role/":
        yield entry["principalArn"].problem("is an IAM user or an account root. Name a role instead.")


@rule(ENTRY)
def access_entry_valid(entry: Resource) -> Findings:
    """An access entry has a principal, groups and a user name that EKS accepts, so that `up` does not fail
    after the cluster is built."""
    principal = entry["principalArn"]
    match = _PRINCIPAL.match(principal.text())
    if not match or "*" in match["path"]:
        yield principal.problem("is not the ARN of one IAM role. For a session, name the role behind it.")
    elif match["path"].startswith("aws-service-role/"):
        yield principal.problem("is a service-linked role, which EKS refuses. Remove the entry.")
    elif match["path"].startswith("AWSReservedSSO_"):
        yield principal.problem("lacks its path. Write role/aws-reserved/sso.amazonaws.com/ before the name.")
    for group in entry["kubernetesGroups"]:
        if group.text() in _NODE_GROUPS:
            yield group.problem(
                "is reserved for nodes, so EKS refuses it. Remove the groups, and set a type like EC2_LINUX."
            )
        elif group.text().startswith("system:"):
            yield group.problem("starts with system:, which EKS refuses. Use an access policy instead.")
    if entry["type"].text("STANDARD") != "STANDARD":
        for field in filter(None, (entry["kubernetesGroups"], entry["userName"])):
            yield field.problem("is set on a node entry, which EKS refuses. Remove it.")
    elif entry["userName"].text().startswith(RESERVED_PREFIXES):
        yield entry["userName"].problem("starts with a prefix that EKS reserves. Choose another name.")


@rule(ASSOCIATION)
def access_scope(association: Resource) -> Findings:
    """An access policy that allows running pods or reading Secrets is scoped to namespaces, and none of them
    is a system namespace such as `kube-system`. Only `AmazonEKSClusterAdminPolicy` and
    `AmazonEKSAdminViewPolicy`, which a preview needs, may apply to the whole cluster."""
    scope, namespaces = association["accessScope.type"], association["accessScope.namespaces"]
    policy = policy_name(association)
    action = _ACTIONS.get(policy)
    policy_arn = association["policyArn"]
    unknown_policy = policy_arn.warning("is a policy whose rights the pack does not know. Check them.")
    if scope.text() == "cluster":
        if namespaces:
            yield namespaces.problem("does not narrow a cluster scope. Set accessScope.type to namespace.")
        elif action and policy not in (CLUSTER_ADMIN, _ADMIN_VIEW):
            yield scope.problem(
                f"is cluster, so the principal can {action} in kube-system and take over. List namespaces."
            )
        elif not action and policy not in _HARMLESS:
            yield unknown_policy
    elif scope.text() != "namespace":
        yield scope.problem("must be cluster or namespace, in lower case. Set one.")
    elif not namespaces:
        yield namespaces.problem("is empty. List at least one namespace.")
    elif policy not in _HARMLESS:
        for namespace in namespaces:
            covered = ", ".join(name for name in GUARDED_NAMESPACES if fnmatchcase(name, namespace.text()))
            if covered:
                message = f"covers {covered}, where to {action} amounts to admin. Narrow it."
                yield namespace.problem(message) if action else unknown_policy
        if policy == CLUSTER_ADMIN:
            yield policy_arn.warning(
                "lets the principal lift Pod Security from its namespaces. Use AmazonEKSAdminPolicy."
            )


@rule(ASSOCIATION)
def access_cluster_admin(association: Resource) -> Findings:
    """A cluster admin is an IAM role. If the stack's exemption file lists `clusterAdmins`, the role is in
    that list."""
    if not is_admin(association):
        return
    principal, allowed = association["principalArn"], association.cluster_admins
    if ":role/" not in principal.text():
        yield principal.problem("is made cluster admin but is not a role. Name a role.")
    elif allowed is not None and not any(fnmatchcase(principal.text(), arn) for arn in allowed):
        yield principal.problem(
            "is not among clusterAdmins in the exemption file. Add it there, or grant a narrower policy."
        )


@stack_rule()
def access_cluster_admin_origin(stack: Stack) -> Findings:
    """No IAM role that nodes or pods use is a cluster admin. A role of another AWS account is one only if the
    exemption file lists it under `clusterAdmins`."""
    for association in filter(is_admin, stack.of(ASSOCIATION)):
        if _is_workload_role(stack, association):
            yield association.inputs.problem(
                "principalArn is a role of nodes or pods. Give it a narrower policy."
            )
        if association.cluster_admins is None and _is_foreign(stack, association):
            yield association["principalArn"].problem(f"is in another account. {_FOREIGN_FIX}")


@stack_rule(
    advisory="A preview needs this policy, and the role that runs previews may be in another account."
)
def access_secret_reader_origin(stack: Stack) -> Findings:
    """No IAM role that nodes or pods use has `AmazonEKSAdminViewPolicy` on the whole cluster, which reads
    every Secret. A role of another AWS account has it only if the exemption file lists it under
    `clusterAdmins`."""
    for association in stack.of(ASSOCIATION):
        if policy_name(association) != _ADMIN_VIEW or association["accessScope.type"].text() == "namespace":
            continue
        principal, admins = association["principalArn"], association.cluster_admins or ()
        if _is_workload_role(stack, association):
            yield association.inputs.problem(
                "A role of nodes or pods reads every Secret. Give it a narrower policy."
            )
        if _is_foreign(stack, association) and not any(fnmatchcase(principal.text(), arn) for arn in admins):
            yield principal.problem(f"reads every Secret from another account. {_FOREIGN_FIX}")


@stack_rule(advisory="Another stack may declare the access entries.")
def access_has_admin(stack: Stack) -> Findings:
    """If the cluster's creator does not become an admin, the stack gives some principal
    `AmazonEKSClusterAdminPolicy`."""
    administered: set[Resource] = set()
    for name in (admin["clusterName"] for admin in filter(is_admin, stack.of(ASSOCIATION))):
        administered.update(stack.of(CLUSTER) if name.unknown else stack.named_by(name, CLUSTER))
    for cluster in stack.of(CLUSTER):
        flag = cluster["accessConfig.bootstrapClusterCreatorAdminPermissions"]
        if not flag.flag(default=True) and cluster not in administered:
            yield flag.problem("is false and nobody is admin. Associate AmazonEKSClusterAdminPolicy.")


def policy_name(association: Resource) -> str:
    return association["policyArn"].text().rpartition("/")[2]


def is_admin(association: Resource) -> bool:
    return policy_name(association) == CLUSTER_ADMIN and association["accessScope.type"].text() != "namespace"


def _is_workload_role(stack: Stack, association: Resource) -> bool:
    trusts = (role["assumeRolePolicy"].text() for role in stack.named_by(association["principalArn"], ROLE))
    return any(re.search(r"(ec2|pods\.eks)\.amazonaws\.com|system:serviceaccount:", text) for text in trusts)


def _is_foreign(stack: Stack, association: Resource) -> bool:
    match = _PRINCIPAL.match(association["principalArn"].text())
    accounts = set(_cluster_accounts(stack, association)) if match else set()
    return bool(match and accounts and match["account"] not in accounts)


def _cluster_accounts(stack: Stack, association: Resource) -> Iterator[str]:
    """Yields the provider's allowed accounts, or else the account of the cluster or its role."""
    if allowed := association.provider["allowedAccountIds"].json().texts():
        yield from allowed
        return
    for cluster in stack.of(_EXISTING_CLUSTER):
        if cluster["clusterName"].known_text() == association["clusterName"].known_text():
            yield cluster["accountId"].text()
    roles = [cluster["roleArn"] for cluster in stack.named_by(association["clusterName"], CLUSTER)]
    yield from (match["account"] for role in roles if (match := _PRINCIPAL.match(role.text())))
