"""What a node group offers to pods, by the formulas of EKS's images."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...base.catalogue.tables import Instance, instances
from ...base.kubernetes.requests import PodRequests
from ...base.settings.quantities import MIB
from ..settings.nodes import NodeGroupSettings

# The kernel keeps a share of the memory that AWS does not publish. These bound it.
_VISIBLE_AT_BEST, _VISIBLE_AT_WORST = 0.98, 0.925
# Kubernetes and EKS put many labels on a node. One of these that we do not know may well be there.
_THEIR_LABEL = re.compile(r"([a-z0-9.-]+\.)?(kubernetes\.io|k8s\.io|eks\.amazonaws\.com|aws|aws\.com)/.*")
ZONE_LABELS = (
    "topology.kubernetes.io/zone",
    "topology.ebs.csi.aws.com/zone",
    "failure-domain.beta.kubernetes.io/zone",
)


class NodeResources(NamedTuple):
    cpu: float
    memory: float
    pods: float

    @classmethod
    def of(cls, demand: PodRequests) -> "NodeResources":
        return cls(demand.cpu, demand.memory, 1)

    def less(self, other: "NodeResources") -> "NodeResources":
        # Rounded, or ten requests of 100m would not fit in one core.
        return NodeResources(*(round(mine - theirs, 6) for mine, theirs in zip(self, other, strict=True)))

    def holds(self, other: "NodeResources") -> bool:
        return min(self.less(other)) >= 0


def allocatable(instance: Instance, *, at_worst: bool, prefixes: bool = False) -> NodeResources:
    addresses = instance.interfaces * (instance.addresses - 1) * (16 if prefixes else 1)
    pods = min(addresses + 2, 110 if instance.vcpus < 30 else 250)
    cores = instance.vcpus
    reserved_cpu = 0.06 + 0.01 * (cores > 1) + 0.005 * min(max(cores - 2, 0), 2) + 0.0025 * max(cores - 4, 0)
    visible = instance.memory_mib * (_VISIBLE_AT_WORST if at_worst else _VISIBLE_AT_BEST)
    # The kubelet's reserve grows with the pods, and it evicts below 100 MiB.
    return NodeResources(cores - reserved_cpu, (visible - (255 + 11 * pods) - 100) * MIB, pods)


@dataclass(frozen=True)
class GroupCapacity:
    name: str
    settings: NodeGroupSettings
    zones: Sequence[str]
    scales: bool = False
    prefixes: bool = False
    """Whether the CNI takes a /28 in the place of each address."""

    @property
    def count(self) -> int:
        """The most nodes that it gets."""
        return self.settings.sizes[2 if self.scales else 1]

    @property
    def least(self) -> int:
        return self.settings.sizes[0 if self.scales else 1]

    @property
    def count_key(self) -> str:
        return "maxSize" if self.scales else "desiredSize"

    @property
    def instances(self) -> list[Instance]:
        """Those that the table has."""
        return [instances()[name] for name in self.settings.instance_types if name in instances()]

    def __str__(self) -> str:
        count = f"up to {self.count}" if self.least < self.count else self.count
        return f"{self.name} ({count} of {' or '.join(self.settings.instance_types)})"

    def room(self, daemons: Sequence[PodRequests], *, at_worst: bool) -> NodeResources:
        """On one node, beside the DaemonSets. AWS may launch any type, and an unknown one holds all."""
        rooms = [allocatable(each, at_worst=at_worst, prefixes=self.prefixes) for each in self.instances]
        if not rooms or (len(rooms) < len(self.settings.instance_types) and not at_worst):
            return NodeResources(1e9, 1e18, 1e9)
        room = NodeResources(*map(min if at_worst else max, zip(*rooms, strict=True)))
        for daemon in filter(self.admits, daemons):
            room = room.less(NodeResources.of(daemon))
        return room

    def admits(self, demand: PodRequests) -> bool:
        return demand.tolerates(self.settings.taints) and self.is_selected(demand)

    def is_selected(self, demand: PodRequests) -> bool:
        return any(all(map(self._may_meet, term)) for term in demand.terms)

    def _may_meet(self, expression: Mapping[str, Any]) -> bool:
        key, listed = str(expression.get("key")), expression.get("values")
        wanted = set(map(str, listed)) if isinstance(listed, list) else set()
        if key == "eks.amazonaws.com/nodegroup":  # Pulumi adds a random suffix to the name.
            actual = [each for each in wanted if each.startswith(f"cluster-{self.name}-")] or [""]
        elif key in self._labels:
            actual = list(self._labels[key])
        elif _THEIR_LABEL.fullmatch(key) and not key.startswith("node-role."):  # EKS gives nodes no role.
            return True
        else:
            actual = []
        match expression.get("operator"):
            case "In":
                return bool(wanted.intersection(actual))
            case "NotIn":
                return not actual or not wanted.issuperset(actual)
            case "DoesNotExist":
                return not actual
        return bool(actual)

    @property
    def _labels(self) -> dict[str, Sequence[str]]:
        """The values that a node may have."""
        settings = self.settings
        return {
            **{key: [value] for key, value in settings.labels.items()},
            "kubernetes.io/os": ["linux"],
            "kubernetes.io/arch": ["arm64" if settings.is_arm else "amd64"],
            "node.kubernetes.io/instance-type": settings.instance_types,
            "eks.amazonaws.com/capacityType": ["SPOT" if settings.spot else "ON_DEMAND"],
            **dict.fromkeys(ZONE_LABELS if self.zones else (), self.zones),
            **({"topology.kubernetes.io/region": [self.zones[0][:-1]]} if self.zones else {}),
        }
