"""What the teams tell the report."""

from collections.abc import Iterator

from eks_platform_core.messages import Access

from .settings import TeamSettings


def describe(namespace: str, team: TeamSettings) -> Iterator[Access]:
    for source in (*(f"namespace {name}" for name in team.ingress_from.namespaces), *team.ingress_from.cidrs):
        yield Access("route", source, f"the pods of namespace {namespace}")
