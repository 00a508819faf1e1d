"""NetworkPolicies for this system's pods."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from eks_platform_core.keys import at

from ..base.resources.component import KubernetesComponent
from .scaler_settings import KEDA_NAMESPACE, OPERATOR

_METRICS_SERVICE = 9666


def labels(name: str, part: str) -> dict[str, str]:
    return {"app.kubernetes.io/name": name, "app.kubernetes.io/component": f"keda-{part}"}


def isolate(
    owner: KubernetesComponent,
    name: str,
    namespace: str,
    pods: Mapping[str, str],
    *after: pulumi.Resource,
    operator_port: int | None = None,
    operator_namespace: str = KEDA_NAMESPACE,
) -> pulumi.Resource:
    """Nothing may connect to `pods`, but for KEDA's operator on `operator_port`."""
    spec: Any = {"podSelector": {"matchLabels": pods}, "policyTypes": ["Ingress"]}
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
    """Only the metrics server calls it. The control plane calls that and the webhooks, which stay open."""
    metrics_server = {"podSelector": {"matchLabels": {"app": f"{OPERATOR}-metrics-apiserver"}}}
    ingress: list[Any] = [
        {"from": [metrics_server], "ports": [{"protocol": "TCP", "port": _METRICS_SERVICE}]}
    ]
    if at(values, "prometheus.operator.enabled"):
        ingress.append(
            {"ports": [{"protocol": "TCP", "port": int(at(values, "prometheus.operator.port") or 8080)}]}
        )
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
