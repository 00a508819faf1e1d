"""Who may use the cluster: access entries, their policies, and the RBAC behind groups."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from eks_platform_core.aws import CLUSTER_ADMIN, RESERVED_PREFIXES, principal, role_of_session
from eks_platform_core.fence import (
    ADMINS_GROUP,
    POD_RESOURCES,
    READ_ONLY_GROUP,
    READING_POLICIES,
    READING_VERBS,
)
from eks_platform_core.keys import Key, nearest

from ...base.aws.account import Account
from ...base.kubernetes.namespaces import system_namespace_problems
from ...base.problems import ConfigWarning, Problem
from ...base.settings.fields import LABEL_OR_PREFIX, DnsLabel, Text, matching
from ...base.settings.impact import (
    INHERITED,
    Disruption,
    Security,
)
from ...base.settings.model import Settings, rule
from ...fence.settings import Allow
from .rbac_checks import CLUSTER_WIDE, group_problems, resource_problems, verb_problems

_AUTO_NODE = "AmazonEKSAutoNodePolicy"
_POLICY_NAMES = [
    f"AmazonEKS{name}Policy"
    for name in (
        *("ClusterAdmin", "Admin", "Edit", "View", "AdminView", "SecretReader", "SecretAdmin", "AutoNode"),
        *("BlockStorage", "BlockStorageCluster", "Compute", "ComputeCluster"),
        *("Hybrid", "Event", "PodIdentity"),
        *("LoadBalancing", "LoadBalancingCluster", "Networking", "NetworkingCluster"),
        *("ACK", "ArgoCD", "ArgoCDCluster", "KRO"),
    )
]
_WORKLOADS = {"*", "*/ephemeralcontainers", *(name.partition(".")[0] for name in POD_RESOURCES.split())}

# EKS also has HYPERPOD_LINUX, which the AWS provider refuses.
EntryType = Literal["STANDARD", "EC2", "EC2_LINUX", "EC2_WINDOWS", "FARGATE_LINUX", "HYBRID_LINUX"]
NamespacePattern = Annotated[
    Text,
    matching(
        LABEL_OR_PREFIX,
        "is not a namespace. Write a name, or a prefix like dev-*. For every namespace, omit the list.",
    ),
]
# The groups that aws-auth gave nodes, most specific first, and the entry type that gives the same.
_NODE_GROUPS = {
    "eks:kube-proxy-windows": "EC2_WINDOWS",
    "system:node-proxier": "FARGATE_LINUX",
    "system:nodes": "EC2_LINUX",
    "system:bootstrappers": "EC2_LINUX",
}
_NODE_FIX = "Remove kubernetesGroups and username, and set type: {}."


def refusal_reason(arn: str) -> str | None:
    """Says why EKS would refuse an entry for `arn`, and gives the fix."""
    if role := role_of_session(arn):
        return f"is a session. Use its role's ARN: aws iam get-role --role-name {role.name}"
    parsed = principal(arn)
    if parsed is None or parsed.arn != arn:
        return (
            "is not one IAM role or user; groups, account roots and wildcards cannot have an entry. "
            "Write it like arn:aws:iam::111122223333:role/name."
        )
    if parsed.is_service_linked:
        return "is a service-linked role, which EKS refuses. Use an ordinary role."
    if parsed.lacks_sso_path:
        return (
            "is an SSO role without its path, /aws-reserved/sso.amazonaws.com/. "
            f"Use the whole ARN: aws iam get-role --role-name {parsed.name}"
        )
    return None


def _reject_node_groups(groups: object) -> object:
    names = [str(group).strip() for group in (groups if isinstance(groups, list | tuple) else [groups])]
    if kind := next((kind for group, kind in _NODE_GROUPS.items() if group in names), None):
        fix = _NODE_FIX.format(kind)
        raise ValueError(f"is for nodes, which get their groups from the entry's type. {fix}")
    return groups


def _reject_admin_groups(group: str) -> str:
    if group == "system:masters":
        raise ValueError("is reserved, so EKS refuses it. In its place, write grant: admin.")
    if group == ADMINS_GROUP:
        raise ValueError(
            "is set for you on admins, whom the fence lets through. Write grant: admin, or allow."
        )
    return group


Group = Annotated[
    Text,
    AfterValidator(_reject_admin_groups),
    matching(
        rf"(?!.*::|{'|'.join(RESERVED_PREFIXES)})[\w.:@-]{{1,63}}",
        f"is not a valid group: it may not start with {' '.join(RESERVED_PREFIXES)}. Use up to "
        "63 letters, digits and _.:@- characters.",
    ),
]
AccessPolicyArn = Annotated[
    Text,
    matching(
        r"arn:aws[a-z-]*:eks::aws:cluster-access-policy/\w+",
        "is not an access policy; IAM policies do not apply here. "
        "Write it like arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy.",
    ),
]


def partition_problems(key: Key, arn: str, account: Account) -> Iterator[Problem]:
    if (match := re.match(r"arn:(aws[a-z-]*):", arn)) and match[1] != account.partition:
        message = f"is not in the partition of {account.region}. Start it with arn:{account.partition}:."
        yield Problem(key, arn, message)


class _Scoped(Settings):
    @model_validator(mode="before")
    @classmethod
    def _emptied_is_not_omitted(cls, data: Any) -> Any:
        # Deleting the last namespace must not widen a grant to the whole cluster.
        if isinstance(data, Mapping) and "namespaces" in data and data["namespaces"] in (None, ""):
            return {**data, "namespaces": ()}
        return data

    @rule
    def _names_a_namespace(self) -> Iterator[Problem]:
        if self.get_if_valid("namespaces") == ():
            message = "is empty. List a namespace, or remove the key for the whole cluster."
            yield Problem("namespaces", [], message)
        yield from system_namespace_problems("namespaces", self.get_if_valid("namespaces") or ())


class AccessPolicy(_Scoped):
    """One of the access policies that EKS defines."""

    name: Annotated[Text | None, INHERITED] = None
    """The name of an EKS access policy, such as AmazonEKSEditPolicy."""
    arn: Annotated[AccessPolicyArn | None, INHERITED] = None
    """The access policy's ARN. Use it instead of `name` for a policy that is newer than this release of
    eks-platform."""
    namespaces: Annotated[tuple[NamespacePattern, ...] | None, INHERITED] = None
    """The namespaces that the policy applies to, as names or as prefixes like `dev-*`. If omitted, the whole
    cluster."""

    @property
    def policy_name(self) -> str:
        return self.name or (self.arn or "").rpartition("/")[2]

    @rule
    def _names_one_policy(self) -> Iterator[Problem]:
        if (self.name is None) == (self.arn is None):
            yield Problem("name", self.name, "give either name or arn, and not both.")
        elif self.name is not None and self.name not in _POLICY_NAMES:
            meant = nearest(self.name, _POLICY_NAMES, cutoff=0)
            message = f"is not a known policy. Did you mean {meant}? Else give its arn."
            yield Problem("name", self.name, message)


class AccessEntry(Settings):
    """What one IAM principal may do in the cluster."""

    principal_arn: Annotated[Text, INHERITED]
    """The ARN of an IAM role or user, including its path."""
    type: Annotated[
        EntryType,
        Disruption("replaces the access entry, and the principal has no access during the replacement"),
    ] = "STANDARD"
    """The access entry's type. The types other than `STANDARD` are for the IAM roles of nodes that this stack
    does not manage."""
    grant: Annotated[Literal["admin", "readOnly"] | None, INHERITED] = None
    """A predefined level of access. `admin` is full cluster administrator access. `readOnly` can read what
    the EKS console shows, including nodes and custom resources, but not Secrets."""
    policies: Annotated[tuple[AccessPolicy, ...], INHERITED] = ()
    """EKS access policies to associate with the entry. A policy that is listed twice becomes one association
    that covers both scopes."""
    kubernetes_groups: Annotated[tuple[Group, ...], BeforeValidator(_reject_node_groups), INHERITED] = ()
    """The principal's Kubernetes groups: groups from `cluster.groups`, or groups that your own RBAC bindings
    name."""
    username: Annotated[
        Text | None, Security("changes the principal's username in RBAC and in the audit log")
    ] = None
    """The principal's Kubernetes username, as shown in audit logs. If omitted, a new entry gets a username
    derived from its ARN, and an adopted entry keeps its current username."""
    allow: Allow = Field(default_factory=Allow)
    """Exceptions to the admission policies that restrict teams. They apply to everyone who writes in the
    namespaces where this principal can write. If omitted, there are no exceptions."""

    @property
    def scopes(self) -> dict[str, list[str] | None]:
        """Each policy's namespaces, or None for the cluster."""
        shorthand = {"admin": CLUSTER_ADMIN, "readOnly": "AmazonEKSViewPolicy"}
        scopes: dict[str, list[str] | None] = {shorthand[self.grant]: None} if self.grant else {}
        for policy in self.policies:
            before = scopes.get(policy.policy_name, [])
            whole_cluster = before is None or policy.namespaces is None
            namespaces = sorted({*(before or ()), *(policy.namespaces or ())})
            scopes[policy.policy_name] = None if whole_cluster else namespaces
        return dict(sorted(scopes.items()))

    @property
    def groups(self) -> list[str]:
        return sorted({*self.kubernetes_groups, *([READ_ONLY_GROUP] if self.grant == "readOnly" else [])})

    @property
    def is_admin(self) -> bool:
        return self.scopes.get(CLUSTER_ADMIN, []) is None

    @property
    def writes_in(self) -> set[str]:
        """The namespaces and prefixes where its policies may write. An admin has none."""
        return self._namespaces_except(READING_POLICIES)

    @property
    def runs_pods_in(self) -> set[str]:
        return self._namespaces_except((*READING_POLICIES, "AmazonEKSSecretAdminPolicy"))

    def _namespaces_except(self, ignored: tuple[str, ...]) -> set[str]:
        scopes = {} if self.is_admin else self.scopes
        return {name for policy, names in scopes.items() if policy not in ignored for name in names or ()}

    def with_admins_group(self) -> Self:
        """Returns a copy that has, for an admin, the group which the fence lets through."""
        groups = (*self.kubernetes_groups, *([ADMINS_GROUP] if self.is_admin else []))
        return self.model_copy(update={"kubernetes_groups": groups})

    def without_writing(self) -> Self:
        """Returns a copy without the policies that need the fence."""
        kept = (p for p in self.policies if p.policy_name in READING_POLICIES or not p.namespaces)
        return self.model_copy(update={"policies": tuple(kept)})

    def conflicts(self, account: Account) -> Iterator[Problem]:
        yield from partition_problems(("principalArn",), self.principal_arn, account)
        parsed = principal(self.principal_arn)
        if parsed and self.type != "STANDARD" and parsed.account != account.id:
            message = f"is in another account. A {self.type} entry needs a role of {account.id}."
            yield Problem("principalArn", self.principal_arn, message)
        for position, policy in enumerate(self.policies):
            yield from partition_problems(("policies", position, "arn"), policy.arn or "", account)

    @rule
    def _principal_can_have_an_entry(self) -> Iterator[Problem]:
        parsed = principal(self.principal_arn)
        if reason := refusal_reason(self.principal_arn):
            yield Problem("principalArn", self.principal_arn, reason)
        elif parsed and parsed.kind == "user" and self.type != "STANDARD":
            yield Problem("principalArn", self.principal_arn, f"is a user. A {self.type} entry needs a role.")

    @rule
    def _username_is_allowed(self) -> Iterator[Problem]:
        username = self.username or ""
        if username.startswith("system:node:") and self.type == "STANDARD":
            message = f"is a node's name. {_NODE_FIX.format('EC2_LINUX, or that of its kind of node')}"
        elif username.startswith(RESERVED_PREFIXES):
            message = f"starts with a reserved prefix. Avoid {' '.join(RESERVED_PREFIXES)}."
        elif re.match(r"[^:]*\{\{SessionName(Raw)?\}\}", username):
            message = "needs a colon before the session name. Write it like team:{{SessionName}}."
        else:
            return
        yield Problem("username", username, message)

    @rule
    def _node_entries_are_bare(self) -> Iterator[Problem]:
        if self.type == "STANDARD":
            return
        fix = f"cannot be set on a {self.type} entry. Remove it, or use type STANDARD."
        fields = {"grant": self.grant, "username": self.username, "kubernetesGroups": self.kubernetes_groups}
        yield from (Problem(key, value, fix) for key, value in fields.items() if value)
        names = [policy.policy_name for policy in self.policies]
        if set(names) - ({_AUTO_NODE} if self.type == "EC2" else set()):
            yield Problem("policies", names, fix)

    @rule
    def _grants_something(self) -> Iterator[Problem]:
        if self.type != "STANDARD" or self.grant or self.policies or self.kubernetes_groups:
            return
        if self.username:
            message = "is all that this entry sets, so it grants only what RBAC binds to that name."
            yield ConfigWarning("username", self.username, message)
        else:
            message = "grants nothing. Add grant, policies or kubernetesGroups, or remove the entry."
            yield Problem((), self.principal_arn, message)


