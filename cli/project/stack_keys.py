"""Finds the line of a key in a stack file or a project file."""

from collections.abc import Iterator
from typing import NamedTuple

from yaml import Node, SequenceNode

from eks_platform_core.keys import Key
from eks_platform_core.project_files import key_steps, qualified_key
from eks_platform_core.yaml_reader import mapping_entries


class KeyMatch(NamedTuple):
    """How much of a key one entry of a file's config matches."""

    named: int
    """The number of the key's steps that are in the entry's name."""
    reached: int
    line: int


def key_matches(root: Node | None, key: Key, project: str, paths: bool) -> Iterator[KeyMatch]:
    """With `paths` an entry's name may be `eks-platform:cluster.version`, as in a project file."""
    _, config = _children(root).get("config", (0, None))
    for name, (line, node) in _children(config).items():
        full_name = qualified_key(str(name), project)
        start = key_steps(full_name) if paths else (full_name,)
        if not start or key[: len(start)] != start:
            continue
        if paths:  # A project file has a mapping under one of these.
            fields = _children(node)
            node = next((fields[field][1] for field in ("default", "value") if field in fields), node)
        depth = len(start)
        while depth < len(key) and (child := _children(node).get(key[depth])):
            (line, node), depth = child, depth + 1
        yield KeyMatch(len(start), depth, line)


def _children(node: Node | None) -> dict[str | int, tuple[int, Node]]:
    """Returns each child's line and node, by its name or index."""
    if isinstance(node, SequenceNode):
        return {index: (item.start_mark.line + 1, item) for index, item in enumerate(node.value)}
    return {name: (key.start_mark.line + 1, value) for name, (key, value) in mapping_entries(node).items()}
