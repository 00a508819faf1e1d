from typing import Any, TypeVar

import pulumi

T = TypeVar("T")


def unknown_if_skipped(output: pulumi.Output[T]) -> pulumi.Output[T]:
    """Replaces None with unknown: `up --target` gives None for a new resource that it skips."""
    unknown: Any = pulumi.UNKNOWN
    return output.apply(lambda value: unknown if value is None else value)
