"""What a set of pods asks of the nodes, and which nodes it may use."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from eks_platform_core.keys import Key

from ..settings.placement import Placement, Taint
from ..settings.quantities import amount


@dataclass(frozen=True)
class PodRequests:
    name: str
    """The name that messages use for the pods."""
    key: Key
    """The key that sizes them, relative to the section."""
    replicas: int | None
    """A DaemonSet has None. A Job has 0: one pod must fit a node, but no capacity is reserved."""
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
    """The key that chooses their nodes, if any."""

    def under(self, *prefix: str) -> Self:
        placed_by = (*prefix, *self.placed_by) if self.placed_by else ()
        return replace(self, key=(*prefix, *self.key), placed_by=placed_by)

    def tolerates(self, taints: Iterable[Taint]) -> bool:
        return all(
            taint.effect == "PreferNoSchedule" or any(_covers(item, taint) for item in self.tolerations)
            for taint in taints
        )


def container_requests(
    name: str, key: Key, replicas: int | None, *containers: tuple[str, str], **fields: Any
) -> PodRequests:
    """Each container is a pair of CPU and memory."""
    cpu, memory = (sum(map(amount, column)) for column in zip(*containers, strict=True))
    return PodRequests(name, key, replicas, cpu, memory, **fields)


def placement_fields(placement: Placement) -> dict[str, Any]:
    """Returns the fields of a PodRequests that `placement` decides."""
    term = [{"key": key, "operator": "In", "values": [value]} for key, value in placement.selector.items()]
    placed_by = ("placement",) if placement.pod_fields else ()
    return {"terms": [term], "tolerations": placement.tolerations, "placed_by": placed_by}


def _covers(toleration: Mapping[str, Any], taint: Taint) -> bool:
    if toleration.get("effect") not in (None, "", taint.effect):
        return False
    if toleration.get("operator") == "Exists":
        return toleration.get("key") in (None, "", taint.key)
    return toleration.get("key") == taint.key and str(toleration.get("value") or "") == (taint.value or "")
