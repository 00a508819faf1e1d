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
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from .errors import SetupError, StackFileError
from .standins.values import at

NAMESPACE = "eks-platform"
CONFIG_LIMIT = 128 * 1024
TOO_LARGE = (
    "The stack's config is over 128 KiB. Pulumi passes all of it in one environment variable, which Linux "
    "caps at that size. Move long lists and values into Python, or split the stack."
)

# These name a key service or Pulumi ESC, and an offline run reaches neither.
_REPLACED_KEYS = ("encryptionsalt", "encryptedkey", "secretsprovider", "environment")
_STRING, _MAPPING = "tag:yaml.org,2002:str", "tag:yaml.org,2002:map"
_SEQUENCE = "tag:yaml.org,2002:seq"
_PUBLIC = "publicAccessCidrs"
_DEEPEST = 100
_ESCAPED_BY_GO = {ord(letter): f"\\u{ord(letter):04x}" for letter in "<>&\u2028\u2029"}
_ROOM_FOR_SECRETS = 512
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

Encrypt = Callable[[Collection[str]], Mapping[str, str]]


@dataclass(frozen=True)
class StackFile:
    text: str
    data: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "StackFile":
        try:
            return cls.parse(path.read_text(encoding="utf-8-sig"), path.name)
        except UnicodeDecodeError:
            raise StackFileError(f"{path.name} is not UTF-8. Save it in that encoding.") from None
        except OSError as error:
            raise SetupError(f"Cannot read {path}: {error.strerror}.") from None

    @classmethod
    def parse(cls, text: str, name: str = "The stack file") -> "StackFile":
        if len(text) > 16 * CONFIG_LIMIT:
            raise StackFileError(TOO_LARGE)
        try:
            _check_depth(text)
            root = yaml.compose(text, _Loader)
            if root is not None and _expanded_size(root, {}) > 4 * CONFIG_LIMIT:
                raise StackFileError(TOO_LARGE)
            data = {} if root is None else _plain(root)
        except yaml.YAMLError as error:
            # Not the error's own text, which quotes the line, and so perhaps a secret.
            mark = getattr(error, "problem_mark", None)
            place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
            problem = getattr(error, "problem", None) or getattr(error, "reason", "")
            hint = _lookalike_spaces(text, mark.line) if mark else ""
            raise StackFileError(f"{name} is not valid YAML{place}: {problem}.{hint}") from None
        except RecursionError:
            raise StackFileError(f"{name} nests too deeply, or an anchor holds itself.") from None
        if not isinstance(data, dict) or not isinstance(data.get("config") or {}, dict):
            raise StackFileError(f"{name} must be a mapping, with the settings as a mapping under `config:`.")
        stack_file = cls(text, data)
        if _passed_size(stack_file.config) > CONFIG_LIMIT:
            raise StackFileError(TOO_LARGE)
        return stack_file

    @property
    def config(self) -> dict[str, Any]:
        """Every scalar is the text in the file."""
        return self.data.get("config") or {}

    def opened(self) -> "StackFile | None":
        """The file with a public endpoint, as a first deployment needs some route from outside. None if it
        has one, or if the cluster is not the stack's."""
        root = yaml.compose(self.text, _Loader) or MappingNode(_MAPPING, [])
        cluster = _child(_child(root, "config"), f"{NAMESPACE}:cluster")
        if not isinstance(cluster, MappingNode):
            return None
        if "existing" in (stated := self.config[f"{NAMESPACE}:cluster"]) or stated.get(_PUBLIC):
            return None
        cluster.value = [pair for pair in cluster.value if pair[0].value != _PUBLIC]
        cluster.value.append((_text(_PUBLIC), SequenceNode(_SEQUENCE, [_text("203.0.113.0/24")])))
        return StackFile.parse(_serialized(root))

    def offline_copy(self, salt: str, encrypt: Encrypt, secrets: Mapping[str, str], fill: bool = True) -> str:
        """The file under our own key. `secrets` are set, and with `fill` so are those that are missing."""
        root = yaml.compose(self.text, _Loader) or MappingNode(_MAPPING, [])
        config = _child(root, "config")
        if not isinstance(config, MappingNode):
            config = MappingNode(_MAPPING, [])
        root.value = [pair for pair in root.value if pair[0].value not in (*_REPLACED_KEYS, "config")]
        root.value += [(_text("encryptionsalt"), _text(salt)), (_text("config"), config)]

        config.value = [pair for pair in config.value if pair[0].value not in secrets]
        ciphertexts = _prepare(root, "", set())
        for key, value in {**(self._missing_secrets() if fill else {}), **secrets}.items():
            ciphertexts.append((node := _text(""), value))
            config.value.append(
                (_text(key), MappingNode(_MAPPING, [(_text("secure"), node)], flow_style=False))
            )
        encrypted = encrypt({value for _, value in ciphertexts})
        for node, value in ciphertexts:
            node.tag, node.value = _STRING, encrypted[value]
        return _serialized(root)

    def _has(self, path: str | None) -> bool:
        absent = object()
        return path is not None and at(self.config, path, absent) is not absent

    def _missing_secrets(self) -> dict[str, str]:
        """Only those that the settings call for: the program generates the others, or has no use for them."""
        return {
            key: placeholder(key, "")
            for key, schema in _key_schemas().items()
            if self._has(schema.get("x-needed-with"))
            and not self._has(schema.get("x-not-with"))
            and key not in self.config
        }


