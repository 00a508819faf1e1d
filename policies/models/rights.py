"""Classifies the rights in an RBAC rule."""

import re
from collections.abc import Iterator

from eks_platform_core.fence import ADMINS_GROUP, POD_RESOURCES, READING_VERBS
from eks_platform_core.namespaces import GUARDED_NAMESPACES

from ..field import Field

RBAC = "rbac.authorization.k8s.io"
CREATE_PODS, LIFT_POD_SECURITY = "run pods", "lift Pod Security"
NAMED_CONFIG_MAPS = "edit ConfigMaps of certain names"
_EDITS = {"update", "patch"}
_WRITES = {"create", *_EDITS}
_ADMISSION = "admissionregistration.k8s.io"
# The names of the workloads of Kubernetes, EKS and the platform, and of their Secrets.
_PRIVILEGED_NAME = re.compile(
    r"(?!consul-ca-cert$|consul-dns-proxy-acl-token$|kube-root-ca\.crt$)"
    r"((aws|cert-manager|consul|coredns|ebs-csi|eks|keda|kube|operator|proxies|tailscale|temporal)\b.*"
    r"|kedaorg-certs|generic-garbage-collector|.*-controller)"
)

Permission = tuple[str, bool]
"""An action, and whether it is certain to make its holder an admin."""

# A right is an action, its verbs, and its resources as kubectl writes them: resource[/subresource][.group].
# These make their holder an admin, in the whole cluster or in a guarded namespace.
_ADMIN_RIGHTS = [
    (CREATE_PODS, _WRITES, POD_RESOURCES),
    ("exec into pods", {"create", "get"}, "pods/exec pods/attach"),  # A WebSocket request is a `get`.
    ("act as ServiceAccounts", {"create"}, "serviceaccounts/token"),
    ("act as ServiceAccounts", {"impersonate"}, "serviceaccounts"),
    ("read Secrets", READING_VERBS, "secrets"),
    ("write Secrets", _WRITES, "secrets"),
    ("edit ConfigMaps", _EDITS, "configmaps"),
    ("have certificates signed", {"create"}, "certificaterequests.cert-manager.io"),
]
# These do so only together with a second right, such as that to run a pod somewhere.
_RISKY_RIGHTS = [
    (LIFT_POD_SECURITY, _EDITS, "namespaces"),  # A Role reaches the Namespace that it is in.
    ("redirect or open up Services", _WRITES, "services endpoints endpointslices.discovery.k8s.io"),
    ("lift NetworkPolicies", {"delete", *_WRITES}, "networkpolicies.networking.k8s.io"),
]
# The same two classes, for the rights that need a ClusterRoleBinding.
_CLUSTER_ADMIN_RIGHTS = [
    ("choose the image of privileged proxies", _WRITES, "proxyclasses.tailscale.com"),
    (
        "rewrite any object",
        _WRITES,
        f"mutatingwebhookconfigurations.{_ADMISSION} mutatingadmissionpolicies.{_ADMISSION}",
    ),
    ("approve client certificates", _EDITS, "certificatesigningrequests/approval.certificates.k8s.io"),
]
_CLUSTER_RISKY_RIGHTS = [
    (
        "redirect or delete APIs",
        {"delete", *_WRITES},
        "apiservices.apiregistration.k8s.io customresourcedefinitions.apiextensions.k8s.io",
    ),
    (
        "use the Secrets of cert-manager or KEDA",
        _WRITES,
        "clusterissuers.cert-manager.io clustertriggerauthentications.keda.sh",
    ),
    ("open routes from the tailnet", _WRITES, "connectors.tailscale.com proxygroups.tailscale.com"),
    ("mount a node's disk", {"create"}, "persistentvolumes"),
    (
        "switch admission checks off",
        {"delete", *_EDITS},
        f"validatingwebhookconfigurations.{_ADMISSION} validatingadmissionpolicies.{_ADMISSION} "
        f"validatingadmissionpolicybindings.{_ADMISSION}",
    ),
]

# The built-in roles that have none of those rights. A live test compares them with the API server's.
_HARMLESS_SYSTEM_ROLES = """
    aggregate-to-view auth-delegator basic-user discovery heapster kube-aggregator kube-dns kube-scheduler
    monitoring node-problem-detector node-proxier public-info-viewer service-account-issuer-discovery
    volume-scheduler
"""
HARMLESS_ROLES = frozenset(("view", "extension-apiserver-authentication-reader")) | {
    f"system:{name}" for name in _HARMLESS_SYSTEM_ROLES.split()
}


def allows(grant: Field, verbs: set[str], resources: str) -> bool:
    """Whether a rule has any of the verbs on any of the resources, whichever names it lists."""
    if not {"*", *verbs} & set(grant["verbs"].texts()):
        return False
    granted, groups = set(grant["resources"].texts()), {group.text() for group in grant["apiGroups"]}
    for resource, _, group in (name.partition(".") for name in resources.split()):
        if {"*", resource, f"*/{resource.partition('/')[2]}"} & granted and {"*", group} & groups:
            return True
    return False


def permissions_in(grant: Field, *, cluster_wide: bool) -> Iterator[Permission]:
    admin_rights = _ADMIN_RIGHTS + (_CLUSTER_ADMIN_RIGHTS if cluster_wide else [])
    risky_rights = _RISKY_RIGHTS + (_CLUSTER_RISKY_RIGHTS if cluster_wide else [])
    for right in admin_rights + risky_rights:
        action, verbs, resources = right
        if allows(grant, verbs, resources):
            names = grant["resourceNames"].texts()
            # Server-side apply creates an object under a listed name.
            applies = all(verb in verbs and allows(grant, {verb}, resources) for verb in ("create", "patch"))
            if not names or applies or any(map(_PRIVILEGED_NAME.fullmatch, names)):
                yield action, right in admin_rights
            else:
                yield f"{action} of certain names", False


def is_admin_role(name: str) -> bool:
    """Recognises the privileged roles of Kubernetes, EKS and the platform's charts."""
    if name in HARMLESS_ROLES or name.endswith(("-view", ":view")) or name.startswith("eks-platform:"):
        return False
    built_in = name in ("cluster-admin", "admin", "edit") or name.startswith("system:")
    return built_in or bool(_PRIVILEGED_NAME.fullmatch(name))


def is_admin_identity(name: str) -> bool:
    """Recognises the privileged users and groups of Kubernetes, EKS and guarded pods."""
    if account := re.fullmatch(r"system:serviceaccounts?:([^:]+)(:.*)?", name):
        return account[1] in GUARDED_NAMESPACES
    reserved = name.startswith(("system:", "eks:")) or name in ("kubernetes-admin", ADMINS_GROUP)
    return reserved and name not in ("system:anonymous", "system:authenticated", "system:unauthenticated")
