"""The alarms that are on."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial

from ..aws import Aws
from .findings import Check, Fault, Finding, Layer, Seen, age, duration, sentence
from .state import Resource, State

_NAMES_A_CALL = 100


def in_aws(state: State, aws: Aws) -> Iterator[Check]:
    alarms = state.ours("aws:cloudwatch/metricAlarm:MetricAlarm")
    for start in range(0, len(alarms), _NAMES_A_CALL):
        some = alarms[start : start + _NAMES_A_CALL]
        yield Check(some[0][0], "the alarms", partial(_alarms, state, aws, some))


def _alarms(state: State, aws: Aws, resources: Sequence[tuple[str, Resource]]) -> Iterator[Finding]:
    names = [resource.outputs["name"] for _, resource in resources]
    listed = aws.every("cloudwatch", "describe_alarms", "MetricAlarms", AlarmNames=names)
    alarms = {alarm["AlarmName"]: alarm for alarm in listed}
    for name, (system, resource) in zip(names, resources, strict=True):
        subject = f"Alarm {name}"
        if not (alarm := alarms.get(name)):
            yield state.gone(resource, Layer.ALARMS, subject)
            continue
        yield Seen(system, "alarm")
        if not alarm["ActionsEnabled"]:
            command = state.aws("cloudwatch", "enable-alarm-actions", "--alarm-names", name)
            yield Fault(
                system,
                Layer.ALARMS,
                subject,
                "has its actions disabled, so it notifies nobody.",
                command=command,
            )
        if alarm["StateValue"] != "ALARM":
            continue
        window = timedelta(seconds=alarm.get("Period", 0) * alarm["EvaluationPeriods"])
        is_new = resource.created is not None and age(resource.created) < window
        if is_new and alarm.get("TreatMissingData") == "breaching":
            yield Fault(
                system,
                Layer.ALARMS,
                subject,
                "is new, and stays in the ALARM state until it receives its first data.",
                fails=False,
            )
        else:
            yield Fault(
                system,
                Layer.ALARMS,
                subject,
                f"has been in the ALARM state for {duration(age(alarm['StateUpdatedTimestamp']))}.",
                sentence(alarm.get("AlarmDescription") or alarm.get("StateReason")),
                state.aws("cloudwatch", "describe-alarm-history", "--alarm-name", name),
            )
