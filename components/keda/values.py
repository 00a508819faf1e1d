"""The values of KEDA's chart."""

import functools
from typing import Any

from eks_platform_core.keys import at, merged

from ..base.helm.values import default_budget
from .overrides import CA_FOLDERS, MOUNTS, TOKEN_ROLES, VOLUMES, budget_paths
from .pods import kubectl_pod
from .scaler_settings import KEDA_NAMESPACE
from .settings import KedaSettings

# The pack takes a ConfigMap that starts with `temporal` for one that makes its writer an admin.
CA_CONFIG_MAP = "worker-frontend-ca"
_CA_FOLDER = "/etc/temporal-ca"
_FINALIZED = {
    "keda.sh": ["scaledobjects", "scaledjobs", "triggerauthentications", "clustertriggerauthentications"],
    "eventing.keda.sh": ["cloudeventsources", "clustercloudeventsources"],
}


def helm_values(settings: KedaSettings, ca_revision: str = "") -> dict[str, Any]:
    """`ca_revision` changes with Temporal's CA."""
    ours = {
        # Never empty, which would mean every namespace. The chart binds the operator's role in each.
        "watchNamespace": ",".join([KEDA_NAMESPACE, *sorted(set(settings.namespaces))]),
        # The chart's default, stated because the other mode hands the operator's API token to any address.
        "operator": {"serviceAccountTokens": {"mode": "enforce-audience"}},
        # Custom kinds come with `get` on every resource.
        "rbac": {"enabledCustomScaledRefKinds": False, "aggregateToDefaultRoles": True},
        # Two, because no ScaledObject can be written or finalized while the webhook is down.
        "webhooks": {"failurePolicy": "Fail", "replicaCount": 2},
        "podDisruptionBudget": {"webhooks": default_budget(settings.values, *budget_paths("webhooks"))},
    }
    # The user's come first, so that a message about one has its place in the stack file.
    extra_objects = [*settings.values.get("extraObjects", []), *_uninstall_hook()]
    values = merged(ours, settings.values) | {"extraObjects": extra_objects}
    for path, value in _for_triggers(settings, ca_revision).items():
        values = merged(
            values, functools.reduce(lambda inner, key: {key: inner}, path.split(".")[::-1], value)
        )
    return values


def _for_triggers(settings: KedaSettings, ca_revision: str) -> dict[str, Any]:
    """By path. The operator gets its role and reads CAs only as it starts, which a new annotation causes."""
    annotations = {"eks-platform/aws-role": "true"} if settings.queues else {}
    added: dict[str, list[Any]] = {}
    if accounts := sorted({account for _, account in settings.temporal_accounts()}):
        annotations["eks-platform/temporal-ca"] = ca_revision
        source = {"name": CA_CONFIG_MAP, "items": [{"key": "ca.crt", "path": "ca.crt"}]}
        added = {
            TOKEN_ROLES: [
                {"namespace": a.namespace, "name": a.name, "audience": a.audience} for a in accounts
            ],
            # With a token and no client certificate, KEDA ignores a trigger's own `ca`.
            CA_FOLDERS: [*([] if at(settings.values, CA_FOLDERS) else ["/custom/ca"]), _CA_FOLDER],
            VOLUMES: [{"name": CA_CONFIG_MAP, "configMap": source}],
            MOUNTS: [{"name": CA_CONFIG_MAP, "mountPath": _CA_FOLDER, "readOnly": True}],
        }
    lists = {path: [*(at(settings.values, path) or []), *items] for path, items in added.items()}
    return {**lists, **({"podAnnotations.keda": annotations} if annotations else {})}


def _uninstall_hook() -> list[dict[str, Any]]:
    """Delete what teams created while the operator can still drop its finalizers.

    Uninstalling deletes these objects in any case, with their CRDs, but only after the operator has gone.
    They would then hold the CRDs and their namespaces for ever.
    """
    name = "keda-uninstall"

    def hook(api_version: str, kind: str, weight: int, **body: Any) -> dict[str, Any]:
        annotations = {
            "helm.sh/hook": "pre-delete",
            "helm.sh/hook-weight": str(weight),
            "helm.sh/hook-delete-policy": "before-hook-creation,hook-succeeded",
        }
        home = {} if kind.startswith("Cluster") else {"namespace": KEDA_NAMESPACE}
        metadata = {"name": name, **home, "annotations": annotations}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}

    rbac = "rbac.authorization.k8s.io"
    rules = [
        {"apiGroups": [group], "resources": kinds, "verbs": ["get", "list", "watch", "delete"]}
        for group, kinds in _FINALIZED.items()
    ]
    everything = ",".join(f"{kind}.{group}" for group, kinds in _FINALIZED.items() for kind in kinds)
    pod = kubectl_pod(name, "delete", everything, "--all", "--all-namespaces")
    return [
        hook("v1", "ServiceAccount", 0),
        hook(f"{rbac}/v1", "ClusterRole", 0, rules=rules),
        hook(
            f"{rbac}/v1",
            "ClusterRoleBinding",
            1,
            roleRef={"apiGroup": rbac, "kind": "ClusterRole", "name": name},
            subjects=[{"kind": "ServiceAccount", "name": name, "namespace": KEDA_NAMESPACE}],
        ),
        hook("batch/v1", "Job", 2, spec={"template": {"spec": pod}}),
    ]
