"""What a deployed cluster runs, where that decides what a run must send."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class DeployedValues:
    sizes: Mapping[str, int] = field(default_factory=dict)
    """How many nodes each group has now."""
    resized: Collection[str] = ()
    """The groups that get a size in this run: those with new bounds, and those that it replaces."""
    once_stated: Collection[str] = ()
    """Settings that the provider keeps when they are left out, and that an earlier run stated."""
