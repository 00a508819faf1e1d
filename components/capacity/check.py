"""Gathers what the stack file runs and the nodes that it has."""

import ipaddress
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..common import cert_manager
from ..common.problems import NOT_SHOWN, Doubt, Problem
from ..load_balancer import controller
from ..network.survey import Survey
from ..settings import PlatformSettings
from ..systems import SYSTEMS
from . import fit
from .demand import Demand, sized
from .nodes import Group

_ANY_TAINT = ({"operator": "Exists"},)
# AWS keeps five addresses of each subnet.
_RESERVED_ADDRESSES = 5


def capacity_problems(settings: PlatformSettings, network: Survey) -> Iterator[Problem]:
    groups = [Group(name, each, network.zones) for name, each in sorted(settings.cluster.node_groups.items())]
    gathered = list(demands_of(settings))
    demands = [each for each in gathered if isinstance(each, Demand)]
    yield from (each for each in gathered if isinstance(each, Problem))
    # An entry for nodes means that others than ours join, of which we know nothing.
    other_nodes = any(entry.type != "STANDARD" for entry in settings.cluster.access)
    for problem in fit.problems(groups, demands):
        yield Doubt(problem.key, problem.value, problem.message) if other_nodes else problem
    yield from _addresses(settings, network, groups, demands)


def demands_of(settings: PlatformSettings) -> Iterator[Demand | Problem]:
    needs = settings.needs.values()
    yield from _under("cluster", _add_ons(storage=any(each.storage for each in needs)))
    if settings.cert_manager.install and settings.uses_cert_manager:
        yield from _under("certManager", cert_manager.pods(settings.cert_manager.values))
    if settings.load_balancer_controller.install and settings.uses_load_balancers:
        yield from _under("loadBalancerController", controller.pods(settings.load_balancer_controller.values))
    for system in SYSTEMS:
        if section := settings.workloads.get(system.key):
            yield from _under(system.key, system.pods(section))


def _add_ons(*, storage: bool) -> Iterator[Demand]:
    """With the requests of their upstream manifests."""
    key = ("nodeGroups",)
    yield sized("aws-node", key, None, ("50m", "0"), tolerations=_ANY_TAINT)
    yield sized("kube-proxy", key, None, ("100m", "0"), tolerations=_ANY_TAINT)
    yield sized("the Pod Identity agent", key, None, ("0", "0"), tolerations=_ANY_TAINT)
    critical = ({"key": "CriticalAddonsOnly", "operator": "Exists"},)
    yield sized("CoreDNS", key, 2, ("100m", "70Mi"), tolerations=critical)
    if storage:
        yield sized("ebs-csi-node", key, None, ("30m", "120Mi"), tolerations=_ANY_TAINT)
        yield sized("the EBS controller", key, 2, ("50m", "200Mi"), tolerations=critical)


def _under(section: str, found: Iterable[Demand | Problem]) -> Iterator[Demand | Problem]:
    for each in found:
        if isinstance(each, Problem):
            yield each.under(section)
        else:
            placed_by = (section, *each.placed_by) if each.placed_by else ()
            yield replace(each, key=(section, *each.key), placed_by=placed_by)


def _addresses(
    settings: PlatformSettings, network: Survey, groups: Sequence[Group], demands: Sequence[Demand]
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
        yield Doubt(key, NOT_SHOWN, f"{have}, and {nodes} nodes take up to {warm} ahead of need. {fix}")
