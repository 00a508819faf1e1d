"""The report for a terminal. The verdict comes last, where the eye ends up."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby

from rich.text import Text

from eks_platform_core.keys import format_key

from ..offline.outcome import Resource
from .overview import next_step, overview
from .report import OFFLINE, Report, changed_paths, kind, printable, subject, tally

_MARKS = {
    "create": ("+", "green"),
    "update": ("~", "yellow"),
    "replace": ("+-", "magenta"),
    "delete": ("-", "red"),
}
_MAX_LINES = {"Reachable": 12, "Systems": 11, "Admins": 6, "Trusted identity providers": 6}
"""These keep any first plan and its notes within 70 lines. Other sections get 5."""
_MAX_CREATED = 8


def as_text(report: Report) -> Text:
    against = f", against {report.base}" if report.base else ""
    lines = [_line(f"Stack {report.stack}{against}", "bold"), _line(OFFLINE, "dim")]
    lines += _section("Acknowledged changes", [_line(text, "bold red") for text in report.acknowledged])
    for title, part in overview(report).items():
        lines += _section(title, _truncated(part, report, _MAX_LINES.get(title, 5)))
    lines += _section("Settings", _settings(report))
    lines += _section("Consequences", [_line(text, "yellow") for text in report.other_effects])
    if report.show_all or not report.is_first:
        access = [_line(f"{change.who} {change.verb} {change.what}") for change in report.access]
        lines += _section("Access", access)
        lines += _plan(report)
    exemptions = [f"{name}: {why}" for name, why in report.exemptions]
    limit = 5 if report.is_first else len(exemptions)
    lines += _section("Exemptions in use", _truncated(exemptions, report, limit))
    lines += _section("Notes", [_line(report.with_locations(remark), "yellow") for remark in report.remarks])
    lines += _section("Violations", _violations(report))
    file, entries = report.suggested_exemptions
    lines += _section(
        f"To exempt a violation, add its line under `exemptions:` in {file}", map(_line, entries)
    )
    lines += _section("Errors", [_line(report.with_locations(error)) for error in report.outcome.errors])
    lines += _section("Next", [_line(step)] if (step := next_step(report)) else [])
    colour = "red" if report.exit_code else "green"
    return Text("\n").join([*lines, Text(), _line(f"{report.verdict}: {report.summary}.", f"bold {colour}")])


def _settings(report: Report) -> Iterator[Text]:
    for change, consequences in report.settings:
        yield _line(
            f"{change.name}: {change.old} -> {change.new}" + (f" ({change.details})" if change.fields else "")
        )
        yield from (_line(f"  ! {text}", "yellow") for text in consequences)


def _plan(report: Report) -> Iterator[Text]:
    width = max((len(kind(resource)) for resource in report.changes), default=0)
    folded: list[Resource] = []
    for name, group in groupby(report.resources, lambda resource: resource.system):
        resources = list(group)
        changes = [change for change in resources if change.op != "same"]
        listed = changes if report.show_all else _unfolded(changes, report.routine)
        folded += [change for change in changes if change not in listed]
        if changes or report.show_all:
            yield Text()
            yield _line(name, "bold") + _line(f"  {tally(resources)}", "dim")
        for resource in listed:
            mark, colour = _MARKS.get(resource.op, (resource.op, ""))
            paths = changed_paths(resource)
            yield Text.assemble(
                (f"  {mark:<2} ", colour),
                _line(f"{kind(resource):<{width}}  {resource.name}"),
                _line(f"  ({paths})" if paths else "", "dim"),
            )
    if folded:
        yield Text()
        yield _line(
            f"Not listed (routine changes and the resources of new systems): {tally(folded)}. See --all.",
            "dim",
        )


def _unfolded(changes: list[Resource], routine: set[str]) -> list[Resource]:
    listed = [change for change in changes if change.urn not in routine]
    created = [change for change in listed if change.op == "create" and change.system != "other"]
    return [change for change in listed if change not in created] if len(created) > _MAX_CREATED else listed


def _violations(report: Report) -> Iterator[Text]:
    for group in report.violation_groups:
        first, is_pod = group[0], len(group) > 1
        colour = "red" if first.level == "mandatory" else "yellow"
        yield _line(f"{first.level}: {'pod rules' if is_pod else first.policy}, on {subject(first)}", colour)
        for violation in group:
            prefix = f"{violation.policy}: " if is_pod else ""
            yield _line(textwrap.indent(prefix + violation.reported, "  "))
        for cause in dict.fromkeys(filter(None, map(report.cause, group))):
            yield _line(f"  Caused by {format_key(cause.key)}, at {cause}.")


def _truncated(lines: list[str], report: Report, limit: int) -> list[Text]:
    if report.show_all or len(lines) <= limit:
        return list(map(_line, lines))
    shown = lines[: limit - 1]
    return [*map(_line, shown), _line(f"and {len(lines) - len(shown)} more lines. See --all.", "dim")]


def _section(title: str, entries: Iterable[Text]) -> list[Text]:
    lines = [Text("  ") + line for entry in entries for line in entry.split("\n")]
    return [Text(), _line(title, "bold"), *lines] if lines else []


def _line(text: str, style: str = "") -> Text:
    return Text.assemble((printable(text), style))
