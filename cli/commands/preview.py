"""The offline preview: alone as a first deployment, or against a base revision."""

import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from eks_platform_core.exemptions import EXEMPTIONS, exemption_path
from eks_platform_core.messages import NO_HELM, POLICY_PACK, STATE_UNKNOWN
from eks_platform_core.project_files import project_file

from ..errors import SetupError, StackFileError
from ..offline.account import Config
from ..offline.answers import read_answers
from ..offline.engine import OfflineStack
from ..offline.outcome import Outcome, provider_update
from ..offline.run import Log, build_scenario, offline_stack, readable_errors
from ..offline.standins import gaps
from ..offline.standins.scenario import Scenario
from ..project import revision
from ..project.project import PACK, Project, check_named_pack
from ..report.report import Report
from ..report.source_map import SourceMap
from ..tools import helm_program, unmark_damaged_helm
from . import scaffold


def preview(
    folder: Path,
    stack: str,
    base: str | None,
    pack: Path | None,
    log: Log,
    count: Log,
    advisory: bool = False,
) -> Report:
    """Calls `log` for each stage and `count` for each resource. Failures are returned in the report."""
    report = Report(stack, base)
    try:
        project = Project.at(folder)
        exemptions = exemption_path(pack or folder / PACK, project.name, stack)
        report.source_map = SourceMap(project, project.stack_path(stack), exemptions)
        file = project.stack_file(stack)
        report.notes += project.ignored_sources(stack, file)
        check_named_pack(pack)
        with offline_stack(project, stack, log) as offline:
            # The answers describe the account, so the base uses them too.
            make_scenario = partial(build_scenario, read_answers(folder, offline.sdks), count)
            before = _deploy_base(project, offline, report, log, make_scenario) if base is not None else None
            if before is not None:
                offline.extra_environment[STATE_UNKNOWN] = ""
            report.config, report.base_config = file.config, before
            report.missing_secrets = list(file.missing_secrets())
            if not pack and not project.has_pack:
                report.notes.append(
                    f"There is no policy pack in {PACK}/, so the built-in rules ran, with no exemptions."
                )
                pack = scaffold.write_pack(offline.scratch / "built-in", stack)

            log(f"Planning stack {stack} offline, and checking it against the policy pack")
            if lend_python := _needs_our_python(project, pack or folder / PACK):
                report.notes.append(
                    "The policy pack ran in this command's Python environment. To run it with `pulumi`, "
                    "install eks-platform in the project's virtual environment."
                )
            offline.load(project, pack, lend_python)
            offline.extra_environment[POLICY_PACK] = ""
            flags = [f"--policy-pack={project.pack_in_copy}"]
            if advisory:
                (levels := offline.scratch / "advisory.json").write_text(json.dumps({"all": "advisory"}))
                # Relative, because Pulumi would split it at a comma in TMPDIR.
                flags.append(f"--policy-pack-config={os.path.relpath(levels, offline.folder)}")
                report.notes.append("With --advisory, policy violations are reported but not enforced.")
            offline.configure(file)
            unmark_damaged_helm()
            scenario = make_scenario(file.config, before)
            report.outcome = offline.run(scenario, "preview", *flags)
            if _install_helm_if_needed(report, log):
                report.outcome = offline.run(scenario, "preview", *flags)
            report.outcome.errors = readable_errors(report.outcome, offline, folder)
            if pack and not pack.is_relative_to(offline.scratch):
                _fix_pack_paths(report.outcome, os.path.relpath(pack, folder))
            report.notes += gaps.notes(scenario.gaps)
            report.providers = [
                provider_update(urn, *configs) for urn, configs in scenario.reconfigured.items()
            ]
    except StackFileError as error:
        report.outcome = Outcome(1, errors=[str(error)])
    except (SetupError, OSError) as error:
        report.outcome = Outcome(2, errors=[str(error)], broken=True)
    return report


def _needs_our_python(project: Project, pack: Path) -> bool:
    main = pack / "__main__.py"
    if not (project.python and main.is_file() and b"eks_platform" in main.read_bytes()):
        return False
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('eks_platform'))"
    return subprocess.run([project.python, "-c", probe], capture_output=True).returncode != 0


def _fix_pack_paths(outcome: Outcome, name: str) -> None:
    """Corrects the paths in messages: the pack ran as a copy, under the default folder name."""
    copy, real = f"{PACK}/{EXEMPTIONS}/", f"{name}/{EXEMPTIONS}/"
    outcome.violations = [replace(v, message=v.message.replace(copy, real)) for v in outcome.violations]


def _install_helm_if_needed(report: Report, log: Log) -> bool:
    """Only the pack knows whether there is a chart to render, so Helm is installed once it asks."""
    if not any(NO_HELM in violation.message for violation in report.outcome.violations):
        return False
    try:
        helm_program(log)
    except SetupError as error:
        report.notes.append(str(error))
        return False
    return True


def _deploy_base(
    project: Project,
    offline: OfflineStack,
    report: Report,
    log: Log,
    make_scenario: Callable[[Config], Scenario],
) -> Config | None:
    """Deploys the base revision's code and stack file to the stand-ins, and returns its config."""
    base, stack = str(report.base), offline.name
    folder, root = revision.export(project.folder, base, offline.scratch / "base")
    old = Project.at(folder, root) if project_file(folder) else None
    if old is None or stack not in old.stacks:
        report.notes.append(f"{base} has no stack {stack}, so this is a first deployment.")
        return None
    if old.name != project.name:
        report.notes.append(
            f"The project was called {old.name}. Pulumi treats {project.name} as a new project, and would "
            "deploy everything a second time, unless you move the stack with `pulumi stack rename`."
        )
        return None

    log(f"Simulating a deployment of {base}, to compare against")
    try:
        file = old.stack_file(stack)
    except StackFileError as error:
        raise _base_error(base, [str(error)]) from None
    offline.load(old)
    offline.configure(file)
    # No pack: the base stands for what is deployed, even if it breaks today's rules.
    outcome = offline.run(make_scenario(file.config), "up", "--skip-preview")
    if outcome.exit_code:
        raise _base_error(base, readable_errors(outcome, offline, project.folder))
    report.base_outcome = outcome
    return file.config


def _base_error(base: str, errors: list[str]) -> SetupError:
    # Carrying on as a first deployment would pass any change, since the guard would have nothing to compare.
    advice = "Pass the revision that was last deployed, or leave out --base."
    return SetupError(
        "\n".join([f"The base, {base}, failed to deploy offline, so nothing was compared. {advice}", *errors])
    )
