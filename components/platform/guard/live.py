"""Asks AWS what runs. After a failed update, the state has what was asked for."""

import shlex
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pulumi
import pulumi_aws as aws

from eks_platform_core.keys import at, merged
from eks_platform_core.wire import Urn

from ...base.aws.lookup import LookupFailure, try_aws_cli, try_lookup
from ...base.checks.context import LiveGroup
from ...base.checks.deployed import Deployed, Outputs
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..settings.sections import SYSTEM_SETTINGS

_CLUSTER, _NODES = "aws:eks/cluster:Cluster", "aws:eks/nodeGroup:NodeGroup"
_ADDON, _DATABASE = "aws:eks/addon:Addon", "aws:rds/instance:Instance"
_NOUNS = {_CLUSTER: "cluster", _NODES: "node group", _ADDON: "add-on", _DATABASE: "database"}


class _Seen(NamedTuple):
    version: str | None
    status: str | None = None
    arn: str | None = None
    settings: Mapping[str, Any] = {}
    """By their paths in the state."""
    size: int | None = None
    release: str | None = None


class FailedCreation(NamedTuple):
    """A node group or add-on whose creation failed. Pulumi keeps it, and never creates it again."""

    arn: str | None
    problem: Problem


@dataclass
class LiveState:
    deployed: Deployed
    """With AWS's answers in place of the state's."""
    problems: list[Problem] = field(default_factory=list)
    unfinished: dict[str, FailedCreation] = field(default_factory=dict)
    """By URN."""
    groups: dict[str, LiveGroup] = field(default_factory=dict)
    """By the resource's name."""


def observe(deployed: Deployed, region: str, failed: Collection[str]) -> LiveState:
    """`failed` are the URNs whose last step failed."""
    live, corrected = LiveState(deployed), dict(deployed.outputs)
    versions: dict[str, str] = {}
    settings: dict[str, str] = {}
    missing: dict[str, str] = {}
    for urn, kind, outputs, seen in _look(deployed, region):
        name = Urn.parse(urn).name
        if isinstance(seen, LookupFailure) and seen.not_found:
            missing[urn] = f"the {_NOUNS[kind]} {name} is missing"
            if kind in (_NODES, _ADDON):  # The other checks take it for one that the next run creates.
                del corrected[urn]
            continue
        if isinstance(seen, LookupFailure):
            about = f"what version {name} runs, so the guard goes by the state"
            live.problems.append(seen.warning("state", about, "eks:Describe* and rds:DescribeDBInstances"))
            continue
        if seen.status in ("CREATE_FAILED", "DEGRADED"):
            message = (
                f"{name} is {seen.status}. Mend the cause, which the EKS console shows. If it was never "
                f"created whole, then run: pulumi up --policy-pack policies --replace {shlex.quote(urn)}"
            )
            live.problems.append(ConfigWarning("cluster", NOT_SHOWN, message))
            if seen.status == "CREATE_FAILED":
                live.unfinished[urn] = FailedCreation(seen.arn, Problem("cluster", NOT_SHOWN, message))

        truth = {path: value for path, value in seen.settings.items() if _differs(at(outputs, path), value)}
        if kind == _NODES:
            rebounded = any(path.startswith("scalingConfig.") for path in truth)
            live.groups[name] = LiveGroup(seen.size, seen.release, rebounded)
        if truth:
            settings[urn] = f"{name} has another {', '.join(truth)}"
        version_key = {_ADDON: "addonVersion", _DATABASE: "engineVersion"}.get(kind, "version")
        recorded, version = outputs.get(version_key), seen.version
        if kind == _DATABASE and version:  # RDS moves the minor by itself.
            truth["engineVersionActual"] = version
            recorded, version = (str(each).partition(".")[0] for each in (recorded, version))
        if _differs(recorded or None, version or None):
            truth[version_key] = version
            wait = ", and is still updating" * (seen.status == "UPDATING")
            versions[urn] = f"{name} runs {version} and not {recorded}{wait}"
        for path, value in truth.items():
            block, _, key = path.rpartition(".")
            corrected[urn] = merged(corrected[urn], {block: {key: value}} if block else {key: value})

    # We read the saved state: a preview that refreshes saves none, and an `up` only as it ends. So a
    # preview only warns. Other settings may have been edited in the console, which stops no run.
    in_an_update = ConfigWarning if pulumi.runtime.is_dry_run() else Problem
    if stale := settings | versions:
        message = f"differs from what AWS runs. This can follow a failed update. Here, {_with_refresh(stale)}"
        live.problems.append((in_an_update if versions else ConfigWarning)("state", NOT_SHOWN, message))
    # What failed to create has its own way out, and what is missing is named below.
    if unrecovered := [urn for urn in failed if urn not in (*live.unfinished, *missing)]:
        names = ", ".join(Urn.parse(urn).name for urn in unrecovered)
        message = (
            f"records the failed update of {names} as done, so `up` would not try it again. First run: "
            f"eks-platform recover --stack {shlex.quote(pulumi.get_stack())}"
        )
        live.problems.append(in_an_update("state", NOT_SHOWN, message))
    if missing:
        lost_data = any(f"{_DATABASE}::" in urn for urn in missing)
        restore = " A new database is empty, unless temporal.database.restoreFrom names a snapshot."
        message = (
            "lists what AWS no longer has, and no `up` creates that again until the state is refreshed."
            f"{restore if lost_data else ''} Here, {_with_refresh(missing)}"
        )
        live.problems.append(in_an_update("state", NOT_SHOWN, message))
    live.deployed = replace(deployed, outputs=corrected)
    return live


