"""Formats a stack's status as text, Markdown or JSON."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator

from eks_platform_core.redact import redacted_data

from ...report.markdown_format import code
from ...report.report import counted
from ..access.findings import one_line
from .diagnosis import Cause
from .findings import Fault
from .run import Status

_Entry = tuple[str, list[str], str]
"""A headline, the lines under it, and a command."""


def as_text(status: Status) -> str:
    lines = [status.title]
    for title, entries in _sections(status):
        lines += ["", title]
        for headline, details, command in entries:
            lines += [
                f"  {headline}",
                *(f"    {line}" for line in details),
                *([f"      {command}"] if command else []),
            ]
    width = max(len(system.name) for system in status.diagnosis.systems)
    lines += ["", *(f"{s.name:{width}}  {s.health:7}  {s.text}" for s in status.diagnosis.systems)]
    return "\n".join(map(one_line, [*lines, "", status.diagnosis.verdict]))


def as_markdown(status: Status) -> str:
    """Puts all that others wrote in code spans, where GitHub renders no link, mention or HTML."""
    blocks = ["## Status", code(status.title)]
    for title, entries in _sections(status):
        items = [
            "\n  - ".join([f"- {code(headline)}", *map(code, filter(None, [*details, command]))])
            for headline, details, command in entries
        ]
        blocks += [f"### {title}", "\n".join(items)]
    rows = [f"| {code(s.name)} | {s.health} | {s.text} |" for s in status.diagnosis.systems]
    table = "\n".join(["| System | Health | |", "|---|---|---|", *rows])
    return "\n\n".join([*blocks, table, f"**{status.diagnosis.verdict}**"])


def as_json(status: Status) -> str:
    def brief(fault: Fault) -> dict[str, str]:
        return {
            "system": fault.system,
            "subject": fault.subject,
            "text": fault.text,
            "command": fault.command,
        }

    def described(cause: Cause) -> dict[str, object]:
        others, effects = (list(map(brief, faults)) for faults in (cause.faults[1:], cause.effects))
        return {**brief(cause.first), "advice": cause.first.advice, "alike": others, "effects": effects}

    diagnosis = status.diagnosis
    document = {
        "stack": status.stack,
        "cluster": status.cluster,
        "region": status.region,
        "verdict": diagnosis.verdict,
        "faults": [described(cause) for cause in diagnosis.causes if cause.fails],
        "warnings": [described(cause) for cause in diagnosis.causes if not cause.fails],
        "unknown": [
            {"system": item.system, "subject": item.subject, "reason": item.reason}
            for item in diagnosis.unknowns
        ],
        "proved": [vars(proof) for proof in diagnosis.proofs],
        "systems": [vars(system) for system in diagnosis.systems],
    }
    return json.dumps(redacted_data(document), indent=2)


def _sections(status: Status) -> Iterator[tuple[str, list[_Entry]]]:
    diagnosis, subjects = status.diagnosis, defaultdict(list)
    for unknown in diagnosis.unknowns:
        subjects[unknown.reason].append(unknown.subject)
    sections: dict[str, list[_Entry]] = {
        "Faults": [_entry(cause) for cause in diagnosis.causes if cause.fails],
        "Unknown": [(reason, [f"Not checked: {_some(names)}."], "") for reason, names in subjects.items()],
        "Warnings": [_entry(cause) for cause in diagnosis.causes if not cause.fails],
    }
    if any(cause.first.command.startswith(("kubectl ", "helm ")) for cause in diagnosis.causes):
        headline = "kubectl and helm use your current kubeconfig context. To point it at this cluster, run:"
        sections["Before you run these commands"] = [(headline, [], status.kubeconfig_command)]
    sections["Probes that passed"] = [
        (f"{proof.system}: {proof.claim}", [], "") for proof in diagnosis.proofs
    ]
    return ((title, entries) for title, entries in sections.items() if entries)


def _entry(cause: Cause) -> _Entry:
    fault, details = cause.first, []
    if others := cause.faults[1:]:
        details.append(f"The same applies to {_some(other.subject for other in others)}.")
    if cause.effects:
        details.append(f"This is the likely cause of {counted(len(cause.effects), 'other fault')}.")
    details += [fault.advice] if fault.advice else []
    return f"{fault.system}: {fault.subject} {fault.text}", details, fault.command


def _some(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names) if len(names) < 5 else f"{', '.join(names[:3])} and {len(names) - 3} more"
