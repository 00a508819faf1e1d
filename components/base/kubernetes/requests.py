"""What a set of pods asks of the nodes, and which nodes it may use."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from eks_platform_core.keys import Key

from ..settings.placement import Placement, Taint
from ..settings.quantities import amount


@dataclass(frozen=True)
class PodRequests:
    name: str
    """As a message calls the pods."""
    key: Key
    """Where in its section the stack file sizes them."""
    replicas: int | None
    """None for a DaemonSet. With 0, as for a Job, one pod must fit a node, and no room is kept for it."""
    cpu: float
    memory: float
    terms: Sequence[Sequence[Mapping[str, Any]]] = ((),)
    """A node must meet every expression of some term."""
    tolerations: Sequence[Mapping[str, Any]] = ()
    apart: bool = False
    """Each pod needs a node of its own."""
    zonal: bool = False
    """Each pod is tied to the zone of its volume."""
    surges: bool = False
    """A rollout starts a new pod before it ends an old one."""
    placed_by: Key = ()
    """Where in its section the stack file chooses their nodes, if it does."""

    def under(self, *prefix: str) -> "PodRequests":
        placed_by = (*prefix, *self.placed_by) if self.placed_by else ()
        return replace(self, key=(*prefix, *self.key), placed_by=placed_by)

    def tolerates(self, taints: Iterable[Taint]) -> bool:
        return all(
            taint.effect == "PreferNoSchedule" or any(_covers(each, taint) for each in self.tolerations)
            for taint in taints
        )


def sized(
    name: str, key: Key, replicas: int | None, *containers: tuple[str, str], **more: Any
) -> PodRequests:
    """Each container is its CPU and memory."""
    cpu, memory = (sum(map(amount, each)) for each in zip(*containers, strict=True))
    return PodRequests(name, key, replicas, cpu, memory, **more)


def placed(placement: Placement) -> dict[str, Any]:
    """The fields of a PodRequests that a section's `placement` decides."""
    term = [{"key": key, "operator": "In", "values": [value]} for key, value in placement.selector.items()]
    by = ("placement",) if placement.pod_fields else ()
    return {"terms": [term], "tolerations": placement.tolerations, "placed_by": by}


def _covers(toleration: Mapping[str, Any], taint: Taint) -> bool:
    if toleration.get("effect") not in (None, "", taint.effect):
        return False
    if toleration.get("operator") == "Exists":
        return toleration.get("key") in (None, "", taint.key)
    return toleration.get("key") == taint.key and str(toleration.get("value") or "") == (taint.value or "")
