"""Works out the config that the Pulumi CLI passes to a program, without running the CLI.

What the CLI would refuse is refused here first, with a line and a fix.
"""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from eks_platform_core.keys import Key, format_key, walk
from eks_platform_core.project_files import effective_config, key_steps, qualified_key
from eks_platform_core.redact import shown_key
from eks_platform_core.yaml_reader import mapping_entries

from ..errors import SetupError, StackFileError
from .declarations import declaration_fault, value_fault
from .scalars import as_json_value, scalar
from .stack_file import StackFile, ciphertext_in, placeholder
from .yaml_file import YamlFile

_TYPED_IN_A_PATH = re.compile(r"true|false|0|[-+]?[1-9][0-9]{0,17}")


class PassedConfig(NamedTuple):
    values: dict[str, str]
    """Each value is text, or JSON if it has structure. A placeholder stands for each secret."""
    secret_keys: list[str]


class _Secret(str):
    pass


def passed_config(file: StackFile, project: YamlFile, file_name: str, project_file_name: str) -> PassedConfig:
    name = str(project.data["name"])
    stack_reader, project_reader = _Reader(file_name), _Reader(project_file_name, is_project_file=True)
    stated = {
        qualified_key(key, name): stack_reader.value(node, qualified_key(key, name))
        for key, _, node in stack_reader.config(file)
    }
    stated |= {key: _Secret(value) for key, value in file.missing_secrets().items()}

    entries, lines = {}, {}
    for key, key_node, node in project_reader.config(project):
        entry = project_reader.value(node, key)
        is_own = qualified_key(key, name).startswith(f"{name}:")
        if fault := declaration_fault(scalar(node) if isinstance(node, ScalarNode) else entry, is_own):
            raise project_reader.error(key_node, f"{_shown(key)} {fault}")
        entries[key] = entry if isinstance(entry, dict) else {"value": entry}
        lines[key] = key_node.start_mark.line + 1

    config = effective_config(name, {key: _coerced(key, entry) for key, entry in entries.items()}, stated)
    values, stated_values = dict(walk(config)), dict(walk(stated))
    for key, entry in entries.items():
        path = key_steps(qualified_key(key, name))
        if fault := _path_fault(path, stated_values) or _declared_fault(entry, path, values):
            raise StackFileError(f"{project_file_name}:{lines[key]}: {_shown(key)} {fault} in {file_name}.")
    return PassedConfig(
        {key: _text(value) for key, value in sorted(config.items())},
        sorted(key for key, value in config.items() if _holds_secret(value)),
    )


@dataclass(frozen=True)
class _Reader:
    file_name: str
    is_project_file: bool = False

    def config(self, file: YamlFile) -> Iterator[tuple[str, Node, Node]]:
        _, config = mapping_entries(file.nodes()).get("config", (None, None))
        for key, (key_node, node) in self._entries(config).items():
            if qualified_key(key, "").count(":") > 1:
                fault = f"{_shown(key)} has more than one colon. Write a key as NAMESPACE:NAME."
                raise self.error(key_node, fault)
            yield key, key_node, node

    def value(self, node: Node, key: str) -> Any:
        if isinstance(node, SequenceNode):
            return [self.value(item, key) for item in node.value]
        if isinstance(node, ScalarNode):
            value = scalar(node)
            is_too_large = isinstance(value, int) and value >= 2**63
            if is_too_large or (isinstance(value, float) and not math.isfinite(value)):
                raise self.error(node, "YAML reads this as a number that Pulumi cannot hold. Use quotes.")
            return as_json_value(value, self.is_project_file)
        if not self.is_project_file and (ciphertext := ciphertext_in(node)):
            return _Secret(placeholder(key, ciphertext.value))
        entries = self._entries(node).items()
        return {self._name(key_node): self.value(item, name) for name, (key_node, item) in entries}

    def error(self, node: Node, fault: str) -> Exception:
        kind = SetupError if self.is_project_file else StackFileError
        return kind(f"{self.file_name}:{node.start_mark.line + 1}: {fault}")

    def _entries(self, node: Node | None) -> dict[str, tuple[Node, Node]]:
        pairs = node.value if isinstance(node, MappingNode) else ()
        for count, (key, value) in enumerate(pair for pair in pairs if pair[0].tag.endswith(":merge")):
            sources = value.value if isinstance(value, SequenceNode) else [value]
            if count or not all(isinstance(source, MappingNode) for source in sources):
                raise self.error(key, "`<<` stands once, and takes mappings. Write it like <<: [*a, *b].")
        return mapping_entries(node)

    def _name(self, node: Node) -> str:
        if not isinstance(node, ScalarNode):
            raise self.error(
                node, "a key is a list or a mapping. Put text that starts with { or [ in quotes."
            )
        name = self.value(node, "")
        if self.is_project_file and not isinstance(scalar(node), str):
            raise self.error(node, "in the project file, a key must be text. Put it in quotes.")
        return "<nil>" if name is None else _text(name)


def _coerced(key: str, entry: dict[str, Any]) -> dict[str, Any]:
    """At a path, Pulumi turns text into a boolean or an integer if it can, even if it is in quotes."""
    if len(key_steps(qualified_key(key, ""))) == 1:
        return entry
    return {
        field: json.loads(value.removeprefix("+"))
        if isinstance(value, str) and _TYPED_IN_A_PATH.fullmatch(value)
        else value
        for field, value in entry.items()
    }


def _path_fault(path: Key, stated: dict[Key, Any]) -> str | None:
    for length in range(2, len(path)):
        kind, name = (list, "list") if isinstance(path[length], int) else (dict, "mapping")
        if not isinstance(stated.get(path[:length]), kind | None):
            return f"leads through {_shown(format_key(path[:length]))}. Make that a {name}"
    return None


def _declared_fault(entry: dict[str, Any], path: Key, values: dict[Key, Any]) -> str | None:
    if path not in values:
        has_default = entry.get("default", entry.get("value")) is not None
        return None if has_default else "is declared with no default. Set it"
    value = values[path]
    return value_fault(entry, value if isinstance(value, dict | list) else _text(value), _holds_secret(value))


def _holds_secret(value: Any) -> bool:
    return any(isinstance(item, _Secret) for _, item in walk([value]))


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def _shown(key: str) -> str:
    return ":".join(map(shown_key, key.split(":")))
