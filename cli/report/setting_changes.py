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

# What tells the items of a list apart, so that a new first item is not an edit of every other.
_IDENTITIES = (("principalArn",), ("namespace", "name"), ("name",), ("arn",), ("key",))
_RUN_WITH = ("env", "args", "command")
_NO_SECRET = re.compile(r"true|false|\d{1,4}(ms|s|m|h|[KMG]i)", re.IGNORECASE)
_LONGEST_LIST = 4


@dataclass(frozen=True)
class SettingChange:
    key: Key
    """A list's item is a step of text that names it, where it has a name."""
    old: str
    new: str
    before: Any = None
    after: Any = None
    """The values themselves, defaults included, which are not for showing."""
    is_new: bool = False
    """It is part of something that the base lacks."""

    @property
    def path(self) -> Key:
        """The key with no `eks-platform:` before it."""
        return str(self.key[0]).removeprefix(NAMESPACE), *self.key[1:]

    def matches(self, pattern: Sequence[str | int]) -> bool:
        """In `pattern`, a * stands for any one step."""
        steps = zip(pattern, self.path, strict=False)
        return len(pattern) == len(self.path) and all(wanted in ("*", step) for wanted, step in steps)

    @property
    def name(self) -> str:
        return format_key(tuple(HIDDEN if looks_secret(str(step)) else step for step in self.path))


def setting_changes(old: Mapping[str, Any], new: Mapping[str, Any], checked: bool) -> list[SettingChange]:
    """Once the program has `checked` the settings, a key with a type of its own holds no credential."""
    return list(_Comparison(checked).of_mappings((), old, new, stack_schema()["properties"]["config"]))


@dataclass(frozen=True)
class _Comparison:
    checked: bool
    is_new: bool = False
    """Inside something that the base lacks, where no default was in force."""

    def of(self, key: Key, old: Any, new: Any, schema: Schema, is_item: bool) -> Iterator[SettingChange]:
        is_optional = {"type": "null"} in schema.get("anyOf", ())
        default, schema = None if self.is_new else schema.get("default"), _resolved(schema)
        if isinstance(default, dict):
            old, new = (default if each is None else each for each in (old, new))
        if _text(default if old is None else old) == _text(default if new is None else new):
            return
        old, new = _named(old, new)
        # An absent section has its defaults, unless it is one of a list or a map, or may be left out.
        comes_and_goes = (is_item or is_optional) if "properties" in schema else not (schema or old or new)
        if not all(each is None or _is_section(each) for each in (old, new)):
            yield self._of_values(key, old, new, default, schema)
        elif comes_and_goes and new is None:
            yield SettingChange(key, "present", "removed", old, None)
        elif comes_and_goes and old is None:
            inner = list(replace(self, is_new=True).of_mappings(key, {}, new, schema))
            if not (self.is_new and inner):
                yield SettingChange(key, UNSET, "added", None, new)
            yield from inner
        else:
            yield from self.of_mappings(key, old or {}, new or {}, schema)

    def of_mappings(self, key: Key, old: Any, new: Any, schema: Schema) -> Iterator[SettingChange]:
        fields = schema.get("properties", {})
        others = schema.get("items") or schema.get("additionalProperties")
        for name in {**new, **old}:
            inner = fields.get(name) or (others if isinstance(others, dict) else {})
            # A section with nothing under it is there, with its defaults.
            empty: Any = {} if "properties" in _resolved(inner) else None
            was, now = (empty if side.get(name, 0) is None else side.get(name) for side in (old, new))
            yield from self.of((*key, name), was, now, inner, is_item=name not in fields)

    def _of_values(self, key: Key, old: Any, new: Any, default: Any, schema: Schema) -> SettingChange:
        before, after = (default if each is None else each for each in (old, new))
        show = functools.partial(self._shown, key, schema)
        if isinstance(old, list) and isinstance(new, list) and max(len(old), len(new)) > _LONGEST_LIST:
            kept = [each for each in old if each in new]
            rest = [f"{len(kept)} others"] * bool(kept)
            was, now = (
                f"[{', '.join([*(show(each) for each in side if each not in kept), *rest])}]"
                for side in (old, new)
            )
            return SettingChange(key, was, now, before, after, self.is_new)
        unset = UNSET if default is None else f"{_listed(_text(default))} (the default)"
        was, now = (unset if each is None else show(each) for each in (old, new))
        return SettingChange(
            key, was, "a new secret" if was == now == SECRET else now, before, after, self.is_new
        )

    def _shown(self, key: Key, schema: Schema, value: Any) -> str:
        if isinstance(value, dict):
            return SECRET if "secure" in value else HIDDEN
        if isinstance(value, list):
            of_the_field = {name: schema.get(name) for name in ("title", "x-issuer")}
            inner = {**_resolved(schema.get("items", {})), **of_the_field}
            return _listed([self._shown(key, inner, each) for each in value])
        text = str(value)
        # Only a field of the settings has a title. The values of a free map have none.
        typed = bool(schema.get("title") and schema.get("type")) and key[-1] not in _RUN_WITH
        if typed and "://" in text and (self.checked or schema.get("x-issuer")):
            return redacted(text)
        if typed:
            return text or '""' if self.checked or not looks_secret(text) else HIDDEN
        ours = str(key[0]).startswith(NAMESPACE)
        named = any(
            MAY_HOLD_A_SECRET.search(str(step)) or SENSITIVE_KEY.search(str(step)) for step in key[ours:]
        )
        if _NO_SECRET.fullmatch(text) or text in schema.get("enum", ()):
            return text
        misplaced = ours and (len(key) == 1 or not (self.checked or schema.get("type")))
        return HIDDEN if named or misplaced or looks_secret(text) or "\n" in text.strip() else text or '""'


def _named(old: Any, new: Any) -> tuple[Any, Any]:
    """Lists of mappings become mappings."""
    lists = [each for each in (old, new) if each is not None]
    if not all(isinstance(each, list) and all(map(_is_section, each)) for each in lists) or not any(lists):
        return old, new
    for fields in _IDENTITIES:
        found = [_by(fields, each) for each in (old, new)]
        if all(len(named) == len(each or ()) for named, each in zip(found, (old, new), strict=True)):
            return found[0], found[1]
    return dict(enumerate(old or ())), dict(enumerate(new or ()))


def _by(fields: tuple[str, ...], listed: list[Any] | None) -> dict[str, Any]:
    return {
        "/".join(item[field] for field in fields): {k: v for k, v in item.items() if k not in fields}
        for item in listed or ()
        if all(isinstance(item.get(field), str) for field in fields)
    }


def _is_section(value: Any) -> bool:
    return isinstance(value, dict) and "secure" not in value


def _text(value: Any) -> Any:
    """A default as a stack file would have it, where every scalar is text."""
    if isinstance(value, dict):
        return {key: _text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_text(item) for item in value]
    if str(value).lower() in ("true", "false"):
        return str(value).lower()
    return None if value is None else str(value)


def _listed(value: Any) -> str:
    return f"[{', '.join(map(str, value))}]" if isinstance(value, list) else str(value)


def _resolved(schema: Schema) -> Schema:
    chosen: Schema = next((each for each in schema.get("anyOf", ()) if each.get("type") != "null"), {})
    schema = {**schema, **chosen}
    return {**schema, **stack_schema()["$defs"].get(schema.get("$ref", "").rpartition("/")[2], {})}
