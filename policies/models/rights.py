"""What an RBAC rule amounts to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from eks_platform_core.fence import ADMINS_GROUP, READING_VERBS, RUNS_PODS
from eks_platform_core.namespaces import GUARDED_NAMESPACES

from ..field import Field

RBAC = "rbac.authorization.k8s.io"
RUN, LIFT = "run pods", "lift Pod Security"
NAMED_CONFIG_MAPS = "edit ConfigMaps of certain names"
_EDITS = {"update", "patch"}
_WRITES = {"create", *_EDITS}
_ADMISSION = "admissionregistration.k8s.io"
# Names of what Kubernetes, EKS and the platform run, and of the Secrets that those hold.
_PRIVILEGED_NAME = re.compile(
    r"(?!consul-ca-cert$|consul-dns-proxy-acl-token$|kube-root-ca\.crt$)"
    r"((aws|cert-manager|consul|coredns|ebs-csi|eks|keda|kube|operator|proxies|tailscale|temporal)\b.*"
    r"|kedaorg-certs|generic-garbage-collector|.*-controller)"
)


@dataclass(frozen=True)
class Power:
    """A right that makes its holder an admin, in the whole cluster or in a guarded namespace."""

    what: str
    verbs: set[str]
    resources: str
    """As kubectl writes them: resource[/subresource][.group]."""
    cluster_wide: bool = False
    """Whether it takes a ClusterRoleBinding."""
    certain: bool = True
    """If not, it takes a second right too, such as that to run a pod somewhere."""


POWERS = (
    Power(RUN, _WRITES, RUNS_PODS),
    # A WebSocket request is a `get`.
    Power("exec into pods", {"create", "get"}, "pods/exec pods/attach"),
    Power("act as ServiceAccounts", {"create"}, "serviceaccounts/token"),
    Power("act as ServiceAccounts", {"impersonate"}, "serviceaccounts"),
    Power("read Secrets", READING_VERBS, "secrets"),
    Power("write Secrets", _WRITES, "secrets"),
    Power("edit ConfigMaps", _EDITS, "configmaps"),
    Power("have certificates signed", {"create"}, "certificaterequests.cert-manager.io"),
    Power("choose the image of privileged proxies", _WRITES, "proxyclasses.tailscale.com", cluster_wide=True),
    Power(
        "rewrite any object",
        _WRITES,
        f"mutatingwebhookconfigurations.{_ADMISSION} mutatingadmissionpolicies.{_ADMISSION}",
        cluster_wide=True,
    ),
    Power(
        "approve client certificates",
        _EDITS,
        "certificatesigningrequests/approval.certificates.k8s.io",
        cluster_wide=True,
    ),
    # A Role reaches the Namespace that it is in.
    Power(LIFT, _EDITS, "namespaces", certain=False),
    Power(
        "redirect or open up Services",
        _WRITES,
        "services endpoints endpointslices.discovery.k8s.io",
        certain=False,
    ),
    Power("lift NetworkPolicies", {"delete", *_WRITES}, "networkpolicies.networking.k8s.io", certain=False),
    Power(
        "redirect or delete APIs",
        {"delete", *_WRITES},
        "apiservices.apiregistration.k8s.io customresourcedefinitions.apiextensions.k8s.io",
        cluster_wide=True,
        certain=False,
    ),
    Power(
        "use the Secrets of cert-manager or KEDA",
        _WRITES,
        "clusterissuers.cert-manager.io clustertriggerauthentications.keda.sh",
        cluster_wide=True,
        certain=False,
    ),
    Power(
        "open routes from the tailnet",
        _WRITES,
        "connectors.tailscale.com proxygroups.tailscale.com",
        cluster_wide=True,
        certain=False,
    ),
    Power("mount a node's disk", {"create"}, "persistentvolumes", cluster_wide=True, certain=False),
    Power(
        "switch admission checks off",
        {"delete", *_EDITS},
        f"validatingwebhookconfigurations.{_ADMISSION} validatingadmissionpolicies.{_ADMISSION} "
        f"validatingadmissionpolicybindings.{_ADMISSION}",
        cluster_wide=True,
        certain=False,
    ),
)

# Kubernetes' own roles that hold no power. A live test holds this to the API server's.
HARMLESS_ROLES = frozenset(
    (
        "view",
        "extension-apiserver-authentication-reader",
        *(
            f"system:{name}"
            for name in """aggregate-to-view auth-delegator basic-user discovery heapster kube-aggregator
            kube-dns kube-scheduler monitoring node-problem-detector node-proxier public-info-viewer
            service-account-issuer-discovery volume-scheduler""".split()  # noqa: SIM905
        ),
    )
)


def allows(grant: Field, verbs: set[str], resources: str) -> bool:
    """Whether a rule has any of the verbs on any of the resources, whichever names it lists."""
    if not {"*", *verbs} & set(grant["verbs"].texts()):
        return False
    stated, groups = set(grant["resources"].texts()), {group.text() for group in grant["apiGroups"]}
    for resource, _, group in (each.partition(".") for each in resources.split()):
        if {"*", resource, f"*/{resource.partition('/')[2]}"} & stated and {"*", group} & groups:
            return True
    return False


def powers(grant: Field, *, cluster_wide: bool) -> Iterator[tuple[str, bool]]:
    """What a rule lets its holder do, and whether that is certain to make it an admin."""
    for power in POWERS:
        if (cluster_wide or not power.cluster_wide) and allows(grant, power.verbs, power.resources):
            names = grant["resourceNames"].texts()
            # Server-side apply creates an object under a listed name.
            creates = all(
                allows(grant, {verb}, power.resources) for verb in {"create", "patch"} & power.verbs
            )
            anything = not names or (creates and "patch" in power.verbs and "create" in power.verbs)
            if anything or any(map(_PRIVILEGED_NAME.fullmatch, names)):
                yield power.what, power.certain
            else:
                yield f"{power.what} of certain names", False


def is_admin_role(name: str) -> bool:
    """By its name alone: a role of Kubernetes, of EKS or of one of the platform's charts."""
    if name in HARMLESS_ROLES or name.endswith(("-view", ":view")) or name.startswith("eks-platform:"):
        return False
    own = name in ("cluster-admin", "admin", "edit") or name.startswith("system:")
    return own or bool(_PRIVILEGED_NAME.fullmatch(name))


def is_admin_identity(name: str) -> bool:
    """By its name alone: a user or group that Kubernetes or EKS gives rights, or one of a guarded pod."""
    from_pods = re.fullmatch(r"system:serviceaccounts?:([^:]+)(:.*)?", name)
    if from_pods:
        return from_pods[1] in GUARDED_NAMESPACES
    reserved = name.startswith(("system:", "eks:")) or name in ("kubernetes-admin", ADMINS_GROUP)
    return reserved and name not in ("system:anonymous", "system:authenticated", "system:unauthenticated")
