"""Keeps the CloudWatch add-on from stopping pods.

From 5.0.0 it adds init containers to every workload behind a Service. The one for Java has no security
context, so a namespace at the `restricted` level refuses the pod.
"""

from collections.abc import Collection, Mapping
from typing import Any

from eks_platform_core.keys import at, merged, nested

from ...base.version_numbers import version_numbers

CLOUDWATCH = "amazon-cloudwatch-observability"
_MONITOR = "manager.applicationSignals.autoMonitor"
_LANGUAGES = ("java", "python", "dotnet", "nodejs")


def configured(overrides: Mapping[str, Any], pin: str | None, namespaces: Collection[str]) -> dict[str, Any]:
    """Turns off the monitoring of all services. If `overrides` turn it on, excludes `namespaces`."""
    # Older versions instrument nothing by default, and the schema of some lacks the key.
    is_older = pin is not None and version_numbers(pin) < (5, 0)
    result = merged({} if is_older else nested(_MONITOR, {"monitorAllServices": False}), overrides)
    for language in _LANGUAGES if at(result, f"{_MONITOR}.monitorAllServices") else ():
        path = f"{_MONITOR}.exclude.{language}.namespaces"
        if isinstance(excluded := at(result, path) or [], list):
            missing = [name for name in sorted(namespaces) if name not in excluded]
            result = merged(result, nested(path, [*excluded, *missing]))
    return result
