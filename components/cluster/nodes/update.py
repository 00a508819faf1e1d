"""What a run does to a node group that is deployed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from eks_platform_core.keys import at

from ...base.checks.context import CheckContext, LiveGroup
from ...base.checks.deployed import Outputs
from ..deployed_values import DeployedValues
from ..settings.cluster import ClusterSettings
from ..settings.node_releases import is_older
from ..settings.nodes import NodeGroupSettings


@dataclass(frozen=True)
class NodeGroupUpdate:
    cluster: ClusterSettings
    context: CheckContext
    name: str
    wanted: NodeGroupSettings
    deployed: Outputs

    def key(self, setting: str) -> str:
        return f"cluster.nodeGroups.{self.name}.{setting}"

    @property
    def live(self) -> LiveGroup:
        return self.context.live_groups.get(f"cluster-{self.name}", LiveGroup())

    @property
    def release(self) -> str | None:
        return self.live.release or self.deployed.get("releaseVersion")

    @property
    def bounds(self) -> tuple[int, int]:
        min_size, max_size = (at(self.deployed, f"scalingConfig.{key}") for key in ("minSize", "maxSize"))
        return int(min_size or 0), int(max_size or 0)

    @property
    def new_bounds(self) -> bool:
        return self.live.bounds_drifted or self.bounds != (self.wanted.sizes.min, self.wanted.sizes.max)

    @property
    def replaces(self) -> bool:
        group, zones = self.wanted, zones_of(self.context, self.deployed)
        old = [self.deployed.get(key) for key in ("instanceTypes", "capacityType", "amiType")]
        new = [list(group.instance_types), "SPOT" if group.spot else "ON_DEMAND", group.ami_type]
        return old != new or (bool(zones) and zones != set(group.zones or self.context.network.zones))

    @property
    def template(self) -> Outputs:
        return self.context.deployed.of("cluster").one("LaunchTemplate", self.name) or {}

    @property
    def template_tags(self) -> dict[str, str]:
        specifications = self.template.get("tagSpecifications")
        return dict(specifications[0].get("tags") or {}) if specifications else {}

    @property
    def old_tags(self) -> dict[str, str]:
        """The nodes' tags before this run. After a failed roll, only the group itself still has them."""
        pending = self.has_pending_template and self.template_tags == self.context.tags
        return dict(self.deployed.get("tags") or {}) if pending else self.template_tags

    @property
    def latest_template(self) -> str:
        return str(int(self.template.get("latestVersion") or 0))

    @property
    def has_pending_template(self) -> bool:
        """Whether a run changed the template, and failed before the nodes had rolled."""
        version = at(self.deployed, "launchTemplate.version")
        return bool(version and self.template.get("latestVersion")) and version != self.latest_template

    @property
    def edits_template(self) -> bool:
        sizes = [at(disk, "ebs.volumeSize") for disk in self.template.get("blockDeviceMappings") or ()]
        new_tags = self.template_tags != self.context.tags
        return bool(sizes) and (sizes[-1] != self.wanted.disk_size_gib or new_tags)

    @property
    def new_template(self) -> bool:
        return self.edits_template or self.has_pending_template

    @property
    def new_version(self) -> bool:
        return self.deployed.get("version") != self.cluster.version

    @property
    def release_record(self) -> Outputs | None:
        """The resource that stores the release which `releaseGeneration` chose."""
        return self.context.deployed.of("cluster").one("RandomId", f"{self.name}-release")

    @property
    def takes_newest_release(self) -> bool:
        if (generation := self.wanted.release_generation) is None:
            return False
        keepers = {
            "generation": str(generation),
            "kubernetes": self.cluster.version,
            "image": self.wanted.ami_type,
            "template": self.latest_template,
        }
        return at(self.release_record, "keepers") != keepers or self.edits_template

    @property
    def kept_release(self) -> str | None:
        """The release that `releaseGeneration` chose in an earlier run, if this run keeps it."""
        is_kept = self.wanted.release_generation and not self.takes_newest_release
        return cast(str | None, at(self.release_record, "prefix")) if is_kept else None

    @property
    def rolls(self) -> bool:
        """Whether EKS replaces the nodes within the group."""
        new_pin = self.wanted.release not in (None, self.release)
        new_release = new_pin or self.takes_newest_release or is_older(self.release, self.kept_release)
        return not self.replaces and (self.new_version or self.new_template or new_release)


def node_group_updates(settings: ClusterSettings, context: CheckContext) -> Iterator[NodeGroupUpdate]:
    if settings.existing or context.renames_cluster:
        return
    for name, group in settings.node_groups.items():
        if deployed := context.deployed.of("cluster").one("aws:eks/nodeGroup:NodeGroup", name):
            yield NodeGroupUpdate(settings, context, name, group, deployed)


def zones_of(context: CheckContext, group: Outputs) -> set[str]:
    """Returns a deployed group's zones, or none if one of its subnets has left the stack."""
    subnets = context.deployed.of("network").all("Subnet").values()
    created = {subnet.get("id"): subnet.get("availabilityZone") for subnet in subnets}
    zones = {context.network.zone_of.get(id, created.get(id)) for id in group.get("subnetIds") or ()}
    return set() if None in zones else set(map(str, zones))


def deployed_values(settings: ClusterSettings, context: CheckContext) -> DeployedValues:
    updates = list(node_group_updates(settings, context))
    component = context.deployed.of("cluster").one("eks-platform:cluster:Cluster")
    return DeployedValues(
        {update.name: update.live.size for update in updates if update.live.size is not None},
        # Older engines keep an ignored size even in a replacement.
        {update.name for update in updates if update.new_bounds or update.replaces},
        at(component, "onceStated") or (),
    )
