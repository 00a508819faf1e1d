"""The report for a program. A later release may add fields, and changes none."""

import json
from dataclasses import asdict
from typing import Any

from eks_platform_core.keys import format_key, walk
from eks_platform_core.redact import redacted_data

from ..offline.outcome import Violation
from .overview import overview
from .report import Report

_RESOURCE_FIELDS = ("urn", "type", "name", "op", "inputs", "dependencies")
_VIOLATION_FIELDS = ("policy", "level", "urn", "message")


def as_json(report: Report) -> str:
    by_urn = {resource.urn: resource for resource in (*report.providers, *report.outcome.resources)}
    violations = sorted(set(report.outcome.violations), key=lambda v: (v.urn, v.policy, v.message))
    document = {
        "acknowledged": [{"key": change.key, "text": change.text} for change in report.outcome.acknowledged],
        "resources": [{key: getattr(by_urn[urn], key) for key in _RESOURCE_FIELDS} for urn in sorted(by_urn)],
        "violations": [_violation(violation, report) for violation in violations],
        "errors": report.outcome.errors,
        "notes": report.remarks,
        "refusals": [
            {"key": format_key(each.key), "file": each.file, "line": each.line, "message": text}
            for text, each in report.refusals
        ],
        "settings": [
            {"key": edit.name, "old": edit.old, "new": edit.new, "consequences": consequences}
            for edit, consequences in report.settings
        ],
        "consequences": [*report.acknowledged, *(effect.text for effect in report.effects)],
        "access": [asdict(change) for change in report.access],
        "overview": overview(report),
    }
    typed = {text.strip() for _, text in walk([report.config, report.base_config]) if isinstance(text, str)}
    return json.dumps(redacted_data(document, typed), indent=2)


def _violation(violation: Violation, report: Report) -> dict[str, Any]:
    cause = report.cause(violation)
    return {key: getattr(violation, key) for key in _VIOLATION_FIELDS} | {
        "cause": cause and {"key": format_key(cause.key), "file": cause.file, "line": cause.line},
        "exemption": report.exemption(violation),
    }
