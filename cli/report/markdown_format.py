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
from .report import OFFLINE, Report, edited, is_routine, kind, printable, subject, tally
from .setting_changes import SettingChange

# GitHub takes 65,536 characters. This counts bytes, and leaves room for what a workflow adds.
LIMIT = 64_000
_LONGEST_TEXT = 1000
_FRAME = 200


@dataclass
class _Section:
    opening: str
    lines: list[str]
    closing: str = ""

    @property
    def size(self) -> int:
        return _FRAME + sum(map(_size, [self.opening, *self.lines, self.closing]))

    def within(self, room: int) -> str:
        room -= _FRAME + _size(self.opening) + _size(self.closing)
        kept = []
        for line in self.lines:
            room -= _size(line)
            if room < 0:
                break
            kept.append(line)
        text = "\n".join([self.opening, *kept, self.closing]).rstrip("\n")
        if left := len(self.lines) - len(kept):
            text += f"\n\n{left} more did not fit. Run `eks-platform preview` for all."
        return text


def as_markdown(report: Report) -> str:
    against = f" against {code(report.base)}" if report.base else ", as a first deployment"
    head = f"## {report.verdict}: {report.summary}\n\nStack {code(report.stack)}{against}. {OFFLINE}"

    routine = [] if report.in_full else list(filter(is_routine, report.changes))
    changes = [resource for resource in report.changes if report.in_full or not is_routine(resource)]
    destructive = [resource for resource in changes if resource.op in ("replace", "delete")]
    rest = sorted((r for r in changes if r.op not in ("replace", "delete")), key=lambda r: r.op != "update")
    access = [f"- {code(each.who)} **{each.verb}** {code(each.what)}" for each in report.access]
    violations = [line for finding in report.findings for line in _violation(report, *finding)]
    file, entries = report.exempting
    fold = partial(_folded, report.in_full)
    sections = [
        _Section("### :warning: Acknowledged changes\n", _listed(report.acknowledged)),
        _fenced("### Errors", list(map(report.with_lines, report.outcome.errors))),
        *(_Section(f"### {title}\n", _listed(lines)) for title, lines in overview(report).items()),
        _Section("### Settings\n", [_setting(*each) for each in report.settings]),
        _Section("### Consequences\n", _listed(report.other_effects)),
        fold("All access", access) if report.is_first else _Section("### Access\n", access),
        _Section("### Violations\n", violations),
        _fenced(f"To accept one, add it under `exemptions:` in {code(file)}:", entries, "yaml"),
        _Section("### Replacements and deletions\n", list(map(_change, destructive))),
        _Section("### Exemptions in use\n", [f"- {code(on)}: {code(why)}" for on, why in report.exemptions]),
        _Section("### Notes\n", _listed(map(report.with_lines, report.remarks))),
        _Section("### Next\n", _listed(filter(None, [next_step(report)]))),
        fold(
            f"{'Resources' if report.is_first else 'Other changes'}: {tally(rest)}", list(map(_change, rest))
        ),
        fold(f"Bookkeeping and routine Jobs: {tally(routine)}", list(map(_change, routine))),
    ]
    return "\n\n".join(
        [head, *_fitted([section for section in sections if section.lines], LIMIT - _size(head))]
    )


def code(text: str) -> str:
    text = _cut(" ".join(printable(text).split()))
    ticks = _ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text or not text else f"{ticks}{text}{ticks}"


def _setting(edit: SettingChange, consequences: list[str]) -> str:
    lines = [f"- {code(edit.name)}: {code(edit.old)} to {code(edit.new)}"]
    return "\n".join([*lines, *(f"  - :warning: {code(each)}" for each in consequences)])


def _violation(report: Report, first: Violation, *more: Violation) -> list[str]:
    level, on = "Mandatory" if first.level == "mandatory" else "Advisory", code(subject(first))
    causes = dict.fromkeys(filter(None, map(report.cause, (first, *more))))
    keys = [f"  - It comes from {code(format_key(each.key))}, at {code(str(each))}." for each in causes]
    if not more:
        return [f"- **{level}** {code(first.policy)} on {on}: {code(first.reported)}", *keys]
    rules = [f"  - {code(each.policy)}: {code(each.reported)}" for each in (first, *more)]
    return [f"- **{level}** pod rules on {on}:", *rules, *keys]


def _listed(lines: Iterable[str]) -> list[str]:
    return [f"- {code(line)}" for line in lines]


def _folded(opened: bool, summary: str, lines: list[str]) -> _Section:
    return _Section(f"<details{' open' * opened}><summary>{summary}</summary>\n", lines, "\n</details>")


def _change(resource: Resource) -> str:
    paths = edited(resource)
    where = f"{code(kind(resource))} {code(resource.name)} in {code(resource.system)}"
    return f"- **{resource.op}** {where}" + (f": {code(paths)}" if paths else "")


def _fenced(title: str, texts: list[str], language: str = "text") -> _Section:
    lines = [_cut(line) for text in texts for line in printable(text).split("\n")]
    fence = _ticks("\n".join(lines), 3)
    return _Section(f"{title}\n\n{fence}{language}", lines, fence)


def _fitted(sections: list[_Section], room: int) -> list[str]:
    """Short sections are whole, and the long ones share what is left, so that none crowds out another."""
    shares = {}
    for done, section in enumerate(sorted(sections, key=lambda section: section.size)):
        shares[id(section)] = min(section.size, room // (len(sections) - done))
        room -= shares[id(section)]
    return [section.within(shares[id(section)]) for section in sections]


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _cut(text: str) -> str:
    # GitHub's parser gives up on a code span whose delimiter is longer than 80.
    text = re.sub("`{40}(?=`)", r"\g<0> ", text)
    kept = text.encode()[:_LONGEST_TEXT].decode(errors="ignore")
    return text if kept == text else f"{kept}..."


def _size(line: str) -> int:
    return len(line.encode()) + 1
