"""What a system says of itself. None of it loads a provider's SDK."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from eks_platform_core.messages import Access, Consequence, OnChange, Origin, Summary

from ..checks.change import Change
from ..checks.context import CheckContext
from ..kubernetes.requests import PodRequests
from ..problems import Problem
from .section import SystemSettings

Section = TypeVar("Section", bound=SystemSettings)


@dataclass(frozen=True)
class System(Generic[Section]):
    """Each system's `system.py` has one of these, as `SYSTEM`."""

    pods: Callable[[Section], Iterable[PodRequests | Problem]]
    """This yields what the system asks of the nodes, with keys that are relative to its section."""
    checks: Sequence[Callable[[Section | None, CheckContext], Iterable[Change | Consequence | Problem]]]
    """The guard runs these against the deployed state, also when the section is absent."""
    images: Mapping[str, str] = field(default_factory=dict)
    """The values of its chart that say where an image comes from, with the chart's defaults."""
    explanations: Sequence[OnChange | Origin] = ()
    """These tell the report what its settings do. They are sent even if the stack file is refused."""
    describe: Callable[[Section], Iterable[Access | Summary]] | None = None
    """This yields what the report does not read from its resources, such as a security group's routes."""
