"""The checks that come before any YAML is loaded."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

import yaml

from .redact import shown_key

DEEPEST = 100
MOST_REPEATED = 512 * 1024
FAST_LOADER: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

Text = TypeVar("Text", bound=str | bytes)


class RefusedYaml(yaml.YAMLError):
    """Its text follows the name of what was read, and gives the fix."""


class TooDeep(RefusedYaml):
    def __str__(self) -> str:
        return f"nests too deeply, or an anchor holds itself. Keep to {DEEPEST} levels"


class TooRepetitive(RefusedYaml):
    def __str__(self) -> str:
        return f"has aliases that expand to over {MOST_REPEATED // 1024} KiB. Use fewer"


class RepeatedKey(RefusedYaml):
    """A loader would keep the last, and drop the first without a word."""

    def __init__(self, key: str, place: str = "") -> None:
        super().__init__(f"has the key {shown_key(key)} twice{place}. Keep one")


@dataclass
class _Node:
    """Its size and depth count its aliases as expanded."""

    size: int = 1
    depth: int = 0
    is_open: bool = False
    text: str | None = None
    """Of a scalar."""
    is_mapping: bool = False
    children: int = 0
    keys: set[str] = field(default_factory=set)


def checked(text: Text, loader: Any = yaml.SafeLoader, *, unique_keys: bool = True) -> Text:
    """Returns `text` if `loader` can load it safely and whole.

    This reads events alone: composing overflows the C stack, and each walk of the result expands the aliases.
    """
    anchors: dict[str | None, _Node] = {}
    holders = [_Node()]
    repeated = 0
    for event in yaml.parse(text, loader):
        if isinstance(event, yaml.CollectionStartEvent):
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            node = anchors[event.anchor] = _Node(depth=1, is_open=True, is_mapping=is_mapping)
            holders.append(node)
            if len(holders) - 1 > DEEPEST:
                raise TooDeep
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            node = holders.pop()
            node.is_open = False
        elif isinstance(event, yaml.ScalarEvent):
            node = anchors[event.anchor] = _Node(1 + len(event.value), text=event.value)
        elif isinstance(event, yaml.AliasEvent):
            node = anchors.get(event.anchor, _Node())  # The loader names an undefined one.
            if node.is_open or len(holders) - 1 + node.depth > DEEPEST:
                raise TooDeep
            if (repeated := repeated + node.size) > MOST_REPEATED:
                raise TooRepetitive
        else:
            continue
        holder = holders[-1]
        is_key = holder.is_mapping and holder.children % 2 == 0
        if unique_keys and is_key and node.text is not None and node.text != "<<":
            if node.text in holder.keys:
                mark: Any = event.start_mark
                raise RepeatedKey(node.text, f", the second time at line {mark.line + 1}")
            holder.keys.add(node.text)
        holder.children += 1
        holder.size += node.size
        holder.depth = max(holder.depth, node.depth + 1)
    return text


def mapping_entries(node: yaml.Node | None) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """Returns the nodes of each key and its value, with those that `<<` brings in. A non-mapping has none."""
    inherited: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    own = {}
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if key.tag.endswith(":merge"):
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                inherited = mapping_entries(source) | inherited
        else:
            own[str(key.value)] = key, value
    return inherited | own
