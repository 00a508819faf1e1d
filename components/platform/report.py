"""Gathers what every section tells the report about its settings."""

from collections.abc import Iterator

from pydantic.alias_generators import to_camel

from eks_platform_core.messages import OnChange, Origin
from eks_platform_core.wire import RELEASE

from ..base.settings.impact import declarations
from ..cluster import report as cluster
from ..network import report as network
from .settings.sections import SYSTEM_SETTINGS, Sections
from .systems import SYSTEMS

SECTION_OF_SYSTEM = {
    "cert-manager": "certManager",
    "load-balancer": "loadBalancerController",
    "teams": "namespaces",
    "web": "namespaces",
    **{key: to_camel(key) for key in ("network", "cluster", "backups", "alarms", *SYSTEMS)},
}
"""The keys are the SYSTEM in a type `eks-platform:SYSTEM:Name`."""


def explanations() -> Iterator[OnChange | Origin]:
    for declaration in declarations(Sections):
        yield from declaration.messages()
    for section in SYSTEM_SETTINGS.values():
        yield from (secret.impact.as_message(secret.name) for secret in section.secret_keys)
    yield from (*network.ORIGINS, *cluster.ORIGINS)
    for system in SYSTEMS.values():
        yield from system.origins
    for name, key in SECTION_OF_SYSTEM.items():
        yield Origin(name, "", [key])
        yield Origin(name, RELEASE, [f"{key}.values"])
