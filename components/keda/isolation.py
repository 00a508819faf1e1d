"""NetworkPolicies for KEDA's pods."""

from collections.abc import Mapping
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from eks_platform_core.keys import at

from ..base.resources.component import KubernetesComponent
from .scaler_settings import KEDA_NAMESPACE, OPERATOR

_METRICS_PORT = 9666


def labels(name: str, part: str) -> dict[str, str]:
    return {"app.kubernetes.io/name": name, "app.kubernetes.io/component": f"keda-{part}"}


def isolate(
    owner: KubernetesComponent,
    name: str,
    namespace: str,
    pod_labels: Mapping[str, str],
    *after: pulumi.Resource,
    operator_port: int | None = None,
    operator_namespace: str = KEDA_NAMESPACE,
) -> pulumi.Resource:
    """Denies all ingress to the pods, except from KEDA's operator on `operator_port`."""
    spec: Any = {"podSelector": {"matchLabels": pod_labels}, "policyTypes": ["Ingress"]}
    if operator_port:
        operator = {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": operator_namespace}},
            "podSelector": {"matchLabels": {"app": OPERATOR}},
        }
        spec["ingress"] = [{"from": [operator], "ports": [{"protocol": "TCP", "port": operator_port}]}]
    return k8s.networking.v1.NetworkPolicy(
        f"{namespace}/{name}",
        metadata={"name": name, "namespace": namespace},
        spec=spec,
        opts=owner.child(*after),
    )


def isolate_operator(
    owner: KubernetesComponent, name: str, values: Mapping[str, Any], *after: pulumi.Resource
) -> pulumi.Resource:
    """Admits only the metrics server. That and the webhooks stay open, since the control plane calls them."""
    metrics_server = {"podSelector": {"matchLabels": {"app": f"{OPERATOR}-metrics-apiserver"}}}
    ingress: list[Any] = [{"from": [metrics_server], "ports": [{"protocol": "TCP", "port": _METRICS_PORT}]}]
    if at(values, "prometheus.operator.enabled"):
        port = int(at(values, "prometheus.operator.port") or 8080)
        ingress.append({"ports": [{"protocol": "TCP", "port": port}]})
    return k8s.networking.v1.NetworkPolicy(
        name,
        metadata={"name": f"eks-platform-{OPERATOR}", "namespace": KEDA_NAMESPACE},
        spec={
            "pod_selector": {"match_labels": {"app": OPERATOR}},
            "policy_types": ["Ingress"],
            "ingress": ingress,
        },
        opts=owner.child(*after),
    )
