from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from eks_platform_core.wire import RELEASE

from ...versions import Chart


def helm_release(
    resource_name: str,
    chart: Chart,
    *,
    namespace: str,
    values: Mapping[str, Any],
    opts: pulumi.ResourceOptions,
    wait_for_jobs: bool = False,
    extra_seconds: int = 0,
) -> k8s.helm.v3.Release:
    return k8s.helm.v3.Release(
        resource_name,
        # A fixed name, because charts put it into the labels that selectors match.
        name=chart.name,
        chart=chart.name,
        version=chart.version,
        repository_opts={"repo": chart.repository},
        namespace=namespace,
        values=values,
        wait_for_jobs=wait_for_jobs,
        # Helm's own 300 s is too short for new nodes that pull images and attach volumes.
        timeout=900 + extra_seconds,
        max_history=10,
        opts=opts,
    )


def chart_of(type_: str, props: Mapping[str, Any]) -> str | None:
    """Returns the chart's name if these are the arguments of a `helm_release`."""
    is_release = type_ == RELEASE and isinstance(props.get("values"), dict)
    return props["name"] if is_release and isinstance(props.get("name"), str) else None
