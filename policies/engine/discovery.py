"""Finds the built-in rules."""

import importlib
import pkgutil
from types import ModuleType

from .. import rules
from ..rule import Rule


def rules_in(module: ModuleType) -> list[Rule]:
    return [value for value in vars(module).values() if isinstance(value, Rule)]


def rule_modules() -> list[ModuleType]:
    names = (found.name for found in pkgutil.iter_modules(rules.__path__))
    return [importlib.import_module(f"{rules.__name__}.{name}") for name in names]


def built_in_rules() -> list[Rule]:
    return [found for module in rule_modules() for found in rules_in(module)]
