"""The report as a pull request comment.

Whatever comes from a stack file, a program or a pack is inside a code span or a fence, where GitHub
renders no link, mention or HTML.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from eks_platform_core.keys import format_key

from ..offline.outcome import Resource, Violation
from .overview import next_step, overview
from .report import OFFLINE, Report, changed_paths, kind, printable, subject, tally
from .setting_changes import SettingChange

# GitHub takes 65,536 characters. This counts bytes, and leaves room for what a workflow adds.
LIMIT = 64_000
_LONGEST_TEXT = 1000
_OVERHEAD = 200


@dataclass
class _Section:
    opening: str
    lines: list[str]
    closing: str = ""

    @property
    def size(self) -> int:
        return _OVERHEAD + sum(map(_size, [self.opening, *self.lines, self.closing]))

    def render(self, budget: int) -> str:
        budget -= _OVERHEAD + _size(self.opening) + _size(self.closing)
        kept = []
        for line in self.lines:
            budget -= _size(line)
            if budget < 0:
                break
            kept.append(line)
        text = "\n".join([self.opening, *kept, self.closing]).rstrip("\n")
        if omitted := len(self.lines) - len(kept):
            text += f"\n\n{omitted} more did not fit. Run `eks-platform preview` for the full list."
        return text


def as_markdown(report: Report) -> str:
    against = f" against {code(report.base)}" if report.base else ", as a first deployment"
    head = f"## {report.verdict}: {report.summary}\n\nStack {code(report.stack)}{against}. {OFFLINE}"

    folded = set() if report.show_all else report.routine
    routine = [resource for resource in report.changes if resource.urn in folded]
    changes = [resource for resource in report.changes if resource.urn not in folded]
    destructive = [resource for resource in changes if resource.op in ("replace", "delete")]
    rest = sorted((r for r in changes if r.op not in ("replace", "delete")), key=lambda r: r.op != "update")
    access = [f"- {code(change.who)} **{change.verb}** {code(change.what)}" for change in report.access]
    violations = [line for group in report.violation_groups for line in _violation(report, group)]
    file, entries = report.suggested_exemptions
    rest_title = "Resources" if report.is_first else "Other changes"
    fold = partial(_folded, report.show_all)
    sections = [
        _Section("### :warning: Acknowledged changes\n", _bullets(report.acknowledged)),
        _fenced("### Errors", list(map(report.with_locations, report.outcome.errors))),
        *(_Section(f"### {title}\n", _bullets(lines)) for title, lines in overview(report).items()),
        _Section("### Settings\n", [_setting(*pair) for pair in report.settings]),
        _Section("### Consequences\n", _bullets(report.other_effects)),
        fold("All access", access) if report.is_first else _Section("### Access\n", access),
        _Section("### Violations\n", violations),
        _fenced(f"To exempt a violation, add its line under `exemptions:` in {code(file)}:", entries, "yaml"),
        _Section("### Replacements and deletions\n", list(map(_change, destructive))),
        _Section("### Exemptions in use\n", [f"- {code(on)}: {code(why)}" for on, why in report.exemptions]),
        _Section("### Notes\n", _bullets(map(report.with_locations, report.remarks))),
        _Section("### Next\n", _bullets(filter(None, [next_step(report)]))),
        fold(f"{rest_title}: {tally(rest)}", list(map(_change, rest))),
        fold(
            f"Routine changes (Jobs, generated ConfigMaps and IDs): {tally(routine)}",
            list(map(_change, routine)),
        ),
    ]
    sections = [section for section in sections if section.lines]
    return "\n\n".join([head, *_fitted(sections, LIMIT - _size(head))])


def code(text: str) -> str:
    text = _truncated(" ".join(printable(text).split()))
    ticks = _ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text or not text else f"{ticks}{text}{ticks}"


def _setting(change: SettingChange, consequences: list[str]) -> str:
    details = f", with {code(change.details)}" if change.fields else ""
    lines = [f"- {code(change.name)}: {code(change.old)} to {code(change.new)}{details}"]
    return "\n".join([*lines, *(f"  - :warning: {code(text)}" for text in consequences)])


def _violation(report: Report, group: list[Violation]) -> list[str]:
    first = group[0]
    level, on = "Mandatory" if first.level == "mandatory" else "Advisory", code(subject(first))
    causes = dict.fromkeys(filter(None, map(report.cause, group)))
    keys = [f"  - Caused by {code(format_key(cause.key))}, at {code(str(cause))}." for cause in causes]
    if len(group) == 1:
        return [f"- **{level}** {code(first.policy)} on {on}: {code(first.reported)}", *keys]
    rules = [f"  - {code(violation.policy)}: {code(violation.reported)}" for violation in group]
    return [f"- **{level}** pod rules on {on}:", *rules, *keys]


def _bullets(lines: Iterable[str]) -> list[str]:
    return [f"- {code(line)}" for line in lines]


def _folded(opened: bool, summary: str, lines: list[str]) -> _Section:
    tag = "<details open>" if opened else "<details>"
    return _Section(f"{tag}<summary>{summary}</summary>\n", lines, "\n</details>")


def _change(resource: Resource) -> str:
    paths = changed_paths(resource)
    where = f"{code(kind(resource))} {code(resource.name)} in {code(resource.system)}"
    return f"- **{resource.op}** {where}" + (f": {code(paths)}" if paths else "")


def _fenced(title: str, texts: list[str], language: str = "text") -> _Section:
    lines = [_truncated(line) for text in texts for line in printable(text).split("\n")]
    fence = _ticks("\n".join(lines), 3)
    return _Section(f"{title}\n\n{fence}{language}", lines, fence)


def _fitted(sections: list[_Section], budget: int) -> list[str]:
    """Short sections are whole, and the long ones share what is left, so that none crowds out another."""
    shares = {}
    for done, section in enumerate(sorted(sections, key=lambda section: section.size)):
        shares[id(section)] = min(section.size, budget // (len(sections) - done))
        budget -= shares[id(section)]
    return [section.render(shares[id(section)]) for section in sections]


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _truncated(text: str) -> str:
    # GitHub's parser gives up on a code span whose delimiter is longer than 80.
    text = re.sub("`{40}(?=`)", r"\g<0> ", text)
    kept = text.encode()[:_LONGEST_TEXT].decode(errors="ignore")
    return text if kept == text else f"{kept}..."


def _size(line: str) -> int:
    return len(line.encode()) + 1
