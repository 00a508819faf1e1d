"""Imports only the modules of a provider SDK's package that the program uses.

Pulumi loads a package on first use, and then all of it: `ec2` has 180 modules, of which a stack needs a
dozen. The modules run unchanged, and a name that is not found in one loads the whole package as before.
"""

import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache
from types import ModuleType
from typing import Any


def import_on_demand(*packages: ModuleType) -> None:
    for package in packages:
        if type(package) is not ModuleType:  # Pulumi's lazy package takes that type once it has loaded.
            package.__class__ = _OnDemand


class _OnDemand(ModuleType):
    def __getattr__(self, name: str) -> Any:
        # `NatGateway` is in nat_gateway.py, and a nested argument's class in _inputs.py.
        stem = _modules(*self.__path__).get(_folded(name), "_inputs")
        module = importlib.import_module(f"{self.__name__}.{stem}")
        if name in getattr(module, "__all__", ()):
            return getattr(module, name)
        return module if name == stem else getattr(_load_all(self), name)

    def __setattr__(self, name: str, value: Any) -> None:
        # An import binds the module get_vpc to the package, whose `get_vpc` must be the function.
        if not (isinstance(value, ModuleType) and name in getattr(value, "__all__", ())):
            super().__setattr__(name, value)

    def __dir__(self) -> Iterable[str]:
        return dir(_load_all(self))


def _load_all(package: Any) -> Any:
    package.__class__ = ModuleType
    package.__spec__.loader.exec_module(package)
    return package


@cache
def _modules(*path: str) -> dict[str, str]:
    return {_folded(module.name): module.name for module in pkgutil.iter_modules(path)}


def _folded(name: str) -> str:
    return name.replace("_", "").lower()
