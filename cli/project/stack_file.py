"""Read a stack file, and write the copy that an offline run uses.

The copy is made from YAML nodes, not from Python values, so each scalar keeps the text and the
quoting that the user gave it. The Pulumi CLI then reads `1.30` or `012345678901` as it always would.
"""

import base64
import functools
import hashlib
import json
import uuid
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from eks_platform_core.keys import as_mapping, at
from eks_platform_core.project_files import effective_config, qualified_key
from eks_platform_core.yaml_reader import RepeatedKey, mapping_entries

from ..errors import StackFileError
from .scalars import scalar
from .yaml_file import YamlFile

CONFIG_LIMIT = 128 * 1024
TOO_LARGE = (
    "The stack's config is over 128 KiB. Pulumi passes all of it in one environment variable, which Linux "
    "caps at that size. Move long lists and values into Python, or split the stack."
)

# These name a key service or Pulumi ESC, and an offline run reaches neither.
_REPLACED_KEYS = ("encryptionsalt", "encryptedkey", "secretsprovider", "environment")
_STRING, _MAPPING = "tag:yaml.org,2002:str", "tag:yaml.org,2002:map"
_ESCAPED_BY_GO = {ord(letter): f"\\u{ord(letter):04x}" for letter in "<>&\u2028\u2029"}
_SECRETS_MARGIN = 512

Encrypt = Callable[[Collection[str]], Mapping[str, str]]


@dataclass(frozen=True)
class StackFile(YamlFile):
    project: YamlFile | None = None
    """Pulumi.yaml, whose config the stack inherits."""

    @classmethod
    def parse(cls, text: str, name: str = "The stack file") -> Self:
        if len(text) > 16 * CONFIG_LIMIT:
            raise StackFileError(TOO_LARGE)
        file = super().parse(text, name)
        if not isinstance(file.data.get("config") or {}, dict):
            raise StackFileError(f"{name} must be a mapping, with the settings as a mapping under `config:`.")
        return file

    def __post_init__(self) -> None:
        if _environment_size(self.config) > CONFIG_LIMIT:
            raise StackFileError(TOO_LARGE)

    def of(self, project: YamlFile | None) -> "StackFile":
        return StackFile(self.text, self.data, project)

    @functools.cached_property
    def config(self) -> dict[str, Any]:
        """The config, with scalars as text. With a project, it has the keys that the program gets."""
        config = self.data.get("config")
        if self.project:
            try:
                return effective_config(self._project_name, self.project.data.get("config"), config)
            except RepeatedKey as error:
                raise StackFileError(f"The stack file {error}.") from None
        return as_mapping(config)

    def offline_copy(self, salt: str, encrypt: Encrypt, secrets: Mapping[str, str], fill: bool = True) -> str:
        """Re-encrypts the file with the offline key. Sets `secrets`, and with `fill` the missing ones."""
        root = self.nodes()
        pairs = [(_text(key), node) for key, node in self._config_in(root).items() if key not in secrets]
        config = MappingNode(_MAPPING, pairs)
        root.value = [pair for pair in root.value if pair[0].value not in (*_REPLACED_KEYS, "config")]
        root.value += [(_text("encryptionsalt"), _text(salt)), (_text("config"), config)]

        ciphertexts = _collect_ciphertexts(root, "", set())
        for key, value in {**(self.missing_secrets() if fill else {}), **secrets}.items():
            ciphertexts.append((node := _text(""), value))
            secure = MappingNode(_MAPPING, [(_text("secure"), node)], flow_style=False)
            config.value.append((_text(key), secure))
        encrypted = encrypt({value for _, value in ciphertexts})
        for node, value in ciphertexts:
            node.tag, node.value = _STRING, encrypted[value]
        return str(yaml.serialize(root, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), width=2**30))

    @property
    def _project_name(self) -> str:
        return str(self.project.data.get("name")) if self.project else ""

    def _config_in(self, root: Node) -> dict[str, Node]:
        config = _children(_children(root).get("config"))
        return (
            {qualified_key(k, self._project_name): v for k, v in config.items()} if self.project else config
        )

    def _has(self, path: str | None) -> bool:
        parent, _, name = (path or "").rpartition(".")
        return name in as_mapping(at(self.config, parent) if parent else self.config)

    def missing_secrets(self) -> dict[str, str]:
        """Returns placeholders for required secrets. The program generates or ignores the others."""
        return {
            key: placeholder(key, "")
            for key, schema in key_schemas().items()
            if self._has(schema.get("x-needed-with"))
            and not self._has(schema.get("x-not-with"))
            and key not in self.config
        }


@functools.cache
def stack_schema() -> dict[str, Any]:
    return dict(json.loads((Path(__file__).parents[1] / "stack.schema.json").read_bytes()))


def key_schemas() -> dict[str, dict[str, Any]]:
    return dict(stack_schema()["properties"]["config"]["properties"])


def _children(node: Node | None) -> dict[str, Node]:
    return {name: value for name, (_, value) in mapping_entries(node).items()}


def placeholder(key: str, ciphertext: str) -> str:
    """Returns a value of the form that the key needs, which changes when the ciphertext does."""
    digest = hashlib.sha256(f"{key}\n{ciphertext}".encode()).digest()
    form = key_schemas().get(key, {}).get("x-form")
    if form == "uuid":
        return str(uuid.UUID(bytes=digest[:16], version=4))
    if form == "base64":
        return base64.b64encode(digest).decode()
    return f"placeholder-{digest.hex()[:16]}"


def _text(value: str) -> ScalarNode:
    return ScalarNode(_STRING, value, style='"')


def _environment_size(config: Mapping[str, Any]) -> int:
    """Pulumi encodes each object as JSON, and then the whole as JSON again.

    This errs on the large side, because a recent Pulumi hangs when the pack cannot start for its config.
    """

    def encoded(value: Any) -> str:
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False).translate(_ESCAPED_BY_GO)

    passed = {key: value if isinstance(value, str) else encoded(value) for key, value in config.items()}
    return len(f"PULUMI_CONFIG={encoded(passed)}".encode()) + _SECRETS_MARGIN


def ciphertext_in(mapping: Node) -> ScalarNode | None:
    """Pulumi takes a mapping for an encrypted value if its only entry is `secure`, with text."""
    if len(mapping.value) != 1:
        return None
    ((key, value),) = mapping.value
    is_text = isinstance(value, ScalarNode) and isinstance(scalar(value), str)
    return value if key.value == "secure" and is_text else None


def _collect_ciphertexts(node: Node, key: str, seen: set[int]) -> list[tuple[ScalarNode, str]]:
    """Sets block style, where no plain scalar needs quotes. Returns ciphertexts with their placeholders."""
    if id(node) in seen or not isinstance(node, MappingNode | SequenceNode):
        return []
    seen.add(id(node))
    node.flow_style = False
    if isinstance(node, SequenceNode):
        return [pair for item in node.value for pair in _collect_ciphertexts(item, key, seen)]
    if ciphertext := ciphertext_in(node):
        return [(ciphertext, placeholder(key, ciphertext.value))]
    return [pair for name, value in node.value for pair in _collect_ciphertexts(value, str(name.value), seen)]
