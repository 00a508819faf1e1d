"""Reads offline.yaml, which gives the answers to look-ups and the outputs of resources.

Each scalar is read as the SDK types its field, so that `version: 1.30` and an account id keep their digits.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from eks_platform_core.keys import nearest
from eks_platform_core.yaml_reader import RefusedYaml, checked, mapping_entries

from ..errors import SetupError
from .standins.manifests import documents
from .standins.sdk import Sdks, Shape
from .standins.values import Invalid, Properties

FILE = "offline.yaml"
_SECTIONS = {
    "invokes": ("look-up", "aws:eks/getCluster:getCluster"),
    "outputs": ("resource type", "aws:sqs/queue:Queue"),
}
_KIND_NAMES = {"number": "a number", "flag": "true or false", "list": "a list", "text": "text"}
_FLAGS = yaml.SafeLoader.bool_values


@dataclass(frozen=True)
class Answers:
    invokes: dict[str, Properties] = field(default_factory=dict)
    outputs: dict[str, Properties] = field(default_factory=dict)


def read_answers(folder: Path, sdks: Sdks) -> Answers:
    if (folder / "offline.yml").exists():
        raise SetupError(f"offline.yml is not read. Rename it to {FILE}.")
    if not (folder / FILE).exists():
        return Answers()
    try:
        root = yaml.compose(checked((folder / FILE).read_bytes()), yaml.SafeLoader)
        return Answers(**{key.value: _section(key, node, sdks) for key, node in _pairs(root, "the file")})
    except yaml.reader.ReaderError:
        raise SetupError(f"{FILE} is not UTF-8 text. Save it in that encoding.") from None
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = "Indent with plain spaces, and quote text that holds a colon or a bracket"
        raise SetupError(f"{FILE} is not valid YAML at line {line}. {fix}.") from None
    except RefusedYaml as error:
        raise SetupError(f"{FILE} {error}.") from None


def _section(name: Node, node: Node, sdks: Sdks) -> dict[str, Properties]:
    if name.value not in _SECTIONS:
        raise _unknown_key(name, "", _SECTIONS)
    answers = {}
    for token, answer in _pairs(node, name.value):
        fields, path = sdks.outputs(token.value), f"{name.value}.{token.value}"
        if not fields or token.value.rpartition(":")[2].startswith("get") != (name.value == "invokes"):
            noun, example = _SECTIONS[name.value]
            fix = f"Spell it as the report does, in the form {example}"
            raise _error(token, path, f"is no {noun} of an installed SDK. {fix}")
        answers[token.value] = _block(answer, fields, path)
    return answers


def _value(node: Node, shape: Shape, path: str) -> Any:
    if _is_null(node):
        return None
    match shape.kind:
        case "block":
            return _block(node, shape.fields, path)
        case "map" if shape.item:
            return {key.value: _value(v, shape.item, f"{path}.{key.value}") for key, v in _pairs(node, path)}
        case "list" if shape.item and isinstance(node, SequenceNode):
            return [_value(item, shape.item, f"{path}[{index}]") for index, item in enumerate(node.value)]
        case "text" if isinstance(node, ScalarNode):
            return node.value
        case "flag" if isinstance(node, ScalarNode) and node.value.lower() in _FLAGS:
            return _FLAGS[node.value.lower()]
        case "number" if isinstance(node, ScalarNode) and (number := _number(node.value)) is not None:
            return number
        case "resource":
            raise _error(node, path, "refers to a resource. Give its outputs under that resource's own type")
        case "any" | "other":
            try:
                return documents(yaml.serialize(node), path)[0]
            except Invalid:
                raise _error(node, path, "is not plain data. Remove its tags and anchors") from None
    fix = "Put JSON in single quotes" if shape.kind == "text" else "Correct it"
    raise _error(node, path, f"must be {_KIND_NAMES[shape.kind]}. {fix}")


def _block(node: Node, fields: dict[str, Shape], path: str) -> Properties:
    block = {}
    for key, value in _pairs(node, path):
        if key.value not in fields:
            raise _unknown_key(key, f"{path}.", fields)
        block[key.value] = _value(value, fields[key.value], f"{path}.{key.value}")
    return block


def _pairs(node: Node | None, path: str) -> list[tuple[Node, Node]]:
    if node is None or _is_null(node):
        return []
    if not isinstance(node, MappingNode) or not all(isinstance(key, ScalarNode) for key, _ in node.value):
        raise _error(node, path, "must be a mapping. Write it as `key: value`, with a space after the colon")
    return list(mapping_entries(node).values())


def _is_null(node: Node) -> bool:
    return str(node.tag).endswith(":null")


def _number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None


def _unknown_key(key: Node, prefix: str, known: Collection[str]) -> SetupError:
    suggestion = nearest(key.value, known)
    fix = f"Write {suggestion}" if suggestion else f"Use one of: {', '.join(known)}"
    # Without a space after its colon, a key runs on into its value, which may be a secret.
    return _error(key, prefix + key.value.partition(":")[0], f"is not a known key. {fix}")


def _error(node: Node, path: str, text: str) -> SetupError:
    return SetupError(f"{FILE}, line {node.start_mark.line + 1}: {path} {text}.")
