"""Versions with known flaws"""

from eks_platform_core.flaws import KEDA

from ..models.flaws import known_flaws
from ..models.pods import WORKLOADS
from ..resource import RELEASE, Resource
from ..rule import Findings, rule


@rule(RELEASE, *WORKLOADS, patches=True)
def version_no_known_flaw(resource: Resource) -> Findings:
    """No image or chart is at a version with a known flaw. KEDA's release is checked by `keda-version`
    instead."""
    if (resource.release or resource).chart != KEDA.chart:
        yield from known_flaws(resource)
