"""The parts of an admission policy, as data."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

# Half of what the API server takes in one expression.
_MAX_PART = 50_000


def cel(value: str | Sequence[str]) -> str:
    """JSON's strings and lists are valid CEL, except for escaped surrogate pairs."""
    return json.dumps(value, ensure_ascii=False)


def variables(**expressions: str) -> list[dict[str, str]]:
    return [{"name": name, "expression": expression} for name, expression in expressions.items()]


def long_list(name: str, items: Iterable[str]) -> list[dict[str, str]]:
    """Splits a list of any length over variables, and joins it as `variables.NAME`."""
    parts: list[list[str]] = [[]]
    length = 0
    for item in sorted(set(items)):
        size = len(cel(item)) + len(", ")
        if parts[-1] and length + size > _MAX_PART:
            parts.append([])
            length = 0
        parts[-1].append(item)
        length += size
    expressions = {f"{name}_{index}": cel(part) for index, part in enumerate(parts)}
    return variables(**expressions, **{name: " + ".join(f"variables.{key}" for key in expressions)})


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
    """Selects by the immutable name label. A selector needs a value, and "" matches no namespace."""
    values = sorted(set(names)) or [""]
    expression = {"key": "kubernetes.io/metadata.name", "operator": operator, "values": values}
    return {"namespaceSelector": {"matchExpressions": [expression]}}
