"""The Pulumi program of a bootstrap project."""

from pathlib import Path

import pulumi

from ..common.problems import Refusal
from ..rewritten_numbers import rewritten_numbers
from ..written import Written
from .settings import load


def main() -> None:
    project, stack = pulumi.get_project(), pulumi.get_stack()
    written = Written.find(Path.cwd(), project, stack)
    if problems := list(rewritten_numbers(written, project, "eks-platform:")):
        raise Refusal(problems)
    settings, account = load(
        pulumi.Config("eks-platform").get_object("bootstrap"), pulumi.Config("aws").get("region"), stack
    )

    from .resources import build  # The AWS SDK loads slowly, so a refusal comes first.

    for key, value in build(settings, account, stack).items():
        pulumi.export(key, value)
