"""Gathers what every section tells the report about its settings."""

from collections.abc import Iterator

from pydantic.alias_generators import to_camel

from eks_platform_core.messages import OnChange, Origin
from eks_platform_core.wire import RELEASE

from ..cluster import report as cluster
from ..network import report as network
from ..teams import report as teams
from .systems import SYSTEMS

SECTION_OF_SYSTEM = {
    "cert-manager": "certManager",
    "load-balancer": "loadBalancerController",
    "teams": "namespaces",
    **{key: to_camel(key) for key in ("network", "cluster", "alarms", *SYSTEMS)},
}
"""The keys are the SYSTEM in a type `eks-platform:SYSTEM:Name`."""


def explanations() -> Iterator[OnChange | Origin]:
    yield OnChange("deletionProtection", "false", "lets a later run delete the cluster and its data")
    yield OnChange("permissionsBoundaryArn", "unset", "lifts the boundary from every role")
    yield from (*network.EXPLANATIONS, *cluster.EXPLANATIONS, *teams.EXPLANATIONS)
    for system in SYSTEMS.values():
        yield from system.explanations
    for name, section in SECTION_OF_SYSTEM.items():
        yield Origin(name, "", [section])
        yield Origin(name, RELEASE, [f"{section}.values"])
