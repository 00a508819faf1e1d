from ...cluster.nodes.allocatable import NodeResources
from ..settings.stack_file import PlatformSettings
from .check import group_capacities, only_requests, pod_requests


def utilization(settings: PlatformSettings, zones: tuple[str, ...]) -> str | None:
    """Describes the share of the initial nodes that our pods request, on the smallest instance type."""
    requests = only_requests(pod_requests(settings))
    pods = [request for request in requests if request.replicas]
    daemons = [request for request in requests if request.replicas is None]
    groups = [group for group in group_capacities(settings, zones) if any(map(group.admits, pods))]
    sizes = [group.settings.sizes[1] for group in groups]
    if not (sum(sizes) and all(group.instances for group in groups)):
        return None
    requested = [(NodeResources.of(pod), pod.replicas or 0) for pod in pods]
    available = []
    for group, size in zip(groups, sizes, strict=True):
        available.append((group.room((), at_worst=True), size))
        requested += [(NodeResources.of(daemon), size) for daemon in daemons if group.admits(daemon)]
    cpu, memory, slots = (
        sum(resources[index] * count for resources, count in requested)
        / sum(resources[index] * count for resources, count in available)
        for index in range(len(NodeResources._fields))
    )
    return (
        f"The platform's pods request {cpu:.0%} of the CPU, {memory:.0%} of the memory "
        f"and {slots:.0%} of the pod slots of {sum(sizes)} node{'' if sum(sizes) == 1 else 's'}."
    )
