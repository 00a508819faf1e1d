from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from ..problems import Problem
from .fields import LabelKey, LabelValue, Text, matching
from .impact import (
    INHERITED,
    RESTARTS_PODS,
)
from .model import Settings, rule

GROUP_LABEL_PREFIX = "eks-platform/"
_CAPACITY = "eks.amazonaws.com/capacityType"

NodeGroupName = Annotated[
    Text,
    matching(
        r"[a-z0-9][a-z0-9-]{0,31}",
        "is not a valid name. Use up to 32 lower-case letters, digits and hyphens.",
    ),
]


class Taint(Settings):
    """Keeps pods that do not tolerate it off the nodes."""

    key: Annotated[LabelKey, INHERITED]
    """The taint's key."""
    value: Annotated[LabelValue | None, INHERITED] = None
    """The taint's value."""
    effect: Annotated[Literal["NoSchedule", "PreferNoSchedule", "NoExecute"], INHERITED] = "NoSchedule"
    """The taint's effect, as in Kubernetes."""


class Placement(Settings):
    """Which nodes the pods may use."""

    node_groups: Annotated[tuple[NodeGroupName, ...], RESTARTS_PODS] = ()
    """The node groups that the pods may run on, by their names in `cluster.nodeGroups`. The pods tolerate
    those groups' taints. If omitted, any node group."""
    spot: Annotated[bool, RESTARTS_PODS] = True
    """Whether the pods may run on Spot nodes. With false, they run only on the On-Demand nodes of managed
    node groups."""
    labels: Annotated[dict[LabelKey, LabelValue], RESTARTS_PODS] = Field(default_factory=dict)
    """Labels that a node must have to run the pods, for example on an existing cluster."""
    tolerates: Annotated[tuple[Taint, ...], RESTARTS_PODS] = ()
    """Node taints that the pods tolerate."""

    @property
    def selector(self) -> dict[str, str]:
        return self.labels | ({} if self.spot else {_CAPACITY: "ON_DEMAND"})

    @property
    def tolerations(self) -> list[dict[str, str]]:
        return [taint.model_dump(exclude_none=True) for taint in dict.fromkeys(self.tolerates)]

    @property
    def pod_fields(self) -> dict[str, Any]:
        fields = {"nodeSelector": self.selector, "tolerations": self.tolerations}
        return {key: value for key, value in fields.items() if value}

    @rule
    def _one_kind_of_capacity(self) -> Iterator[Problem]:
        if not self.spot and (capacity := self.labels.get(_CAPACITY)) not in (None, "ON_DEMAND"):
            yield Problem(("labels", _CAPACITY), capacity, "contradicts spot: false. Remove one of them.")

    def unresolved(self) -> Iterator[Problem]:
        """Refuses `nodeGroups` where no `cluster.nodeGroups` defines the names."""
        if self.node_groups and not any(key.startswith(GROUP_LABEL_PREFIX) for key in self.labels):
            message = "are not groups that this stack file makes. Select the nodes by `labels` instead."
            yield Problem("nodeGroups", self.node_groups, message)
