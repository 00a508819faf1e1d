"""The settings that differ between two stack files, with no value that may be a credential."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from eks_platform_core.keys import NAMESPACE, Key, format_key
from eks_platform_core.redact import HIDDEN, MAY_HOLD_A_SECRET, SENSITIVE_KEY, looks_secret, redacted

from ..project.stack_file import stack_schema

UNSET, SECRET = "unset", "[secret]"
Schema = Mapping[str, Any]

# These fields identify a list's items, so that a new first item does not show as an edit of all the others.
_IDENTITIES = (("principalArn",), ("namespace", "name"), ("name",), ("arn",), ("key",))
_COMMAND_FIELDS = ("env", "args", "command")
_HARMLESS = re.compile(r"true|false|\d{1,4}(ms|s|m|h|[KMG]i)", re.IGNORECASE)
_LONGEST_LIST = 4


@dataclass(frozen=True)
class SettingChange:
    key: Key
    """An item of a list appears in the key by its name, if it has one."""
    old: str
    new: str
    before: Any = None
    after: Any = None
    """`before` and `after` are the raw values, defaults included. They must not be shown."""
    is_new: bool = False
    """Whether it is inside something that the base lacks, where no default was in force."""
    fields: Sequence["SettingChange"] = ()
    """The settings of a new entry of a list or a map, which is one change."""

    @property
    def path(self) -> Key:
        return str(self.key[0]).removeprefix(NAMESPACE), *self.key[1:]

    @property
    def shown_path(self) -> Key:
        return tuple(HIDDEN if looks_secret(str(step)) else step for step in self.path)

    @property
    def name(self) -> str:
        return format_key(self.shown_path)

    @property
    def details(self) -> str:
        inside = len(self.key)
        return ", ".join(f"{format_key(field.shown_path[inside:])}: {field.new}" for field in self.fields)

    def matches(self, pattern: Sequence[str]) -> bool:
        """The pattern is an `OnChange`'s key."""
        path = self.path
        if pattern[-1] == "**":
            pattern, path = pattern[:-1], path[: len(pattern) - 1]
        pairs = zip(pattern, path, strict=False)
        return len(pattern) == len(path) and all(expected in ("*", step) for expected, step in pairs)


def setting_changes(old: Mapping[str, Any], new: Mapping[str, Any], checked: bool) -> list[SettingChange]:
    """Once the program has `checked` the settings, a key with a type of its own holds no credential."""
    return list(_Comparison(checked).compare_mappings((), old, new, stack_schema()["properties"]["config"]))


