"""Adopting the pack: today's mandatory violations become exemptions that expire."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import yaml

from eks_platform_core.exemptions import EXEMPTIONS, exemption_path
from eks_platform_core.messages import EXEMPTION_INVALID, PACK_NAME, RULE_FAILED
from eks_platform_core.yaml_reader import checked

from ..errors import SetupError, StackFileError
from ..offline.outcome import Violation
from ..offline.run import Log
from ..project import exemption_file
from ..project.exemption_file import Entry
from ..project.project import PACK, Project
from ..report.exemptions import ExemptionNames
from ..report.report import Report, counted
from . import scaffold
from .preview import preview


@dataclass
class Baseline:
    path: Path
    notes: list[str]
    new_pack: Path | None = None
    added: list[Entry] = field(default_factory=list)
    expired: list[Entry] = field(default_factory=list)
    """Their violations are back. To move the date unasked would be to have none."""

    def lines(self) -> Iterator[str]:
        shown = os.path.relpath(self.path)
        if self.new_pack:
            yield f"Wrote a policy pack with the built-in rules to {os.path.relpath(self.new_pack)}."
        if self.added:
            until = self.added[0]["expires"]
            yield f"Added {counted(len(self.added), 'exemption')} to {shown}, until {until}:"
            yield from (f"  {entry['rule']}, on {entry['resource']}" for entry in self.added)
        else:
            yield f"No violation needs a new exemption in {shown}."
        if self.expired:
            yield "These expired, and were not renewed. Fix each resource, or review it and move the date:"
            yield from (f"  {entry['rule']}, on {entry['resource']}" for entry in self.expired)


def baseline(
    folder: Path, stack: str, pack: Path | None, expires: date, reason: str, log: Log, count: Log
) -> Baseline:
    """Raises before it has written anything."""
    project = Project.at(folder)
    pack = pack or folder / PACK
    if (pack / "PulumiPolicy.yaml").is_file():
        report = preview(folder, stack, None, pack, log, count)
        return _record(report, pack, project, pack, expires, reason)
    if os.path.lexists(pack):
        raise SetupError(
            f"{pack} exists, and has no PulumiPolicy.yaml. Name a new folder with --policy-pack."
        )

    with tempfile.TemporaryDirectory(prefix="eks-platform-") as temporary:
        environment = os.path.relpath(project.virtualenv, pack) if project.virtualenv else None
        draft = scaffold.write_pack(Path(temporary, PACK), stack, environment)
        report = preview(folder, stack, None, draft, log, count)
        done = _record(report, draft, project, pack, expires, reason)
        try:
            shutil.copytree(draft, pack)
        except BaseException:
            shutil.rmtree(pack, ignore_errors=True)
            raise
    done.path, done.new_pack = pack / done.path.relative_to(draft), pack
    return done


def _record(report: Report, into: Path, project: Project, pack: Path, expires: date, reason: str) -> Baseline:
    """`into` is the pack, or its draft."""
    violations = _exemptable(report)
    path = exemption_path(into, project.name, report.stack)
    if violations and not pack.resolve().is_relative_to(project.folder.resolve()):
        path = _of_this_project(path, into / EXEMPTIONS / project.name)
    content = path.read_bytes() if path.exists() else b""
    held = exemption_file.entries_in(content)
    names = ExemptionNames(report.outcome)
    done = Baseline(path, report.notes)
    for rule, urn in sorted({(violation.policy, violation.urn) for violation in violations}):
        possible = names.possible(urn)
        if lapsed := [entry for entry in held if entry["rule"] == rule and entry["resource"] in possible]:
            done.expired += lapsed
        else:
            done.added.append({"rule": rule, "resource": names.of(urn), "reason": reason, "expires": expires})
    if done.added:
        try:
            _replace(path, exemption_file.extended(content, done.added))
        except SetupError as error:
            raise SetupError(f"Cannot add to {path}. {error}") from None
    return done


def _of_this_project(path: Path, own: Path) -> Path:
    """In a pack that other projects may share, where an entry would exempt their resources too."""
    is_shared = path.parent != own and path.exists()
    if is_shared and any((yaml.safe_load(checked(path.read_bytes())) or {}).values()):
        raise SetupError(
            f"{path} holds for each project that shares the pack. Make the folder {own}, "
            f"and move what is this project's to {path.name} there."
        )
    return own / path.name


def _exemptable(report: Report) -> list[Violation]:
    """The mandatory violations, if they are all that stands between the stack and a green run."""
    if report.outcome.errors:
        raise (SetupError if report.exit_code == 2 else StackFileError)("\n".join(report.outcome.errors))
    violations = [violation for violation in report.violations if violation.level == "mandatory"]
    if others := {violation.pack for violation in violations} - {PACK_NAME}:
        raise SetupError(
            f"The pack {min(others)} reads no exemptions. Name a folder for ours with --policy-pack."
        )
    if faults := [
        v for v in violations if v.policy == EXEMPTION_INVALID or v.reported.startswith(RULE_FAILED)
    ]:
        raise StackFileError("\n".join(f"{fault.policy}: {fault.reported}" for fault in faults))
    return violations


def _replace(path: Path, content: bytes) -> None:
    """In one step, and through a link."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
