"""The checks that come before any YAML is loaded."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

import yaml

from .redact import shown_key

MAX_DEPTH = 100
MAX_ALIAS_BYTES = 512 * 1024
FAST_LOADER: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAGS_OF_OTHER_TYPES = (":int", ":float", ":bool", ":null", ":timestamp")
_RESOLVER: Any = yaml.resolver.Resolver()

Text = TypeVar("Text", bound=str | bytes)


class RefusedYaml(yaml.YAMLError):
    """The message follows the name of what was read, and gives the fix."""


class TooDeep(RefusedYaml):
    def __str__(self) -> str:
        return f"nests too deeply, or an anchor holds itself. Keep to {MAX_DEPTH} levels"


class TooManyAliases(RefusedYaml):
    def __str__(self) -> str:
        return f"has aliases that expand to over {MAX_ALIAS_BYTES // 1024} KiB. Use fewer"


class RepeatedKey(RefusedYaml):
    """A loader would silently keep only the last value."""

    def __init__(self, key: str, detail: str = "") -> None:
        super().__init__(f"has the key {shown_key(key)} twice{detail}. Keep one")


@dataclass
class _Node:
    """Its size and depth count its aliases as expanded."""

    size: int = 1
    depth: int = 0
    is_open: bool = False
    scalar: str | None = None
    is_mapping: bool = False
    children: int = 0
    keys: set[str] = field(default_factory=set)


def checked(text: Text, loader: Any = yaml.SafeLoader, *, unique_keys: bool = True) -> Text:
    """Returns `text` if `loader` can load it safely and whole.

    This reads events alone: composing overflows the C stack, and each walk of the result expands the aliases.
    """
    anchors: dict[str | None, _Node] = {}
    stack = [_Node()]
    expanded = 0
    for event in yaml.parse(text, loader):
        if isinstance(event, yaml.CollectionStartEvent):
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            node = anchors[event.anchor] = _Node(depth=1, is_open=True, is_mapping=is_mapping)
            stack.append(node)
            if len(stack) - 1 > MAX_DEPTH:
                raise TooDeep
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            node = stack.pop()
            node.is_open = False
        elif isinstance(event, yaml.ScalarEvent):
            node = anchors[event.anchor] = _Node(1 + len(event.value), scalar=event.value)
        elif isinstance(event, yaml.AliasEvent):
            node = anchors.get(event.anchor, _Node())  # The loader reports an undefined alias.
            if node.is_open or len(stack) - 1 + node.depth > MAX_DEPTH:
                raise TooDeep
            if (expanded := expanded + node.size) > MAX_ALIAS_BYTES:
                raise TooManyAliases
        else:
            continue
        parent = stack[-1]
        is_key = parent.is_mapping and parent.children % 2 == 0
        if unique_keys and is_key and node.scalar is not None and node.scalar != "<<":
            if node.scalar in parent.keys:
                mark: Any = event.start_mark
                raise RepeatedKey(node.scalar, f", the second time at line {mark.line + 1}")
            parent.keys.add(node.scalar)
        parent.children += 1
        parent.size += node.size
        parent.depth = max(parent.depth, node.depth + 1)
    return text


def is_marked_as_text(node: yaml.ScalarNode) -> bool:
    """Whether quotes, a block style or a tag such as `!!str` keep a parser from guessing the type."""
    if node.tag.endswith(_TAGS_OF_OTHER_TYPES):
        return False
    return bool(node.style or node.tag != _RESOLVER.resolve(yaml.ScalarNode, node.value, (True, False)))


def mapping_entries(node: yaml.Node | None) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """Returns the nodes of each key and its value, with those that `<<` brings in. A non-mapping has none."""
    inherited: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    entries = {}
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if key.tag.endswith(":merge"):
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                inherited = mapping_entries(source) | inherited
        else:
            entries[str(key.value)] = key, value
    return inherited | entries
