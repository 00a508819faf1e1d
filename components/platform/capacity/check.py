"""Gathers what the stack file runs and the nodes that it has."""

import ipaddress
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ...base.checks.context import NetworkInfo
from ...base.kubernetes.requests import PodRequests
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem, only_errors
from ...cert_manager.values import pods as cert_manager_pods
from ...cluster.addons import pods as addons
from ...cluster.nodes import fit
from ...cluster.nodes.allocatable import GroupCapacity
from ...load_balancer.values import pods as controller_pods
from ..settings.stack_file import PlatformSettings
from ..systems import SYSTEMS

# AWS keeps five addresses of each subnet.
_RESERVED_ADDRESSES = 5


def capacity_problems(settings: PlatformSettings, network: NetworkInfo) -> Iterator[Problem]:
    groups = groups_of(settings, network.zones)
    starting = [replace(each, scales=False) for each in groups]
    gathered = list(pod_requests(settings))
    demands = [each for each in gathered if isinstance(each, PodRequests)]
    yield from (each for each in gathered if isinstance(each, Problem))
    # An entry for nodes means that others than ours join, of which we know nothing.
    other_nodes = any(entry.type != "STANDARD" for entry in settings.cluster.access)
    found = list(fit.problems(groups, demands))
    if settings.cluster.autoscaler and not only_errors(found):
        first = [
            each.under("cluster")
            for each in addons.first_pods(settings.cluster)
            if isinstance(each, PodRequests)
        ]
        for each in only_errors(fit.problems(starting, first)):
            found.append(replace(each, message=f"before the autoscaler runs, {each.message}"))
    for problem in found:
        yield ConfigWarning(problem.key, problem.value, problem.message) if other_nodes else problem
    short = list(_addresses(settings, network, starting, demands))
    yield from short
    if settings.cluster.autoscaler and not short:
        for each in _addresses(settings, network, groups, demands):
            yield ConfigWarning(each.key, each.value, f"with each group at its maxSize, {each.message}")


def groups_of(settings: PlatformSettings, zones: Sequence[str]) -> list[GroupCapacity]:
    cluster = settings.cluster
    return [
        GroupCapacity(
            name, each, each.zones or zones, bool(cluster.autoscaler), addons.delegates_prefixes(cluster)
        )
        for name, each in sorted(cluster.node_groups.items())
    ]


def pod_requests(settings: PlatformSettings) -> Iterator[PodRequests | Problem]:
    needs = settings.needs.values()
    yield from _under("cluster", addons.first_pods(settings.cluster))
    yield from _under(
        "cluster", addons.later_pods(settings.cluster, storage=any(each.storage for each in needs))
    )
    if settings.cert_manager.install and settings.uses_cert_manager:
        yield from _under("certManager", cert_manager_pods(settings.cert_manager.values))
    if settings.load_balancer_controller.install and settings.uses_load_balancers:
        yield from _under("loadBalancerController", controller_pods(settings.load_balancer_controller.values))
    for key, section in settings.systems.items():
        yield from _under(key, SYSTEMS[key].pods(section))


def _under(section: str, found: Iterable[PodRequests | Problem]) -> Iterator[PodRequests | Problem]:
    return (each.under(section) for each in found)


def _addresses(
    settings: PlatformSettings,
    network: NetworkInfo,
    groups: Sequence[GroupCapacity],
    demands: Sequence[PodRequests],
) -> Iterator[Problem]:
    sizes = [ipaddress.IPv4Network(each).num_addresses for each in network.private_ranges]
    total = sum(size - _RESERVED_ADDRESSES for size in sizes)
    if not total:
        return
    nodes, pods = sum(group.count for group in groups), sum(each.replicas or 0 for each in demands)
    # The CNI fills a whole interface as a node starts, and a spare one once a pod has an address.
    warm = sum(
        group.count * max((each.addresses * min(each.interfaces, 2) for each in group.instances), default=1)
        for group in groups
    )
    if settings.network.vpc_id:
        key, fix = "network.privateSubnetIds", "Add subnets, or use fewer or smaller nodes."
    else:
        key, fix = "network.cidr", "Use a larger range, which cannot be changed later, or fewer nodes."
    have = f"the private subnets have {total} addresses"
    if nodes + pods > total:
        yield Problem(key, NOT_SHOWN, f"{have}, and {nodes} nodes and {pods} pods need one each. {fix}")
    elif warm > total:
        yield ConfigWarning(
            key, NOT_SHOWN, f"{have}, and {nodes} nodes take up to {warm} ahead of need. {fix}"
        )
