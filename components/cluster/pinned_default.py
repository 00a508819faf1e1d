"""Pins a value that AWS changes over time, such as a default version."""

from collections.abc import Mapping

import pulumi
import pulumi_random as random


def pinned_default(
    name: str, parent: pulumi.Resource, answer: pulumi.Input[str], keepers: Mapping[str, pulumi.Input[str]]
) -> pulumi.Output[str]:
    """Returns `answer` as it was when one of the `keepers` last changed."""
    record = random.RandomId(
        name,
        byte_length=1,
        keepers=keepers,
        prefix=answer,
        # A replacement, which a new keeper forces, takes the new value even of an ignored input.
        opts=pulumi.ResourceOptions(parent=parent, ignore_changes=["prefix"]),
    )
    return record.prefix.apply(str)
