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


def defaults(pin: str | None) -> dict[str, Any]:
    """Older versions instrument nothing unasked, and the schema of some lacks the key."""
    is_older = pin is not None and version_numbers(pin) < (5, 0)
    return {} if is_older else nested(_MONITOR, {"monitorAllServices": False})


def sparing(namespaces: Collection[str], configuration: Mapping[str, Any]) -> dict[str, Any]:
    """If `configuration` monitors all services, it also excludes `namespaces`."""
    result = dict(configuration)
    for language in _LANGUAGES if at(configuration, f"{_MONITOR}.monitorAllServices") else ():
        path = f"{_MONITOR}.exclude.{language}.namespaces"
        if isinstance(theirs := at(configuration, path) or [], list):
            ours = [name for name in sorted(namespaces) if name not in theirs]
            result = merged(result, nested(path, [*theirs, *ours]))
    return result
