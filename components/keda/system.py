"""KEDA's pods, images, change checks and report entries."""

from collections.abc import Iterator

from eks_platform_core.keys import at
from eks_platform_core.messages import Access

from ..base.kubernetes.requests import PodRequests, container_requests
from ..base.problems import Problem
from ..base.system.definition import System
from .changes import CHECKS
from .settings import KedaSettings
from .values import CHART_PODS, helm_values


def pods(settings: KedaSettings) -> Iterator[PodRequests | Problem]:
    values = helm_values(settings)
    for part in CHART_PODS:
        if settings.install and at(values, f"{part.place[0]}.enabled") is not False:
            yield from part.pod_requests(values)
    for name, scaler in settings.scalers.items():
        yield container_requests(
            f"the scaler {name}", ("scalers", name), scaler.replicas, *scaler.requests, surges=True
        )
    for index, scaled in enumerate(settings.scaled_jobs):
        key, size = ("scaledJobs", index, "job"), (scaled.job.cpu, scaled.job.memory)
        count = scaled.min_replica_count * scaled.job.pods_at_a_time
        yield container_requests(f"the ScaledJob {scaled.name}", key, count, size)


def describe(settings: KedaSettings) -> Iterator[Access]:
    for url in sorted({trigger.metadata["queueURL"] for _, trigger in settings.queues}):
        yield Access("grant", "KEDA's operator", f"permission to read the length of the queue {url}")


_IMAGES = {f"image.{part}.registry": "ghcr.io" for part in ("keda", "metricsApiServer", "webhooks")}
SYSTEM = System(pods, CHECKS, images=_IMAGES, describe=describe)
