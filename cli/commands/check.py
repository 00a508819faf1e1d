"""Judges stack files alone: with no Pulumi CLI, no provider SDK and no network."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from eks_platform_core.messages import CheckReply, CheckRequest, decode
from eks_platform_core.project_files import project_file

from ..errors import SetupError, StackFileError
from ..offline.outcome import Outcome, without_colour
from ..project.passed_config import PassedConfig
from ..project.program import Program, find_program
from ..project.project import Project
from ..report.report import Report
from ..report.source_map import SourceMap

NOT_CHECKED = (
    "Only `eks-platform preview` runs the policy pack, the change guard and your own code. "
    "Only `pulumi preview` asks AWS, and sees whether the secrets are set."
)
OTHER_PROGRAM = "The program does not use the settings of eks-platform, so only the file's form was checked."
_VERDICTS = ("Acceptable", "Refused", "Could not check")


def check(paths: Sequence[Path], stack: str | None) -> tuple[list[str], int]:
    """Returns the lines to print, and the worst exit code of the stacks."""
    lines, exit_code = [], 0
    for folder, named in _stacks_by_project(paths).items():
        project = Project.at(folder)
        stacks = [stack] if stack is not None else sorted(named or project.stacks)
        if stack is None and not named:
            lines += project.files_of_no_stack()
        if not stacks:
            missing = f"{folder} has no stack file. Create one, such as Pulumi.dev{project.path.suffix}."
            raise SetupError(" ".join(project.files_of_no_stack()) or missing)
        for report in check_stacks(project, stacks):
            lines += _lines(report, project.stack_path(report.stack))
            exit_code = max(exit_code, report.exit_code)
    return [*lines, "", NOT_CHECKED], exit_code


def check_stacks(project: Project, stacks: Sequence[str]) -> list[Report]:
    reports = [Report(name, source_map=SourceMap(project, project.stack_path(name), None)) for name in stacks]
    readable = [(report, config) for report in reports if (config := _read(project, report))]
    program = find_program(project.main, {key for _, config in readable for key in config.values})
    if program is None:
        for report, _ in readable:
            report.notes.append(OTHER_PROGRAM)
    elif readable:
        requests = [
            CheckRequest(program.name, project.name, report.stack, *config) for report, config in readable
        ]
        for (report, _), reply in zip(readable, _ask(project, program, requests), strict=True):
            report.outcome = _outcome(reply, report.notes)
    return reports


def _stacks_by_project(paths: Sequence[Path]) -> dict[Path, set[str]]:
    """Maps each project's folder to the stacks whose files are named. An empty set stands for all."""
    named: dict[Path, list[str | None]] = {}
    for path in (Path(os.path.abspath(path)) for path in paths):
        if not path.exists():
            raise SetupError(f"{path} does not exist. Name a file or a folder, or a stack with --stack.")
        # A stack file may be below its project, in the stackConfigDir.
        above = (folder for folder in path.parents if project_file(folder))
        project = Project.at(path if path.is_dir() else next(above, path.parent))
        stack = next((name for name in project.stacks if project.stack_path(name) == path), None)
        if not (stack or path.is_dir() or path.name.startswith("Pulumi.")):
            raise SetupError(f"{path} is not a stack file. Pulumi reads those named like Pulumi.dev.yaml.")
        named.setdefault(project.folder, []).append(stack)
    return {folder: set() if None in names else set(filter(None, names)) for folder, names in named.items()}


def _read(project: Project, report: Report) -> PassedConfig | None:
    """Returns None for a file that Pulumi could not use, and puts the reason in the report."""
    try:
        file, config = project.read_stack(report.stack)
    except (StackFileError, SetupError) as error:
        report.outcome = Outcome(1, errors=[str(error)], broken=isinstance(error, SetupError))
        return None
    report.config = file.config
    report.notes += project.ignored_sources(report.stack, file)
    return config


def _ask(project: Project, program: Program, requests: Sequence[CheckRequest]) -> list[CheckReply]:
    python = project.python or sys.executable
    # Pulumi's SDK would take config and a tracing endpoint from these.
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("PULUMI_", "OTEL_"))}
    search_path = filter(None, [str(program.checkout or ""), os.environ.get("PYTHONPATH")])
    result = subprocess.run(
        [python, "-m", f"{program.package}.check"],
        input="".join(f"{json.dumps(vars(request))}\n" for request in requests),
        cwd=project.main.parent,
        env=inherited | {"PYTHONPATH": os.pathsep.join(search_path), "PYTHONSAFEPATH": "1"},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode:
        reason = result.stderr.strip().rpartition("\n")[2] or f"it exited with {result.returncode}"
        raise SetupError(
            f"The check could not run in {python}: {reason}\n"
            "Install this version of eks-platform in the project's virtual environment."
        )
    return [CheckReply(**json.loads(line)) for line in result.stdout.splitlines()]


def _outcome(reply: CheckReply, notes: Sequence[str]) -> Outcome:
    """The program warns of the files that Pulumi ignores too, and `notes` has those already."""
    return Outcome(
        1 if reply.errors else 0,
        errors=list(map(without_colour, reply.errors)),
        warnings=[without_colour(warning) for warning in reply.warnings if warning not in notes],
        messages=list(filter(None, map(decode, "\n".join(reply.debug).split("\n")))),
    )


def _lines(report: Report, path: Path) -> Iterator[str]:
    yield f"{os.path.relpath(path)}: {_VERDICTS[report.exit_code]}."
    for label, messages in ("Note: ", report.remarks), ("", report.outcome.errors):
        for message in messages:
            yield from (f"  {line}" for line in (label + report.with_locations(message)).split("\n"))
