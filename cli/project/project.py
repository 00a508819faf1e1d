"""A Pulumi project on disk, and the scratch copy that an offline run works on."""

import os
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from yaml.representer import SafeRepresenter

from eks_platform_core import project_files
from eks_platform_core.keys import NAMESPACE

from ..errors import SetupError, StackFileError
from .stack_file import StackFile, key_schemas
from .yaml_file import YamlFile

PACK = "policies"
CORE = "eks_platform_core"
_NEVER_COPIED = {".git", ".hypothesis", ".pulumi", "node_modules"}
_MARKS_OF_GENERATED_FOLDERS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")


@dataclass(frozen=True)
class Project:
    path: Path
    """Of Pulumi.yaml, under whichever ending."""
    file: YamlFile
    root: Path
    """The repository around the project, or else its own folder."""

    @staticmethod
    def is_at(folder: Path) -> bool:
        return project_files.project_file(folder) is not None

    @classmethod
    def at(cls, folder: Path, root: Path | None = None) -> "Project":
        if not (path := project_files.project_file(folder)):
            raise SetupError(
                f"There is no Pulumi.yaml in {folder}. Change to the project's folder, "
                "or start a project with `eks-platform init DIR`."
            )
        root = root or next((up for up in (folder, *folder.parents) if (up / ".git").exists()), folder)
        project = cls(path, _read(path), root)
        if not isinstance(project.settings.get("name"), str) or project.runtime.get("name") != "python":
            raise SetupError(f"{path} must have a `name`, and `python` as its runtime.")
        return project

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def settings(self) -> dict[str, Any]:
        return self.file.data

    @property
    def name(self) -> str:
        return str(self.settings["name"])

    @property
    def runtime(self) -> dict[str, Any]:
        runtime = self.settings.get("runtime")
        return runtime if isinstance(runtime, dict) else {"name": runtime}

    @property
    def python(self) -> Path | None:
        """The interpreter of the project's virtual environment, if that exists."""
        python = self.virtualenv and self.virtualenv / "bin" / "python"
        return python if python and python.exists() else None

    @property
    def virtualenv(self) -> Path | None:
        """The one that the project names, or else has in the usual place."""
        named = (self.runtime.get("options") or {}).get("virtualenv")
        folder = self.folder / str(named or ".venv")
        return folder if named or folder.is_dir() else None

    @property
    def pack_in_copy(self) -> str:
        """A program may keep files of its own, such as IAM documents, in a folder of the pack's name."""
        return f".eks-platform/{PACK}" if (self.folder / PACK).exists() and not self.has_pack else PACK

    @property
    def has_pack(self) -> bool:
        return (self.folder / PACK / "PulumiPolicy.yaml").is_file()

    @property
    def stacks(self) -> list[str]:
        pattern = project_files.stack_file(self.path, self.settings, "*")
        return sorted(path.stem.removeprefix("Pulumi.") for path in pattern.parent.glob(pattern.name))

    def stack_path(self, stack: str) -> Path:
        if stack not in self.stacks:
            folder = project_files.stack_file(self.path, self.settings, "*").parent
            choice = f"Pass --stack with one of: {', '.join(self.stacks)}." if self.stacks else "Create it."
            fix = " ".join(self.unread_files(stack)) or choice
            raise SetupError(f"There is no Pulumi.{stack}{self.path.suffix} in {folder}. {fix}")
        return project_files.stack_file(self.path, self.settings, stack)

    def stack_file(self, stack: str) -> StackFile:
        return StackFile.read(self.stack_path(stack)).of(self.file)

    def unread_files(self, stack: str) -> list[str]:
        return project_files.unread_files(self.path, self.settings, stack)

    def copy(
        self, into: Path, virtualenv: Path, pack: Path | None = None, pack_virtualenv: Path | None = None
    ) -> Path:
        """Returns a copy that runs from `virtualenv`, has `pack` in `pack_in_copy`, and names no backend."""
        target = self._link_surroundings(into)
        left_out = [path.name for path in self.folder.glob("Pulumi.*")]
        _copy_files(self.folder, target, but=[*left_out, *([PACK] if self.has_pack else [])])
        # As nodes, which keep their text: Pulumi reads `default: off` as text, and PyYAML as false.
        root = self.file.nodes()
        root.value = [(key, value) for key, value in root.value if _is_for_the_program(key, value)]
        root.value += _runtime(virtualenv)
        root.flow_style = False
        (target / "Pulumi.yaml").write_text(yaml.serialize(root))
        if pack := pack or (self.folder / PACK if self.has_pack else None):
            _copy_files(pack.resolve(), target / self.pack_in_copy)
            # A checkout's pack imports the core beside it, which a project elsewhere does not have.
            if (core := pack.resolve().with_name(CORE)).is_dir() and core.parent != self.folder.resolve():
                (target / self.pack_in_copy / CORE).symlink_to(core)
            path = target / self.pack_in_copy / "PulumiPolicy.yaml"
            root = _read(path).nodes()
            root.value = [pair for pair in root.value if pair[0].value != "runtime"]
            root.value += _runtime(pack_virtualenv or virtualenv)
            path.unlink()  # It may be a link to the user's file.
            path.write_text(yaml.serialize(root))
        return target

    def _link_surroundings(self, into: Path) -> Path:
        """So that a project in a larger repository still finds `../shared`. Returns its own place."""
        source, target = self.root, into / self.root.name
        for step in self.folder.relative_to(self.root).parts:
            target.mkdir(parents=True)
            for path in source.iterdir():
                if path.name not in (step, ".git"):
                    (target / path.name).symlink_to(path)
            source, target = source / step, target / step
        return target


def check_named_pack(pack: Path | None) -> None:
    if pack and not (pack / "PulumiPolicy.yaml").is_file():
        raise SetupError(f"--policy-pack {pack} has no PulumiPolicy.yaml. Name the pack's folder.")


def _is_for_the_program(key: yaml.Node, value: yaml.Node) -> bool:
    if key.value == "config":  # As text it names the stack files' folder, and the copy has none.
        return isinstance(value, yaml.MappingNode)
    # The program refuses a section outside `config:`.
    name = str(key.value)
    return name in ("name", "main") or name.startswith(NAMESPACE) or f"{NAMESPACE}{name}" in key_schemas()


def _runtime(virtualenv: Path) -> Any:
    """As the pairs of a mapping's node."""
    # With no toolchain named, a uv.lock or poetry.lock would make Pulumi install packages.
    runtime = {"name": "python", "options": {"virtualenv": str(virtualenv), "toolchain": "pip"}}
    return SafeRepresenter().represent_data({"runtime": runtime}).value


def _copy_files(source: Path, target: Path, but: Collection[str] = ()) -> None:
    target.mkdir(parents=True)
    for path in source.iterdir():
        if path.name in (*_NEVER_COPIED, *but) or target.is_relative_to(path) or not os.access(path, os.R_OK):
            continue
        if path.is_symlink():
            (target / path.name).symlink_to(path.resolve())
        elif path.is_file():
            shutil.copy2(path, target / path.name)  # With its time, so that bytecode stays valid.
        elif path.is_dir() and not any((path / mark).exists() for mark in _MARKS_OF_GENERATED_FOLDERS):
            _copy_files(path, target / path.name)


def _read(path: Path) -> YamlFile:
    try:
        return YamlFile.read(path)
    except StackFileError as error:
        raise SetupError(str(error)) from None
