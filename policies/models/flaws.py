"""Finding the versions with known flaws in a release or a workload."""

from collections.abc import Iterator

from eks_platform_core.flaws import BY_CHART, Flaw, flaw_in_image, flaw_in_value

from ..field import Field, Finding
from ..resource import RELEASE, Resource
from .chart_values import in_use
from .pods import pod_of


def known_flaws(resource: Resource) -> Iterator[Finding]:
    """What is unknown in preview is left to the rules on pinning, which report it."""
    stated = _of_release(resource) if resource.kind == RELEASE else _of_pod(resource)
    return (field.problem(str(flaw)) for field, flaw in stated if flaw)


def _of_pod(workload: Resource) -> Iterator[tuple[Field, Flaw | None]]:
    for container in pod_of(workload).containers:
        yield container["image"], flaw_in_image(container["image"].known_text())


def _of_release(release: Resource) -> Iterator[tuple[Field, Flaw | None]]:
    values, program = release["values"].known(), BY_CHART.get(release.chart)
    if program and program.chart_has_its_version:
        stated = (program.version_in(values[path].known_text()) for path in program.image_values)
        yield release["version"], None if any(stated) else program.flaw_in(release["version"].known_text())
    for _, field, _ in in_use(release) if values else ():
        if text := field.known_text():
            yield field, flaw_in_value(release.chart, field.path.removeprefix("values."), text)
