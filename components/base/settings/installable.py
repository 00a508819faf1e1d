"""Sections whose software the user may have installed already."""

from collections.abc import Iterator
from typing import Annotated

from ..problems import Problem
from .impact import (
    Disruption,
)
from .model import Settings, rule


class Installable(Settings):
    install: Annotated[
        bool,
        Disruption(
            "uninstalls the platform's Helm release, so the controller is unavailable until you install "
            "your own",
            "turned off",
        ),
    ] = True
    """Set to false if the cluster already runs your own installation. The stack then uses that installation
    and does not modify it."""

    def kept_at(self, namespace: str, ours: str) -> Iterator[Problem]:
        if self.install and namespace != ours:
            message = f"only says where your own runs. Set install: false, or remove it to install in {ours}."
            yield Problem("namespace", namespace, message)

    @rule
    def _values_need_the_chart(self) -> Iterator[Problem]:
        if not self.install:
            yield from self.without_effect(["values"], "with install: false")
