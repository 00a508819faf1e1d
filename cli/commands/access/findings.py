"""What the two commands have to say."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...report.report import printable


@dataclass(frozen=True)
class Finding:
    kind: str
    subject: str
    message: str
    command: str = ""
    """For a shell, with its words quoted."""

    def as_lines(self) -> Iterator[str]:
        yield f"  {one_line(self.subject)}"
        yield f"    {one_line(self.message)}"
        if self.command:
            yield f"      {one_line(self.command)}"


def note(subject: str, message: str) -> Finding:
    return Finding("note", subject, message)


def section(title: str, findings: list[Finding]) -> list[str]:
    return [title, *(line for finding in findings for line in finding.as_lines()), ""] if findings else []


def one_line(text: str) -> str:
    """So that a name with a line feed in it cannot pass for a line of ours."""
    return printable(text).replace("\n", "\\n")
