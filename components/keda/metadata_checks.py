"""The common built-in triggers' metadata. KEDA admits a wrong one, and only logs that it is unusable."""

import re
import zoneinfo
from collections.abc import Iterator
from typing import NamedTuple

from eks_platform_core.keys import nearest

from ..base.problems import NOT_SHOWN, ConfigWarning, Problem
from .built_in import OF_PODS, SQS, TEMPORAL, Metadata


class _Keys(NamedTuple):
    required: str
    optional: str


_KEYS = {
    "cron": _Keys("timezone start end desiredReplicas", ""),
    **dict.fromkeys(OF_PODS, _Keys("value", "containerName")),
    "prometheus": _Keys(
        "serverAddress query threshold",
        "activationThreshold authModes awsRegion customHeaders identityOwner ignoreNullValues namespace "
        "queryParameters timeout",
    ),
    SQS: _Keys(
        "queueURL",
        "activationQueueLength awsEndpoint awsRegion identityOwner queueLength scaleOnDelayed "
        "scaleOnInFlight",
    ),
    TEMPORAL: _Keys(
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
    **{kind: {"type": "Set the trigger's metricType."} for kind in OF_PODS},
}
_NUMBER = r"[0-9]+(\.[0-9]+)?"
_NOT_ZERO = r"(?![0.]*([A-Za-z]|$))"
# By key: the pattern of its value, and the fix.
_FORMS = {
    key: form
    for keys, form in {
        "desiredReplicas targetQueueSize queueLength": (
            rf"{_NOT_ZERO}[0-9]+",
            "a whole number above 0, like 5",
        ),
        "activationTargetQueueSize activationQueueLength minConnectTimeout": (
            "[0-9]+",
            "a whole number, like 5",
        ),
        "threshold": (rf"{_NOT_ZERO}{_NUMBER}([eE]\+?-?[0-9]+)?", "a number above 0, like 0.5"),
        "activationThreshold": (rf"-?{_NUMBER}([eE]\+?-?[0-9]+)?", "a number, like 0.5"),
        "value": (rf"{_NOT_ZERO}{_NUMBER}(m|k|[MGT]|[KMGT]i)?", "an amount above 0, like 70, 500m or 512Mi"),
        "includeRunningWorkflowCount enableTLS ignoreNullValues scaleOnDelayed scaleOnInFlight": (
            "[Tt]rue|TRUE|[Ff]alse|FALSE|[01tTfF]",
            '"true" or "false"',
        ),
        "serverAddress": (r"https?://\S+", "an address that starts with http:// or https://"),
    }.items()
    for key in keys.split()
}
_CRON_FIELDS = {"minute": (0, 59), "hour": (0, 23), "day": (1, 31), "month": (1, 12), "weekday": (0, 6)}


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
            meant = nearest(key, (*required, *optional))
            fix = f"Did you mean {meant}?" if meant else "Remove it."
            yield ConfigWarning((key,), NOT_SHOWN, f"is ignored by a {kind} trigger. {fix}")
        elif value and key in _FORMS and not re.fullmatch(_FORMS[key][0], value):
            yield Problem((key,), value, f"cannot be used by KEDA. Write {_FORMS[key][1]}.")
    if kind == "cron":
        yield from _schedule_problems(metadata)
    pair = ("workerDeploymentName", "workerDeploymentBuildId")
    if kind == TEMPORAL and len(alone := [key for key in pair if key not in metadata]) == 1:
        yield Problem((alone[0],), NOT_SHOWN, f"is required, as {' and '.join(pair)} go together. Add it.")


def _schedule_problems(metadata: Metadata) -> Iterator[Problem]:
    for key in filter(metadata.get, ("start", "end")):
        fields = metadata[key].split()
        if len(fields) != len(_CRON_FIELDS):
            yield Problem((key,), metadata[key], 'is not five fields. Write it like "0 8 * * 1-5".')
            continue
        for field, (name, (least, most)) in zip(fields, _CRON_FIELDS.items(), strict=True):
            # A number after a slash is a step.
            if not all(least <= int(each) <= most for each in re.findall(r"(?<![/0-9])[0-9]{1,9}", field)):
                yield Problem((key,), metadata[key], f"has no such {name}. Use {least} to {most}.")
    if metadata.get("start") and metadata["start"] == metadata.get("end"):
        yield Problem(("end",), metadata["end"], "is the same as start. Write when the period ends.")
    zones = zoneinfo.available_timezones()  # Empty on a machine that has no such data.
    if zones and (zone := metadata.get("timezone")) and zone not in zones:
        meant = nearest(zone, zones) or "Europe/Berlin"
        yield Problem(("timezone",), zone, f"is not a time zone. Write it like {meant}.")