class RbacRule(Settings):
    """A rule of a Kubernetes Role."""

    api_groups: Annotated[tuple[Text, ...], Field(min_length=1), INHERITED] = ("",)
    """The API groups of the resources. If omitted, the core group."""
    resources: Annotated[tuple[Text, ...], Field(min_length=1), INHERITED]
    """The resources that the rule covers, such as `pods` or `pods/log`."""
    verbs: Annotated[tuple[Text, ...], Field(min_length=1), INHERITED]
    """The verbs that the rule allows, such as `get` or `list`."""
    resource_names: Annotated[tuple[Text, ...], INHERITED] = ()
    """Limits the rule to objects with these names. If omitted, the rule covers every object."""

    @rule
    def _verbs_exist(self) -> Iterator[Problem]:
        return verb_problems(self.verbs)

    @rule
    def _resources_exist(self) -> Iterator[Problem]:
        yield from group_problems(self.api_groups)
        yield from resource_problems(self.resources, self.api_groups)
        for index, name in enumerate(self.resource_names):
            if "*" in name and "/" not in name:
                message = "is no pattern, and matches nothing. List each name."
                yield ConfigWarning(("resourceNames", index), name, message)


class GroupRole(_Scoped):
    """The Role and binding behind a Kubernetes group."""

    namespaces: Annotated[tuple[DnsLabel, ...] | None, INHERITED] = None
    """The group gets a Role in each of these namespaces, and missing namespaces are created. If omitted, the
    group gets a ClusterRole."""
    rules: Annotated[tuple[RbacRule, ...], Field(min_length=1), INHERITED]
    """The RBAC rules of the group's Role or ClusterRole."""

    @property
    def writes(self) -> bool:
        return any(set(rule.verbs) - READING_VERBS for rule in self.rules)

    @property
    def runs_pods(self) -> bool:
        verbs = {"*", "create", "update", "patch"}
        return any(verbs & set(rule.verbs) and _WORKLOADS & set(rule.resources) for rule in self.rules)

    @rule
    def _resources_are_in_namespaces(self) -> Iterator[Problem]:
        for index, rbac_rule in enumerate(self.rules if self.namespaces else ()):
            if cluster_wide := [name for name in rbac_rule.resources if name in CLUSTER_WIDE]:
                message = (
                    "are in no namespace, so nothing is granted. Move them to a group without namespaces."
                )
                yield ConfigWarning(("rules", index, "resources"), cluster_wide, message)
