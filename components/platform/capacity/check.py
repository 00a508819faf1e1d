"""Checks that the pods fit the nodes, and that both fit the subnets."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from ipaddress import IPv4Network

from pydantic.alias_generators import to_camel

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
    groups = group_capacities(settings, network.zones)
    initial_groups = [replace(group, scales=False) for group in groups]
    results = list(pod_requests(settings))
    requests = only_requests(results)
    yield from (result for result in results if isinstance(result, Problem))
    # An access entry for nodes means that nodes we know nothing about join the cluster.
    other_nodes = any(entry.type != "STANDARD" for entry in settings.cluster.access)
    problems = list(fit.problems(groups, requests))
    if settings.cluster.autoscaler and not only_errors(problems):
        first_pods = [pods.under("cluster") for pods in only_requests(addons.first_pods(settings.cluster))]
        for error in only_errors(fit.problems(initial_groups, first_pods)):
            problems.append(replace(error, message=f"before the autoscaler runs, {error.message}"))
    for problem in problems:
        yield ConfigWarning(problem.key, problem.value, problem.message) if other_nodes else problem
    shortages = list(_address_problems(settings, network, initial_groups, requests))
    yield from shortages
    if settings.cluster.autoscaler and not shortages:
        for problem in _address_problems(settings, network, groups, requests):
            message = f"with each group at its maxSize, {problem.message}"
            yield ConfigWarning(problem.key, problem.value, message)


def capacity_problems_without_aws(settings: PlatformSettings, region: str) -> Iterator[Problem]:
    """Assumes the region's first zones where the stack file names none.

    Only AWS knows the size of an existing VPC's subnets, and the nodes of an existing cluster.
    """
    if settings.cluster.existing:
        return
    network = settings.network
    count = len(set(network.private_subnet_ids)) if network.vpc_id else 3
    zones = tuple(sorted(network.zones or (region + letter for letter in "abcdef"[:count])))
    ranges = () if network.vpc_id else network.subnet_ranges[0][: len(zones)]
    yield from capacity_problems(settings, NetworkInfo(zones=zones, private_ranges=ranges))


def group_capacities(settings: PlatformSettings, zones: Sequence[str]) -> list[GroupCapacity]:
    scales, prefixes = bool(settings.cluster.autoscaler), addons.delegates_prefixes(settings.cluster)
    groups = sorted(settings.cluster.node_groups.items())
    return [GroupCapacity(name, group, group.zones or zones, scales, prefixes) for name, group in groups]


def pod_requests(settings: PlatformSettings) -> Iterator[PodRequests | Problem]:
    cluster, storage = settings.cluster, any(needs.storage for needs in settings.needs.values())
    by_section: dict[str, Iterable[PodRequests | Problem]] = {
        "cluster": [*addons.first_pods(cluster), *addons.later_pods(cluster, storage=storage)]
    }
    if settings.cert_manager.install and settings.uses_cert_manager:
        by_section["certManager"] = cert_manager_pods(settings.cert_manager.values)
    if settings.load_balancer_controller.install and settings.uses_load_balancers:
        by_section["loadBalancerController"] = controller_pods(settings.load_balancer_controller.values)
    by_section |= {to_camel(key): SYSTEMS[key].pods(section) for key, section in settings.systems.items()}
    return (result.under(key) for key, results in by_section.items() for result in results)


def only_requests(results: Iterable[PodRequests | Problem]) -> list[PodRequests]:
    return [result for result in results if isinstance(result, PodRequests)]


def _address_problems(
    settings: PlatformSettings,
    network: NetworkInfo,
    groups: Sequence[GroupCapacity],
    requests: Sequence[PodRequests],
) -> Iterator[Problem]:
    total = sum(IPv4Network(cidr).num_addresses - _RESERVED_ADDRESSES for cidr in network.private_ranges)
    if not total:
        return
    nodes, pods = sum(group.count for group in groups), sum(request.replicas or 0 for request in requests)
    # The CNI fills a whole interface as a node starts, and a spare one once a pod has an address.
    warm = sum(
        group.count * max((size.addresses * min(size.interfaces, 2) for size in group.instances), default=1)
        for group in groups
    )
    if settings.network.vpc_id:
        key, fix = "network.privateSubnetIds", "Add subnets, or use fewer or smaller nodes."
    else:
        key, fix = "network.cidr", "Use a larger range, which cannot be changed later, or fewer nodes."
    supply = f"the private subnets have {total} addresses"
    if nodes + pods > total:
        yield Problem(key, NOT_SHOWN, f"{supply}, and {nodes} nodes and {pods} pods need one each. {fix}")
    elif warm > total:
        message = f"{supply}, and {nodes} nodes take up to {warm} ahead of need. {fix}"
        yield ConfigWarning(key, NOT_SHOWN, message)
