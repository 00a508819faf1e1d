"""A stack file or a project file as data in which every scalar is the text that the user wrote."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml
from yaml import Node, ScalarNode, SequenceNode

from eks_platform_core.yaml_reader import FAST_LOADER, RefusedYaml, checked, mapping_entries

from ..errors import SetupError, StackFileError


@dataclass(frozen=True)
class YamlFile:
    text: str
    data: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.parse(path.read_text(encoding="utf-8-sig"), path.name)
        except UnicodeDecodeError:
            raise StackFileError(f"{path.name} is not UTF-8. Save it in that encoding.") from None
        except OSError as error:
            raise SetupError(f"Cannot read {path}: {error.strerror}.") from None

    @classmethod
    def parse(cls, text: str, name: str) -> Self:
        try:
            root = yaml.compose(checked(text, FAST_LOADER), FAST_LOADER)
            data = {} if root is None else _to_data(root)
        except RefusedYaml as error:
            raise StackFileError(f"{name} {error}.") from None
        except yaml.YAMLError as error:
            # Not the error's own text, which quotes the line, and so perhaps a secret.
            mark = getattr(error, "problem_mark", None)
            position = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
            problem = getattr(error, "problem", None) or getattr(error, "reason", "")
            hint = _whitespace_hint(text, mark.line) if mark else ""
            raise StackFileError(f"{name} is not valid YAML{position}: {problem}.{hint}") from None
        if not isinstance(data, dict):
            raise StackFileError(f"{name} must be a mapping, with the settings as a mapping under `config:`.")
        return cls(text, data)

    def nodes(self) -> Any:
        """Returns a new tree, which the caller may edit. Each scalar keeps its text and quoting."""
        return yaml.compose(self.text, FAST_LOADER) or yaml.MappingNode("tag:yaml.org,2002:map", [])


def _whitespace_hint(text: str, line: int) -> str:
    """Checks the previous line too, since the parser may fail one line late."""
    for number, content in list(enumerate(text.split("\n"), 1))[max(line - 1, 0) : line + 1]:
        for character, name in ("\t", "tab"), ("\xa0", "no-break space"):
            if character in content:
                return f" Line {number} holds a {name}: use plain spaces."
    return ""


def _to_data(node: Node) -> Any:
    if isinstance(node, ScalarNode):
        return None if node.tag.endswith(":null") else node.value
    if isinstance(node, SequenceNode):
        return [_to_data(item) for item in node.value]
    return {name: _to_data(value) for name, (_, value) in mapping_entries(node).items()}
