"""The values of KEDA's chart."""

from typing import Any

from ..common.kubernetes import merged
from ..common.values import default_budget
from .overrides import budget_paths
from .pods import kubectl_pod
from .scaler_settings import KEDA_NAMESPACE
from .settings import KedaSettings

_FINALIZED = {
    "keda.sh": ["scaledobjects", "scaledjobs", "triggerauthentications", "clustertriggerauthentications"],
    "eventing.keda.sh": ["cloudeventsources", "clustercloudeventsources"],
}


def helm_values(settings: KedaSettings) -> dict[str, Any]:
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
    return merged(ours, settings.values) | {"extraObjects": extra_objects}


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
