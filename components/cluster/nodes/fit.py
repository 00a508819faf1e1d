"""What does not fit the best nodes that AWS may launch is a problem, and the worst a doubt."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pydantic.alias_generators import to_snake

from ...base.catalogue.tables import instances
from ...base.kubernetes.requests import PodRequests
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ...base.settings.quantities import MIB
from .allocatable import GroupCapacity, NodeResources

_GROUPS = ("cluster", "nodeGroups")


def problems(groups: Sequence[GroupCapacity], demands: Sequence[PodRequests]) -> Iterator[Problem]:
    """The demands' keys are from the top of the stack file."""
    if found := _Fit(groups, demands, at_worst=False).misfits():
        yield from found
        return
    worst = _Fit(groups, demands, at_worst=True)
    if found := worst.misfits():
        for each in found:
            yield ConfigWarning(
                each.key, each.value, f"on the least memory that a node may offer, {each.message}"
            )
    else:
        yield from worst.crowding()
    yield from worst.stranding()


@dataclass(frozen=True)
class _Fit:
    groups: Sequence[GroupCapacity]
    demands: Sequence[PodRequests]
    at_worst: bool

    @property
    def _pods(self) -> list[PodRequests]:
        return [each for each in self.demands if each.replicas is not None]

    @property
    def _daemons(self) -> list[PodRequests]:
        return [each for each in self.demands if each.replicas is None]

    @cached_property
    def _rooms(self) -> dict[str, NodeResources]:
        return {group.name: group.room(self._daemons, at_worst=self.at_worst) for group in self.groups}

    def _room(self, group: GroupCapacity) -> NodeResources:
        return self._rooms[group.name]

    def _admitting(self, demand: PodRequests) -> list[GroupCapacity]:
        return [group for group in self.groups if group.count and group.admits(demand)]

    def _holding(self, demand: PodRequests) -> list[GroupCapacity]:
        return [
            group for group in self._admitting(demand) if self._room(group).holds(NodeResources.of(demand))
        ]

    def misfits(self) -> list[Problem]:
        """Of the first kind that has any, since one small node would fail them all."""
        kinds = (self._unplaced, self._full, self._too_large, self._too_few, self._too_much, self._too_many)
        return next(filter(None, (list(kind()) for kind in kinds)), [])

    def _unplaced(self) -> Iterator[Problem]:
        for demand in self._pods:
            if self._admitting(demand):
                continue
            selected = [group for group in self.groups if group.is_selected(demand)]
            if not selected:
                cause = (
                    "no node group has those labels. Select by a label of your own, from a group's `labels`."
                )
            elif empty := [group.name for group in selected if group.admits(demand)]:
                cause = f"{', '.join(empty)} has no nodes. Raise its desiredSize."
            else:
                taints = {f"{each.key}:{each.effect}" for group in selected for each in group.settings.taints}
                cause = f"it does not tolerate {', '.join(sorted(taints))}. Add a toleration, or remove that."
            yield Problem(demand.placed_by or _GROUPS, NOT_SHOWN, f"no node takes {demand.name}: {cause}")

    def _full(self) -> Iterator[Problem]:
        for group in self.groups:
            room, daemons = self._room(group), list(filter(group.admits, self._daemons))
            unused = room.pods == 0 and any(self._admitting(each) == [group] for each in self._pods)
            if group.count and (min(room) < 0 or unused):
                offered = group.room((), at_worst=self.at_worst)
                message = (
                    f"a node offers {_amounts(offered)}, and the DaemonSets alone take "
                    f"{_amounts(_sum((each, 1) for each in daemons))}. {self._larger(group)}"
                )
                yield Problem((*_GROUPS, group.name, "instanceTypes"), group.settings.instance_types, message)

    def _too_large(self) -> Iterator[Problem]:
        for demand in self._pods:
            if self._holding(demand):
                continue
            index = 0 if all(self._room(each).cpu < demand.cpu for each in self._admitting(demand)) else 1
            group = max(self._admitting(demand), key=lambda each: self._room(each)[index])
            room = self._room(group)
            fix = f"Lower the {NodeResources._fields[index]}."
            if index == 0 and demand.cpu >= 25 and demand.cpu % 5 == 0:
                fix = f"For thousandths of a core, write {demand.cpu:.0f}m."
            message = (
                f"a pod of {demand.name} asks for {_size(NodeResources.of(demand))}, and a node of {group} "
                f"has {_amounts(room)} left beside the DaemonSets. {fix} {self._larger(group, 'Or use')}"
            )
            yield Problem(demand.key, NOT_SHOWN, message)

    def _too_few(self) -> Iterator[Problem]:
        for demand in self._pods:
            groups = self._holding(demand)
            if demand.apart and (nodes := sum(each.least for each in groups)) < (demand.replicas or 0):
                message = (
                    f"too few nodes: {demand.name} need {demand.replicas}, one each, and can use only "
                    f"{_listed(groups)}. Raise a {'minSize' if groups[0].scales else 'desiredSize'} by "
                    f"{(demand.replicas or 0) - nodes}."
                )
                yield Problem(_GROUPS, nodes, message)

    def _too_much(self) -> Iterator[Problem]:
        """Of each set of groups, and the pods that can go nowhere else."""
        usable = [(demand, self._holding(demand)) for demand in self._pods if demand.replicas]
        sets = {_listed(groups): groups for _, groups in usable}
        everything = [group for group in self.groups if any(group in groups for _, groups in usable)]
        for groups in sorted((sets | {_listed(everything): everything}).values(), key=len):
            confined = [demand for demand, own in usable if all(group in groups for group in own)]
            asked = _sum((demand, demand.replicas or 0) for demand in confined)
            offered = NodeResources(
                *(sum(self._room(each)[i] * each.count for each in groups) for i in range(3))
            )
            if not offered.holds(asked):
                index = next(i for i, left in enumerate(offered.less(asked)) if left < 0)
                largest = sorted(
                    confined, key=lambda each: -NodeResources.of(each)[index] * (each.replicas or 0)
                )[:3]
                parts = ", ".join(
                    f"{each.replicas} of {each.name} ({_size(NodeResources.of(each))})" for each in largest
                )
                message = (
                    f"the pods ask for {_amounts(asked)}, and {_listed(groups)} offers {_amounts(offered)} "
                    f"beside the DaemonSets. The most goes to {parts}. {self._more(groups)}"
                )
                yield Problem(_GROUPS, NOT_SHOWN, message)
                return

    def _too_many(self) -> Iterator[Problem]:
        """The sums may fit, though no node takes a part of a pod."""
        for demand in self._pods:
            size, groups = NodeResources.of(demand), self._holding(demand)
            rivals = [
                each
                for each in self._pods
                if NodeResources.of(each).holds(size)
                and all(group in groups for group in self._holding(each))
            ]
            places = sum(group.count * _times(size, self._room(group)) for group in groups)
            if places < (count := sum(each.replicas or 0 for each in rivals)):
                names = ", ".join(each.name for each in rivals if each.replicas)
                message = (
                    f"{count} pods ({names}) each ask for {_size(size)} or more, and {_listed(groups)} holds "
                    f"{places} such. {self._more(groups)}"
                )
                yield Problem(_GROUPS, NOT_SHOWN, message)
                return

    def crowding(self) -> Iterator[Problem]:
        if left_out := self._left_out():
            message = f"the sums fit, but a pod of {left_out.name} may find no node with room."
            yield ConfigWarning(_GROUPS, NOT_SHOWN, f"{message} {self._more(self._holding(left_out))}")
            return
        for demand in sorted(self._pods, key=lambda each: -each.memory):
            if demand.surges and self._left_out(demand):
                message = f"a rollout of {demand.name} starts one more pod, and no node may have room for it."
                yield ConfigWarning(
                    _GROUPS, NOT_SHOWN, f"{message} {self._more(self._holding(demand), demand)}"
                )
                return

    def stranding(self) -> Iterator[Problem]:
        """A group spreads its nodes evenly, but the zones of those that are left over are left to chance."""
        for demand in self._pods:
            groups = self._holding(demand)
            used = {zone for group in groups for zone in group.zones}
            zones = len(used)
            if demand.zonal and zones and demand.replicas:
                needed = math.ceil(demand.replicas / zones)
                sure = (sum(g.least // len(g.zones) for g in groups if zone in g.zones) for zone in used)
                if min(sure) < needed:
                    message = (
                        f"{demand.name} stay in the zones of their volumes, and when a node is replaced, "
                        f"{_listed(groups)} may leave such a zone too few. Use {needed * zones} nodes in one "
                        f"group, {needed} for each of the {zones} zones."
                    )
                    yield ConfigWarning(_GROUPS, NOT_SHOWN, message)

    def _left_out(self, *extra: PodRequests) -> PodRequests | None:
        """The first pod with no node, when the largest go first, each to the emptiest node."""
        free = {(group.name, n): self._room(group) for group in self.groups for n in range(group.count)}
        ordered = sorted(self._pods, key=lambda each: (len(self._holding(each)), -each.memory, -each.cpu))
        for demand, count in [
            *((each, each.replicas or 0) for each in ordered),
            *((each, 1) for each in extra),
        ]:
            size, names = NodeResources.of(demand), {group.name for group in self._holding(demand)}
            nodes = [node for node in free if node[0] in names]
            for _ in range(count):
                nodes = [node for node in nodes if free[node].holds(size)]
                if not nodes:
                    return demand
                chosen = max(nodes, key=lambda node: free[node].memory)
                free[chosen] = free[chosen].less(size)
                if demand.apart:
                    nodes.remove(chosen)
        return None

    def _with(self, group: GroupCapacity, **changes: object) -> "_Fit":
        changed = replace(group, settings=group.settings.model_copy(update=changes))
        return _Fit([changed if each is group else each for each in self.groups], self.demands, at_worst=True)

    def _more(self, groups: Sequence[GroupCapacity], *extra: PodRequests) -> str:
        group = max(groups, key=lambda each: self._room(each).memory)
        sizes = [*range(group.count + 1, group.count + 20), *range(group.count + 20, 451, 25)]
        for size in sizes:
            if not self._with(group, **{to_snake(group.count_key): size})._left_out(*extra):
                larger = self._larger(group, "Or use")
                return f"A {group.count_key} of {size} for {group.name} would fit. {larger}"
        return "Ask for less, or add nodes."

    def _larger(self, group: GroupCapacity, verb: str = "Use") -> str:
        first = group.settings.instance_types[0]
        family = first.partition(".")[0]
        # A burstable family ends early.
        for prefix in (f"{family}.", "m7g." if group.settings.is_arm else "m6i."):
            sizes = (each for name, each in instances().items() if name.startswith(prefix) and name != first)
            for each in sorted(sizes, key=lambda each: (each.memory_mib, each.name)):
                fit = self._with(group, instance_types=(each.name,))
                if (
                    min(fit._rooms[group.name]) >= 0
                    and all(map(fit._holding, self._pods))
                    and not fit._left_out()
                ):
                    return f"{verb} {each.name}."
        return f"{verb} a larger instance type."


def _sum(pods: Iterable[tuple[PodRequests, int]]) -> NodeResources:
    scaled = [(demand.cpu * count, demand.memory * count, count) for demand, count in pods]
    return NodeResources(*map(sum, zip((0, 0, 0), *scaled, strict=True)))


def _times(size: NodeResources, room: NodeResources) -> int:
    return int(min(round(whole / part, 6) for part, whole in zip(size, room, strict=True) if part))


def _size(room: NodeResources, joint: str = " and ") -> str:
    mebibytes = max(room.memory, 0) / MIB
    memory = f"{mebibytes:.0f}Mi" if mebibytes < 10240 else f"{mebibytes / 1024:.1f}Gi"
    return f"{max(room.cpu, 0):.4g} cpu{joint}{memory} of memory"


def _amounts(room: NodeResources) -> str:
    return f"{_size(room, ', ')} and {max(room.pods, 0):.0f} pods"


def _listed(groups: Iterable[GroupCapacity]) -> str:
    return " with ".join(map(str, groups))
