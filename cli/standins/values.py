"""Property values as they cross Pulumi's wire."""

from collections.abc import Mapping
from typing import Any

from google.protobuf.struct_pb2 import ListValue, Struct

Properties = dict[str, Any]

UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
SIGNATURE = "4dabf18193072939515e22adb298388d"
SECRET = "1b47061264138c4ac30d75fd1eb44270"
REFERENCE = "5cf8f73096256a8f31e491e813e4eb8e"
UNMODELLED = "__unmodelled"
"""An input of a component that was not expanded, and the only input of a resource that is a placeholder."""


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


def is_secret(value: Any) -> bool:
    return isinstance(value, dict) and value.get(SIGNATURE) == SECRET


def revealed(value: Any) -> Any:
    if is_secret(value):
        return revealed(value["value"])
    if isinstance(value, dict):
        return {key: revealed(item) for key, item in value.items()}
    return [revealed(item) for item in value] if isinstance(value, list) else value


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def merged(under: Any, over: Any) -> Any:
    """`over` laid on `under`, mapping by mapping. A secret mapping stays secret."""
    if is_secret(over):
        return secret(merged(revealed(under), over["value"]))
    if is_secret(under):
        return secret(merged(under["value"], over))
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: merged(under.get(key), item) for key, item in over.items()}
    return over


def at(value: Any, path: str, missing: Any = None) -> Any:
    """The value at a dotted path of plain data, or `missing`. A list gives one value for each item."""
    if not path or value == UNKNOWN:
        return value
    if isinstance(value, list):
        return [at(item, path, missing) for item in value]
    key, _, rest = path.partition(".")
    return at(value[key], rest, missing) if isinstance(value, dict) and key in value else missing


def unknown_like(value: Any) -> Any:
    """Mappings keep their shape, so that inputs can be laid over them."""
    if isinstance(value, dict) and not is_secret(value):
        return {key: unknown_like(item) for key, item in value.items()}
    return UNKNOWN
