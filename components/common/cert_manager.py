"""cert-manager, which issues and renews the platform's private certificates."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import pulumi

from eks_platform_core.keys import at, merged

from ..capacity.charts import ChartPods
from ..capacity.demand import Demand
from ..versions import CERT_MANAGER_CHART
from .cert_manager_settings import CERT_MANAGER_NAMESPACE
from .kubernetes import KubernetesComponent, KubernetesTarget, helm_release, namespace
from .problems import Problem
from .values import is_on


def chart_values(values: Mapping[str, Any]) -> dict[str, Any]:
    # The chart's start-up check stays on: it holds the release until the webhook accepts an Issuer.
    ours: dict[str, Any] = {"crds": {"enabled": True}}
    # The controller and the injector cache Secrets, so they grow with the cluster.
    for program, limit in (
        ("", "1Gi"),
        ("cainjector", "1Gi"),
        ("webhook", "256Mi"),
        ("startupapicheck", "256Mi"),
    ):
        # Not merged: a request of the user's could be above our limit, or their limit below our request.
        if not is_on(values, f"{program}.resources".lstrip(".")):
            size = {"resources": {"requests": {"cpu": "10m", "memory": "64Mi"}, "limits": {"memory": limit}}}
            ours |= {program: size} if program else size
    return merged(ours, values)


def pods(values: Mapping[str, Any]) -> Iterator[Demand | Problem]:
    final = chart_values(values)
    for name, prefix, replicas in (
        ("cert-manager", "", "replicaCount"),
        ("cert-manager's webhook", "webhook", "webhook.replicaCount"),
        ("cert-manager's injector", "cainjector", "cainjector.replicaCount"),
        ("cert-manager's start-up check", "startupapicheck", 0),
    ):
        if at(final, f"{prefix}.enabled") is not False:
            resources = f"{prefix}.resources".lstrip(".")
            yield from ChartPods(name, [prefix, "global"], resources, replicas).demands(final)


class CertManager(KubernetesComponent):
    """With `install=False` it is empty, and stands for one that the cluster has."""

    def __init__(
        self,
        name: str,
        *,
        values: Mapping[str, Any] | None = None,
        install: bool = True,
        target: KubernetesTarget | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("eks-platform:cert-manager:CertManager", name, target, opts)
        if install:
            home = namespace(name, CERT_MANAGER_NAMESPACE, "restricted", self.child())
            self.release = helm_release(
                name,
                CERT_MANAGER_CHART,
                namespace=CERT_MANAGER_NAMESPACE,
                values=chart_values(values or {}),
                opts=self.child(home),
            )
        self.register_outputs({})