@dataclass(frozen=True)
class _Comparison:
    checked: bool
    is_new: bool = False
    in_list: bool = False
    """Whether the values are a list's items, which a free map's schema does not tell."""

    def compare(self, key: Key, old: Any, new: Any, schema: Schema, is_item: bool) -> Iterator[SettingChange]:
        is_optional = {"type": "null"} in schema.get("anyOf", ())
        default, schema = None if self.is_new else schema.get("default"), _resolved(schema)
        if isinstance(default, dict):
            old, new = (default if value is None else value for value in (old, new))
        if _stringified(default if old is None else old) == _stringified(default if new is None else new):
            return
        is_list = isinstance(old or new, list)
        old, new = _as_mappings(old, new)
        # An absent section has its defaults, unless it is optional or an item of a list or a map.
        is_removable = (is_item or is_optional) if "properties" in schema else not (schema or old or new)
        is_removable |= self.in_list
        if not all(value is None or _is_section(value) for value in (old, new)):
            yield self._value_change(key, old, new, default, schema)
        elif is_removable and new is None:
            yield SettingChange(key, "present", "removed", old, None)
        elif is_removable and old is None:
            changes = list(replace(self, is_new=True, in_list=False).compare_mappings(key, {}, new, schema))
            if is_item:
                fields = [field for change in changes for field in change.fields or [change]]
                yield SettingChange(key, UNSET, "added", None, new, self.is_new, fields)
                return
            if not (self.is_new and changes):
                yield SettingChange(key, UNSET, "added", None, new, self.is_new)
            yield from changes
        else:
            yield from replace(self, in_list=is_list).compare_mappings(key, old or {}, new or {}, schema)

    def compare_mappings(self, key: Key, old: Any, new: Any, schema: Schema) -> Iterator[SettingChange]:
        fields = schema.get("properties", {})
        item_schema = schema.get("items") or schema.get("additionalProperties")
        for name in {**new, **old}:
            child = fields.get(name) or (item_schema if isinstance(item_schema, dict) else {})
            # A section with nothing under it is there, with its defaults.
            empty: Any = {} if "properties" in _resolved(child) else None
            before, after = (empty if node.get(name, 0) is None else node.get(name) for node in (old, new))
            yield from self.compare((*key, name), before, after, child, is_item=name not in fields)

    def _value_change(self, key: Key, old: Any, new: Any, default: Any, schema: Schema) -> SettingChange:
        before, after = (default if value is None else value for value in (old, new))
        show = functools.partial(self._display, key, schema)
        if isinstance(old, list) and isinstance(new, list) and max(len(old), len(new)) > _LONGEST_LIST:
            kept = [item for item in old if item in new]
            rest = [f"{len(kept)} others"] if kept else []
            old_text = _format([show(item) for item in old if item not in kept] + rest)
            new_text = _format([show(item) for item in new if item not in kept] + rest)
        else:
            unset = UNSET if default is None else f"{_format(_stringified(default))} (the default)"
            old_text, new_text = (unset if value is None else show(value) for value in (old, new))
            if old_text == new_text == SECRET:
                new_text = "a new secret"
        return SettingChange(key, old_text, new_text, before, after, self.is_new)

    def _display(self, key: Key, schema: Schema, value: Any) -> str:
        if isinstance(value, dict):
            return SECRET if "secure" in value else HIDDEN
        if isinstance(value, list):
            inherited = {name: schema.get(name) for name in ("title", "x-issuer")}
            item_schema = {**_resolved(schema.get("items", {})), **inherited}
            return _format([self._display(key, item_schema, item) for item in value])
        text = str(value)
        # Only a field of the settings has a title. The values of a free map have none.
        typed = bool(schema.get("title")) and schema.get("type") not in (None, "object")
        typed &= key[-1] not in _COMMAND_FIELDS
        if typed and "://" in text and (self.checked or schema.get("x-issuer")):
            return redacted(text)
        if typed:
            return text or '""' if self.checked or not looks_secret(text) else HIDDEN
        is_platform_key = str(key[0]).startswith(NAMESPACE)
        steps = map(str, key[1:] if is_platform_key else key)
        sensitive = any(MAY_HOLD_A_SECRET.search(step) or SENSITIVE_KEY.search(step) for step in steps)
        if _HARMLESS.fullmatch(text) or text in schema.get("enum", ()):
            return text
        misplaced = is_platform_key and (len(key) == 1 or not (self.checked or schema.get("type")))
        is_hidden = sensitive or misplaced or looks_secret(text) or "\n" in text.strip()
        return HIDDEN if is_hidden else text or '""'


def _as_mappings(old: Any, new: Any) -> tuple[Any, Any]:
    """Turns two lists of mappings into mappings, keyed by what identifies their items."""
    lists = [value for value in (old, new) if value is not None]
    if not any(lists) or not all(isinstance(items, list) and all(map(_is_section, items)) for items in lists):
        return old, new
    for fields in _IDENTITIES:
        old_index, new_index = _index_by(fields, old), _index_by(fields, new)
        if len(old_index) == len(old or ()) and len(new_index) == len(new or ()):
            return old_index, new_index
    return dict(enumerate(old or ())), dict(enumerate(new or ()))


def _index_by(fields: tuple[str, ...], items: list[Any] | None) -> dict[str, Any]:
    return {
        "/".join(item[field] for field in fields): {k: v for k, v in item.items() if k not in fields}
        for item in items or ()
        if all(isinstance(item.get(field), str) for field in fields)
    }


def _is_section(value: Any) -> bool:
    return isinstance(value, dict) and "secure" not in value


def _stringified(value: Any) -> Any:
    """Returns the value as a stack file has it, where every scalar is text."""
    if isinstance(value, dict):
        return {key: _stringified(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_stringified(item) for item in value]
    if str(value).lower() in ("true", "false"):
        return str(value).lower()
    return None if value is None else str(value)


def _format(value: Any) -> str:
    return f"[{', '.join(map(str, value))}]" if isinstance(value, list) else str(value)


def _resolved(schema: Schema) -> Schema:
    options = (option for option in schema.get("anyOf", ()) if option.get("type") != "null")
    schema = {**schema, **next(options, {})}
    return {**schema, **stack_schema()["$defs"].get(schema.get("$ref", "").rpartition("/")[2], {})}
