"""Checks the metadata of common built-in triggers. KEDA admits wrong metadata, and only logs it."""

import functools
import re
import zoneinfo
from collections.abc import Iterator

from eks_platform_core.keys import nearest

from ..base.problems import NOT_SHOWN, ConfigWarning, Problem
from .built_in import RESOURCE_TYPES, SQS, TEMPORAL, Metadata

# The required and the optional keys of each trigger type.
_KEYS = {
    "cron": ("timezone start end desiredReplicas", ""),
    **dict.fromkeys(RESOURCE_TYPES, ("value", "containerName")),
    "prometheus": (
        "serverAddress query threshold",
        "activationThreshold authModes awsRegion customHeaders identityOwner ignoreNullValues namespace "
        "queryParameters timeout",
    ),
    SQS: (
        "queueURL",
        "activationQueueLength awsEndpoint awsRegion identityOwner queueLength scaleOnDelayed "
        "scaleOnInFlight",
    ),
    TEMPORAL: (
        "namespace taskQueue",
        "activationTargetQueueSize enableTLS endpoint includeRunningWorkflowCount minConnectTimeout "
        "queueTypes targetQueueSize tlsServerName workerDeploymentBuildId workerDeploymentName "
        "workflowTaskQueueForCount",
    ),
}
_REMOVED = {
    TEMPORAL: dict.fromkeys(
        ("buildId", "selectAllActive", "selectUnversioned"),
        "Use workerDeploymentName and workerDeploymentBuildId.",
    ),
    **{kind: {"type": "Set the trigger's metricType."} for kind in RESOURCE_TYPES},
}
_NUMBER = r"[0-9]+(\.[0-9]+)?"
_NOT_ZERO = r"(?![0.]*([A-Za-z]|$))"
# A format is a pattern and its description.
_POSITIVE = (rf"{_NOT_ZERO}[0-9]+", "a whole number above 0, like 5")
_WHOLE = ("[0-9]+", "a whole number, like 5")
_BOOLEAN = ("[Tt]rue|TRUE|[Ff]alse|FALSE|[01tTfF]", '"true" or "false"')
_FORMATS = {
    **dict.fromkeys(("desiredReplicas", "targetQueueSize", "queueLength"), _POSITIVE),
    **dict.fromkeys(("activationTargetQueueSize", "activationQueueLength", "minConnectTimeout"), _WHOLE),
    **dict.fromkeys(("includeRunningWorkflowCount", "enableTLS", "ignoreNullValues"), _BOOLEAN),
    **dict.fromkeys(("scaleOnDelayed", "scaleOnInFlight"), _BOOLEAN),
    "threshold": (rf"{_NOT_ZERO}{_NUMBER}([eE]\+?-?[0-9]+)?", "a number above 0, like 0.5"),
    "activationThreshold": (rf"-?{_NUMBER}([eE]\+?-?[0-9]+)?", "a number, like 0.5"),
    "value": (rf"{_NOT_ZERO}{_NUMBER}(m|k|[MGT]|[KMGT]i)?", "an amount above 0, like 70, 500m or 512Mi"),
    "serverAddress": (r"https?://\S+", "an address that starts with http:// or https://"),
}
_CRON_FIELDS = {"minute": (0, 59), "hour": (0, 23), "day": (1, 31), "month": (1, 12), "weekday": (0, 6)}
_time_zones = functools.cache(zoneinfo.available_timezones)


def metadata_problems(kind: str, metadata: Metadata) -> Iterator[Problem]:
    if kind not in _KEYS:
        return
    required, optional = (keys.split() for keys in _KEYS[kind])
    for key in required:
        if not metadata.get(key):
            yield Problem((key,), NOT_SHOWN, f"is required for a {kind} trigger. Add it.")
    for key, value in metadata.items():
        if fix := _REMOVED.get(kind, {}).get(key):
            yield Problem((key,), NOT_SHOWN, f"is a key that KEDA no longer takes. {fix}")
        elif key not in (*required, *optional):
            guess = nearest(key, (*required, *optional))
            fix = f"Did you mean {guess}?" if guess else "Remove it."
            yield ConfigWarning((key,), NOT_SHOWN, f"is ignored by a {kind} trigger. {fix}")
        elif value and key in _FORMATS and not re.fullmatch(_FORMATS[key][0], value):
            yield Problem((key,), value, f"cannot be used by KEDA. Write {_FORMATS[key][1]}.")
    if kind == "cron":
        yield from _schedule_problems(metadata)
    pair = ("workerDeploymentName", "workerDeploymentBuildId")
    if kind == TEMPORAL and len(missing := [key for key in pair if key not in metadata]) == 1:
        yield Problem((missing[0],), NOT_SHOWN, f"is required, as {' and '.join(pair)} go together. Add it.")


def _schedule_problems(metadata: Metadata) -> Iterator[Problem]:
    for key in filter(metadata.get, ("start", "end")):
        fields = metadata[key].split()
        if len(fields) != len(_CRON_FIELDS):
            yield Problem((key,), metadata[key], 'is not five fields. Write it like "0 8 * * 1-5".')
            continue
        for field, (name, (low, high)) in zip(fields, _CRON_FIELDS.items(), strict=True):
            # A number after a slash is a step.
            if not all(low <= int(number) <= high for number in re.findall(r"(?<![/0-9])[0-9]{1,9}", field)):
                yield Problem((key,), metadata[key], f"has no such {name}. Use {low} to {high}.")
    if metadata.get("start") and metadata["start"] == metadata.get("end"):
        yield Problem(("end",), metadata["end"], "is the same as start. Write when the period ends.")
    zones = _time_zones()  # Empty on a machine that has no such data.
    if zones and (zone := metadata.get("timezone")) and zone not in zones:
        guess = nearest(zone, zones) or "Europe/Berlin"
        yield Problem(("timezone",), zone, f"is not a time zone. Write it like {guess}.")