@functools.cache
def _key_schemas() -> dict[str, dict[str, Any]]:
    schema = json.loads(Path(__file__).with_name("stack.schema.json").read_bytes())
    return dict(schema["properties"]["config"]["properties"])


def _child(node: Node | None, name: str) -> Node | None:
    pairs = node.value if isinstance(node, MappingNode) else ()
    return next((value for key, value in pairs if key.value == name), None)


def _serialized(root: Node) -> str:
    return str(yaml.serialize(root, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), width=2**30))


def placeholder(key: str, ciphertext: str) -> str:
    """A value of the form that the key needs, which changes when the ciphertext does."""
    digest = hashlib.sha256(f"{key}\n{ciphertext}".encode()).digest()
    form = _key_schemas().get(key, {}).get("x-form")
    if form == "uuid":
        return str(uuid.UUID(bytes=digest[:16], version=4))
    if form == "base64":
        return base64.b64encode(digest).decode()
    return f"placeholder-{digest.hex()[:16]}"


def _lookalike_spaces(text: str, line: int) -> str:
    """The parser may stumble only on the line after one."""
    for number, content in list(enumerate(text.split("\n"), 1))[max(line - 1, 0) : line + 1]:
        for character, name in ("\t", "tab"), ("\xa0", "no-break space"):
            if character in content:
                return f" Line {number} holds a {name}: use plain spaces."
    return ""


def _text(value: str) -> ScalarNode:
    return ScalarNode(_STRING, value, style='"')


def _children(node: Node) -> list[Node]:
    if isinstance(node, MappingNode):
        return [child for pair in node.value for child in pair]
    return list(node.value) if isinstance(node, SequenceNode) else []


def _check_depth(text: str) -> None:
    """Before composing, which in C would overflow the stack."""
    depth = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _DEEPEST:
            raise RecursionError


def _expanded_size(node: Node, known: dict[int, int]) -> int:
    """The size once aliases are expanded, found without expanding them."""
    if id(node) not in known:
        own = len(node.value) if isinstance(node, ScalarNode) else 0
        known[id(node)] = 1 + own + sum(_expanded_size(child, known) for child in _children(node))
    return known[id(node)]


def _plain(node: Node) -> Any:
    if isinstance(node, ScalarNode):
        return None if node.tag.endswith(":null") else node.value
    if isinstance(node, SequenceNode):
        return [_plain(item) for item in node.value]
    inherited: dict[str, Any] = {}
    own = {}
    for key, value in node.value:
        if key.tag.endswith(":merge"):
            for source in map(_plain, value.value if isinstance(value, SequenceNode) else [value]):
                inherited = (source if isinstance(source, dict) else {}) | inherited
        elif str(key.value) in own:  # Pulumi refuses it too, but would count the lines of our copy.
            problem = "this key is there twice. Keep one"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        else:
            own[str(key.value)] = _plain(value)
    return inherited | own


def _passed_size(config: Mapping[str, Any]) -> int:
    """Pulumi encodes each object as JSON, and then the whole as JSON again.

    This errs on the large side, because a recent Pulumi hangs when the pack cannot start for its config.
    """

    def encoded(value: Any) -> str:
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False).translate(_ESCAPED_BY_GO)

    passed = {key: value if isinstance(value, str) else encoded(value) for key, value in config.items()}
    return len(f"PULUMI_CONFIG={encoded(passed)}".encode()) + _ROOM_FOR_SECRETS


def _prepare(node: Node, key: str, seen: set[int]) -> list[tuple[ScalarNode, str]]:
    """Set block style, in which no plain scalar needs quotes. Returns ciphertexts and their placeholders."""
    if id(node) in seen or not isinstance(node, MappingNode | SequenceNode):
        return []
    seen.add(id(node))
    node.flow_style = False
    if isinstance(node, SequenceNode):
        return [found for item in node.value for found in _prepare(item, key, seen)]
    if len(node.value) == 1 and node.value[0][0].value == "secure":
        ciphertext = node.value[0][1]
        if isinstance(ciphertext, ScalarNode) and ciphertext.tag == _STRING:
            return [(ciphertext, placeholder(key, ciphertext.value))]
    return [found for name, value in node.value for found in _prepare(value, str(name.value), seen)]
