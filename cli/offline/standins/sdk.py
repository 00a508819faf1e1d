"""The types of outputs, read from the source of the provider SDKs that the program imports.

Importing them would take seconds, and the project may have SDKs that this command's environment lacks.
Pulumi generates every SDK in one layout, so a few patterns find a class and its getters.
"""

import ast
import contextlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

Kind = Literal["text", "number", "flag", "list", "map", "block", "resource", "any", "other"]

_PLAIN: dict[str, Kind] = {"str": "text", "int": "number", "float": "number", "bool": "flag", "Any": "any"}
_GETTER = re.compile(
    r'^    @pulumi\.getter(?:\(name="([^"]+)"\))?$.*?^    def (\w+)\(self\) -> ([^\n]+):$', re.M | re.S
)
_NO_INPUT = re.compile(r'__props__\.__dict__\["(\w+)"\] = None$', re.M)
_TOKEN = re.compile(r"__self__\)\.__init__\(\s+'([^']+)'")


@dataclass(frozen=True)
class Shape:
    kind: Kind
    optional: bool = False
    settable: bool = False
    """Whether this output of a resource is also an input."""
    item: "Shape | None" = None
    name: str = ""
    """A block's class, or a resource's dotted name."""
    file: Path = Path()
    root: Path = Path()

    @property
    def fields(self) -> dict[str, "Shape"]:
        """A block's properties, as the wire spells them."""
        return _fields(self.root, self.file, self.name) if self.kind == "block" else {}


class Sdks:
    def __init__(self, search_path: Iterable[str]) -> None:
        self._search_path = list(search_path)

    @cached_property
    def folders(self) -> dict[str, Path]:
        folders: dict[str, Path] = {}
        for entry in filter(None, self._search_path):
            for path in sorted(Path(entry).glob("*/pulumi-plugin.json")):
                with contextlib.suppress(OSError, ValueError, KeyError):
                    folders.setdefault(_plugin(path.parent)["name"], path.parent)
        return folders

    def version(self, package: str) -> str:
        """Returns the provider version that the SDK asks for, or "" if there is no such SDK."""
        root = self.folders.get(package)
        return _plugin(root).get("version", "") if root else ""

    def outputs(self, token: str) -> dict[str, Shape]:
        """Returns the outputs of a resource or a look-up, or none if no SDK has it."""
        package, module, name = [*token.split(":"), "", ""][:3]
        root = self.folders.get(package)
        file = _file(root, tuple(module.split("/")), name) if root else None
        if root is None or file is None:
            return {}
        match = re.search(r"^class (\w+)(?:\(pulumi\.\w+Resource\)|(?<=Result)):$", _source(file), re.M)
        return _fields(root, file, match[1]) if match else {}

    def token(self, resource: Shape) -> str | None:
        folder, *module, name = resource.name.split(".")
        root = next((root for root in self.folders.values() if root.name == folder), None)
        file = _file(root, tuple(module), name) if root else None
        return match[1] if file and (match := _TOKEN.search(_source(file))) else None


@cache
def _plugin(root: Path) -> dict[str, str]:
    return dict(json.loads((root / "pulumi-plugin.json").read_bytes()))


@cache
def _file(root: Path, module: tuple[str, ...], name: str) -> Path | None:
    folder = root
    for part in module:  # `index`, and the `vpc` of `ec2/vpc`, have no folder.
        folder = _entries(folder).get(_normalized(part.partition(".")[0]), folder)
    return _entries(folder).get(_normalized(f"{name}.py"))


@cache
def _entries(folder: Path) -> dict[str, Path]:
    return {_normalized(path.name): path for path in folder.iterdir()}


def _normalized(name: str) -> str:
    return re.sub("[_-]", "", name).lower()


@cache
def _source(file: Path) -> str:
    return file.read_text(encoding="utf-8") if file.is_file() else ""


@cache
def _fields(root: Path, file: Path, name: str) -> dict[str, Shape]:
    source = _source(file)
    start = max(source.find(f"\nclass {name}("), source.find(f"\nclass {name}:"))
    if start < 0:
        return {}
    end = source.find("\nclass ", start + 1)
    body = source[start : end if end > 0 else None]
    no_input = set(_NO_INPUT.findall(body))
    return {
        wire or python: replace(_shape(annotation, root, file), settable=python not in no_input)
        for wire, python, annotation in _GETTER.findall(body)
    }


def _shape(annotation: str, root: Path, file: Path) -> Shape:
    match ast.parse(annotation, mode="eval").body:
        case ast.Subscript(value=outer, slice=inner):
            last = inner.elts[-1] if isinstance(inner, ast.Tuple) else inner
            item = _shape(ast.unparse(last), root, file)
            wrapped = {
                "pulumi.Output": item,
                "Optional": replace(item, optional=True),
                "Sequence": Shape("list", item=item),
                "Mapping": Shape("map", item=item),
            }
            return wrapped.get(ast.unparse(outer), Shape("other"))
        case ast.Constant(value=str(dotted)):
            module, is_block, name = dotted.rpartition("outputs.")
            if not is_block:
                return Shape("resource" if dotted.startswith("pulumi_") else "other", name=dotted)
            if module.startswith("pulumi_"):  # Another SDK, beside this one.
                package, _, module = module.partition(".")
                root, file = root.with_name(package), root.with_name(package) / "outputs.py"
            parts = module.removeprefix("_root").strip("_.").split(".")
            folder = root.joinpath(*parts) if module else file.parent
            return Shape("block", name=name, file=folder / "outputs.py", root=root)
    return Shape(_PLAIN.get(annotation.rpartition(".")[2], "other"))
