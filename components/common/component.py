"""The base of our components, which tells the change guard whose they are."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

import pulumi

STANDALONE = "standalone"
"""The output of a component that the user's own code made. It may have the name that ours would have."""

_from_stack_file = ContextVar("from_stack_file", default=False)


@contextlib.contextmanager
def from_stack_file() -> Iterator[None]:
    token = _from_stack_file.set(True)
    try:
        yield
    finally:
        _from_stack_file.reset(token)


class Component(pulumi.ComponentResource):
    def register_outputs(self, outputs: pulumi.Inputs) -> None:
        super().register_outputs(outputs if _from_stack_file.get() else {**outputs, STANDALONE: True})
