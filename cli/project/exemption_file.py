"""Adds entries to a stack's exemption file, keeping its existing bytes, which no YAML dumper promises."""

import contextlib
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import yaml

from eks_platform_core.exemptions import EXEMPTIONS
from eks_platform_core.yaml_reader import checked

from ..errors import SetupError

Entry = Mapping[str, Any]
_BAD_LAYOUT = f"Its layout has no place for a new entry. Write `{EXEMPTIONS}:` as a list with hyphens."


def entries_in(content: bytes | str) -> list[Entry]:
    """Reads a file that the pack has accepted. Like the pack, it collapses runs of whitespace."""
    entries = (yaml.safe_load(checked(content)) or {}).get(EXEMPTIONS) or []
    return [{key: " ".join(str(value).split()) for key, value in entry.items()} for entry in entries]


def entry_lines(content: bytes) -> list[int]:
    try:
        _, sequence = _exemptions_pair(yaml.compose(checked(content), yaml.SafeLoader))
    except yaml.YAMLError:
        return []
    entries = sequence.value if isinstance(sequence, yaml.SequenceNode) else []
    return [entry.start_mark.line + 1 for entry in entries]


def append_entries(content: bytes, entries: Sequence[Entry]) -> bytes:
    encoding = yaml.reader.Reader(content).encoding or "utf-8"
    text = content.decode(encoding)
    start, end, added = _splice(text, entries)
    newline = match[0] if (match := re.search(r"\r\n|\r|\n", text)) else "\n"
    result = text[:start] + added.replace("\n", newline) + text[end:]
    with contextlib.suppress(yaml.YAMLError, AttributeError):
        if entries_in(result) == entries_in(text) + entries_in(_dump({EXEMPTIONS: list(entries)})):
            return result.encode(encoding)
    raise SetupError(_BAD_LAYOUT)


def _splice(text: str, entries: Sequence[Entry]) -> tuple[int, int, str]:
    """Returns the start and end of the span to replace, and the new text."""
    root: Any = yaml.compose(checked(text), yaml.SafeLoader)
    key, sequence = _exemptions_pair(root)
    if isinstance(sequence, yaml.SequenceNode) and sequence.value:
        if sequence.flow_style:
            raise SetupError(_BAD_LAYOUT)
        hyphen = next(_tokens(text, sequence, yaml.BlockEntryToken)).start_mark.column
        last = _end_of_last_entry(text, sequence)
        return _after_line(text, last, _block(entries, hyphen), deeper_than=hyphen)
    if key and sequence:  # It is null, or [].
        start, end = sequence.start_mark.index, sequence.end_mark.index
        if "#" in text[start:end]:
            raise SetupError(_BAD_LAYOUT)
        index, _, added = _after_line(text, end, _block(entries, key.start_mark.column + 2))
        return len(text[:start].rstrip(" ")), index, text[end:index].replace("\r\n", "\n") + added
    indent = root.start_mark.column if isinstance(root, yaml.MappingNode) else 0
    end_markers = [token for token in yaml.scan(text) if isinstance(token, yaml.DocumentEndToken)]
    index = end_markers[0].start_mark.index if end_markers else len(text)
    lines = f"{' ' * indent}{EXEMPTIONS}:\n{_block(entries, indent + 2)}"
    return index, index, _on_a_new_line(text, index, lines)


def _exemptions_pair(root: Any) -> tuple[Any, Any]:
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    return next((pair for pair in reversed(pairs) if pair[0].value == EXEMPTIONS), (None, None))


def _tokens(text: str, node: Any, *kinds: type) -> Iterator[Any]:
    span = range(node.start_mark.index, node.end_mark.index)
    return (token for token in yaml.scan(text) if isinstance(token, kinds) and token.start_mark.index in span)


def _end_of_last_entry(text: str, sequence: Any) -> int:
    """Uses tokens, since a block's node extends to the next key, and an alias has its anchor's position."""
    kinds = yaml.ScalarToken, yaml.AliasToken, yaml.FlowMappingEndToken, yaml.ValueToken
    return max(int(token.end_mark.index) for token in _tokens(text, sequence, *kinds))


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
    return "".join(" " * indent + line for line in _dump(list(entries)).splitlines(keepends=True))


def _dump(value: Any) -> str:
    # Anchors for the date that the entries share would clash with those of the next run.
    dumper = type("Dumper", (yaml.SafeDumper,), {"ignore_aliases": lambda self, data: True})
    return str(yaml.dump(value, Dumper=dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize))
