"""Outputs in a run that leaves their resource out."""

from typing import Any, TypeVar

import pulumi

Value = TypeVar("Value")


def unknown_if_skipped(output: pulumi.Output[Value]) -> pulumi.Output[Value]:
    """Unknown in place of None, which is what `up --target` gives for a new resource that it skips."""
    unknown: Any = pulumi.UNKNOWN
    return output.apply(lambda value: unknown if value is None else value)
