"""What Temporal says of itself: its pods, its images, its checks and its part of the report."""

from collections.abc import Iterator

from pydantic.alias_generators import to_camel

from ..base.kubernetes.requests import PodRequests, placed, sized
from ..base.system.definition import System
from .changes import CHECKS
from .pods import JOB_SIZE
from .report import EXPLANATIONS, describe
from .settings import TemporalSettings


def pods(settings: TemporalSettings) -> Iterator[PodRequests]:
    sizes = {role.name: size for role, size in settings.roles.items()}
    place = placed(settings.placement)
    for name, size in (sizes | ({"ui": settings.ui} if settings.ui else {})).items():
        key = (to_camel(name.replace("-", "_")),)
        yield sized(f"Temporal's {name}", key, size.replicas, (size.cpu, size.memory), surges=True, **place)
    yield sized("Temporal's Jobs", (), 0, (JOB_SIZE.cpu, JOB_SIZE.memory), **place)


SYSTEM = System(pods, CHECKS, explanations=EXPLANATIONS, describe=describe)
