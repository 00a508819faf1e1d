"""The systems that a stack file can install."""

from typing import Any

from .common.system import System
from .consul import install as consul
from .consul.component import Consul
from .keda import install as keda
from .keda.component import Keda
from .tailscale import install as tailscale
from .tailscale.component import Tailscale
from .temporal import install as temporal
from .temporal.component import Temporal

SYSTEMS: tuple[System[Any], ...] = (tailscale.SYSTEM, temporal.SYSTEM, consul.SYSTEM, keda.SYSTEM)
"""In the order of installation: a system can use those before it."""


class Systems:
    """Each system's component, or None if the stack file has no such section."""

    tailscale: Tailscale | None = None
    temporal: Temporal | None = None
    consul: Consul | None = None
    keda: Keda | None = None
