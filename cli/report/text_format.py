"""The report for a terminal. The verdict comes last, where the eye ends up."""

import textwrap
from collections.abc import Iterator
from itertools import groupby

from rich.text import Text

from eks_platform_core.keys import format_key

from ..offline.outcome import Resource
from .overview import next_step, overview
from .report import OFFLINE, Report, edited, is_routine, kind, printable, subject, tally

_MARKS = {
    "create": ("+", "green"),
    "update": ("~", "yellow"),
    "replace": ("+-", "magenta"),
    "delete": ("-", "red"),
}
_MOST_LINES = {"Reachable": 12, "Systems": 11, "Admins": 6, "Trusted to say who calls": 6}
"""Of a first plan's sections, so that one of any size leaves room for its notes in 70 lines. Others get 5."""
_MOST_CREATED = 8


def as_text(report: Report) -> Text:
    against = f", against {report.base}" if report.base else ""
    lines = [_line(f"Stack {report.stack}{against}", "bold"), _line(OFFLINE, "dim")]
    lines += _section("Acknowledged changes", [_line(text, "bold red") for text in report.acknowledged])
    for title, part in overview(report).items():
        lines += _section(title, _cut(part, report, _MOST_LINES.get(title, 5)))
    lines += _section("Settings", list(_settings(report)))
    lines += _section("Consequences", [_line(text, "yellow") for text in report.other_effects])
    if report.in_full or not report.is_first:
        lines += _section("Access", [_line(f"{each.who} {each.verb} {each.what}") for each in report.access])
        lines += _plan(report)
    exemptions = [f"{name}: {why}" for name, why in report.exemptions]
    lines += _section(
        "Exemptions in use", _cut(exemptions, report, 5) if report.is_first else list(map(_line, exemptions))
    )
    lines += _section("Notes", [_line(report.with_lines(remark), "yellow") for remark in report.remarks])
    lines += _section("Violations", list(_violations(report)))
    file, entries = report.exempting
    lines += _section(f"To accept one, add it under `exemptions:` in {file}", list(map(_line, entries)))
    lines += _section("Errors", [_line(report.with_lines(error)) for error in report.outcome.errors])
    lines += _section("Next", [_line(step)] if (step := next_step(report)) else [])
    colour = "red" if report.exit_code else "green"
    return Text("\n").join([*lines, Text(), _line(f"{report.verdict}: {report.summary}.", f"bold {colour}")])


def _settings(report: Report) -> Iterator[Text]:
    for edit, consequences in report.settings:
        yield _line(f"{edit.name}: {edit.old} -> {edit.new}")
        yield from (_line(f"  ! {each}", "yellow") for each in consequences)


def _plan(report: Report) -> Iterator[Text]:
    width = max((len(kind(resource)) for resource in report.changes), default=0)
    folded: list[Resource] = []
    for name, group in groupby(report.resources, lambda resource: resource.system):
        resources = list(group)
        changes = [each for each in resources if each.op != "same"]
        listed = changes if report.in_full else _worth_a_line(changes)
        folded += [each for each in changes if each not in listed]
        if changes or report.in_full:
            yield Text()
            yield _line(name, "bold") + _line(f"  {tally(resources)}", "dim")
        for resource in listed:
            mark, colour = _MARKS.get(resource.op, (resource.op, ""))
            paths = edited(resource)
            yield Text.assemble(
                (f"  {mark:<2} ", colour),
                _line(f"{kind(resource):<{width}}  {resource.name}"),
                _line(f"  ({paths})" if paths else "", "dim"),
            )
    if folded:
        yield Text()
        yield _line(f"Folded, as routine or as parts of a new system: {tally(folded)}. See --all.", "dim")


def _worth_a_line(changes: list[Resource]) -> list[Resource]:
    listed = [each for each in changes if not is_routine(each)]
    ours = [each for each in listed if each.op == "create" and each.system != "other"]
    return [each for each in listed if each not in ours] if len(ours) > _MOST_CREATED else listed


def _violations(report: Report) -> Iterator[Text]:
    for first, *more in report.findings:
        colour = "red" if first.level == "mandatory" else "yellow"
        yield _line(f"{first.level}: {'pod rules' if more else first.policy}, on {subject(first)}", colour)
        for each in (first, *more):
            yield _line(textwrap.indent(f"{each.policy}: {each.reported}" if more else each.reported, "  "))
        for cause in dict.fromkeys(filter(None, map(report.cause, (first, *more)))):
            yield _line(f"  It comes from {format_key(cause.key)}, at {cause}.")


def _cut(lines: list[str], report: Report, most: int) -> list[Text]:
    if report.in_full or len(lines) <= most:
        return list(map(_line, lines))
    return [
        *map(_line, lines[: most - 1]),
        _line(f"and {len(lines) - most + 1} more lines. See --all.", "dim"),
    ]


def _section(title: str, entries: list[Text]) -> list[Text]:
    lines = [Text("  ") + line for entry in entries for line in entry.split("\n")]
    return [Text(), _line(title, "bold"), *lines] if entries else []


def _line(text: str, style: str = "") -> Text:
    return Text.assemble((printable(text), style))
