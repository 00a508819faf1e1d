"""How full the nodes are once the platform's own pods run."""

from ...base.kubernetes.requests import PodRequests
from ...cluster.nodes.allocatable import NodeResources
from ..settings.stack_file import PlatformSettings
from .check import groups_of, pod_requests


def utilization(settings: PlatformSettings, zones: tuple[str, ...]) -> str | None:
    """Of the nodes that start, in the groups that take those pods, on the least that AWS may launch."""
    demands = [each for each in pod_requests(settings) if isinstance(each, PodRequests)]
    pods = [each for each in demands if each.replicas]
    groups = [group for group in groups_of(settings, zones) if any(map(group.admits, pods))]
    sizes = [group.settings.sizes[1] for group in groups]
    if not (sum(sizes) and all(group.instances for group in groups)):
        return None
    asked = [(NodeResources.of(each), each.replicas or 0) for each in pods]
    offered = []
    for group, size in zip(groups, sizes, strict=True):
        offered.append((group.room((), at_worst=True), size))
        asked += [
            (NodeResources.of(each), size) for each in demands if each.replicas is None and group.admits(each)
        ]
    cpu, memory, slots = (
        sum(room[index] * count for room, count in asked)
        / sum(room[index] * count for room, count in offered)
        for index in range(len(NodeResources._fields))
    )
    return (
        f"The platform's pods ask for {cpu:.0%} of the CPU, {memory:.0%} of the memory "
        f"and {slots:.0%} of the pod slots of {sum(sizes)} node{'s' * (sum(sizes) != 1)}."
    )
