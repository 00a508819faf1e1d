"""How the cluster's nodes and add-ons bear on the other sections."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from eks_platform_core.keys import at

from ..common.problems import Problem
from ..common.settings import Settings
from .addon_settings import CERT_MANAGER, CNI
from .placement import Placement

if TYPE_CHECKING:
    from ..settings import PlatformSettings


def placed(settings: PlatformSettings) -> Iterator[tuple[str, Settings]]:
    """Each system that has a placement, and the cluster with the labels so far."""
    cluster = settings.cluster
    for name, placement in () if cluster.existing else _placements(settings).items():
        resolved, groups = placement.on(name, cluster.node_groups)
        cluster = cluster.model_copy(update={"node_groups": groups})
        yield name, settings.workloads[name].model_copy(update={"placement": resolved})
        yield "cluster", cluster


def _placements(settings: PlatformSettings) -> dict[str, Placement]:
    sections = {name: vars(section).get("placement") for name, section in settings.workloads.items()}
    return {name: each for name, each in sections.items() if each and each.model_fields_set}


def _too_few_nodes(settings: PlatformSettings) -> Iterator[Problem]:
    cluster = settings.cluster
    # The capacity check judges the bounds of groups that scale.
    available = 0 if cluster.existing or cluster.autoscaler else cluster.untainted_nodes
    for name, section in settings.workloads.items():
        if 0 < available < (needed := section.needs().nodes):
            message = f"too few nodes: {name} needs {needed} with no taint. Raise a desiredSize."
            yield Problem("cluster.nodeGroups", available, message)


def _placement_problems(settings: PlatformSettings) -> Iterator[Problem]:
    cluster = settings.cluster
    for name, placement in _placements(settings).items():
        found = placement.unresolved() if cluster.existing else placement.problems(cluster.node_groups)
        yield from (problem.under(name, "placement") for problem in found)


def _addon_problems(settings: PlatformSettings) -> Iterator[Problem]:
    addons = settings.cluster.addons
    if CERT_MANAGER in addons and settings.cert_manager.install and settings.uses_cert_manager:
        message = "would be a second cert-manager, beside the add-on. Set it to false, to use that."
        yield Problem("certManager.install", True, message)
    closed = ", ".join(name for name, needs in settings.needs.items() if needs.network_policies)
    for path in ("enableNetworkPolicy", "nodeAgent.enabled") if closed and CNI in addons else ():
        if str(stated := at(addons[CNI].configuration, path, "true")).lower() != "true":
            message = f"would open the ports that the NetworkPolicies of {closed} close. Remove it."
            yield Problem(f"cluster.addons.{CNI}.configuration.{path}", stated, message)


CHECKS = (_too_few_nodes, _placement_problems, _addon_problems)
