"""The parts of an admission policy, as data."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

# Half of what the API server takes in one expression.
_PART = 50_000


def cel(value: str | Sequence[str]) -> str:
    """JSON's strings and lists are CEL's too, but for its pairs of surrogates."""
    return json.dumps(value, ensure_ascii=False)


def variables(**expressions: str) -> list[dict[str, str]]:
    return [{"name": name, "expression": expression} for name, expression in expressions.items()]


def long_list(name: str, items: Iterable[str]) -> list[dict[str, str]]:
    """Variables that hold a list of any length as `variables.NAME`. Use it for what grows with a stack."""
    parts: list[list[str]] = [[]]
    length = 0
    for item in sorted(set(items)):
        written = len(cel(item)) + len(", ")
        if parts[-1] and length + written > _PART:
            parts.append([])
            length = 0
        parts[-1].append(item)
        length += written
    named = {f"{name}_{index}": cel(part) for index, part in enumerate(parts)}
    return variables(**named, **{name: " + ".join(f"variables.{each}" for each in named)})


def validation(expression: str, message: str) -> dict[str, str]:
    return {"expression": expression, "message": message}


def resource_rule(
    group: str, *resources: str, version: str = "v1", operations: Sequence[str] = ("CREATE", "UPDATE")
) -> dict[str, Any]:
    return {
        "apiGroups": [group],
        "apiVersions": [version],
        "operations": list(operations),
        "resources": list(resources),
        "scope": "Namespaced",
    }


def constraints(*rules: dict[str, Any]) -> dict[str, Any]:
    return {"matchPolicy": "Equivalent", "resourceRules": list(rules)}


def namespace_selector(operator: str, names: Iterable[str]) -> dict[str, Any]:
    """By the label that nobody can change. A selector needs a value, and no namespace has the empty one."""
    chosen = {
        "key": "kubernetes.io/metadata.name",
        "operator": operator,
        "values": sorted(set(names)) or [""],
    }
    return {"namespaceSelector": {"matchExpressions": [chosen]}}
