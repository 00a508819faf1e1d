"""The findings of `access import` and `access audit`."""

from dataclasses import dataclass

from ...report.report import printable


@dataclass(frozen=True)
class Finding:
    kind: str
    subject: str
    message: str
    command: str = ""
    """A shell command, already quoted."""


def note(subject: str, message: str) -> Finding:
    return Finding("note", subject, message)


def section(title: str, findings: list[Finding]) -> list[str]:
    lines = []
    for finding in findings:
        lines += [f"  {one_line(finding.subject)}", f"    {one_line(finding.message)}"]
        if finding.command:
            lines.append(f"      {one_line(finding.command)}")
    return [title, *lines, ""] if lines else []


def one_line(text: str) -> str:
    """Escapes line feeds, so that a name cannot forge a line of output."""
    return printable(text).replace("\n", "\\n")
