"""Base classes that tell the change guard who made a component."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import pulumi

STANDALONE = "standalone"
"""This output marks a component that the user's code made, since it may have the same name as ours."""

_from_stack_file = ContextVar("from_stack_file", default=False)


@contextlib.contextmanager
def from_stack_file() -> Iterator[None]:
    token = _from_stack_file.set(True)
    try:
        yield
    finally:
        _from_stack_file.reset(token)


class Component(pulumi.ComponentResource):
    @property
    def _is_standalone(self) -> bool:
        return not _from_stack_file.get()

    def register_outputs(self, outputs: pulumi.Inputs) -> None:
        super().register_outputs({**outputs, STANDALONE: True} if self._is_standalone else outputs)


PROTECTION = "eks-platform/deletion-protection"
"""An annotation that repeats Pulumi's `protect`, which the change guard cannot read from the state."""


@dataclass(frozen=True)
class KubernetesTarget:
    """A cluster to register objects in, and what must be there before them and outlive them.

    This is an argument and not a resource option, because `provider` or `depends_on` on a component
    would hold back its AWS children too. With no provider, the component's options decide.
    """

    provider: pulumi.ProviderResource | None = None
    ready: Sequence[pulumi.Resource] = ()

    def after(self, *resources: pulumi.Resource) -> KubernetesTarget:
        return KubernetesTarget(self.provider, (*self.ready, *resources))

    def options(
        self, parent: pulumi.Resource, *after: pulumi.Resource, **more: Any
    ) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions(
            parent=parent, provider=self.provider, depends_on=[*self.ready, *after], **more
        )


class KubernetesComponent(Component):
    def __init__(
        self, type_: str, name: str, target: KubernetesTarget | None, opts: pulumi.ResourceOptions | None
    ) -> None:
        super().__init__(type_, name, None, opts)
        self.target = target or KubernetesTarget()

    def child(self, *after: pulumi.Resource, **options: Any) -> pulumi.ResourceOptions:
        """Returns the options of a Kubernetes child that waits for the target and for `after`."""
        return self.target.options(self, *after, **options)
