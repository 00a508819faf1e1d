"""Asks AWS about the releases of the nodes' images."""

from collections.abc import Iterator

import pulumi_aws as aws

from ...base.aws.lookup import LookupFailure, try_lookup
from ...base.checks.context import CheckContext
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ...base.version_numbers import minor
from ..settings import node_releases as releases
from ..settings.cluster import ClusterSettings
from ..settings.nodes import NodeGroupSettings
from .update import NodeGroupUpdate, node_group_updates

# AWS publishes Amazon Linux about every week, and a minor of Bottlerocket every few.
_OLD_DAYS, _OLD_MINORS = 60, 3
_PERMISSION = "ssm:GetParameter"


def release_problems(settings: ClusterSettings, context: CheckContext) -> Iterator[Problem]:
    updates = {update.name: update for update in node_group_updates(settings, context)}
    for name, group in settings.node_groups.items():
        update = updates.get(name)
        gets_new_nodes = update is None or update.replaces or update.rolls
        problems = list(_availability(group, settings.version)) if gets_new_nodes else []
        if update and not update.replaces:
            problems += _roll_warnings(update) if update.rolls else _age_warnings(update, settings.version)
        yield from (problem.under("nodeGroups", name) for problem in problems)


def _published(group: NodeGroupSettings, version: str, release: str | None = None) -> str | LookupFailure:
    name = releases.parameter(version, group.image, group.is_arm, release)
    response = try_lookup(aws.ssm.get_parameter, name=name)
    return response if isinstance(response, LookupFailure) else response.insecure_value


def _availability(group: NodeGroupSettings, version: str) -> Iterator[Problem]:
    if not (group.release or group.release_generation):
        return
    result = _published(group, version, group.release)
    if not isinstance(result, LookupFailure):
        return
    if not group.release:
        message = f"AWS did not name the newest release ({result.reason}). Allow the caller {_PERMISSION}."
        yield Problem("releaseGeneration", group.release_generation, message)
    elif result.not_found:
        newest = _published(group, version)
        fix = f"The newest is {newest}." if isinstance(newest, str) else "Check it, or remove it."
        yield Problem("release", group.release, f"is not one that AWS has of this image. {fix}")
    else:
        yield result.warning("release", "whether this release exists", _PERMISSION)


def _roll_warnings(update: NodeGroupUpdate) -> Iterator[Problem]:
    if update.has_pending_template:
        message = "an earlier run changed its launch template and did not finish. This run rolls the nodes."
        yield ConfigWarning((), NOT_SHOWN, message)
    chooses_release = update.wanted.release or update.wanted.release_generation
    if update.new_template and not (update.new_version or chooses_release):
        message = "this run rolls the nodes, and they get AWS's newest image. To choose one, set release."
        yield ConfigWarning((), NOT_SHOWN, message)


def _age_warnings(update: NodeGroupUpdate, version: str) -> Iterator[Problem]:
    release = update.release or ""
    days = releases.age_in_days(release)
    if not (releases.is_bottlerocket(release) or (days or 0) > _OLD_DAYS):
        return
    newest = _published(update.wanted, version)
    if isinstance(newest, LookupFailure):
        if days is None:
            yield newest.warning((), "how old the nodes' image is", _PERMISSION)
            return
        newest = "the newest"
    elif not releases.is_older(release, newest) or (
        days is None and minor(newest) - minor(release) < _OLD_MINORS
    ):
        return
    if update.wanted.release:
        fix = f"Set release to {newest}"
    else:
        fix = f"Set releaseGeneration: {(update.wanted.release_generation or 0) + 1} to get {newest}"
    age = "an old image" if days is None else f"an image that is {days} days old"
    message = f"its nodes run {release}, {age}, with no patch since. {fix}, which rolls them."
    yield ConfigWarning((), NOT_SHOWN, message)
