"""The systems that a stack file can install. Each is found in the folder of its section's class."""

import importlib
from typing import Any

from ..base.system.definition import System
from ..base.system.install import Installer
from .settings.sections import WORKLOADS


def _module(key: str, name: str) -> Any:
    return importlib.import_module(f"{WORKLOADS[key].__module__.rpartition('.')[0]}.{name}")


SYSTEMS: dict[str, System[Any]] = {key: _module(key, "system").SYSTEM for key in WORKLOADS}


def installer(key: str) -> Installer[Any]:
    """This loads the providers' SDKs."""
    loaded: Installer[Any] = _module(key, "install").INSTALLER
    return loaded
