"""The objects that the systems' operators act on, such as certificates, ScaledObjects and devices."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from eks_platform_core.keys import at
from eks_platform_core.status_checks import Condition
from eks_platform_core.wire import RELEASE

from .api_server import ApiServer, Object, condition, full_name, path_of
from .findings import GRACE, TEAMS, Check, Fault, Finding, Layer, Seen, age, duration, sentence
from .pods import kubectl
from .state import State

# An operator may be late for a time that it set itself, as when it restarts.
_LATENESS = timedelta(hours=1)


def in_kubernetes(state: State, api: ApiServer) -> Iterator[Check]:
    for operator, wanted in state.declared(Condition):
        yield Check(operator, f"the {wanted.kind}s", partial(_objects, state, api, operator, wanted))


def _objects(state: State, api: ApiServer, operator: str, wanted: Condition) -> Iterator[Finding]:
    layer = Layer.CERTIFICATES if wanted.mounted else Layer.OBJECTS
    listed = {full_name(item): item for item in api.list(path_of(wanted.api_version, wanted.plural))}
    declared = state.objects(wanted.api_version, wanted.kind)
    for name, item in listed.items():
        namespace = at(item, "metadata.namespace")
        system = state.namespaces.get(namespace) if namespace else operator if name in declared else None
        # What pods need is its maker's fault. The rest depends on the workloads around it.
        if wanted.mounted and name in declared:
            system = declared[name].system or TEAMS
        if system is None or (wanted.optional and not condition(item, wanted.condition)):
            continue
        yield Seen(system, wanted.kind)
        if trouble := _trouble(item, wanted):
            text, is_lasting, is_down = trouble
            yield Fault(
                system,
                layer,
                f"{wanted.kind} {name}",
                text,
                command=kubectl(item, "describe", wanted.kind.lower()),
                fails=is_lasting,
                breaks=[(system, layer)] if is_down and wanted.mounted else [],
                needs=[(operator, Layer.PODS)],
            )
    for name, resource in declared.items():
        # A chart's record does not tell whether an object is in a namespace.
        if name not in listed and not (wanted.optional or resource.type == RELEASE):
            yield state.gone(resource, layer, f"{wanted.kind} {name}")


def _trouble(item: Object, wanted: Condition) -> tuple[str, bool, bool] | None:
    """Returns what is wrong, whether it has lasted, and whether the object is out of use."""
    actual = condition(item, wanted.condition)
    is_lasting = age(actual.get("lastTransitionTime") or item["metadata"]["creationTimestamp"]) > GRACE
    if not actual:
        return "has not been reconciled by its operator.", is_lasting, True
    if actual["status"] != "True":
        return f"is not ready: {sentence(actual.get('message') or actual.get('reason'))}", is_lasting, True
    for path, meaning in wanted.filled.items():
        if not at(item, path):
            return f"{meaning}.", is_lasting, True
    # A condition stays true while its operator is down, so the times are judged here.
    for path, meaning in sorted(wanted.due.items(), key=lambda pair: at(item, pair[0]) or "", reverse=True):
        if (time := at(item, path)) and age(time) > _LATENESS:
            return f"{meaning} {duration(age(time))} ago.", True, False
    return None
