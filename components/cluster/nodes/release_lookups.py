"""Asks AWS about the releases of the nodes' images."""

from collections.abc import Iterator

import pulumi_aws as aws

from ...base.aws.lookup import LookupFailure, try_lookup
from ...base.checks.context import CheckContext
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..settings import node_releases as releases
from ..settings.cluster import ClusterSettings
from ..settings.nodes import NodeGroupSettings
from .update import NodeGroupUpdate, node_group_updates

# AWS publishes Amazon Linux about every week, and a minor of Bottlerocket every few.
_OLD_DAYS, _OLD_MINORS = 60, 3
_PERMISSION = "ssm:GetParameter"


def release_problems(settings: ClusterSettings, context: CheckContext) -> Iterator[Problem]:
    version, deployed = settings.version, {each.name: each for each in node_group_updates(settings, context)}
    for name, group in settings.node_groups.items():
        edit = deployed.get(name)
        found = list(_available(group, version)) if edit is None or edit.replaces or edit.rolls else []
        if edit and not edit.replaces:
            found += _of_a_roll(edit) if edit.rolls else _old(edit, version)
        yield from (problem.under("nodeGroups", name) for problem in found)


def _published(group: NodeGroupSettings, version: str, release: str | None = None) -> str | LookupFailure:
    found = try_lookup(
        aws.ssm.get_parameter, name=releases.parameter(version, group.image, group.is_arm, release)
    )
    return found if isinstance(found, LookupFailure) else found.insecure_value


def _available(group: NodeGroupSettings, version: str) -> Iterator[Problem]:
    if not (group.release or group.release_generation):
        return
    found = _published(group, version, group.release)
    if not isinstance(found, LookupFailure):
        return
    if not group.release:
        message = f"AWS did not name the newest release ({found.reason}). Allow the caller {_PERMISSION}."
        yield Problem("releaseGeneration", group.release_generation, message)
    elif found.not_found:
        newest = _published(group, version)
        fix = f"The newest is {newest}." if isinstance(newest, str) else "Check it, or remove it."
        yield Problem("release", group.release, f"is not one that AWS has of this image. {fix}")
    else:
        yield found.warning("release", "whether this release exists", _PERMISSION)


def _of_a_roll(edit: NodeGroupUpdate) -> Iterator[Problem]:
    if edit.behind_its_template:
        message = "an earlier run changed its launch template and did not finish. This run rolls the nodes."
        yield ConfigWarning((), NOT_SHOWN, message)
    if edit.new_template and not (edit.new_version or edit.wanted.release or edit.wanted.release_generation):
        message = "this run rolls the nodes, and they get AWS's newest image. To choose one, set release."
        yield ConfigWarning((), NOT_SHOWN, message)


def _old(edit: NodeGroupUpdate, version: str) -> Iterator[Problem]:
    runs = edit.release or ""
    days = releases.age_in_days(runs)
    if not (releases.is_bottlerocket(runs) or (days or 0) > _OLD_DAYS):
        return
    newest = _published(edit.wanted, version)
    if isinstance(newest, LookupFailure):
        if days is None:
            yield newest.warning((), "how old the nodes' image is", _PERMISSION)
            return
        newest = "the newest"
    elif not releases.is_older(runs, newest) or (
        days is None and releases.minors(runs, newest) < _OLD_MINORS
    ):
        return
    if edit.wanted.release:
        fix = f"Set release to {newest}"
    else:
        fix = f"Set releaseGeneration: {(edit.wanted.release_generation or 0) + 1} to get {newest}"
    age = "an old image" if days is None else f"an image that is {days} days old"
    yield ConfigWarning(
        (), NOT_SHOWN, f"its nodes run {runs}, {age}, with no patch since. {fix}, which rolls them."
    )
