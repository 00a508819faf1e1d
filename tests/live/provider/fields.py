"""Fields as pulumi-aws spells and shapes them, and as the bridge does by itself. No value is changed.

The two differ in a few names, and in whether a block that occurs once is a list with a plural name.
"""

from dataclasses import dataclass

from cli.offline.standins.values import secret
from eks_platform_core.wire import is_secret
from tests.live.aws.translation import RENAMED_INPUTS, NoCounterpart, camel_case, plurals

_RENAMED = [{camel_case(theirs), ours} for theirs, ours in RENAMED_INPUTS.items()]


def counterpart(name, names):
    """The one of `names` that stands for the same field, or None. It works in both directions."""
    if name in names:
        return name
    for other in names:
        if other in plurals(name) or name in plurals(other) or {name, other} in _RENAMED:
            return other
    return None


@dataclass(frozen=True)
class Block:
    """The inputs of a resource, of a look-up or of a block inside one, in the bridge's schema."""

    properties: dict
    types: dict
    path: str = ""

    def to_bridge(self, inputs):
        """The bridge would drop a field that it does not know, so here that is an error."""
        translated = {}
        for key, value in inputs.items():
            name = self._name(key)
            translated[name] = self._value(self.properties[name], value, key)
        return translated

    def path_to_bridge(self, path):
        """For `ignore_changes`."""
        key, _, rest = path.partition(".")
        name = self._name(key)
        if not rest:
            return name
        schema = self.properties[name]
        start = f"{name}[0]" if "items" in schema else name
        inner = self._block(schema.get("items", schema), key)
        return f"{start}.{inner.path_to_bridge(rest) if inner else rest}"

    def _name(self, key):
        if (name := counterpart(key, self.properties)) is None:
            raise NoCounterpart(f"{self.path}{key}")
        return name

    def _block(self, schema, key):
        """None for a plain value, a list or a map."""
        if (found := self.types.get(schema.get("$ref", "").removeprefix("#/types/"))) is None:
            return None
        return Block(found.get("properties", {}), self.types, f"{self.path}{key}.")

    def _value(self, schema, value, key):
        if is_secret(value):
            return secret(self._value(schema, value["value"], key))
        if not isinstance(value, dict | list):
            return value
        if "items" in schema:
            items = value if isinstance(value, list) else [value]
            return [self._value(schema["items"], item, key) for item in items]
        if block := self._block(schema, key):
            return block.to_bridge(_only(value)) if value != [] else None
        return value


def to_sdk(fields, values):
    """`fields` are the SDK's, from cli/offline/standins/sdk.py. The program could not read any other."""
    translated = {}
    for name, value in values.items():
        key = counterpart(name, fields)
        # Of two fields whose names differ only in number, each stands for itself.
        if key is None or (key != name and key in values):
            continue
        if (shaped := _shaped(fields[key], value)) is not None:
            translated[key] = shaped
    return translated


def _shaped(shape, value):
    if is_secret(value):
        return secret(_shaped(shape, value["value"]))
    if not isinstance(value, dict | list):
        return value
    if shape.kind == "list":
        return [_shaped(shape.item, item) for item in (value if isinstance(value, list) else [value])]
    if shape.kind == "block":
        return to_sdk(shape.fields, _only(value) or {}) if value != [] else None
    return value


def _only(value):
    if isinstance(value, list):
        [value] = value
    return value
