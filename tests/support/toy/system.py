"""What the toy says of itself."""

from collections.abc import Iterator

from eks_platform_core.keys import at
from eks_platform_core.messages import Access, OnChange
from eks_platform_core.wire import RELEASE

from ..base.checks.change import Change, retention_change
from ..base.checks.context import CheckContext
from ..base.kubernetes.requests import PodRequests, container_requests
from ..base.system.definition import System
from .settings import ToySettings


def pods(settings: ToySettings) -> Iterator[PodRequests]:
    yield container_requests("the toy", (), 1, ("10m", "32Mi"))


def retention(settings: ToySettings | None, context: CheckContext) -> Iterator[Change]:
    if settings:
        deployed_days = at(context.deployed.of("toy").one(RELEASE), "values.days")
        yield from retention_change("toy.days", deployed_days, settings.days, "toys")


def describe(settings: ToySettings) -> Iterator[Access]:
    yield Access("grant", "the toy", f"{settings.days} days of play")


SYSTEM = System(
    pods,
    checks=[retention],
    images={"image.repository": "example/toy"},
    explanations=[OnChange("toy.days", "set", "restarts the toy")],
    describe=describe,
)
