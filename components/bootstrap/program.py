from pathlib import Path

import pulumi

from ..base.aws.account import Account
from ..base.problems import raise_or_warn
from ..platform.loading.misplaced import not_inherited
from ..platform.loading.raw_config import RawConfig
from ..platform.loading.rewritten_numbers import rewritten_numbers
from ..platform.loading.stack import passed_config
from .misplaced import SECTION, misplaced
from .settings import BootstrapSettings, load


def load_stack() -> tuple[BootstrapSettings, Account]:
    project, stack = pulumi.get_project(), pulumi.get_stack()
    section = pulumi.Config("eks-platform").get_object("bootstrap")
    raw = RawConfig.find(Path.cwd(), project, stack)
    raise_or_warn(
        [
            *misplaced(passed_config(), project, raw),
            *rewritten_numbers(raw, project, (SECTION,)),
            *not_inherited(raw, project, {SECTION: section}),
        ]
    )
    return load(section, pulumi.Config("aws").get("region"), stack)


def main() -> None:
    settings, account = load_stack()

    from .resources import build  # The AWS SDK loads slowly, so a refusal comes first.

    for key, value in build(settings, account, pulumi.get_stack()).items():
        pulumi.export(key, value)
