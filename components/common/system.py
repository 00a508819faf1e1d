"""What a system's folder hands to the platform."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import pulumi

from ..capacity.demand import Demand
from ..guard.change import Check, Run
from .problems import Problem
from .site import Site
from .workload import Workload

Section = TypeVar("Section", bound=Workload)


@dataclass(frozen=True)
class Installed:
    component: pulumi.ComponentResource
    """Becomes the attribute of `Platform`."""
    outputs: Mapping[str, Any]
    """Becomes the stack's output."""
    site: Site | None = None
    """What later systems get, if this one offers them something."""


@dataclass(frozen=True)
class System(Generic[Section]):
    key: str
    """The field of `PlatformSettings`. The guard sees the components of type `eks-platform:KEY:*` that
    `install` calls KEY, and their children whose names start with it."""
    install: Callable[[Section, Site], Installed]
    look_ups: Callable[[Section, Run], Iterable[Problem]] = lambda settings, run: ()
    """Questions to AWS, before any resource. Keys are relative to the section."""
    checks: Sequence[Check] = ()
    """Of the change from the deployed state. They run when the section is absent too."""
    pods: Callable[[Section], Iterable[Demand | Problem]] = lambda settings: ()
    """What it runs, for the capacity check. Keys are relative to the section."""
