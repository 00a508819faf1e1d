"""The control plane, the node groups, the nodes and the add-ons."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from eks_platform_core.keys import at

from ..aws import Aws, NotFound
from .api_server import ApiServer, condition
from .findings import CLUSTER, GRACE, Check, Fault, Finding, Layer, Part, Seen, age, duration, sentence
from .state import Resource, State

NODES, ADDONS = (CLUSTER, Layer.NODES), (CLUSTER, Layer.ADDONS)
ESSENTIAL = (
    "vpc-cni",
    "aws-node",
    "coredns",
    "kube-proxy",
    "eks-pod-identity-agent",
    "aws-ebs-csi",
    "ebs-csi",
)
"""The names of the add-ons that other pods need start so, and so do those of their workloads."""
_CONTROL_PLANE = CLUSTER, Layer.CONTROL_PLANE
_WORKING = ("ACTIVE", "UPDATING")
_PRESSURES = ("DiskPressure", "MemoryPressure", "PIDPressure", "NetworkUnavailable")


def in_aws(state: State, aws: Aws) -> Iterator[Check]:
    yield Check(CLUSTER, "the control plane", partial(_control_plane, state, aws))
    for _, group in state.ours("aws:eks/nodeGroup:NodeGroup"):
        name = group.outputs["nodeGroupName"]
        yield Check(CLUSTER, f"node group {name}", partial(_node_group, state, aws, group, name))
    for _, addon in state.ours("aws:eks/addon:Addon"):
        name = addon.outputs["addonName"]
        yield Check(CLUSTER, f"add-on {name}", partial(_addon, state, aws, addon, name))


def in_kubernetes(api: ApiServer) -> Iterator[Check]:
    yield Check(CLUSTER, "the nodes", partial(_nodes, api))


def _control_plane(state: State, aws: Aws) -> Iterator[Finding]:
    subject = f"Cluster {state.cluster_name}"
    try:
        cluster = aws.call("eks", "describe_cluster", name=state.cluster_name)["cluster"]
    except NotFound:
        advice = "Look in CloudTrail for who deleted it, before you refresh the state."
        yield Fault(CLUSTER, Layer.CONTROL_PLANE, subject, "does not exist.", advice, breaks=[_CONTROL_PLANE])
        return
    yield Seen(CLUSTER, "control plane")
    if text := _trouble(cluster):
        command = state.aws("eks", "describe-cluster", "--name", state.cluster_name)
        breaks = () if cluster["status"] in _WORKING else [_CONTROL_PLANE, NODES, ADDONS]
        yield Fault(CLUSTER, Layer.CONTROL_PLANE, subject, text, command=command, breaks=breaks)


def _node_group(state: State, aws: Aws, resource: Resource, name: str) -> Iterator[Finding]:
    subject = f"Node group {name}"
    try:
        reply = aws.call("eks", "describe_nodegroup", clusterName=state.cluster_name, nodegroupName=name)
    except NotFound:
        yield replace(state.gone(resource, Layer.NODES, subject, NODES), needs=[_CONTROL_PLANE])
        return
    yield Seen(CLUSTER, "node group")
    describe = "describe-nodegroup", "--nodegroup-name", name
    yield from _managed(state, resource, reply["nodegroup"], Layer.NODES, subject, describe, [NODES])


def _addon(state: State, aws: Aws, resource: Resource, name: str) -> Iterator[Finding]:
    subject, breaks = f"Add-on {name}", [ADDONS] if name.startswith(ESSENTIAL) else []
    try:
        reply = aws.call("eks", "describe_addon", clusterName=state.cluster_name, addonName=name)
    except NotFound:
        yield replace(state.gone(resource, Layer.ADDONS, subject, *breaks), needs=[_CONTROL_PLANE])
        return
    yield Seen(CLUSTER, "add-on")
    describe = "describe-addon", "--addon-name", name
    yield from _managed(state, resource, reply["addon"], Layer.ADDONS, subject, describe, breaks)


def _managed(
    state: State,
    resource: Resource,
    description: Mapping[str, Any],
    layer: Layer,
    subject: str,
    describe: tuple[str, ...],
    breaks: list[Part],
) -> Iterator[Fault]:
    if not (text := _trouble(description)):
        return
    advice, command = "", state.aws("eks", *describe, "--cluster-name", state.cluster_name)
    if description["status"] == "CREATE_FAILED":
        advice = "Pulumi does not retry the failed creation. Fix the cause, then replace the resource."
        command = state.up("--replace", resource.urn)
    fault = Fault(CLUSTER, layer, subject, text, advice, command, breaks=breaks)
    codes = {issue["code"] for issue in at(description, "health.issues") or ()}
    if description["status"] == "DEGRADED" and codes == {"InsufficientNumberOfReplicas"}:
        # EKS can go on saying so long after the pods are back, and they have a check of their own.
        fault = replace(fault, fails=False, breaks=[], needs=[NODES, ADDONS])
    yield fault


def _trouble(description: Mapping[str, Any]) -> str:
    issues = [
        f"{issue['code']}: {sentence(issue.get('message'))}"
        for issue in at(description, "health.issues") or ()
    ]
    if description["status"] in _WORKING and not issues:
        return ""
    return " ".join([f"is {description['status']}.", *issues])


def _nodes(api: ApiServer) -> Iterator[Finding]:
    nodes = api.list("/api/v1/nodes")
    if not nodes:
        # Only the pods that wait for one make this a failure: Auto Mode scales to none.
        advice = "Look at the node groups' sizes and health."
        yield Fault(CLUSTER, Layer.NODES, "The cluster", "has no nodes.", advice, fails=False, breaks=[NODES])
    for node in nodes:
        yield Seen(CLUSTER, "node")
        name, ready = node["metadata"]["name"], condition(node, "Ready")
        pressures = [found for kind in _PRESSURES if (found := condition(node, kind)).get("status") == "True"]
        if ready.get("status") == "True" and not pressures:
            continue
        cause = pressures[0] if ready.get("status") == "True" else ready
        since = age(cause.get("lastTransitionTime") or node["metadata"]["creationTimestamp"])
        problem = "not been ready" if cause is ready else f"had {cause['type']}"
        yield Fault(
            CLUSTER,
            Layer.NODES,
            f"Node {name}",
            f"has {problem} for {duration(since)}: {sentence(cause.get('message'))}",
            command=shlex.join(["kubectl", "describe", "node", name]),
            fails=since > GRACE,
            breaks=[(name, Layer.NODES), *([NODES] if since > GRACE else [])],
        )
