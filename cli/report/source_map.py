"""Where in the repository a violation comes from, which is where its fix goes."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import yaml

from eks_platform_core.keys import Key

from ..offline.outcome import Outcome, Violation
from ..project import exemption_file
from ..project.project import Project
from ..project.stack_keys import key_matches
from ..project.yaml_file import YamlFile
from .causes import section_of


@dataclass(frozen=True)
class SettingLocation:
    key: Key
    file: str
    """It is relative to the project's folder."""
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Location:
    path: str
    """It is relative to the repository's root."""
    line: int = 1
    length: int = 0


@dataclass
class SourceMap:
    project: Project
    stack_file: Path
    exemptions: Path | None

    def of_violation(self, violation: Violation, outcome: Outcome) -> Location:
        if violation.policy.startswith("exemption-") and (location := self._of_exemption(violation)):
            return location
        parents = {resource.urn: resource.parent for resource in outcome.resources}
        urn = violation.urn
        while urn:
            # The platform's own resources are changed through the stack file, and not in their code.
            if setting := self.setting(section_of(urn, outcome)):
                return self.of_setting(setting)
            if location := self._of_code(outcome.positions.get(urn, "")):
                return location
            urn = parents.get(urn, "")
        main = self.project.folder / str(self.project.settings.get("main", ""))
        return self._at(main / "__main__.py" if main.is_dir() else main) or self.of_stack

    def setting(self, key: Key | None) -> SettingLocation | None:
        """Locates the key, or else the longest prefix of it that a file has."""
        if not key:
            return None
        stack_tree, project_tree = self._trees
        in_stack = list(key_matches(stack_tree, key, self.project.name, paths=False))[-1:]
        # The stack's section hides the project's, except for a path to a key that the stack's lacks.
        inherited = [
            match
            for match in key_matches(project_tree, key, self.project.name, paths=True)
            if not in_stack or match.named > in_stack[0].reached
        ]
        if not (in_stack or inherited):
            return None
        nearest = max(inherited or in_stack, key=lambda match: match.reached)
        path = self.project.path if inherited else self.stack_file
        return SettingLocation(key, os.path.relpath(path, self.project.folder), nearest.line)

    def of_setting(self, setting: SettingLocation) -> Location:
        return self._at(self.project.folder / setting.file, setting.line) or self.of_stack

    @property
    def pack(self) -> str | None:
        """The pack's path from the project's folder, or None if the built-in rules ran."""
        folders = self.exemptions.parents[1:3] if self.exemptions else ()
        packs = (folder for folder in folders if (folder / "PulumiPolicy.yaml").is_file())
        return next((os.path.relpath(pack, self.project.folder) for pack in packs), None)

    @property
    def of_stack(self) -> Location:
        return self._at(self.stack_file) or Location(os.path.relpath(self.stack_file, self.project.root))

    def _of_exemption(self, violation: Violation) -> Location | None:
        if not (self.exemptions and self.exemptions.is_file()):
            return None
        lines = exemption_file.entry_lines(self.exemptions.read_bytes())
        entry = re.search(r": exemptions\[([0-9]+)\]", violation.reported)
        return self._at(self.exemptions, lines[int(entry[1])] if entry and int(entry[1]) < len(lines) else 1)

    @cached_property
    def _trees(self) -> tuple[yaml.Node, yaml.Node]:
        """Only a run that has already read both files asks for this."""
        return YamlFile.read(self.stack_file).nodes(), self.project.file.nodes()

    def _of_code(self, position: str) -> Location | None:
        match = re.fullmatch(r"project:///(.+)#([0-9]+)(,[0-9]+)?", position)
        if not match or "site-packages" in match[1]:
            return None
        return self._at(self.project.folder / unquote(match[1]), int(match[2]))

    def _at(self, path: Path, line: int = 1) -> Location | None:
        """GitHub shows no result in a symbolic link, or outside the repository."""
        path, root = path.resolve(), self.project.root.resolve()
        if not (path.is_file() and path.is_relative_to(root)):
            return None
        text = b"".join(path.read_bytes().splitlines()[line - 1 : line]).decode("utf-8-sig", "replace")
        return Location(path.relative_to(root).as_posix(), max(line, 1), len(text))
