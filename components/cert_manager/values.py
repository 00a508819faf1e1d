"""The values of cert-manager's chart, and the pods that they make."""

from collections.abc import Iterator, Mapping
from typing import Any

from eks_platform_core.keys import at, merged, nested

from ..base.helm.pods import ChartPods
from ..base.helm.values import is_on
from ..base.kubernetes.requests import PodRequests
from ..base.problems import Problem


def chart_values(values: Mapping[str, Any]) -> dict[str, Any]:
    # The chart's start-up check stays on: it holds the release until the webhook accepts an Issuer.
    defaults: dict[str, Any] = {"crds": {"enabled": True}}
    # The controller and the injector cache Secrets, so they grow with the cluster.
    limits = {"": "1Gi", "cainjector.": "1Gi", "webhook.": "256Mi", "startupapicheck.": "256Mi"}
    for prefix, limit in limits.items():
        # Not merged: the user's request could be above our limit, or their limit below our request.
        if not is_on(values, path := f"{prefix}resources"):
            size = {"requests": {"cpu": "10m", "memory": "64Mi"}, "limits": {"memory": limit}}
            defaults |= nested(path, size)
    return merged(defaults, values)


def pods(values: Mapping[str, Any]) -> Iterator[PodRequests | Problem]:
    values = chart_values(values)
    for name, prefix, replicas in (
        ("cert-manager", "", "replicaCount"),
        ("cert-manager's webhook", "webhook", "webhook.replicaCount"),
        ("cert-manager's injector", "cainjector", "cainjector.replicaCount"),
        ("cert-manager's start-up check", "startupapicheck", 0),
    ):
        if at(values, f"{prefix}.enabled") is not False:
            resources = f"{prefix}.resources".lstrip(".")
            yield from ChartPods(name, [prefix, "global"], resources, replicas).pod_requests(values)
