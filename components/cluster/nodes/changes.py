"""Changes to deployed node groups that the guard refuses."""

from collections.abc import Iterator

from eks_platform_core.keys import at
from eks_platform_core.wire import RELEASE

from ...base.checks.change import Change, Destructive, Impossible
from ...base.checks.context import CheckContext, LiveGroup
from ..settings.cluster import ClusterSettings
from ..settings.node_releases import is_older
from .update import NodeGroupUpdate, node_group_updates

_ENDS_NODES = "EKS ends the others at once, and ignores disruption budgets."
_UNKNOWN_SIZE = (
    "AWS did not say how many nodes a group has, so this run could shrink it. Allow the caller "
    "eks:DescribeNodegroup."
)


def sizes(settings: ClusterSettings, context: CheckContext) -> Iterator[Change]:
    had_autoscaler = context.deployed.of("cluster").one(RELEASE, "autoscaler") is not None
    for update in node_group_updates(settings, context):
        size, desired = update.live.size, update.wanted.sizes.desired
        if settings.autoscaler:
            yield from _bound_changes(update, had_autoscaler)
        elif had_autoscaler and size is None and update.bounds[0] < update.bounds[1]:
            yield Impossible("cluster.autoscaler", "on", "off", _UNKNOWN_SIZE)
        elif had_autoscaler and size is not None and size > desired:
            message = (
                f"without the autoscaler, {update.name} goes back to {desired} of its {size} nodes. "
                f"{_ENDS_NODES} To keep them, set desiredSize: {size}."
            )
            yield Destructive(update.key("desiredSize"), "automatic", str(desired), message)


def renamed(settings: ClusterSettings, context: CheckContext) -> Iterator[Change]:
    """A group under a new name is another group, which starts at its declared size."""
    groups = {f"cluster-{name}": group for name, group in settings.node_groups.items()}
    deployed = context.deployed.of("cluster").all("aws:eks/nodeGroup:NodeGroup")
    new_sizes = [group.sizes.desired for name, group in groups.items() if name not in deployed]
    for name in sorted(deployed.keys() - groups.keys()) if new_sizes and settings.autoscaler else ():
        size = context.live_groups.get(name, LiveGroup()).size or 0
        if size > max(sum(new_sizes), at(deployed[name], "scalingConfig.minSize") or 0):
            message = (
                f"it has scaled to {size} nodes, and its successors start with {sum(new_sizes)}. "
                "Raise their desiredSize."
            )
            key = f"cluster.nodeGroups.{name.removeprefix('cluster-')}"
            yield Destructive(key, "declared", "removed", message)


def _bound_changes(update: NodeGroupUpdate, was_scaling: bool) -> Iterator[Change]:
    (old_min, old_max), (new_min, _, new_max), size = update.bounds, update.wanted.sizes, update.live.size
    old, new = f"{old_min}-{old_max}", f"{new_min}-{new_max}"
    if size is None and old_min < old_max and (update.new_bounds or update.replaces):
        yield Impossible(f"cluster.nodeGroups.{update.name}", old, new, _UNKNOWN_SIZE)
    if size is not None and size > new_max:
        message = f"is below the {size} nodes that run. {_ENDS_NODES}"
        yield Destructive(update.key("maxSize"), str(old_max), str(new_max), message)
    # The provider rolls first, and only then sends the size that was read before the run.
    if was_scaling and update.new_bounds and update.rolls and old_min < old_max and new_min < new_max:
        message = (
            "this run also rolls the nodes, and would then undo what the autoscaler did meanwhile. "
            "Deploy the new minSize and maxSize in a run of their own."
        )
        yield Impossible(f"cluster.nodeGroups.{update.name}", old, new, message)


def releases(settings: ClusterSettings, context: CheckContext) -> Iterator[Change]:
    for update in node_group_updates(settings, context):
        pin, current = update.wanted.release, update.release
        if update.replaces or not current:
            continue
        kept = update.kept_release
        if is_older(pin or kept, current) and not update.new_version:
            fix = f"Pin {current} or a later one." if pin else "Raise releaseGeneration."
            message = f"EKS never goes back to an older image. {fix}"
            yield Impossible(update.key("release"), current, str(pin or kept), message)
        elif pin == current and update.rolls:
            message = (
                "the provider names a release only when it changes, so this roll may take the newest, and "
                "EKS never goes back. To choose it, change release in the same run."
            )
            yield Destructive(update.key("release"), current, "newest", message)


def generations(settings: ClusterSettings, context: CheckContext) -> Iterator[Change]:
    """Lowering `releaseGeneration` looks like a rollback, but is not one."""
    for update in node_group_updates(settings, context):
        if (new := update.wanted.release_generation) is None or update.replaces:
            continue
        if (old := at(update.release_record, "keepers.generation")) and new < int(old):
            message = f"brings no older image back, and takes the newest as a rise does. Leave it at {old}."
            yield Destructive(update.key("releaseGeneration"), old, str(new), message)


def tags(settings: ClusterSettings, context: CheckContext) -> Iterator[Change]:
    updates = (update for update in node_group_updates(settings, context) if update.template)
    if rolled := [update for update in updates if not update.replaces and update.old_tags != context.tags]:
        old, new = (
            ",".join(f"{key}={value}" for key, value in sorted(mapping.items())) or "none"
            for mapping in (rolled[0].old_tags, context.tags)
        )
        names = ", ".join(update.name for update in rolled)
        message = f"rolls every node of {names}, since an instance gets its tags as it starts."
        yield Destructive("tags", old, new, message)


CHECKS = (sizes, renamed, releases, generations, tags)
