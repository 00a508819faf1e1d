"""The report as SARIF 2.1.0, with every property that GitHub's code scanning requires."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from typing import Any
from urllib.parse import quote

from eks_platform_core import cis
from eks_platform_core.messages import PACK_NAME

from ..offline.outcome import Violation
from .report import OFFLINE, Report, printable, subject
from .source_map import Location

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LONGEST_DESCRIPTION = 1024
_REFUSED = "stack-refused"
_HELP = "To accept a violation, add its rule and resource to the stack's exemption file, with a reason."


@dataclass(frozen=True)
class _Alert:
    rule: str
    description: str
    level: str
    identity: str
    """This identifies the alert in the next run, even if its line has moved."""
    text: str
    location: Location


def as_sarif(report: Report) -> str:
    """Exemptions in use are left out: GitHub ignores `suppressions`, and would show each as an alert."""
    alerts = list(_alerts(report))
    descriptions = {alert.rule: alert.description for alert in sorted(alerts, key=lambda alert: alert.rule)}
    # Another pack may use the name of one of our rules for something else.
    of_other_packs = {violation.policy for violation in report.violations if violation.pack != PACK_NAME}
    driver = {
        "name": "eks-platform",
        "version": metadata.version("eks-platform"),
        "rules": [
            _rule(name, description, [] if name in of_other_packs else cis.controls_of(name))
            for name, description in descriptions.items()
        ],
    }
    notes = [
        *(("warning", f"Acknowledged: {text}") for text in report.acknowledged),
        *(("error", error) for error in report.outcome.errors),
        *(("note", remark) for remark in (OFFLINE, *report.remarks)),
    ]
    invocation = {
        "executionSuccessful": not report.outcome.errors,
        "exitCode": report.exit_code,
        "toolExecutionNotifications": [{"level": level, "message": _message(text)} for level, text in notes],
    }
    project = report.source_map.project.name if report.source_map else ""
    run = {
        "tool": {"driver": driver},
        # Each stack needs its own category, or one's upload would close the alerts of another.
        "automationDetails": {"id": f"eks-platform/{project}/{report.stack}/"},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": [_result(alert, list(descriptions).index(alert.rule)) for alert in alerts],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _alerts(report: Report) -> Iterator[_Alert]:
    if not (source_map := report.source_map):
        return
    # One alert for a rule and a resource, as one exemption covers them. Entries of the file stay apart.
    grouped: dict[tuple[str, str], list[Violation]] = defaultdict(list)
    for violation in report.violations:
        is_file_entry = violation.policy.startswith("exemption-")
        grouped[violation.policy, violation.reported if is_file_entry else violation.urn].append(violation)
    for (rule, identity), violations in grouped.items():
        first = violations[0]
        level = "error" if first.level == "mandatory" else "warning"
        text = "\n".join(f"On {subject(first)}: {violation.reported}" for violation in violations)
        description = first.message.partition("\n")[0] or rule
        cause = report.cause(first)
        location = source_map.of_setting(cause) if cause else source_map.of_violation(first, report.outcome)
        yield _Alert(rule, description, level, identity, text, location)
    if report.outcome.errors and report.exit_code == 1:
        description = "The stack file and the change are ones that the program accepts."
        text = "\n".join(map(report.with_locations, report.outcome.errors))
        locations = (source_map.of_setting(setting) for _, setting in report.refusals)
        yield _Alert(_REFUSED, description, "error", "", text, next(locations, source_map.of_stack))


def _rule(name: str, description: str, controls: list[cis.Control]) -> dict[str, Any]:
    """GitHub filters alerts by `tags` and shows `help` beside each. It ignores SARIF's taxonomies."""
    text = {"text": _message(description)["text"][:_LONGEST_DESCRIPTION]}
    sentences = [description]
    if name != _REFUSED and not name.startswith("exemption-"):
        sentences.append(_HELP)
    if controls:
        listed = ", ".join(f"{control.id} ({control.coverage})" for control in controls)
        sentences.append(f"Related controls of the {cis.BENCHMARK}: {listed}.")
    return {
        "id": name,
        "name": name,
        "shortDescription": text,
        "fullDescription": text,
        "help": _message(" ".join(sentences)),
        "properties": {
            "tags": ["security", *(f"cis-eks-{cis.VERSION}/{control.id}" for control in controls)]
        },
    }


def _result(alert: _Alert, index: int) -> dict[str, Any]:
    line, uri = alert.location.line, quote(alert.location.path)
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": alert.location.length + 1}
    digest = hashlib.sha256(json.dumps([alert.rule, alert.identity]).encode()).hexdigest()
    return {
        "ruleId": alert.rule,
        "ruleIndex": index,
        "level": alert.level,
        "message": _message(alert.text),
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        # GitHub reads only this key. A hash of the line would be the same for a loop's resources.
        "partialFingerprints": {"primaryLocationLineHash": f"{digest[:16]}:1"},
    }


def _message(text: str) -> dict[str, str]:
    """In SARIF even plain text has placeholders in braces, and links as in Markdown."""
    return {"text": printable(text).replace("{", "{{").replace("}", "}}").replace("](", "] (")}
