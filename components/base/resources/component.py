"""Base classes that tell the change guard who made a component."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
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
    nodes: Sequence[pulumi.Resource] = ()
    """The node groups in `ready`. The provider, and something else in `ready`, must wait for them all."""
    namespaces: Mapping[str, Sequence[pulumi.Resource]] = field(default_factory=dict, compare=False)
    """The resources of each application namespace, whether or not `ready` has them."""

    def after(self, *resources: pulumi.Resource) -> KubernetesTarget:
        return replace(self, ready=(*self.ready, *resources))

    def for_team(self, namespace: str | None) -> KubernetesTarget:
        """Returns the target of what each team has, which names its own namespace and no node group.

        Such an object still comes after the nodes in `up`, and before them in `destroy`. But a run that
        deletes both it and a node group takes them in any order, since Pulumi sees no path through a resource
        that stays. So whatever keeps pods running must name `nodes` too.
        """
        left_out = {*self.nodes, *itertools.chain.from_iterable(self.namespaces.values())}
        shared = (resource for resource in self.ready if resource not in left_out)
        return replace(self, ready=(*shared, *self.namespaces.get(namespace or "", ())))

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
