"""Checks that pods fit: an error if not on the best nodes AWS may launch, a warning if not on the worst."""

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


def problems(groups: Sequence[GroupCapacity], requests: Sequence[PodRequests]) -> Iterator[Problem]:
    """The keys of `requests` start at the top of the stack file."""
    if misfits := _Fit(groups, requests, at_worst=False).misfits():
        yield from misfits
        return
    worst = _Fit(groups, requests, at_worst=True)
    if misfits := worst.misfits():
        for misfit in misfits:
            message = f"on the least memory that a node may offer, {misfit.message}"
            yield ConfigWarning(misfit.key, misfit.value, message)
    else:
        yield from worst.packing_warnings()
    yield from worst.zone_warnings()


@dataclass(frozen=True)
class _Fit:
    groups: Sequence[GroupCapacity]
    requests: Sequence[PodRequests]
    at_worst: bool

    @property
    def _pods(self) -> list[PodRequests]:
        return [pod for pod in self.requests if pod.replicas is not None]

    @property
    def _daemons(self) -> list[PodRequests]:
        return [pod for pod in self.requests if pod.replicas is None]

    @cached_property
    def _free(self) -> dict[str, NodeResources]:
        """Maps each group's name to what is free on one of its nodes once the DaemonSets run."""
        return {group.name: group.room(self._daemons, at_worst=self.at_worst) for group in self.groups}

    def _admitting(self, pod: PodRequests) -> list[GroupCapacity]:
        return [group for group in self.groups if group.count and group.admits(pod)]

    def _fitting(self, pod: PodRequests) -> list[GroupCapacity]:
        size = NodeResources.of(pod)
        return [group for group in self._admitting(pod) if self._free[group.name].holds(size)]

    def misfits(self) -> list[Problem]:
        """Returns the problems of the first check that finds any, since one small node would fail all."""
        checks = (
            self._no_matching_group,
            self._filled_by_daemons,
            self._pod_too_large,
            self._too_few_nodes,
            self._total_too_large,
            self._too_many_pods,
        )
        return next(filter(None, (list(check()) for check in checks)), [])

    def _no_matching_group(self) -> Iterator[Problem]:
        for pod in self._pods:
            if self._admitting(pod):
                continue
            selected = [group for group in self.groups if group.is_selected(pod)]
            if not selected:
                cause = (
                    "no node group has those labels. Select by a label of your own, from a group's `labels`."
                )
            elif empty := [group.name for group in selected if group.admits(pod)]:
                cause = f"{', '.join(empty)} has no nodes. Raise its desiredSize."
            else:
                taints = {f"{t.key}:{t.effect}" for group in selected for t in group.settings.taints}
                cause = f"it does not tolerate {', '.join(sorted(taints))}. Add a toleration, or remove that."
            yield Problem(pod.placed_by or _GROUPS, NOT_SHOWN, f"no node takes {pod.name}: {cause}")

    def _filled_by_daemons(self) -> Iterator[Problem]:
        for group in self.groups:
            free = self._free[group.name]
            lacks_slot = free.pods == 0 and any(self._admitting(pod) == [group] for pod in self._pods)
            if group.count and (min(free) < 0 or lacks_slot):
                offered = group.room((), at_worst=self.at_worst)
                taken = _total((daemon, 1) for daemon in self._daemons if group.admits(daemon))
                message = (
                    f"a node offers {_amounts(offered)}, and the DaemonSets alone take {_amounts(taken)}. "
                    f"{self._type_hint(group)}"
                )
                yield Problem((*_GROUPS, group.name, "instanceTypes"), group.settings.instance_types, message)

    def _pod_too_large(self) -> Iterator[Problem]:
        for pod in self._pods:
            if self._fitting(pod):
                continue
            groups = self._admitting(pod)
            resource = "cpu" if all(self._free[group.name].cpu < pod.cpu for group in groups) else "memory"
            best = max(groups, key=lambda group: getattr(self._free[group.name], resource))
            fix = f"Lower the {resource}."
            if resource == "cpu" and pod.cpu >= 25 and pod.cpu % 5 == 0:
                fix = f"For thousandths of a core, write {pod.cpu:.0f}m."
            message = (
                f"a pod of {pod.name} asks for {_size(NodeResources.of(pod))}, and a node of {best} has "
                f"{_amounts(self._free[best.name])} left beside the DaemonSets. {fix} "
                f"{self._type_hint(best, 'Or use')}"
            )
            yield Problem(pod.key, NOT_SHOWN, message)

    def _too_few_nodes(self) -> Iterator[Problem]:
        for pod in self._pods:
            groups, replicas = self._fitting(pod), pod.replicas or 0
            if pod.apart and (nodes := sum(group.min_count for group in groups)) < replicas:
                key = "minSize" if groups[0].scales else "desiredSize"
                message = (
                    f"too few nodes: {pod.name} need {replicas}, one each, and can use only "
                    f"{_names(groups)}. Raise a {key} by {replicas - nodes}."
                )
                yield Problem(_GROUPS, nodes, message)

    def _total_too_large(self) -> Iterator[Problem]:
        """Compares each set of groups with the pods that can go nowhere else."""
        choices = [(pod, self._fitting(pod)) for pod in self._pods if pod.replicas]
        sets = {_names(groups): groups for _, groups in choices}
        usable = [group for group in self.groups if any(group in groups for _, groups in choices)]
        for groups in sorted((sets | {_names(usable): usable}).values(), key=len):
            confined = [pod for pod, fitting in choices if all(group in groups for group in fitting)]
            asked = _total((pod, pod.replicas or 0) for pod in confined)
            offered = NodeResources(
                *(sum(self._free[group.name][i] * group.count for group in groups) for i in range(3))
            )
            if not offered.holds(asked):
                index = next(i for i, left in enumerate(offered.minus(asked)) if left < 0)
                confined.sort(key=lambda pod: -NodeResources.of(pod)[index] * (pod.replicas or 0))
                largest = ", ".join(
                    f"{pod.replicas} of {pod.name} ({_size(NodeResources.of(pod))})" for pod in confined[:3]
                )
                message = (
                    f"the pods ask for {_amounts(asked)}, and {_names(groups)} offers {_amounts(offered)} "
                    f"beside the DaemonSets. The most goes to {largest}. {self._count_hint(groups)}"
                )
                yield Problem(_GROUPS, NOT_SHOWN, message)
                return

    def _too_many_pods(self) -> Iterator[Problem]:
        """The totals may fit while the pods do not, since a pod cannot be split over nodes."""
        for pod in self._pods:
            size, groups = NodeResources.of(pod), self._fitting(pod)
            as_large = (other for other in self._pods if NodeResources.of(other).holds(size))
            rivals = [other for other in as_large if all(group in groups for group in self._fitting(other))]
            slots = sum(group.count * _pods_per_node(size, self._free[group.name]) for group in groups)
            if slots < (count := sum(rival.replicas or 0 for rival in rivals)):
                names = ", ".join(rival.name for rival in rivals if rival.replicas)
                message = (
                    f"{count} pods ({names}) each ask for {_size(size)} or more, and {_names(groups)} holds "
                    f"{slots} such. {self._count_hint(groups)}"
                )
                yield Problem(_GROUPS, NOT_SHOWN, message)
                return

    def packing_warnings(self) -> Iterator[Problem]:
        if pod := self._unscheduled():
            message = f"the sums fit, but a pod of {pod.name} may find no node with room."
            yield ConfigWarning(_GROUPS, NOT_SHOWN, f"{message} {self._count_hint(self._fitting(pod))}")
            return
        for pod in sorted(self._pods, key=lambda pod: -pod.memory):
            if pod.surges and self._unscheduled(pod):
                message = f"a rollout of {pod.name} starts one more pod, and no node may have room for it."
                hint = self._count_hint(self._fitting(pod), pod)
                yield ConfigWarning(_GROUPS, NOT_SHOWN, f"{message} {hint}")
                return

    def zone_warnings(self) -> Iterator[Problem]:
        """A group spreads its nodes evenly over its zones, but the remainder may land in any of them."""
        for pod in self._pods:
            groups = self._fitting(pod)
            zones = {zone for group in groups for zone in group.zones}
            if pod.zonal and zones and pod.replicas:
                needed = math.ceil(pod.replicas / len(zones))
                sure = (sum(g.min_count // len(g.zones) for g in groups if zone in g.zones) for zone in zones)
                if min(sure) < needed:
                    message = (
                        f"{pod.name} stay in the zones of their volumes, and when a node is replaced, "
                        f"{_names(groups)} may leave such a zone too few. Use {needed * len(zones)} nodes in "
                        f"one group, {needed} for each of the {len(zones)} zones."
                    )
                    yield ConfigWarning(_GROUPS, NOT_SHOWN, message)

    def _unscheduled(self, *extra: PodRequests) -> PodRequests | None:
        """Schedules the largest pods first, each on the emptiest node, and returns the first left over."""
        free = {(group.name, n): self._free[group.name] for group in self.groups for n in range(group.count)}
        ordered = sorted(self._pods, key=lambda pod: (len(self._fitting(pod)), -pod.memory, -pod.cpu))
        for pod, count in [(pod, pod.replicas or 0) for pod in ordered] + [(pod, 1) for pod in extra]:
            size, names = NodeResources.of(pod), {group.name for group in self._fitting(pod)}
            nodes = [node for node in free if node[0] in names]
            for _ in range(count):
                nodes = [node for node in nodes if free[node].holds(size)]
                if not nodes:
                    return pod
                chosen = max(nodes, key=lambda node: free[node].memory)
                free[chosen] = free[chosen].minus(size)
                if pod.apart:
                    nodes.remove(chosen)
        return None

    def _with(self, group: GroupCapacity, **changes: object) -> "_Fit":
        changed = replace(group, settings=group.settings.model_copy(update=changes))
        return _Fit([changed if old is group else old for old in self.groups], self.requests, at_worst=True)

    def _count_hint(self, groups: Sequence[GroupCapacity], *extra: PodRequests) -> str:
        group = max(groups, key=lambda group: self._free[group.name].memory)
        for size in [*range(group.count + 1, group.count + 20), *range(group.count + 20, 451, 25)]:
            if not self._with(group, **{to_snake(group.count_key): size})._unscheduled(*extra):
                alternative = self._type_hint(group, "Or use")
                return f"A {group.count_key} of {size} for {group.name} would fit. {alternative}"
        return "Ask for less, or add nodes."

    def _type_hint(self, group: GroupCapacity, verb: str = "Use") -> str:
        current = group.settings.instance_types[0]
        family = current.partition(".")[0]
        # A burstable family has no large sizes, so a general-purpose one is tried next.
        for prefix in (f"{family}.", "m7g." if group.settings.is_arm else "m6i."):
            names = (name for name in instances() if name.startswith(prefix) and name != current)
            for name in sorted(names, key=lambda name: (instances()[name].memory_mib, name)):
                fit = self._with(group, instance_types=(name,))
                holds_daemons = min(fit._free[group.name]) >= 0
                if holds_daemons and all(map(fit._fitting, self._pods)) and not fit._unscheduled():
                    return f"{verb} {name}."
        return f"{verb} a larger instance type."


def _total(pods: Iterable[tuple[PodRequests, int]]) -> NodeResources:
    scaled = [(pod.cpu * count, pod.memory * count, count) for pod, count in pods]
    return NodeResources(*map(sum, zip((0, 0, 0), *scaled, strict=True)))


def _pods_per_node(pod: NodeResources, node: NodeResources) -> int:
    return int(min(round(free / asked, 6) for asked, free in zip(pod, node, strict=True) if asked))


def _size(resources: NodeResources, separator: str = " and ") -> str:
    mebibytes = max(resources.memory, 0) / MIB
    memory = f"{mebibytes:.0f}Mi" if mebibytes < 10240 else f"{mebibytes / 1024:.1f}Gi"
    return f"{max(resources.cpu, 0):.4g} cpu{separator}{memory} of memory"


def _amounts(resources: NodeResources) -> str:
    return f"{_size(resources, ', ')} and {max(resources.pods, 0):.0f} pods"


def _names(groups: Iterable[GroupCapacity]) -> str:
    return " with ".join(map(str, groups))
