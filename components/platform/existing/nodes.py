"""Whether the platform's pods would fit an existing cluster's managed node groups, were those empty."""

from collections.abc import Iterator
from dataclasses import replace

import pulumi_aws as aws

from ...base.kubernetes.requests import PodRequests
from ...base.problems import NOT_SHOWN, Problem
from ...base.settings.placement import Taint
from ...cluster.nodes import fit
from ...cluster.nodes.allocatable import GroupCapacity
from ...cluster.settings.nodes import NodeGroupSettings
from ..capacity.check import pod_requests
from ..settings.stack_file import PlatformSettings
from .description import KEY, NAME, ClusterDescription

_EFFECTS = {"NO_SCHEDULE": "NoSchedule", "NO_EXECUTE": "NoExecute"}
_OTHER_NODES = (
    "If there is room that AWS does not show, as with Karpenter, set cluster.existing.enoughNodes: true."
)


class _TheirGroup(GroupCapacity):
    def is_selected(self, demand: PodRequests) -> bool:
        """A launch template can give nodes labels that AWS does not list."""
        return True


def node_problems(
    facts: ClusterDescription, settings: PlatformSettings, *, judged: bool
) -> Iterator[Problem]:
    gathered = list(pod_requests(settings))
    yield from (each for each in gathered if isinstance(each, Problem))
    # The add-ons run already.
    demands = [each for each in gathered if isinstance(each, PodRequests) and each.key[0] != "cluster"]
    if not judged or facts.auto_mode or not demands:
        return
    groups = [
        _group(name, each)
        for name, each in facts.node_groups.items()
        if not (each.ami_type or "").startswith("WINDOWS")
    ]
    if not groups:
        create = f"eksctl create nodegroup --region {facts.region} --cluster {facts.name}"
        yield Problem(
            NAME, facts.name, f"has no managed group of Linux nodes. {_OTHER_NODES} Or run: {create}"
        )
        return
    largest = max(groups, key=lambda each: (each.settings.takes_any_pod, each.count)).name
    resize = facts.command(
        "update-nodegroup-config", "--nodegroup-name", largest, "--scaling-config desiredSize=N,maxSize=N"
    )
    for problem in fit.problems(groups, demands):
        if problem.path[0] == "cluster":
            problem = replace(problem, key=KEY, value=NOT_SHOWN)
        yield replace(problem, message=f"{problem.message} {_OTHER_NODES} To resize a group: {resize}")


def _group(name: str, found: aws.eks.GetNodeGroupResult) -> GroupCapacity:
    taints = tuple(
        Taint.model_construct(key=each.key, value=each.value, effect=_EFFECTS[each.effect])  # type: ignore[arg-type]
        for each in found.taints or ()
        # Cilium and the storage drivers lift theirs once they run.
        if each.effect in _EFFECTS and not each.key.endswith("/agent-not-ready")
    )
    settings = NodeGroupSettings.model_construct(
        instance_types=tuple(found.instance_types or ["its launch template's type"]),
        desired_size=sum(int(each.desired_size or 0) for each in found.scaling_configs or ()),
        taints=taints,
    )
    return _TheirGroup(name, settings, ())
