"""Asks AWS about the releases of the nodes' images."""

from collections.abc import Iterator

import pulumi_aws as aws

from ...base.aws.lookup import Unanswered, ask
from ...base.checks.context import Run
from ...base.problems import NOT_SHOWN, Doubt, Problem
from ..settings import node_releases as releases
from ..settings.cluster import ClusterSettings
from ..settings.nodes import NodeGroupSettings
from .update import GroupEdit, edits

# AWS publishes Amazon Linux about every week, and a minor of Bottlerocket every few.
_OLD_DAYS, _OLD_MINORS = 60, 3
_PERMISSION = "ssm:GetParameter"


def release_problems(settings: ClusterSettings, run: Run) -> Iterator[Problem]:
    version, deployed = settings.version, {each.name: each for each in edits(settings, run)}
    for name, group in settings.node_groups.items():
        edit = deployed.get(name)
        found = list(_available(group, version)) if edit is None or edit.replaces or edit.rolls else []
        if edit and not edit.replaces:
            found += _of_a_roll(edit) if edit.rolls else _old(edit, version)
        yield from (problem.under("nodeGroups", name) for problem in found)


def _published(group: NodeGroupSettings, version: str, release: str | None = None) -> str | Unanswered:
    found = ask(aws.ssm.get_parameter, name=releases.parameter(version, group.image, group.is_arm, release))
    return found if isinstance(found, Unanswered) else found.insecure_value


def _available(group: NodeGroupSettings, version: str) -> Iterator[Problem]:
    if not (group.release or group.release_generation):
        return
    found = _published(group, version, group.release)
    if not isinstance(found, Unanswered):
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


def _of_a_roll(edit: GroupEdit) -> Iterator[Problem]:
    if edit.behind_its_template:
        message = "an earlier run changed its launch template and did not finish. This run rolls the nodes."
        yield Doubt((), NOT_SHOWN, message)
    if edit.new_template and not (edit.new_version or edit.wanted.release or edit.wanted.release_generation):
        message = "this run rolls the nodes, and they get AWS's newest image. To choose one, set release."
        yield Doubt((), NOT_SHOWN, message)


def _old(edit: GroupEdit, version: str) -> Iterator[Problem]:
    runs = edit.release or ""
    days = releases.age_in_days(runs)
    if not (releases.is_bottlerocket(runs) or (days or 0) > _OLD_DAYS):
        return
    newest = _published(edit.wanted, version)
    if isinstance(newest, Unanswered):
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
    yield Doubt((), NOT_SHOWN, f"its nodes run {runs}, {age}, with no patch since. {fix}, which rolls them.")
