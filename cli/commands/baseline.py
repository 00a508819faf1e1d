"""Turns today's mandatory violations into exemptions that expire."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import yaml

from eks_platform_core.exemptions import EXEMPTIONS, exemption_path
from eks_platform_core.messages import EXEMPTION_INVALID, NEVER_EXEMPT, PACK_NAME, RULE_FAILED
from eks_platform_core.yaml_reader import checked

from ..errors import SetupError, StackFileError
from ..offline.outcome import Violation
from ..offline.run import Log
from ..project import exemption_file
from ..project.exemption_file import Entry
from ..project.project import PACK, Project, is_pack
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
    """These are never renewed automatically, since an expiry date would then mean nothing."""
    refused: list[str] = field(default_factory=list)
    """The violations that no exemption covers."""

    @property
    def is_still_refused(self) -> bool:
        return bool(self.expired or self.refused)

    def lines(self) -> Iterator[str]:
        path = os.path.relpath(self.path)
        if self.new_pack:
            yield f"Wrote a policy pack with the built-in rules to {os.path.relpath(self.new_pack)}."
        if self.added:
            until = self.added[0]["expires"]
            yield f"Added {counted(len(self.added), 'exemption')} to {path}, until {until}:"
            yield from (f"  {entry['rule']}, on {entry['resource']}" for entry in self.added)
        elif not self.refused:
            yield f"No violation needs a new exemption in {path}."
        if self.expired:
            yield "These exemptions have expired. Fix each resource, or review it and set a later date:"
            yield from (f"  {entry['rule']}, on {entry['resource']}" for entry in self.expired)
        if self.refused:
            yield "These violations cannot be exempted, so the plan is still refused:"
            yield from (f"  {line}" for line in self.refused)


def baseline(
    folder: Path, stack: str, pack: Path | None, expires: date, reason: str, log: Log, count: Log
) -> Baseline:
    """If this raises, it has written nothing."""
    project = Project.at(folder)
    pack = pack or folder / PACK
    if is_pack(pack):
        report = preview(folder, stack, None, pack, log, count)
        return _add_exemptions(report, pack, project, pack, expires, reason)
    if os.path.lexists(pack):
        raise SetupError(
            f"{pack} exists, and has no PulumiPolicy.yaml. Name a new folder with --policy-pack."
        )

    with tempfile.TemporaryDirectory(prefix="eks-platform-") as temporary:
        virtualenv = os.path.relpath(project.virtualenv, pack) if project.virtualenv else None
        new_pack = scaffold.write_pack(Path(temporary, PACK), stack, virtualenv)
        report = preview(folder, stack, None, new_pack, log, count)
        result = _add_exemptions(report, new_pack, project, pack, expires, reason)
        try:
            shutil.copytree(new_pack, pack)
        except BaseException:
            shutil.rmtree(pack, ignore_errors=True)
            raise
    result.path, result.new_pack = pack / result.path.relative_to(new_pack), pack
    return result


def _add_exemptions(
    report: Report, into: Path, project: Project, pack: Path, expires: date, reason: str
) -> Baseline:
    """Writes the exemptions under `into`, which is `pack` or a temporary copy of it."""
    violations = _mandatory(report)
    path = exemption_path(into, project.name, report.stack)
    if violations and not pack.resolve().is_relative_to(project.folder.resolve()):
        path = _project_exemption_path(path, into / EXEMPTIONS / project.name)
    content = path.read_bytes() if path.exists() else b""
    existing = exemption_file.entries_in(content)
    names = ExemptionNames(report.outcome)
    result = Baseline(path, report.notes)
    result.refused = [
        f"{v.policy}, on {names.of(v.urn)}: {v.reported}" for v in violations if v.policy in NEVER_EXEMPT
    ]
    for rule, urn in sorted({(v.policy, v.urn) for v in violations if v.policy not in NEVER_EXEMPT}):
        aliases = names.possible(urn)
        if expired := [entry for entry in existing if entry["rule"] == rule and entry["resource"] in aliases]:
            result.expired += expired
        else:
            entry = {"rule": rule, "resource": names.of(urn), "reason": reason, "expires": expires}
            result.added.append(entry)
    if result.added:
        try:
            _write_atomically(path, exemption_file.append_entries(content, result.added))
        except SetupError as error:
            raise SetupError(f"Cannot add to {path}. {error}") from None
    return result


def _project_exemption_path(path: Path, folder: Path) -> Path:
    """Returns the project's own file. In a shared one, an entry would exempt other projects too."""
    is_shared = path.parent != folder and path.exists()
    if is_shared and any((yaml.safe_load(checked(path.read_bytes())) or {}).values()):
        raise SetupError(
            f"{path} applies to every project that shares the policy pack. Create the folder {folder}, "
            f"and move this project's exemptions to {path.name} in it."
        )
    return folder / path.name


def _mandatory(report: Report) -> list[Violation]:
    """Returns the mandatory violations. Raises if the run or the pack itself is at fault."""
    if report.outcome.errors:
        raise (SetupError if report.exit_code == 2 else StackFileError)("\n".join(report.outcome.errors))
    violations = [violation for violation in report.violations if violation.level == "mandatory"]
    if other_packs := {violation.pack for violation in violations} - {PACK_NAME}:
        raise SetupError(
            f"The policy pack {min(other_packs)} does not read exemption files. "
            "Pass --policy-pack with a new folder for the eks-platform pack."
        )
    faults = [v for v in violations if v.policy == EXEMPTION_INVALID or v.reported.startswith(RULE_FAILED)]
    if faults:
        raise StackFileError("\n".join(f"{fault.policy}: {fault.reported}" for fault in faults))
    return violations


def _write_atomically(path: Path, content: bytes) -> None:
    path = path.resolve()  # It may be a link.
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        temporary.write_bytes(content)
        if path.exists():
            shutil.copymode(path, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
