"""Property values as they cross Pulumi's wire."""

from collections.abc import Mapping
from typing import Any

from google.protobuf.struct_pb2 import ListValue, Struct

from eks_platform_core.wire import SECRET, SIGNATURE, UNKNOWN, is_secret, revealed

Properties = dict[str, Any]

REFERENCE = "5cf8f73096256a8f31e491e813e4eb8e"


class Invalid(Exception):
    """An input that the real provider would refuse too. The text names it, the fault and the fix."""


class NotModelled(Exception):
    """A stand-in was asked for something that it would have to guess."""


def decode(value: Any) -> Any:
    if isinstance(value, Struct):
        return {key: decode(value[key]) for key in value}
    if isinstance(value, ListValue):
        return [decode(item) for item in value.items()]
    return value


def encode(properties: Mapping[str, Any]) -> Struct:
    struct = Struct()
    struct.update(properties)
    return struct


def secret(value: Any) -> Properties:
    return {SIGNATURE: SECRET, "value": value}


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def overlaid(under: Any, over: Any) -> Any:
    """Merges `over` into `under`, mapping by mapping. A secret mapping stays secret."""
    if is_secret(over):
        return secret(overlaid(revealed(under), over["value"]))
    if is_secret(under):
        return secret(overlaid(under["value"], over))
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: overlaid(under.get(key), item) for key, item in over.items()}
    return over


def values_at(value: Any, path: str) -> Any:
    """Returns the value at a dotted path of plain data. A list gives one value for each item."""
    if not path or value == UNKNOWN:
        return value
    if isinstance(value, list):
        return [values_at(item, path) for item in value]
    key, _, rest = path.partition(".")
    return values_at(value[key], rest) if isinstance(value, dict) and key in value else None


def unknown_like(value: Any) -> Any:
    """Makes every value unknown. Mappings keep their shape, so that inputs can be merged in."""
    if isinstance(value, dict) and not is_secret(value):
        return {key: unknown_like(item) for key, item in value.items()}
    return UNKNOWN
