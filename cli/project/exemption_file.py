"""Adds entries to a stack's exemption file. Every byte that it holds stays, which no YAML dumper promises."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import yaml

from eks_platform_core.exemptions import EXEMPTIONS
from eks_platform_core.yaml_reader import checked

from ..errors import SetupError

Entry = Mapping[str, Any]
_NO_PLACE = f"Its layout has no place for a new entry. Write `{EXEMPTIONS}:` as a list with hyphens."


def entries_in(content: bytes | str) -> list[Entry]:
    """Of a file that the pack has accepted. Like the pack, this takes any run of spaces for one."""
    listed = (yaml.safe_load(checked(content)) or {}).get(EXEMPTIONS) or []
    return [{key: " ".join(str(value).split()) for key, value in entry.items()} for entry in listed]


def entry_lines(content: bytes) -> list[int]:
    """The line of each entry, counted from 1."""
    try:
        _, listed = _find(yaml.compose(checked(content), yaml.SafeLoader))
    except yaml.YAMLError:
        return []
    return (
        [each.start_mark.line + 1 for each in listed.value] if isinstance(listed, yaml.SequenceNode) else []
    )


def extended(content: bytes, entries: Sequence[Entry]) -> bytes:
    encoding = yaml.reader.Reader(content).encoding or "utf-8"
    text = content.decode(encoding)
    start, end, added = _edit(text, entries)
    newline = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"
    result = text[:start] + added.replace("\n", newline) + text[end:]
    try:
        kept = entries_in(result) == [*entries_in(text), *entries_in(_dumped({EXEMPTIONS: list(entries)}))]
    except (yaml.YAMLError, AttributeError):
        kept = False
    if not kept:
        raise SetupError(_NO_PLACE)
    return result.encode(encoding)


def _edit(text: str, entries: Sequence[Entry]) -> tuple[int, int, str]:
    """The span to replace, and what takes its place."""
    root: Any = yaml.compose(checked(text), yaml.SafeLoader)
    key, listed = _find(root)
    if isinstance(listed, yaml.SequenceNode) and listed.value:
        if listed.flow_style:
            raise SetupError(_NO_PLACE)
        hyphen = next(_tokens(text, listed, yaml.BlockEntryToken)).start_mark.column
        last = _end_of_last_entry(text, listed)
        return _after_line(text, last, _block(entries, hyphen), deeper_than=hyphen)
    if key and listed:  # It is null, or [].
        start, end = listed.start_mark.index, listed.end_mark.index
        if "#" in text[start:end]:
            raise SetupError(_NO_PLACE)
        place, _, added = _after_line(text, end, _block(entries, key.start_mark.column + 2))
        return len(text[:start].rstrip(" ")), place, text[end:place].replace("\r\n", "\n") + added
    indent = root.start_mark.column if isinstance(root, yaml.MappingNode) else 0
    closing = [
        token.start_mark.index for token in yaml.scan(text) if isinstance(token, yaml.DocumentEndToken)
    ]
    place = closing[0] if closing else len(text)
    lines = f"{' ' * indent}{EXEMPTIONS}:\n{_block(entries, indent + 2)}"
    return place, place, _on_a_new_line(text, place, lines)


def _find(root: Any) -> tuple[Any, Any]:
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    return next((pair for pair in reversed(pairs) if pair[0].value == EXEMPTIONS), (None, None))


def _tokens(text: str, node: Any, *kinds: type) -> Iterator[Any]:
    inside = range(node.start_mark.index, node.end_mark.index)
    return (each for each in yaml.scan(text) if isinstance(each, kinds) and each.start_mark.index in inside)


def _end_of_last_entry(text: str, listed: Any) -> int:
    """By its tokens: a block's node runs on to the next key, and an alias has the place of its anchor."""
    ends = _tokens(text, listed, yaml.ScalarToken, yaml.AliasToken, yaml.FlowMappingEndToken, yaml.ValueToken)
    return max(int(token.end_mark.index) for token in ends)


def _after_line(text: str, index: int, lines: str, deeper_than: int = sys.maxsize) -> tuple[int, int, str]:
    """Comments that are indented further than the hyphen belong to the entry above them."""
    following = text[index:].splitlines(keepends=True)
    if following and text[index - 1] not in "\r\n":
        index += len(following.pop(0))
    for line in following:
        if not line.lstrip(" ").startswith("#") or line.index("#") <= deeper_than:
            break
        index += len(line)
    return index, index, _on_a_new_line(text, index, lines)


def _on_a_new_line(text: str, index: int, lines: str) -> str:
    return lines if text[:index][-1:] in ("", "\r", "\n", "\ufeff") else f"\n{lines}"


def _block(entries: Sequence[Entry], indent: int) -> str:
    return "".join(" " * indent + line for line in _dumped(list(entries)).splitlines(keepends=True))


def _dumped(value: Any) -> str:
    # Anchors for the date that the entries share would clash with those of the next run.
    plain = type("Dumper", (yaml.SafeDumper,), {"ignore_aliases": lambda self, data: True})
    return str(yaml.dump(value, Dumper=plain, sort_keys=False, allow_unicode=True, width=sys.maxsize))
