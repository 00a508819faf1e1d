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
    """From the project's folder."""
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Location:
    path: str
    """From the root of the repository."""
    line: int = 1
    length: int = 0


@dataclass
class SourceMap:
    project: Project
    stack_file: Path
    exemptions: Path | None

    def of(self, violation: Violation, outcome: Outcome) -> Location:
        if violation.policy.startswith("exemption-") and (place := self._of_exemption(violation)):
            return place
        parents = {resource.urn: resource.parent for resource in outcome.resources}
        urn = violation.urn
        while urn:
            # The platform's own resources are changed through the stack file, and not in their code.
            if setting := self.setting(section_of(urn, outcome)):
                return self.of_setting(setting)
            if place := self._of_position(outcome.positions.get(urn, "")):
                return place
            urn = parents.get(urn, "")
        main = self.project.folder / str(self.project.settings.get("main", ""))
        return self._at(main / "__main__.py" if main.is_dir() else main) or self.of_the_stack

    def setting(self, key: Key | None) -> SettingLocation | None:
        """The key's line, or that of the last part of it that a file has."""
        if not key:
            return None
        stated, declared = self._trees
        own = list(key_matches(stated, key, self.project.name, paths=False))[-1:]
        # The stack's section hides the project's whole, but not a path that leads into a gap of it.
        inherited = [
            each
            for each in key_matches(declared, key, self.project.name, paths=True)
            if not own or each.named > own[0].reached
        ]
        if not (own or inherited):
            return None
        nearest = max(inherited or own, key=lambda each: each.reached)
        path = self.project.path if inherited else self.stack_file
        return SettingLocation(key, os.path.relpath(path, self.project.folder), nearest.line)

    def of_setting(self, setting: SettingLocation) -> Location:
        return self._at(self.project.folder / setting.file, setting.line) or self.of_the_stack

    @property
    def pack(self) -> str | None:
        """From the project's folder. None if the built-in rules ran."""
        folders = self.exemptions.parents[1:3] if self.exemptions else ()
        found = (each for each in folders if (each / "PulumiPolicy.yaml").is_file())
        return next((os.path.relpath(each, self.project.folder) for each in found), None)

    @property
    def of_the_stack(self) -> Location:
        unlinked = os.path.relpath(self.stack_file, self.project.root)
        return self._at(self.stack_file) or Location(unlinked)

    def _of_exemption(self, violation: Violation) -> Location | None:
        if not (self.exemptions and self.exemptions.is_file()):
            return None
        lines = exemption_file.entry_lines(self.exemptions.read_bytes())
        entry = re.search(r": exemptions\[([0-9]+)\]", violation.reported)
        return self._at(self.exemptions, lines[int(entry[1])] if entry and int(entry[1]) < len(lines) else 1)

    @cached_property
    def _trees(self) -> tuple[yaml.Node, yaml.Node]:
        """Of the stack file and the project file. Only a run that has read them asks."""
        return YamlFile.read(self.stack_file).nodes(), self.project.file.nodes()

    def _of_position(self, position: str) -> Location | None:
        found = re.fullmatch(r"project:///(.+)#([0-9]+)(,[0-9]+)?", position)
        if not found or "site-packages" in found[1]:
            return None
        return self._at(self.project.folder / unquote(found[1]), int(found[2]))

    def _at(self, path: Path, line: int = 1) -> Location | None:
        """GitHub shows no result in a link, or outside the repository."""
        path, root = path.resolve(), self.project.root.resolve()
        if not (path.is_file() and path.is_relative_to(root)):
            return None
        text = b"".join(path.read_bytes().splitlines()[line - 1 : line]).decode("utf-8-sig", "replace")
        return Location(path.relative_to(root).as_posix(), max(line, 1), len(text))
