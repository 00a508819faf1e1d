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
from .passed_config import PassedConfig, passed_config
from .revision import repository_root
from .stack_file import StackFile, key_schemas
from .yaml_file import YamlFile

PACK = "policies"
CORE = "eks_platform_core"
NO_ENVIRONMENT = (
    "The stack file's `environment:` was ignored, as an offline run cannot reach Pulumi ESC. "
    "Settings that come from there are absent."
)
_NEVER_COPIED = {".git", ".hypothesis", ".pulumi", "node_modules"}
_GENERATED_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")


@dataclass(frozen=True)
class Project:
    path: Path
    """Pulumi.yaml, with whichever extension it has."""
    file: YamlFile
    root: Path
    """The repository around the project, or else its own folder."""

    @classmethod
    def at(cls, folder: Path, root: Path | None = None) -> "Project":
        if not (path := project_files.project_file(folder)):
            above = next(filter(project_files.project_file, folder.absolute().parents), None)
            fix = above or "the project's folder, or start a project with `eks-platform init DIR`"
            raise SetupError(f"There is no Pulumi.yaml in {folder}. Change to {fix}.")
        project = cls(path, _read(path), root or repository_root(folder))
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
        python = self.virtualenv and self.virtualenv / "bin" / "python"
        return python if python and python.exists() else None

    @property
    def virtualenv(self) -> Path | None:
        named = (self.runtime.get("options") or {}).get("virtualenv")
        folder = self.folder / str(named or ".venv")
        return folder if named or folder.is_dir() else None

    @property
    def main(self) -> Path:
        """The file that Pulumi runs."""
        main = self.folder / str(self.settings.get("main") or "")
        return main / "__main__.py" if main.is_dir() else main

    @property
    def pack_in_copy(self) -> str:
        """A program may keep its own files, such as IAM documents, in a folder with the pack's name."""
        return f".eks-platform/{PACK}" if (self.folder / PACK).exists() and not self.has_pack else PACK

    @property
    def has_pack(self) -> bool:
        return is_pack(self.folder / PACK)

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
        """Raises if Pulumi could not use the file."""
        return self.read_stack(stack)[0]

    def read_stack(self, stack: str) -> tuple[StackFile, PassedConfig]:
        path = self.stack_path(stack)
        file = StackFile.read(path).of(self.file)
        return file, passed_config(file, self.file, os.path.relpath(path, self.folder), self.path.name)

    def ignored_sources(self, stack: str, file: StackFile) -> list[str]:
        """Returns a note for each source of the stack's config that an offline run does not read."""
        return self.unread_files(stack) + ([NO_ENVIRONMENT] if file.data.get("environment") else [])

    def unread_files(self, stack: str) -> list[str]:
        return project_files.unread_files(self.path, self.settings, stack)

    def files_of_no_stack(self) -> list[str]:
        """Returns a message for each file that would be a further stack's, if Pulumi did not ignore it."""
        folders = self.folder, project_files.stack_file(self.path, self.settings, "*").parent
        names = {path.stem.removeprefix("Pulumi.") for each in folders for path in each.glob("Pulumi.*.*")}
        return [
            message for name in sorted(names.difference(self.stacks)) for message in self.unread_files(name)
        ]

    def copy(
        self, into: Path, virtualenv: Path, pack: Path | None = None, pack_virtualenv: Path | None = None
    ) -> Path:
        """Returns a copy that runs from `virtualenv`, has `pack` in `pack_in_copy`, and names no backend."""
        target = self._link_surroundings(into)
        excluded = [path.name for path in self.folder.glob("Pulumi.*")] + ([PACK] if self.has_pack else [])
        _copy_files(self.folder, target, excluded)
        # Nodes keep their text: Pulumi reads `default: off` as text, and PyYAML as false.
        root = self.file.nodes()
        root.value = [(key, value) for key, value in root.value if _is_program_key(key, value)]
        root.value += _runtime_nodes(virtualenv)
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
            root.value += _runtime_nodes(pack_virtualenv or virtualenv)
            path.unlink()  # It may be a link to the user's file.
            path.write_text(yaml.serialize(root))
        return target

    def _link_surroundings(self, into: Path) -> Path:
        """Links the rest of the repository, so that `../shared` resolves. Returns the path for the copy."""
        source, target = self.root, into / self.root.name
        for step in self.folder.relative_to(self.root).parts:
            target.mkdir(parents=True)
            for path in source.iterdir():
                if path.name not in (step, ".git"):
                    (target / path.name).symlink_to(path)
            source, target = source / step, target / step
        return target


def is_pack(folder: Path) -> bool:
    return (folder / "PulumiPolicy.yaml").is_file()


def check_named_pack(pack: Path | None) -> None:
    if pack and not is_pack(pack):
        raise SetupError(f"--policy-pack {pack} has no PulumiPolicy.yaml. Name the pack's folder.")


def _is_program_key(key: yaml.Node, value: yaml.Node) -> bool:
    if key.value == "config":  # As text it names the stack files' folder, and the copy has none.
        return isinstance(value, yaml.MappingNode)
    # The program refuses a section outside `config:`.
    name = str(key.value)
    is_ours = f"{name}:".startswith(NAMESPACE) or f"{NAMESPACE}{name}" in key_schemas()
    return is_ours or name in ("name", "main")


def _runtime_nodes(virtualenv: Path) -> Any:
    # With no toolchain named, a uv.lock or poetry.lock would make Pulumi install packages.
    runtime = {"name": "python", "options": {"virtualenv": str(virtualenv), "toolchain": "pip"}}
    return SafeRepresenter().represent_data({"runtime": runtime}).value


def _copy_files(source: Path, target: Path, excluded: Collection[str] = ()) -> None:
    target.mkdir(parents=True)
    for path in source.iterdir():
        is_excluded = path.name in _NEVER_COPIED or path.name in excluded
        if is_excluded or target.is_relative_to(path) or not os.access(path, os.R_OK):
            continue
        if path.is_symlink():
            (target / path.name).symlink_to(path.resolve())
        elif path.is_file():
            shutil.copy2(path, target / path.name)  # Keeps the mtime, so that bytecode stays valid.
        elif path.is_dir() and not any((path / mark).exists() for mark in _GENERATED_MARKERS):
            _copy_files(path, target / path.name)


def _read(path: Path) -> YamlFile:
    try:
        return YamlFile.read(path)
    except StackFileError as error:
        raise SetupError(str(error)) from None
