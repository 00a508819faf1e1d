"""Why a pod is not running."""

import shlex
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from eks_platform_core.keys import at

from .api_server import Object, condition
from .eks import ADDONS, NODES
from .findings import GRACE, Layer, Part, age, sentence

_CANNOT_PULL = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_STARTING = ("ContainerCreating", "PodInitializing")
# A server that crashes after it has opened its port is ready for much of the time.
_CRASHES, _LATELY = 3, timedelta(minutes=10)


class Trouble(NamedTuple):
    text: str
    command: str
    needs: list[Part]
    is_lasting: bool = True
    """False while the pod may just be starting."""
    log: str = ""


def is_live(pod: Object) -> bool:
    has_ended = at(pod, "status.phase") in ("Succeeded", "Failed")
    return not (has_ended or at(pod, "metadata.deletionTimestamp"))


def is_ready(pod: Object) -> bool:
    return condition(pod, "Ready").get("status") == "True"


def containers(pod: Object) -> Iterator[Object]:
    for key in ("initContainerStatuses", "containerStatuses"):
        yield from at(pod, f"status.{key}") or ()


def kubectl(item: Object, verb: str, kind: str, *flags: str) -> str:
    namespace, name = at(item, "metadata.namespace"), at(item, "metadata.name")
    return shlex.join(["kubectl", *(["-n", namespace] if namespace else []), verb, f"{kind}/{name}", *flags])


def needs_of(system: str) -> list[Part]:
    return [ADDONS, (system, Layer.DATABASE), (system, Layer.CERTIFICATES)]


def trouble(pod: Object, system: str) -> Trouble | None:
    describe = kubectl(pod, "describe", "pod")
    scheduled, ready = condition(pod, "PodScheduled"), condition(pod, "Ready")
    since = (ready or scheduled).get("lastTransitionTime") or pod["metadata"]["creationTimestamp"]
    is_lasting = age(since) > GRACE
    if not at(pod, "spec.nodeName"):
        return Trouble(
            f"has a pod that cannot be scheduled: {sentence(scheduled.get('message'))}",
            describe,
            [NODES],
            is_lasting,
        )
    needs = [(pod["spec"]["nodeName"], Layer.NODES), *needs_of(system)]
    for container in containers(pod):
        name, waiting = container["name"], at(container, "state.waiting") or {}
        reason, last = waiting.get("reason"), at(container, "lastState.terminated") or {}
        if reason in _CANNOT_PULL:
            return Trouble(
                f"cannot pull {container['image']}: {sentence(waiting.get('message'))}", describe, []
            )
        crashes = container["restartCount"] >= _CRASHES and last.get("exitCode") and _is_recent(last)
        if reason == "CrashLoopBackOff" or crashes:
            if last.get("reason") == "OOMKilled":
                return Trouble("keeps running out of memory.", describe, [])
            logs = kubectl(pod, "logs", "pod", "-c", name, "--previous")
            text = f"keeps crashing, with exit code {last.get('exitCode')}."
            return Trouble(text, logs, needs, log=last.get("message", ""))
        if reason and reason not in _STARTING:
            text = f"cannot start ({reason}): {sentence(waiting.get('message'))}"
            return Trouble(text, describe, needs)
    if is_ready(pod):
        return None
    is_pending = at(pod, "status.phase") == "Pending"
    text = "has a pod that does not start." if is_pending else "has a pod that is running but not ready."
    drivers = [name for volume in at(pod, "spec.volumes") or () if (name := at(volume, "csi.driver"))]
    # The kubelet mounts a pod's volumes before it makes the sandbox.
    if is_pending and drivers and condition(pod, "PodReadyToStartContainers").get("status") != "True":
        text = f"has a pod that does not start, and may be waiting for its volume from {drivers[0]}."
    return Trouble(text, describe, needs, is_lasting)


def _is_recent(terminated: Object) -> bool:
    """The count of restarts is for the pod's whole life, so the last run must have been short too."""
    return bool(terminated.get("startedAt")) and age(terminated["startedAt"]) < _LATELY
