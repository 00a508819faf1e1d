"""Managed node groups."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, PlainValidator

from eks_platform_core.messages import PlanEffect

from ...base.catalogue.tables import instances, nearest_name
from ...base.problems import ConfigWarning, Problem
from ...base.settings.fields import LabelKey, LabelValue, Text, matching
from ...base.settings.impact import (
    HARMLESS,
    Disruption,
)
from ...base.settings.model import Settings, rule
from ...base.settings.placement import Taint
from ...network.settings import Zone
from . import node_releases as releases

CRITICAL_ADDONS = "CriticalAddonsOnly"
"""CoreDNS and AWS's other add-ons tolerate a taint with this key."""
_LONGEST_KEY = 63
# EKS and the kubelet refuse these prefixes, and a node that carries one never joins.
_RESERVED_LABEL = re.compile(r"([a-z0-9.-]+\.)?(kubernetes\.io|k8s\.io|eks\.amazonaws\.com)/.*")

InstanceType = Annotated[
    Text, matching(r"[a-z][a-z0-9-]*\.[a-z0-9-]+", "is not an instance type. Write it like m6i.large.")
]
Size = Annotated[int, Field(ge=0, le=450)]
Release = Annotated[
    Text,
    matching(
        f"{releases.AMAZON_LINUX}|{releases.BOTTLEROCKET}",
        "is not a release. Write it like 1.36.0-20260701, or for Bottlerocket like 1.45.0-0a1b2c3d.",
    ),
]
NodeImage = Literal["standard", "nvidia", "neuron", "bottlerocket", "bottlerocket-nvidia"]

_AMI_TYPES: dict[NodeImage, str] = {
    "standard": "AL2023_{}_STANDARD",
    "nvidia": "AL2023_{}_NVIDIA",
    "neuron": "AL2023_{}_NEURON",
    "bottlerocket": "BOTTLEROCKET_{}",
    "bottlerocket-nvidia": "BOTTLEROCKET_{}_NVIDIA",
}


class Sizes(NamedTuple):
    min: int
    desired: int
    max: int


def _count_or_share(value: object) -> str:
    if not (match := re.fullmatch(r"([1-9]\d?|100) ?(%?)", str(value).strip())):
        raise ValueError("is not a number of nodes from 1 to 100, or a share. Write it like 2 or 25%.")
    return "".join(match.groups())


def _is_arm(instance_type: str) -> bool:
    return bool(re.match(r"a1\.|[a-z]+\d+g", instance_type))


_REPLACES = Disruption("replaces node group {name} and all its nodes", effect=PlanEffect.NODES_REPLACED)
_ROLLS = Disruption(
    "starts a rolling update of every node in node group {name}", effect=PlanEffect.NODES_ROLLED
)
_SHRINKS = Disruption(
    "may terminate nodes of node group {name} immediately, ignoring PodDisruptionBudgets",
    "lowered",
    effect=PlanEffect.NODES_RESIZED,
)


