"""The Roles and bindings behind Kubernetes groups."""

from collections.abc import Sequence
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from ...base.kubernetes.objects import without_nulls
from ..settings.access import GroupRole, RbacRule

# What the EKS console shows and AmazonEKSViewPolicy leaves out.
_NOT_IN_VIEW = {
    "": ("nodes", "persistentvolumes", "podtemplates"),
    "admissionregistration.k8s.io": (
        "mutatingwebhookconfigurations",
        "validatingadmissionpolicies",
        "validatingadmissionpolicybindings",
        "validatingwebhookconfigurations",
    ),
    "apiextensions.k8s.io": ("customresourcedefinitions",),
    "apiregistration.k8s.io": ("apiservices",),
    "coordination.k8s.io": ("leases",),
    "events.k8s.io": ("events",),
    "flowcontrol.apiserver.k8s.io": ("flowschemas", "prioritylevelconfigurations"),
    "metrics.k8s.io": ("nodes", "pods"),
    "networking.k8s.io": ("ingressclasses",),
    "node.k8s.io": ("runtimeclasses",),
    "rbac.authorization.k8s.io": ("clusterrolebindings", "clusterroles", "rolebindings", "roles"),
    "scheduling.k8s.io": ("priorityclasses",),
    "storage.k8s.io": (
        "csidrivers",
        "csinodes",
        "csistoragecapacities",
        "storageclasses",
        "volumeattachments",
    ),
    "cert-manager.io": ("certificaterequests", "certificates", "clusterissuers", "issuers"),
    "elbv2.k8s.aws": ("ingressclassparams", "targetgroupbindings"),
    "keda.sh": ("clustertriggerauthentications", "scaledjobs", "scaledobjects", "triggerauthentications"),
    "secrets-store.csi.x-k8s.io": ("secretproviderclasses",),
    "tailscale.com": ("connectors", "dnsconfigs", "proxyclasses", "proxygroups", "recorders", "tailnets"),
}


def read_only_role() -> GroupRole:
    verbs = ("get", "list", "watch")
    rules = (RbacRule(api_groups=(api,), resources=names, verbs=verbs) for api, names in _NOT_IN_VIEW.items())
    return GroupRole(rules=tuple(rules))


def bind_group(
    prefix: str,
    scope: str,
    group: str,
    rules: Sequence[RbacRule],
    namespace: str | None,
    opts: pulumi.ResourceOptions,
) -> None:
    """Creates a Role and its binding in `namespace`, or cluster-wide if that is None."""
    # The prefix keeps a group called view or admin from colliding with a built-in role.
    name = f"eks-platform:{scope}:{group}"
    resource_name = f"{prefix}-{namespace}/{group}" if namespace else f"{prefix}-{group}"
    api: Any = k8s.rbac.v1
    kind = "Role" if namespace else "ClusterRole"
    metadata = without_nulls({"name": name, "namespace": namespace})
    specs = [{key: value for key, value in rule.model_dump(by_alias=True).items() if value} for rule in rules]
    role = getattr(api, kind)(resource_name, metadata=metadata, rules=specs, opts=opts)
    getattr(api, f"{kind}Binding")(
        resource_name,
        metadata=metadata,
        role_ref={"api_group": "rbac.authorization.k8s.io", "kind": kind, "name": name},
        subjects=[{"api_group": "rbac.authorization.k8s.io", "kind": "Group", "name": group}],
        opts=pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(depends_on=[role])),
    )
