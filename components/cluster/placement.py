"""The `placement` of a system's pods."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any, Self

from pydantic import Field

from eks_platform_core.keys import nearest

from ..common.problems import Problem
from ..common.settings import Settings, rule
from .node_settings import LabelKey, LabelValue, NodeGroupName, NodeGroupSettings, Taint

Groups = Mapping[str, NodeGroupSettings]
_OURS = "eks-platform/"
_CAPACITY = "eks.amazonaws.com/capacityType"


class Placement(Settings):
    """Which nodes the pods may use. A change restarts them."""

    node_groups: tuple[NodeGroupName, ...] = ()
    """Names from `cluster.nodeGroups`, whose taints the pods then tolerate. If omitted, any."""
    spot: bool = True
    """With false, only the On-Demand nodes of managed groups."""
    labels: dict[LabelKey, LabelValue] = Field(default_factory=dict)
    """What a node must have, as on an existing cluster."""
    tolerates: tuple[Taint, ...] = ()
    """Taints of those nodes."""

    @property
    def selector(self) -> dict[str, str]:
        return self.labels | ({} if self.spot else {_CAPACITY: "ON_DEMAND"})

    @property
    def tolerations(self) -> list[dict[str, str]]:
        return [each.model_dump(exclude_none=True) for each in dict.fromkeys(self.tolerates)]

    @property
    def pod_fields(self) -> dict[str, Any]:
        fields = {"nodeSelector": self.selector, "tolerations": self.tolerations}
        return {key: value for key, value in fields.items() if value}

    def on(self, system: str, groups: Groups) -> tuple[Self, dict[str, NodeGroupSettings]]:
        """With `nodeGroups` turned into a label, on the pods and on those groups.

        EKS's own label has the group's random suffix. Ours changes with the choice, which moves the pods.
        """
        chosen = sorted(groups.keys() & set(self.node_groups))
        if not chosen:
            return self, dict(groups)
        label = {f"{_OURS}{system}": "g" + hashlib.sha256(",".join(chosen).encode()).hexdigest()[:8]}
        taints = tuple(taint for name in chosen for taint in groups[name].taints)
        labelled = {
            name: groups[name].model_copy(update={"labels": groups[name].labels | label}) for name in chosen
        }
        placed = self.model_copy(update={"labels": self.labels | label, "tolerates": self.tolerates + taints})
        return placed, {**groups, **labelled}

    def problems(self, groups: Groups) -> Iterator[Problem]:
        for index, name in enumerate(self.node_groups):
            if name not in groups:
                meant = nearest(name, groups)
                fix = f"Did you mean {meant}?" if meant else f"Choose from {', '.join(sorted(groups))}."
                yield Problem(("nodeGroups", index), name, f"is not in cluster.nodeGroups. {fix}")
        usable = [each for name, each in groups.items() if name in self.node_groups or not self.node_groups]
        if usable and not self.spot and all(each.spot for each in usable):
            yield Problem("spot", False, "leaves no node, as each group is spot. Add one that is not.")

    @rule
    def _one_kind_of_capacity(self) -> Iterator[Problem]:
        if not self.spot and (stated := self.labels.get(_CAPACITY)) not in (None, "ON_DEMAND"):
            yield Problem(("labels", _CAPACITY), stated, "contradicts spot: false. Remove one of them.")

    def unresolved(self) -> Iterator[Problem]:
        """Where no stack file's `cluster.nodeGroups` gives the names a meaning."""
        if self.node_groups and not any(key.startswith(_OURS) for key in self.labels):
            message = "are not groups that this stack file makes. Select the nodes by `labels` instead."
            yield Problem("nodeGroups", self.node_groups, message)
