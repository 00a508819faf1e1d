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
# Kubernetes and EKS set many labels, so an unknown one with their prefixes is assumed to match.
_SYSTEM_LABEL = re.compile(r"([a-z0-9.-]+\.)?(kubernetes\.io|k8s\.io|eks\.amazonaws\.com|aws|aws\.com)/.*")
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
    def of(cls, pod: PodRequests) -> "NodeResources":
        return cls(pod.cpu, pod.memory, 1)

    def minus(self, other: "NodeResources") -> "NodeResources":
        # Rounded, or ten requests of 100m would not fit in one core.
        return NodeResources(*(round(a - b, 6) for a, b in zip(self, other, strict=True)))

    def holds(self, other: "NodeResources") -> bool:
        return min(self.minus(other)) >= 0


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
    """Whether the CNI uses prefix delegation: a /28 in place of each address."""

    @property
    def count(self) -> int:
        """The most nodes that the group can have."""
        return self.settings.sizes.max if self.scales else self.settings.sizes.desired

    @property
    def min_count(self) -> int:
        return self.settings.sizes.min if self.scales else self.settings.sizes.desired

    @property
    def count_key(self) -> str:
        return "maxSize" if self.scales else "desiredSize"

    @property
    def instances(self) -> list[Instance]:
        return [instances()[name] for name in self.settings.instance_types if name in instances()]

    def __str__(self) -> str:
        count = f"up to {self.count}" if self.min_count < self.count else self.count
        return f"{self.name} ({count} of {' or '.join(self.settings.instance_types)})"

    def room(self, daemons: Sequence[PodRequests], *, at_worst: bool) -> NodeResources:
        """Returns what the DaemonSets leave of a node. AWS may launch any type; an unknown one holds all."""
        nodes = [allocatable(type_, at_worst=at_worst, prefixes=self.prefixes) for type_ in self.instances]
        if not nodes or (len(nodes) < len(self.settings.instance_types) and not at_worst):
            return NodeResources(1e9, 1e18, 1e9)
        free = NodeResources(*map(min if at_worst else max, zip(*nodes, strict=True)))
        for daemon in filter(self.admits, daemons):
            free = free.minus(NodeResources.of(daemon))
        return free

    def admits(self, pod: PodRequests) -> bool:
        return pod.tolerates(self.settings.taints) and self.is_selected(pod)

    def is_selected(self, pod: PodRequests) -> bool:
        return any(all(map(self._may_match, term)) for term in pod.terms)

    def _may_match(self, expression: Mapping[str, Any]) -> bool:
        key, listed = str(expression.get("key")), expression.get("values")
        values = set(map(str, listed)) if isinstance(listed, list) else set()
        if key == "eks.amazonaws.com/nodegroup":  # Pulumi adds a random suffix to the name.
            actual = [value for value in values if value.startswith(f"cluster-{self.name}-")] or [""]
        elif key in self._labels:
            actual = list(self._labels[key])
        elif _SYSTEM_LABEL.fullmatch(key) and not key.startswith("node-role."):  # EKS gives nodes no role.
            return True
        else:
            actual = []
        match expression.get("operator"):
            case "In":
                return bool(values.intersection(actual))
            case "NotIn":
                return not actual or not values.issuperset(actual)
            case "DoesNotExist":
                return not actual
        return bool(actual)

    @property
    def _labels(self) -> dict[str, Sequence[str]]:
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
