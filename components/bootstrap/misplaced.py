"""Finds bootstrap settings that are written where the program does not read them."""

from collections.abc import Iterable, Iterator

from eks_platform_core.keys import NAMESPACE

from ..base.problems import NOT_SHOWN, Problem
from ..platform.loading.raw_config import RawConfig
from .settings import BootstrapSettings

SECTION = f"{NAMESPACE}bootstrap"


def misplaced(config_keys: Iterable[str], project: str, raw: RawConfig) -> Iterator[Problem]:
    fields = {field.alias for field in BootstrapSettings.model_fields.values()}
    stray = [key for key in config_keys if key != SECTION and key.startswith((NAMESPACE, f"{project}:"))]
    for key in (*stray, *raw.stack, *raw.project):
        name = key.rpartition(":")[2]
        if name in fields or name == "bootstrap" or key.startswith(NAMESPACE):
            fix = f"The settings go under `config:`, inside {SECTION}."
            yield Problem((key,), NOT_SHOWN, f"would be ignored. {fix}")
