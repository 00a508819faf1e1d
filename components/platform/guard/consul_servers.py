"""Finds changes to the nodes or the placement that would cost Consul its quorum."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from eks_platform_core.keys import at
from eks_platform_core.wire import RELEASE

from ...base.checks.change import Change, Destructive
from ...base.kubernetes.requests import PodRequests
from ...base.settings.placement import Taint
from ...cluster.nodes.allocatable import ZONE_LABELS, GroupCapacity
from ...cluster.nodes.update import node_group_updates, zones_of
from ...cluster.settings.nodes import NodeGroupSettings
from ...consul.system import server_pods
from ...consul.values import chart_values
from ..capacity.check import group_capacities
from ..context import StackContext

_OPAQUE_LABELS = ("topology.k8s.aws/zone-id", "kubernetes.io/hostname")
"""A preview cannot tell which zones these labels select."""


def lost_zones(context: StackContext) -> Iterator[Change]:
    """A server runs only in the zone of its volume."""
    if not (consul := context.settings.consul) or not (old := _deployed_servers(context)):
        return
    new = _servers(chart_values(consul, storage_class="", keep_volumes=True))
    if added := _opaque_terms(new) - _opaque_terms(old):
        yield _zone_loss("another zone", _opaque_terms(old) or {"any"}, added)
    zones = context.network.zones
    if context.settings.cluster.existing:  # Its nodes are unknown, so only zone labels count.
        before = after = [GroupCapacity("", NodeGroupSettings(desired_size=len(zones) or 1), zones)]
        old, new = _only_zone_terms(old), _only_zone_terms(new)
    else:
        before, after = _deployed_groups(context), group_capacities(context.settings, zones)
    if not _zones(new, after):  # The capacity check refuses that.
        return
    for has_nodes in (_has_any_node, _has_a_node_in_each_zone):
        old_zones, new_zones = _zones(old, filter(has_nodes, before)), _zones(new, filter(has_nodes, after))
        if lost := sorted(old_zones - new_zones):
            yield _zone_loss(" or ".join(lost), old_zones, new_zones or {"none"})
            return


def evictions(context: StackContext) -> Iterator[Change]:
    """Neither a NoExecute taint nor a smaller group waits for the servers' disruption budget."""
    servers = _deployed_servers(context)
    if not (servers and (count := servers.replicas or 0) > 1):
        return
    hosts = {group.name: group for group in _deployed_groups(context) if group.admits(servers)}
    # A toleration with a time limit only delays the eviction.
    permanent = [toleration for toleration in servers.tolerations if "tolerationSeconds" not in toleration]
    servers = replace(servers, tolerations=permanent)
    changes, nodes = [], 0
    for update in node_group_updates(context.settings.cluster, context):
        if update.name not in hosts or update.replaces:
            continue
        group = hosts[update.name]
        size, new_size = group.count, update.wanted.sizes[1]
        added = (taint for taint in update.wanted.taints if taint not in group.settings.taints)
        evicting = (taint for taint in added if taint.effect == "NoExecute")
        if keys := [taint.key for taint in evicting if not servers.tolerates([taint])]:
            nodes += size
            message = (
                "evicts Consul's servers all at once, since the nodes change before the pods do. In an "
                "earlier run, list the taint in consul.placement.tolerates, or move the servers."
            )
            changes.append(Destructive(update.key("taints"), "none", f"{','.join(keys)}:NoExecute", message))
        elif new_size < size and not (group.scales or context.settings.cluster.autoscaler):
            nodes += size - new_size
            message = (
                "ends nodes all at once, and those may hold so many of Consul's servers that it stops until "
                "they are back. Take away one node in each run."
            )
            changes.append(Destructive(update.key("desiredSize"), str(size), str(new_size), message))
    if nodes > ((count - 1) // 2 if servers.apart else 0):
        yield from changes


def _zone_loss(where: str, old: set[str], new: set[str]) -> Change:
    message = (
        f"a server whose volume is in {where} would find no node, and Consul stops without a majority. "
        "Keep a node that takes them there."
    )
    return Destructive("consul.placement", ",".join(sorted(old)), ",".join(sorted(new)), message)


def _servers(values: Mapping[str, Any]) -> PodRequests:
    return next(pods for pods in server_pods(values) if isinstance(pods, PodRequests))


def _deployed_servers(context: StackContext) -> PodRequests | None:
    release = context.deployed.of("consul").one(RELEASE)
    if context.settings.consul is None or release is None or context.renames_cluster:
        return None
    # The state holds every number as a float.
    return replace(_servers(release["values"]), replicas=int(at(release, "values.server.replicas") or 1))


def _deployed_groups(context: StackContext) -> list[GroupCapacity]:
    cluster = context.deployed.of("cluster")
    groups, scales = [], cluster.one(RELEASE, "autoscaler") is not None
    for name, outputs in cluster.all("aws:eks/nodeGroup:NodeGroup").items():
        settings = NodeGroupSettings.model_construct(
            instance_types=tuple(outputs.get("instanceTypes") or ()),
            spot=outputs.get("capacityType") == "SPOT",
            desired_size=int(at(outputs, "scalingConfig.desiredSize") or 0),
            max_size=int(at(outputs, "scalingConfig.maxSize") or 0),
            labels=dict(outputs.get("labels") or {}),
            taints=tuple(map(_taint, outputs.get("taints") or ())),
        )
        zones = sorted(zones_of(context, outputs))
        groups.append(GroupCapacity(name.removeprefix("cluster-"), settings, zones, scales))
    return groups


def _taint(recorded: Mapping[str, Any]) -> Taint:
    effect: Any = recorded["effect"].title().replace("_", "")
    return Taint(key=recorded["key"], value=recorded.get("value") or None, effect=effect)


def _has_any_node(group: GroupCapacity) -> bool:
    return group.count > 0


def _has_a_node_in_each_zone(group: GroupCapacity) -> bool:
    return group.count >= len(group.zones)


def _only_zone_terms(servers: PodRequests) -> PodRequests:
    terms = [[part for part in term if part.get("key") in ZONE_LABELS] for term in servers.terms]
    return replace(servers, terms=terms)


def _zones(servers: PodRequests, groups: Iterable[GroupCapacity]) -> set[str]:
    return {zone for group in groups for zone in group.zones if replace(group, zones=[zone]).admits(servers)}


def _opaque_terms(servers: PodRequests) -> set[str]:
    parts = (part for term in servers.terms for part in term if part.get("key") in _OPAQUE_LABELS)
    return {
        " ".join([part["key"], str(part.get("operator")), *sorted(map(str, part["values"]))])
        for part in parts
        if isinstance(part.get("values"), list)
    }
