"""Changes to the nodes, or to the choice among them, that cost Consul its majority."""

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
from ..capacity.check import groups_of
from ..context import StackContext

_UNKNOWN_PLACES = ("topology.k8s.aws/zone-id", "kubernetes.io/hostname")
"""Labels whose zones a preview cannot tell."""


def stranded(context: StackContext) -> Iterator[Change]:
    """A server runs only in the zone of its volume."""
    if not (consul := context.settings.consul) or not (old := _deployed_servers(context)):
        return
    new = _servers(chart_values(consul, storage_class="", keep_volumes=True))
    if limits := _limits(new) - _limits(old):
        yield _stranding("another zone", _limits(old) or {"any"}, limits)
    if context.settings.cluster.existing:  # Its nodes are not known, so only what names a zone counts.
        before = after = [
            GroupCapacity(
                "", NodeGroupSettings(desired_size=len(context.network.zones) or 1), context.network.zones
            )
        ]
        old, new = _by_zone_alone(old), _by_zone_alone(new)
    else:
        before, after = _deployed_groups(context), groups_of(context.settings, context.network.zones)
    if not _zones(new, after):  # The capacity check refuses that.
        return
    for has_nodes in (_has_any_node, _has_a_node_in_each_zone):
        were, now = _zones(old, filter(has_nodes, before)), _zones(new, filter(has_nodes, after))
        if lost := sorted(were - now):
            yield _stranding(" or ".join(lost), were, now or {"none"})
            return


def evicted(context: StackContext) -> Iterator[Change]:
    """Neither a NoExecute taint nor a smaller group waits for the servers' disruption budget."""
    servers = _deployed_servers(context)
    if not (servers and (count := servers.replicas or 0) > 1):
        return
    hosts = {group.name: group for group in _deployed_groups(context) if group.admits(servers)}
    # A toleration with a time limit only puts the eviction off.
    lasting = replace(servers, tolerations=[t for t in servers.tolerations if "tolerationSeconds" not in t])
    changes, nodes = [], 0
    for edit in (
        each
        for each in node_group_updates(context.settings.cluster, context)
        if each.name in hosts and not each.replaces
    ):
        was = hosts[edit.name]
        size, wanted = was.count, edit.wanted.sizes[1]
        added = (
            each
            for each in edit.wanted.taints
            if each.effect == "NoExecute" and each not in was.settings.taints
        )
        if keys := [each.key for each in added if not lasting.tolerates([each])]:
            nodes += size
            message = (
                "evicts Consul's servers all at once, since the nodes change before the pods do. In an "
                "earlier run, list the taint in consul.placement.tolerates, or move the servers."
            )
            changes.append(Destructive(edit.key("taints"), "none", f"{','.join(keys)}:NoExecute", message))
        elif wanted < size and not (was.scales or context.settings.cluster.autoscaler):
            nodes += size - wanted
            message = (
                "ends nodes all at once, and those may hold so many of Consul's servers that it stops until "
                "they are back. Take away one node in each run."
            )
            changes.append(Destructive(edit.key("desiredSize"), str(size), str(wanted), message))
    if nodes > ((count - 1) // 2 if servers.apart else 0):
        yield from changes


def _stranding(where: str, were: set[str], now: set[str]) -> Change:
    message = (
        f"a server whose volume is in {where} would find no node, and Consul stops without a majority. "
        "Keep a node that takes them there."
    )
    return Destructive("consul.placement", ",".join(sorted(were)), ",".join(sorted(now)), message)


def _servers(values: Mapping[str, Any]) -> PodRequests:
    return next(each for each in server_pods(values) if isinstance(each, PodRequests))


def _deployed_servers(context: StackContext) -> PodRequests | None:
    release = context.deployed.of("consul").one(RELEASE)
    if context.settings.consul is None or release is None or context.renames_cluster:
        return None
    # The state holds every number as a float.
    return replace(_servers(release["values"]), replicas=int(at(release, "values.server.replicas") or 1))


def _deployed_groups(context: StackContext) -> list[GroupCapacity]:
    groups, scales = [], context.deployed.of("cluster").one(RELEASE, "autoscaler") is not None
    for name, outputs in context.deployed.of("cluster").all("aws:eks/nodeGroup:NodeGroup").items():
        settings = NodeGroupSettings.model_construct(
            instance_types=tuple(outputs.get("instanceTypes") or ()),
            spot=outputs.get("capacityType") == "SPOT",
            desired_size=int(at(outputs, "scalingConfig.desiredSize") or 0),
            max_size=int(at(outputs, "scalingConfig.maxSize") or 0),
            labels=dict(outputs.get("labels") or {}),
            taints=tuple(map(_taint, outputs.get("taints") or ())),
        )
        groups.append(
            GroupCapacity(name.removeprefix("cluster-"), settings, sorted(zones_of(context, outputs)), scales)
        )
    return groups


def _taint(recorded: Mapping[str, Any]) -> Taint:
    effect: Any = recorded["effect"].title().replace("_", "")
    return Taint(key=recorded["key"], value=recorded.get("value") or None, effect=effect)


def _has_any_node(group: GroupCapacity) -> bool:
    return group.count > 0


def _has_a_node_in_each_zone(group: GroupCapacity) -> bool:
    return group.count >= len(group.zones)


def _by_zone_alone(servers: PodRequests) -> PodRequests:
    terms = [[part for part in term if part.get("key") in ZONE_LABELS] for term in servers.terms]
    return replace(servers, terms=terms)


def _zones(servers: PodRequests, groups: Iterable[GroupCapacity]) -> set[str]:
    return {zone for group in groups for zone in group.zones if replace(group, zones=[zone]).admits(servers)}


def _limits(servers: PodRequests) -> set[str]:
    parts = (part for term in servers.terms for part in term if part.get("key") in _UNKNOWN_PLACES)
    return {
        " ".join([part["key"], str(part.get("operator")), *sorted(map(str, part["values"]))])
        for part in parts
        if isinstance(part.get("values"), list)
    }
