"""Sends messages to the command, which lays them out in its report."""

from collections.abc import Iterable, Sequence

import pulumi

from eks_platform_core.messages import Message, OnChange, encode


def send(messages: Iterable[Message]) -> None:
    # Without an engine, as in a script that only parses settings, Pulumi would print them.
    if pulumi.runtime.settings.get_engine() and (lines := list(map(encode, messages))):
        pulumi.log.debug("\n".join(lines))


def retention(key: str) -> OnChange:
    return OnChange(key, "lower", "deletes what is older, which cannot be undone")


def source_ranges(key: str, if_empty: Sequence[str] = ()) -> OnChange:
    return OnChange(key, "wider", "admits {}", if_empty)
