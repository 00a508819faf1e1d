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
    was_on = context.deployed.of("cluster").one(RELEASE, "autoscaler") is not None
    for edit in node_group_updates(settings, context):
        if settings.autoscaler:
            yield from _bounds(edit, was_on)
        elif was_on and edit.live.size is None and edit.bounds[0] < edit.bounds[1]:
            yield Impossible("cluster.autoscaler", "on", "off", _UNKNOWN_SIZE)
        elif was_on and edit.live.size is not None and edit.live.size > (desired := edit.wanted.sizes[1]):
            message = (
                f"without the autoscaler, {edit.name} goes back to {desired} of its {edit.live.size} nodes. "
                f"{_ENDS_NODES} To keep them, set desiredSize: {edit.live.size}."
            )
            yield Destructive(edit.key("desiredSize"), "automatic", str(desired), message)


def renamed(settings: ClusterSettings, context: CheckContext) -> Iterator[Change]:
    """A group under a new name is another group, which starts at its declared size."""
    groups = {f"cluster-{name}": each for name, each in settings.node_groups.items()}
    deployed = context.deployed.of("cluster").all("aws:eks/nodeGroup:NodeGroup")
    new = [each.sizes[1] for name, each in groups.items() if name not in deployed]
    for name in sorted(deployed.keys() - groups.keys()) if new and settings.autoscaler else ():
        size = context.live_groups.get(name, LiveGroup()).size or 0
        if size > max(sum(new), at(deployed[name], "scalingConfig.minSize") or 0):
            message = (
                f"it has scaled to {size} nodes, and its successors start with {sum(new)}. "
                "Raise their desiredSize."
            )
            yield Destructive(
                f"cluster.nodeGroups.{name.removeprefix('cluster-')}", "declared", "removed", message
            )


def _bounds(edit: NodeGroupUpdate, scaling: bool) -> Iterator[Change]:
    (least, most), (new_least, _, new_most), size = edit.bounds, edit.wanted.sizes, edit.live.size
    old, new = f"{least}-{most}", f"{new_least}-{new_most}"
    if size is None and least < most and (edit.new_bounds or edit.replaces):
        yield Impossible(f"cluster.nodeGroups.{edit.name}", old, new, _UNKNOWN_SIZE)
    if size is not None and size > new_most:
        message = f"is below the {size} nodes that run. {_ENDS_NODES}"
        yield Destructive(edit.key("maxSize"), str(most), str(new_most), message)
    # The provider rolls first, and only then sends the size that was read before the run.
    if scaling and edit.new_bounds and edit.rolls and least < most and new_least < new_most:
        message = (
            "this run also rolls the nodes, and would then undo what the autoscaler did meanwhile. "
            "Deploy the new minSize and maxSize in a run of their own."
        )
        yield Impossible(f"cluster.nodeGroups.{edit.name}", old, new, message)


def releases(settings: ClusterSettings, context: CheckContext) -> Iterator[Change]:
    for edit in node_group_updates(settings, context):
        pin, runs = edit.wanted.release, edit.release
        if edit.replaces or not runs:
            continue
        kept = edit.kept_release
        if is_older(pin or kept, runs) and not edit.new_version:
            fix = f"Pin {runs} or a later one." if pin else "Raise releaseGeneration."
            message = f"EKS never goes back to an older image. {fix}"
            yield Impossible(edit.key("release"), runs, str(pin or kept), message)
        elif pin == runs and edit.rolls:
            message = (
                "the provider names a release only when it changes, so this roll may take the newest, and "
                "EKS never goes back. To choose it, change release in the same run."
            )
            yield Destructive(edit.key("release"), runs, "newest", message)


def generations(settings: ClusterSettings, context: CheckContext) -> Iterator[Change]:
    """A reverted edit looks like a way back, and is none."""
    for edit in node_group_updates(settings, context):
        if (new := edit.wanted.release_generation) is None or edit.replaces:
            continue
        if (old := at(edit.record, "keepers.generation")) and new < int(old):
            message = f"brings no older image back, and takes the newest as a rise does. Leave it at {old}."
            yield Destructive(edit.key("releaseGeneration"), old, str(new), message)


def tags(settings: ClusterSettings, context: CheckContext) -> Iterator[Change]:
    rolled = [
        each
        for each in node_group_updates(settings, context)
        if each.template and not each.replaces and each.old_tags != context.tags
    ]
    if rolled:
        old, new = (
            ",".join(f"{key}={value}" for key, value in sorted(each.items())) or "none"
            for each in (rolled[0].old_tags, context.tags)
        )
        names = ", ".join(each.name for each in rolled)
        message = f"rolls every node of {names}, since an instance gets its tags as it starts."
        yield Destructive("tags", old, new, message)


CHECKS = (sizes, renamed, releases, generations, tags)
