"""Paths into nested mappings and lists."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

NAMESPACE = "eks-platform:"
"""The prefix of our keys in a stack file, and of our components' types."""
Key = tuple[str | int, ...]


def format_key(key: Iterable[str | int]) -> str:
    """Writes a key as Pulumi does, such as `access[0].name` or `tags["a.b"]`."""
    return "".join(
        f".{step}" if isinstance(step, str) and re.fullmatch(r"[\w:-]+", step) else f"[{json.dumps(step)}]"
        for step in key
    ).lstrip(".")


def at(value: Any, path: str, absent: object = None) -> Any:
    """Returns the value at a dotted path: `absent` if a mapping lacks a key, and None below a non-mapping."""
    for step in path.split("."):
        if not isinstance(value, Mapping):
            return None
        if step not in value:
            return absent
        value = value[step]
    return value


def nested(path: str, value: Any) -> dict[str, Any]:
    """Returns a mapping that holds only `value`, at a dotted path."""
    first, _, rest = path.partition(".")
    return {first: nested(rest, value) if rest else value}


def merged(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Merges as Helm does: mappings key by key, while anything else is replaced."""
    result = dict(base)
    for key, value in overrides.items():
        both_mappings = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both_mappings else value
    return result


def walk(value: object, path: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Yields everything that is nested in `value`, with its path."""
    if isinstance(value, Mapping | list | tuple):
        for step, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield (*path, step), item
            yield from walk(item, (*path, step))


def as_list(value: Any) -> list[Any]:
    """Wraps a single value in a list. An empty value gives an empty list."""
    return value if isinstance(value, list) else [value] if value else []


def as_mapping(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def mappings_in(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Returns the known word that `word` may be a misspelling of."""
    spellings = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(word.lower(), spellings, n=1, cutoff=cutoff)
    return spellings[matches[0]] if matches else None
