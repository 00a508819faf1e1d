"""Formats an audit as text, Markdown or JSON."""

import json
from dataclasses import asdict

from eks_platform_core.redact import redacted_data

from ...report.markdown_format import code
from ...report.report import printable
from .audit import Audit
from .findings import Finding, one_line, section


def as_text(audit: Audit) -> str:
    lines = [line for title, findings in _sections(audit) for line in section(title, findings)]
    return "\n".join([one_line(_title(audit)), "", *lines, audit.verdict])


def as_markdown(audit: Audit) -> str:
    """Puts all user text in code spans, where GitHub renders no link, mention or HTML."""
    blocks = ["## Access audit", code(_title(audit))]
    if audit.error:
        blocks.append("\n".join(f"- {code(line)}" for line in printable(str(audit.error)).splitlines()))
    for title, findings in _sections(audit):
        if findings:
            blocks += [f"### {title}", "\n".join(map(_list_item, findings))]
    return "\n\n".join([*blocks, f"**{audit.verdict}**"])


def as_json(audit: Audit) -> str:
    document = {
        "cluster": audit.cluster and audit.cluster.name,
        "authenticationMode": audit.cluster and audit.cluster.mode,
        "differences": [asdict(finding) for finding in audit.differences],
        "awsAuth": [asdict(finding) for finding in audit.obstacles or []],
        "safeToSwitch": audit.is_safe,
        "notes": [f"{finding.subject}: {finding.message}" for finding in audit.notes],
        "errors": [str(audit.error)] if audit.error else [],
    }
    return json.dumps(redacted_data(document), indent=2)


def _title(audit: Audit) -> str:
    if not (cluster := audit.cluster):
        return f"Stack {audit.stack}"
    description = f"cluster {cluster.name} in {cluster.region}, mode {cluster.mode}"
    return f"Stack {audit.stack}: {description}, access entries: {len(cluster.entries)}"


def _sections(audit: Audit) -> list[tuple[str, list[Finding]]]:
    return [
        ("Notes", audit.notes),
        ("Differences from the stack", audit.differences),
        ("Blockers for switching to authentication mode API", audit.obstacles or []),
    ]


def _list_item(finding: Finding) -> str:
    parts = " ".join(code(part) for part in (finding.subject, finding.message, finding.command) if part)
    return f"- {parts}" if finding.kind == "note" else f"- **{finding.kind}** {parts}"
