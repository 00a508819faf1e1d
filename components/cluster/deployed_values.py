"""The values of a deployed cluster that decide what a run must send."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class DeployedValues:
    sizes: Mapping[str, int] = field(default_factory=dict)
    """The current number of nodes in each group."""
    resized: Collection[str] = ()
    """The groups that get a size in this run: those with new bounds, and those that it replaces."""
    once_stated: Collection[str] = ()
    """Settings that an earlier run set, and that the provider keeps when they are omitted."""