def _with_refresh(findings: Mapping[str, str]) -> str:
    """`findings` are by URN."""
    targets = " ".join(f"--target {shlex.quote(urn)}" for urn in findings)
    return (
        f"{'; '.join(findings.values())}. If this run had --refresh, run it again. "
        f"Otherwise first run: pulumi refresh {targets}"
    )


def _differs(recorded: Any, actual: Any) -> bool:
    if recorded is None or actual is None:
        return False
    return bool(set(recorded) != set(actual) if isinstance(recorded, list) else recorded != actual)


def _look(deployed: Deployed, region: str) -> Iterator[tuple[str, str, Outputs, _Seen | LookupFailure]]:
    ours = [each for name in ("cluster", *SYSTEM_SETTINGS) for each in deployed.of(name).resources]
    with ThreadPoolExecutor() as pool:  # The AWS CLI takes a second to start.
        addons = {
            each.urn: pool.submit(_addon, each.outputs, region) for each in ours if each.types[-1] == _ADDON
        }
        for each in ours:
            if (kind := each.types[-1]) in _LOOK_UPS:
                yield each.urn, kind, each.outputs, _LOOK_UPS[kind](each.outputs)
            elif kind == _ADDON:
                yield each.urn, kind, each.outputs, addons[each.urn].result()


def _cluster(outputs: Outputs) -> _Seen | LookupFailure:
    found = try_lookup(aws.eks.get_cluster, name=outputs.get("name"))
    if isinstance(found, LookupFailure):
        return found
    public = found.vpc_config.endpoint_public_access
    settings: dict[str, Any] = {
        "deletionProtection": found.deletion_protection,
        "vpcConfig.endpointPublicAccess": public,
        "vpcConfig.publicAccessCidrs": found.vpc_config.public_access_cidrs if public else None,
    }
    for access in found.access_configs or ():
        settings["accessConfig.authenticationMode"] = access.authentication_mode
    return _Seen(found.version, settings=settings)


def _nodes(outputs: Outputs) -> _Seen | LookupFailure:
    names = {"cluster_name": outputs.get("clusterName"), "node_group_name": outputs.get("nodeGroupName")}
    found = try_lookup(aws.eks.get_node_group, **names)
    if isinstance(found, LookupFailure):
        return found
    settings: dict[str, Any] = {"labels": found.labels}
    for size in found.scaling_configs or ():  # Not the desired size, which an autoscaler may move.
        settings |= {"scalingConfig.minSize": size.min_size, "scalingConfig.maxSize": size.max_size}
    for template in found.launch_templates or ():
        settings["launchTemplate.version"] = template.version
    nodes = next((int(each.desired_size) for each in found.scaling_configs or ()), None)
    return _Seen(found.version, found.status, found.arn, settings, nodes, found.release_version)


def _database(outputs: Outputs) -> _Seen | LookupFailure:
    found = try_lookup(aws.rds.get_instance, db_instance_identifier=outputs.get("identifier"))
    if isinstance(found, LookupFailure):
        return found
    settings = {
        "instanceClass": found.db_instance_class,
        "multiAz": found.multi_az,
        "backupRetentionPeriod": found.backup_retention_period,
        "maxAllocatedStorage": found.max_allocated_storage,
    }
    return _Seen(found.engine_version, settings=settings)


def _addon(outputs: Outputs, region: str) -> _Seen | LookupFailure:
    """The provider's look-up lacks the status."""
    names = "--cluster-name", str(outputs.get("clusterName")), "--addon-name", str(outputs.get("addonName"))
    found: Any = try_aws_cli("eks", "describe-addon", *names, region=region)
    if isinstance(found, LookupFailure):
        return found
    return _Seen(*(found["addon"].get(key) for key in ("addonVersion", "status", "addonArn")))


_LOOK_UPS: dict[str, Callable[[Outputs], _Seen | LookupFailure]] = {
    _CLUSTER: _cluster,
    _NODES: _nodes,
    _DATABASE: _database,
}
