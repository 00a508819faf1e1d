"""Finds the built-in rules."""

import importlib
import pkgutil
from types import ModuleType

from .. import rules
from ..rule import Rule


def rules_in(module: ModuleType) -> list[Rule]:
    return [value for value in vars(module).values() if isinstance(value, Rule)]


def rule_modules() -> list[ModuleType]:
    modules = pkgutil.iter_modules(rules.__path__, f"{rules.__name__}.")
    return [importlib.import_module(module.name) for module in modules]


def built_in_rules() -> list[Rule]:
    return [rule for module in rule_modules() for rule in rules_in(module)]
