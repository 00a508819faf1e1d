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
    was: Outputs

    def key(self, setting: str) -> str:
        return f"cluster.nodeGroups.{self.name}.{setting}"

    @property
    def live(self) -> LiveGroup:
        return self.context.live_groups.get(f"cluster-{self.name}", LiveGroup())

    @property
    def release(self) -> str | None:
        """The one that runs."""
        return self.live.release or self.was.get("releaseVersion")

    @property
    def bounds(self) -> tuple[int, int]:
        least, most = (int(at(self.was, f"scalingConfig.{key}") or 0) for key in ("minSize", "maxSize"))
        return least, most

    @property
    def new_bounds(self) -> bool:
        return self.live.other_bounds or self.bounds != self.wanted.sizes[::2]

    @property
    def replaces(self) -> bool:
        wanted, was = self.wanted, self.was
        kind = list(wanted.instance_types), "SPOT" if wanted.spot else "ON_DEMAND", wanted.ami_type
        zones = zones_of(self.context, was)
        return kind != (was.get("instanceTypes"), was.get("capacityType"), was.get("amiType")) or (
            bool(zones) and zones != set(wanted.zones or self.context.network.zones)
        )

    @property
    def template(self) -> Outputs:
        return self.context.deployed.of("cluster").one("LaunchTemplate", self.name) or {}

    @property
    def tags(self) -> dict[str, str]:
        """Those that its template gives."""
        return next(
            (dict(each.get("tags") or {}) for each in self.template.get("tagSpecifications") or ()), {}
        )

    @property
    def old_tags(self) -> dict[str, str]:
        """Those that this run moves it from. The group's own tell what a failed run did not roll out."""
        pending = self.behind_its_template and self.tags == self.context.tags
        return dict(self.was.get("tags") or {}) if pending else self.tags

    @property
    def latest_template(self) -> str:
        return str(int(self.template.get("latestVersion") or 0))

    @property
    def behind_its_template(self) -> bool:
        """As when a run failed after it changed the template, and before the nodes had rolled."""
        runs = at(self.was, "launchTemplate.version")
        return bool(runs and self.template.get("latestVersion")) and runs != self.latest_template

    @property
    def edits_template(self) -> bool:
        sizes = [at(each, "ebs.volumeSize") for each in self.template.get("blockDeviceMappings") or ()]
        return bool(sizes) and (sizes[-1] != self.wanted.disk_size_gib or self.tags != self.context.tags)

    @property
    def new_template(self) -> bool:
        """Whether the group moves to another version of it."""
        return self.edits_template or self.behind_its_template

    @property
    def new_version(self) -> bool:
        return self.was.get("version") != self.cluster.version

    @property
    def record(self) -> Outputs | None:
        """What keeps the release that `releaseGeneration` chose."""
        return self.context.deployed.of("cluster").one("RandomId", f"{self.name}-release")

    @property
    def takes_the_newest(self) -> bool:
        """Whether `releaseGeneration` asks AWS again."""
        if (generation := self.wanted.release_generation) is None:
            return False
        wanted = {
            "generation": str(generation),
            "kubernetes": self.cluster.version,
            "image": self.wanted.ami_type,
            "template": self.latest_template,
        }
        return at(self.record, "keepers") != wanted or self.edits_template

    @property
    def kept_release(self) -> str | None:
        """The one that `releaseGeneration` chose in an earlier run, if this run keeps it."""
        is_kept = self.wanted.release_generation and not self.takes_the_newest
        return cast(str | None, at(self.record, "prefix")) if is_kept else None

    @property
    def rolls(self) -> bool:
        """Whether EKS replaces its nodes within the group."""
        new_pin = self.wanted.release not in (None, self.release)
        new_release = new_pin or self.takes_the_newest or is_older(self.release, self.kept_release)
        return not self.replaces and (self.new_version or self.new_template or new_release)


def node_group_updates(settings: ClusterSettings, context: CheckContext) -> Iterator[NodeGroupUpdate]:
    if settings.existing or context.renames_cluster:
        return
    for name, group in settings.node_groups.items():
        if was := context.deployed.of("cluster").one("aws:eks/nodeGroup:NodeGroup", name):
            yield NodeGroupUpdate(settings, context, name, group, was)


def zones_of(context: CheckContext, group: Outputs) -> set[str]:
    """Of a deployed group. Empty if a subnet is no longer the stack's."""
    ours = context.deployed.of("network").all("Subnet").values()
    known = {each.get("id"): each.get("availabilityZone") for each in ours} | context.network.zone_of
    zones = {known.get(id) for id in group.get("subnetIds") or ()}
    return set() if None in zones else set(map(str, zones))


def running(settings: ClusterSettings, context: CheckContext) -> DeployedValues:
    found = list(node_group_updates(settings, context))
    component = context.deployed.of("cluster").one("eks-platform:cluster:Cluster")
    return DeployedValues(
        {each.name: each.live.size for each in found if each.live.size is not None},
        # Older engines keep an ignored size even in a replacement.
        {each.name for each in found if each.new_bounds or each.replaces},
        at(component, "onceStated") or (),
    )
