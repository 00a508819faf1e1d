"""The stack file and the project file as they were written, for what Pulumi drops or alters on the way."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pulumi
import yaml

from eks_platform_core import project_files
from eks_platform_core.yaml_reader import FAST_LOADER, RefusedYaml, checked, mapping_entries


class RawKey(str):
    node: yaml.Node

    def __new__(cls, node: yaml.Node) -> "RawKey":
        key = super().__new__(cls, node.value)
        key.node = node
        return key


@dataclass(frozen=True)
class RawConfig:
    """Each file is a tree of dicts and lists, with `RawKey` keys and `yaml.ScalarNode` values."""

    project: dict[str, Any] = field(default_factory=dict)
    stack: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()  # About files that Pulumi does not read.

    @classmethod
    def find(cls, folder: Path, project: str, stack: str) -> "RawConfig":
        """The program runs in the project's folder, or below it where the project file has `main`."""
        path = next(filter(None, map(project_files.project_file, (folder, *folder.parents))), None)
        if not path:
            return cls()
        tree = _read(path)
        settings = {key: node.value for key, node in tree.items() if isinstance(node, yaml.ScalarNode)}
        if settings.get("name", project) != project:
            return cls()
        stack_tree = _read(project_files.stack_file(path, settings, stack))
        try:
            project_files.effective_config(project, None, stack_tree.get("config"))
        except RefusedYaml as error:
            raise pulumi.RunError(f"The stack file {error}.") from None
        return cls(tree, stack_tree, tuple(project_files.unread_files(path, settings, stack)))


def scalars(value: object) -> Iterator[yaml.ScalarNode]:
    """An alias yields the same node object as its anchor."""
    if isinstance(value, yaml.ScalarNode):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from scalars(item)


def _read(path: Path) -> dict[str, Any]:
    try:
        tree = _tree(yaml.compose(checked(path.read_bytes(), FAST_LOADER), FAST_LOADER))
    except RefusedYaml as error:
        raise pulumi.RunError(f"{path.name} {error}.") from None
    except (OSError, yaml.YAMLError):  # The file may be elsewhere, and Pulumi's parser is the more lenient.
        return {}
    return tree if isinstance(tree, dict) else {}


def _tree(node: yaml.Node | None) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [_tree(item) for item in node.value]
    if not isinstance(node, yaml.MappingNode):
        return node
    return {RawKey(key): _tree(value) for key, value in mapping_entries(node).values()}