class NodeGroupSettings(Settings):
    """Nodes in the private subnets."""

    instance_types: Annotated[tuple[InstanceType, ...], Field(min_length=1, max_length=20), _REPLACES] = (
        "m6i.large",
    )
    """The EC2 instance types. They must be all x86 or all Graviton, and Graviton types select the Arm AMI."""
    image: Annotated[NodeImage, _REPLACES] = "standard"
    """The AMI family. `standard` is Amazon Linux 2023, `nvidia` and `neuron` add those accelerators' drivers
    to it, and the other two are Bottlerocket."""
    spot: Annotated[bool, _REPLACES] = False
    """Use Spot Instances. List several instance types when you do."""
    desired_size: Annotated[Size | None, _SHRINKS] = None
    """The number of nodes. If omitted, `minSize`, or 3 if that is omitted too. With Cluster Autoscaler, this
    is only the initial size."""
    min_size: Annotated[Size | None, _SHRINKS] = None
    """The minimum number of nodes. If omitted, the desired size."""
    max_size: Annotated[Annotated[int, Field(ge=1, le=450)] | None, _SHRINKS] = None
    """The maximum number of nodes. If omitted, the desired size."""
    disk_size_gib: Annotated[int, Field(ge=20, le=16384), _ROLLS] = 50
    """The size in GiB of each node's encrypted volume for container images and pod data."""
    labels: Annotated[
        dict[LabelKey, LabelValue],
        Disruption(
            "prevents new pods that select the old label from being scheduled on node group {name}", "removed"
        ),
    ] = Field(default_factory=dict)
    """Kubernetes labels for the nodes."""
    taints: Annotated[
        tuple[Taint, ...],
        Field(max_length=50),
        Disruption(
            "changes which pods can be scheduled on these nodes, and a NoExecute taint evicts running pods "
            "that do not tolerate it"
        ),
    ] = ()
    """Kubernetes taints for the nodes. The platform's pods tolerate no taints, unless a `placement` or a
    chart's `values` add tolerations."""
    zones: Annotated[tuple[Zone, ...], _REPLACES] = ()
    """The Availability Zones of the nodes. If omitted, all of the cluster's zones."""
    release: Annotated[Release | None, _ROLLS] = None
    """Pins the AMI release version. EKS cannot downgrade a node group to an older release."""
    release_generation: Annotated[Annotated[int, Field(ge=1)] | None, Disruption(_ROLLS.text, "set")] = None
    """Set or increase this number to start a rolling update to the latest AMI release."""
    auto_repair: Annotated[bool | None, HARMLESS] = None
    """Whether EKS replaces a node that stays unhealthy. If omitted, it does not."""
    max_unavailable: Annotated[
        str, PlainValidator(_count_or_share, json_schema_input_type=int | str), HARMLESS
    ] = "1"
    """How many nodes a rolling update replaces at a time, like 2 or 25%."""

    @property
    def is_arm(self) -> bool:
        return _is_arm(self.instance_types[0])

    @property
    def ami_type(self) -> str:
        return _AMI_TYPES[self.image].format("ARM_64" if self.is_arm else "x86_64")

    @property
    def sizes(self) -> Sizes:
        candidates = self.desired_size, self.min_size, min(3, self.max_size or 3)
        desired = next(size for size in candidates if size is not None)
        minimum = desired if self.min_size is None else self.min_size
        return Sizes(minimum, desired, self.max_size or max(desired, 1))

    def size_from(self, running: int | None) -> int:
        """Clamps the `running` number of nodes to the group's bounds."""
        return self.sizes.desired if running is None else min(max(running, self.sizes.min), self.sizes.max)

    def scaling_problems(self) -> Iterator[Problem]:
        known = [instances()[name] for name in self.instance_types if name in instances()]
        memory = [instance.memory_mib for instance in known]
        if self.sizes.min == self.sizes.max or not known:
            return
        # AWS advises types that it calls one size, whose memory differs by up to 40%.
        if len({instance.vcpus for instance in known}) > 1 or max(memory) > 1.5 * min(memory):
            message = "differ in size, and the autoscaler plans with only one. Use a group for each size."
            yield Problem("instanceTypes", self.instance_types, message)
        elif min(memory) < 0.95 * max(memory):
            message = "differ in memory, so the autoscaler may add a node that is too small for a large pod."
            yield ConfigWarning(
                "instanceTypes", self.instance_types, f"{message} If you have any, keep one size."
            )

    def release_problems(self, kubernetes: str) -> Iterator[Problem]:
        if self.release is None:
            return
        if self.release_generation:
            message = "contradicts release, which pins one. Remove one of them."
            yield Problem("releaseGeneration", self.release_generation, message)
        amazon_linux = re.fullmatch(releases.AMAZON_LINUX, self.release)
        newest = releases.parameter(kubernetes, self.image, self.is_arm)
        fix = f"The newest is what this prints: aws ssm get-parameter --name {newest}"
        if bool(amazon_linux) == self.image.startswith("bottlerocket"):
            yield Problem("release", self.release, f"is not a release of the {self.image} image. {fix}")
        elif amazon_linux and amazon_linux[1] != kubernetes:
            yield Problem("release", self.release, f"is not for Kubernetes {kubernetes}. {fix}")

    @property
    def takes_any_pod(self) -> bool:
        return all(taint.effect == "PreferNoSchedule" for taint in self.taints)

    @property
    def takes_critical_addons(self) -> bool:
        return all(
            taint.effect == "PreferNoSchedule" or taint.key == CRITICAL_ADDONS for taint in self.taints
        )

    @rule
    def _sizes_in_order(self) -> Iterator[Problem]:
        minimum, desired, maximum = self.sizes
        if minimum > desired:
            message = f"is above desiredSize. Use {desired} or less, or remove desiredSize."
            yield Problem("minSize", minimum, message)
        if desired > maximum:
            yield Problem("maxSize", maximum, f"is below the number of nodes. Use {desired} or more.")

    @rule
    def _a_roll_leaves_some_nodes(self) -> Iterator[Problem]:
        limit, max_size = self.max_unavailable, self.sizes.max
        if max_size > 1 and (limit == "100%" or (limit.isdecimal() and int(limit) >= max_size)):
            message = "lets a roll drain every node of the group at once. Use 1, or a share like 25%."
            yield ConfigWarning("maxUnavailable", limit, message)

    @rule
    def _zones_are_distinct(self) -> Iterator[Problem]:
        for index, zone in enumerate(self.zones):
            if zone in self.zones[:index]:
                yield ConfigWarning(("zones", index), zone, "is there twice. Keep one.")

    @rule
    def _one_architecture(self) -> Iterator[Problem]:
        if len(set(map(_is_arm, self.instance_types))) > 1:
            message = "mixes Arm and x86. Use a node group for each."
            yield Problem("instanceTypes", self.instance_types, message)

    @rule
    def _types_are_known(self) -> Iterator[Problem]:
        for index, name in enumerate(self.instance_types):
            key = ("instanceTypes", index)
            if name in self.instance_types[:index]:
                yield ConfigWarning(key, name, "is there twice. Keep one.")
            elif name not in instances():
                meant = nearest_name(name, instances())
                fix = (
                    f"Did you mean {meant}?" if meant else "Check it with `aws ec2 describe-instance-types`."
                )
                message = f"is not in our table, so what fits on it is not worked out. {fix}"
                yield ConfigWarning(key, name, message)

    @rule
    def _image_suits_the_types(self) -> Iterator[Problem]:
        drivers = self.image.removeprefix("bottlerocket").lstrip("-").removeprefix("standard")
        if self.is_arm and drivers == "neuron":
            message = "does not exist for Arm. Use inf or trn instances, or remove it."
            yield Problem("image", self.image, message)
            return
        for index, name in enumerate(self.instance_types):
            needed = instances()[name].accelerator if name in instances() else drivers
            if needed and needed != drivers:
                image = (
                    "bottlerocket-nvidia" if (self.image, needed) == ("bottlerocket", "nvidia") else needed
                )
                message = (
                    f"has an accelerator that the {self.image} image has no driver for. Set image: {image}, "
                    "which replaces a running group."
                )
                yield ConfigWarning(("instanceTypes", index), name, message)
            elif drivers and not needed:
                message = (
                    f"has no accelerator for the {self.image} image. Use a type with one, or remove image."
                )
                yield ConfigWarning(("instanceTypes", index), name, message)

    @rule
    def _taints_are_distinct(self) -> Iterator[Problem]:
        pairs = [(taint.key, taint.effect) for taint in self.taints]
        for index, (key, effect) in enumerate(pairs):
            if (key, effect) in pairs[:index]:
                message = f"is there twice with {effect}, and such a node cannot join. Keep one."
                yield Problem(("taints", index, "key"), key, message)

    @rule
    def _keys_fit_eks(self) -> Iterator[Problem]:
        """EKS takes less than Kubernetes does."""
        message = f"is longer than the {_LONGEST_KEY} characters that EKS takes for a key. Shorten it."
        for key, value in self.labels.items():
            if len(key) > _LONGEST_KEY or not value:
                yield Problem(
                    ("labels", key),
                    value,
                    message if value else "is empty, which EKS refuses. Give it a value.",
                )
        for index, taint in enumerate(self.taints):
            if len(taint.key) > _LONGEST_KEY:
                yield Problem(("taints", index, "key"), taint.key, message)

    @rule
    def _labels_are_not_reserved(self) -> Iterator[Problem]:
        for key in filter(_RESERVED_LABEL.fullmatch, self.labels):
            yield Problem(("labels", key), self.labels[key], "has a reserved prefix. Use your own, or none.")


NodeGroups = Mapping[str, NodeGroupSettings]
