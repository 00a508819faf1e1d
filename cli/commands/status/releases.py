"""The Helm releases, by the labels of Helm's own records."""

import shlex
from collections.abc import Iterator
from functools import partial

from eks_platform_core.wire import RELEASE

from .api_server import ApiServer, path_of
from .findings import TEAMS, Check, Fault, Finding, Layer, Seen, age, duration
from .state import Resource, State


def in_kubernetes(state: State, api: ApiServer) -> Iterator[Check]:
    for resource in state.of(RELEASE):
        system = resource.system or TEAMS
        yield Check(system, f"release {resource.id}", partial(_release, state, api, system, resource))


def _release(state: State, api: ApiServer, system: str, resource: Resource) -> Iterator[Finding]:
    subject, (namespace, _, name) = f"Release {resource.id}", resource.id.partition("/")
    # A record is a Secret that holds the release's values, so only its metadata is asked for.
    records = api.list(
        path_of("v1", "secrets", namespace), labels=f"owner=helm,name={name}", metadata_only=True
    )
    if not records:
        yield state.gone(resource, Layer.RELEASES, subject, (system, Layer.RELEASES))
        return
    yield Seen(system, "release")
    latest = max((record["metadata"] for record in records), key=lambda meta: int(meta["labels"]["version"]))
    status = latest["labels"]["status"]
    if status.startswith("pending-"):
        undo = shlex.join(
            ["helm", "-n", namespace, "uninstall" if status == "pending-install" else "rollback", name]
        )
        text = f"has been {status} for {duration(age(latest['creationTimestamp']))}."
        advice = (
            "If no `up` is running now, an earlier one was interrupted and the next will fail. Undo the "
            "pending revision."
        )
        yield Fault(system, Layer.RELEASES, subject, text, advice, undo)
    elif status != "deployed":
        history = shlex.join(["helm", "-n", namespace, "history", name])
        advice, needs = "Fix the cause, and deploy again.", [(system, Layer.PODS), (system, Layer.JOBS)]
        yield Fault(system, Layer.RELEASES, subject, f"is {status}.", advice, history, needs=needs)
