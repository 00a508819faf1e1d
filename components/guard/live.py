"""Asks AWS for the versions that run. After a failed update, the state has the ones that were asked for."""

import shlex
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pulumi
import pulumi_aws as aws

from ..common.look_up import Unanswered, ask, ask_cli
from ..common.problems import NOT_SHOWN, Doubt, Problem
from ..settings import WORKLOADS
from .deployed import Deployed, Outputs

_CLUSTER, _NODES = "aws:eks/cluster:Cluster", "aws:eks/nodeGroup:NodeGroup"
_ADDON, _DATABASE = "aws:eks/addon:Addon", "aws:rds/instance:Instance"


class _Seen(NamedTuple):
    version: str | None
    status: str | None = None
    arn: str | None = None


class Unfinished(NamedTuple):
    """A node group or add-on whose creation failed. Pulumi keeps it, and never creates it again."""

    arn: str | None
    problem: Problem


@dataclass
class Live:
    deployed: Deployed
    """With AWS's versions in place of the state's."""
    problems: list[Problem] = field(default_factory=list)
    unfinished: dict[str, Unfinished] = field(default_factory=dict)
    """By URN."""


def observe(deployed: Deployed, region: str) -> Live:
    live, corrected, stale = Live(deployed), dict(deployed.outputs), {}
    for urn, kind, outputs, seen in _look(deployed, region):
        key, name = "cluster" if kind != _DATABASE else "state", urn.split("::", 3)[3]
        if isinstance(seen, Unanswered):
            about = f"what version {name} runs, so the guard goes by the state"
            live.problems.append(seen.warning(key, about, "eks:Describe* and rds:DescribeDBInstances"))
            continue
        version_key = {_ADDON: "addonVersion", _DATABASE: "engineVersion"}.get(kind, "version")
        recorded, version = outputs.get(version_key), seen.version
        if kind == _DATABASE and version:  # RDS moves the minor by itself.
            corrected[urn] = {**outputs, "engineVersionActual": version}
            recorded, version = (str(each).partition(".")[0] for each in (recorded, version))
        if seen.status in ("CREATE_FAILED", "DEGRADED"):
            message = (
                f"{name} is {seen.status}. Mend the cause, which the EKS console shows. If it was never "
                f"created whole, then run: pulumi up --policy-pack policies --replace {shlex.quote(urn)}"
            )
            live.problems.append(Doubt(key, NOT_SHOWN, message))
            if seen.status == "CREATE_FAILED":
                live.unfinished[urn] = Unfinished(seen.arn, Problem(key, NOT_SHOWN, message))
        if recorded and version and recorded != version:
            corrected[urn] = {**corrected[urn], version_key: version}
            wait = ", and is still updating" * (seen.status == "UPDATING")
            stale[urn] = f"{name} runs {version} and not {recorded}{wait}"
    if stale:
        targets = " ".join(f"--target {shlex.quote(urn)}" for urn in stale)
        message = (
            f"is not what AWS runs, as after a failed update: {'; '.join(stale.values())}. If this `up` had "
            f"--refresh, run it again. Otherwise use `make up`, or first run: pulumi refresh {targets}"
        )
        # We read the saved state. A preview that refreshes saves none, and an `up` only as it ends.
        live.problems.append((Doubt if pulumi.runtime.is_dry_run() else Problem)("state", NOT_SHOWN, message))
    live.deployed = replace(deployed, outputs=corrected)
    return live


def _look(deployed: Deployed, region: str) -> Iterator[tuple[str, str, Outputs, _Seen | Unanswered]]:
    ours = [each for name in ("cluster", *WORKLOADS) for each in deployed.of(name).resources]
    with ThreadPoolExecutor() as pool:  # The AWS CLI takes a second to start.
        addons = {
            each.urn: pool.submit(_addon, each.outputs, region) for each in ours if each.types[-1] == _ADDON
        }
        for each in ours:
            if (kind := each.types[-1]) in _LOOK_UPS:
                yield each.urn, kind, each.outputs, _LOOK_UPS[kind](each.outputs)
            elif kind == _ADDON:
                yield each.urn, kind, each.outputs, addons[each.urn].result()


def _cluster(outputs: Outputs) -> _Seen | Unanswered:
    found = ask(aws.eks.get_cluster, name=outputs.get("name"))
    return found if isinstance(found, Unanswered) else _Seen(found.version)


def _nodes(outputs: Outputs) -> _Seen | Unanswered:
    names = {"cluster_name": outputs.get("clusterName"), "node_group_name": outputs.get("nodeGroupName")}
    found = ask(aws.eks.get_node_group, **names)
    return found if isinstance(found, Unanswered) else _Seen(found.version, found.status, found.arn)


def _database(outputs: Outputs) -> _Seen | Unanswered:
    found = ask(aws.rds.get_instance, db_instance_identifier=outputs.get("identifier"))
    return found if isinstance(found, Unanswered) else _Seen(found.engine_version)


def _addon(outputs: Outputs, region: str) -> _Seen | Unanswered:
    """The provider's look-up lacks the status."""
    names = "--cluster-name", str(outputs.get("clusterName")), "--addon-name", str(outputs.get("addonName"))
    found: Any = ask_cli("eks", "describe-addon", *names, region=region)
    if isinstance(found, Unanswered):
        return found
    return _Seen(*(found["addon"].get(key) for key in ("addonVersion", "status", "addonArn")))


_LOOK_UPS: dict[str, Callable[[Outputs], _Seen | Unanswered]] = {
    _CLUSTER: _cluster,
    _NODES: _nodes,
    _DATABASE: _database,
}
