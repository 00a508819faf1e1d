"""Checks that our pods would fit an existing cluster's managed node groups, if empty."""

from collections.abc import Iterator
from dataclasses import replace

import pulumi_aws as aws

from ...base.kubernetes.requests import PodRequests
from ...base.problems import NOT_SHOWN, Problem
from ...base.settings.placement import Taint
from ...cluster.nodes import fit
from ...cluster.nodes.allocatable import GroupCapacity
from ...cluster.settings.nodes import NodeGroupSettings
from ..capacity.check import only_requests, pod_requests
from ..settings.stack_file import PlatformSettings
from .description import KEY, NAME, ClusterDescription

_EFFECTS = {"NO_SCHEDULE": "NoSchedule", "NO_EXECUTE": "NoExecute"}
_OTHER_NODES = (
    "If there is room that AWS does not show, as with Karpenter, set cluster.existing.enoughNodes: true."
)


class _ExistingGroup(GroupCapacity):
    def is_selected(self, pods: PodRequests) -> bool:
        """A launch template can give nodes labels that AWS does not list."""
        return True


def node_problems(
    cluster: ClusterDescription, settings: PlatformSettings, *, check_fit: bool
) -> Iterator[Problem]:
    results = list(pod_requests(settings))
    yield from (result for result in results if isinstance(result, Problem))
    # The add-ons run already.
    requests = [request for request in only_requests(results) if request.key[0] != "cluster"]
    if not check_fit or cluster.auto_mode or not requests:
        return
    groups = [
        _capacity(name, group)
        for name, group in cluster.node_groups.items()
        if not (group.ami_type or "").startswith("WINDOWS")
    ]
    if not groups:
        create = f"eksctl create nodegroup --region {cluster.region} --cluster {cluster.name}"
        message = f"has no managed group of Linux nodes. {_OTHER_NODES} Or run: {create}"
        yield Problem(NAME, cluster.name, message)
        return
    largest = max(groups, key=lambda group: (group.settings.takes_any_pod, group.count)).name
    resize = cluster.command(
        "update-nodegroup-config", "--nodegroup-name", largest, "--scaling-config desiredSize=N,maxSize=N"
    )
    for problem in fit.problems(groups, requests):
        if problem.path[0] == "cluster":
            problem = replace(problem, key=KEY, value=NOT_SHOWN)
        yield replace(problem, message=f"{problem.message} {_OTHER_NODES} To resize a group: {resize}")


def _capacity(name: str, group: aws.eks.GetNodeGroupResult) -> GroupCapacity:
    taints = tuple(
        Taint.model_construct(key=taint.key, value=taint.value, effect=_EFFECTS[taint.effect])  # type: ignore[arg-type]
        for taint in group.taints or ()
        # Cilium and the storage drivers remove their taints once they run.
        if taint.effect in _EFFECTS and not taint.key.endswith("/agent-not-ready")
    )
    settings = NodeGroupSettings.model_construct(
        instance_types=tuple(group.instance_types or ["its launch template's type"]),
        desired_size=sum(int(config.desired_size or 0) for config in group.scaling_configs or ()),
        taints=taints,
    )
    return _ExistingGroup(name, settings, ())
