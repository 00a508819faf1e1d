"""The lines on which the keys of a stack file or a project file stand."""

from collections.abc import Iterator
from typing import NamedTuple

from yaml import Node, SequenceNode

from eks_platform_core.keys import Key
from eks_platform_core.project_files import key_steps, qualified
from eks_platform_core.yaml_reader import mapping_entries


class KeyMatch(NamedTuple):
    """How near an entry of a file's config comes to a key."""

    named: int
    """The steps of the key that are in the entry's own name."""
    reached: int
    line: int


def key_matches(root: Node | None, key: Key, project: str, paths: bool) -> Iterator[KeyMatch]:
    """With `paths` an entry's name may be `eks-platform:cluster.version`, as in a project file."""
    for name, (line, node) in _children(dict(_children(root)).get("config", (0, None))[1]):
        whole = qualified(str(name), project)
        start = key_steps(whole) if paths else (whole,)
        if not start or key[: len(start)] != start:
            continue
        if paths:  # A project file has a mapping under one of these.
            held = dict(_children(node))
            node = next((held[each][1] for each in ("default", "value") if each in held), node)
        depth = len(start)
        while depth < len(key) and (child := dict(_children(node)).get(key[depth])):
            (line, node), depth = child, depth + 1
        yield KeyMatch(len(start), depth, line)


def _children(node: Node | None) -> Iterator[tuple[str | int, tuple[int, Node]]]:
    """Yields each child's name, with its line and its node."""
    if isinstance(node, SequenceNode):
        yield from ((index, (item.start_mark.line + 1, item)) for index, item in enumerate(node.value))
    for name, (key, value) in mapping_entries(node).items():
        yield name, (key.start_mark.line + 1, value)
