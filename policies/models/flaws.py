"""Finds the versions with known flaws in a release or a workload."""

from collections.abc import Iterator

from eks_platform_core.flaws import BY_CHART, Flaw, flaw_in_image, flaw_in_value

from ..field import Field, Finding
from ..resource import RELEASE, Resource
from .chart_values import active_values
from .pods import pod_of


def known_flaws(resource: Resource) -> Iterator[Finding]:
    """Skips unknown values, which the rules on pinning report."""
    flaws = _release_flaws(resource) if resource.kind == RELEASE else _pod_flaws(resource)
    return (field.problem(str(flaw)) for field, flaw in flaws if flaw)


def _pod_flaws(workload: Resource) -> Iterator[tuple[Field, Flaw | None]]:
    for container in pod_of(workload).containers:
        yield container["image"], flaw_in_image(container["image"].known_text())


def _release_flaws(release: Resource) -> Iterator[tuple[Field, Flaw | None]]:
    values, program = release["values"].known(), BY_CHART.get(release.chart)
    if program and program.chart_is_app_version:
        overridden = any(program.version_in(values[path].known_text()) for path in program.image_values)
        yield release["version"], None if overridden else program.flaw_in(release["version"].known_text())
    for _, field, _ in active_values(release) if values else ():
        if text := field.known_text():
            yield field, flaw_in_value(release.chart, field.path.removeprefix("values."), text)
