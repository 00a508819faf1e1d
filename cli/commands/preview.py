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

from ..errors import SetupError, StackFileError
from ..offline.account import Config
from ..offline.answers import read_answers
from ..offline.engine import OfflineStack
from ..offline.outcome import Outcome, reconfigured
from ..offline.run import Log, errors_of, offline_stack, scenario_with
from ..offline.standins import gaps
from ..offline.standins.scenario import Scenario
from ..project import revision
from ..project.project import PACK, Project, check_named_pack
from ..report.report import Report
from ..report.source_map import SourceMap
from ..tools import disown_damaged_helm, helm_program
from . import scaffold

NO_ENVIRONMENT = (
    "The stack file's `environment:` was ignored, as an offline run cannot reach Pulumi ESC. "
    "Settings that come from there are absent."
)


def preview(
    folder: Path,
    stack: str,
    base: str | None,
    pack: Path | None,
    log: Log,
    count: Log,
    advisory: bool = False,
) -> Report:
    """`log` hears of each stage, and `count` of each resource. Every failure comes back as a report."""
    report = Report(stack, base)
    try:
        project = Project.at(folder)
        exemptions = exemption_path(pack or folder / PACK, project.name, stack)
        report.places = SourceMap(project, project.stack_path(stack), exemptions)
        file = project.stack_file(stack)
        report.notes += project.unread_files(stack)
        if file.data.get("environment"):
            report.notes.append(NO_ENVIRONMENT)
        check_named_pack(pack)
        with offline_stack(project, stack, log) as offline:
            # They describe the account, which is the same for the base.
            account = partial(scenario_with, read_answers(folder, offline.sdks), count)
            before = _bring_up(project, offline, report, log, account) if base is not None else None
            if before is not None:
                offline.extra_environment[STATE_UNKNOWN] = ""
            report.config, report.base_config = file.config, before
            if not pack and not project.has_pack:
                report.notes.append(
                    f"There is no pack in {PACK}/, so the built-in rules ran, with no exemptions."
                )
                pack = scaffold.write_pack(offline.scratch / "built-in", stack)

            log(f"Planning stack {stack} offline, under the policy pack")
            if lend_python := _lacks_the_rules(project, pack or folder / PACK):
                report.notes.append(
                    "The pack ran in this command's Python. Before `pulumi` can run it, "
                    "install eks-platform in the project's virtual environment."
                )
            offline.load(project, pack, lend_python)
            offline.extra_environment[POLICY_PACK] = ""
            flags = [f"--policy-pack={project.pack_in_copy}"]
            if advisory:
                (levels := offline.scratch / "advisory.json").write_text(json.dumps({"all": "advisory"}))
                # Relative, because Pulumi would split it at a comma in TMPDIR.
                flags.append(f"--policy-pack-config={os.path.relpath(levels, offline.folder)}")
                report.notes.append("With --advisory, no policy refuses the plan. Without it, some may.")
            offline.configure(file)
            disown_damaged_helm()
            scenario = account(file.config, before)
            report.outcome = offline.run(scenario, "preview", *flags)
            if _got_helm_for(report, log):
                report.outcome = offline.run(scenario, "preview", *flags)
            report.outcome.errors = errors_of(report.outcome, offline, folder)
            if pack and not pack.is_relative_to(offline.scratch):
                _name_the_pack(report.outcome, os.path.relpath(pack, folder))
            report.notes += gaps.notes(scenario.gaps)
            report.providers = [reconfigured(urn, *configs) for urn, configs in scenario.reconfigured.items()]
    except StackFileError as error:
        report.outcome = Outcome(1, errors=[str(error)])
    except (SetupError, OSError) as error:
        report.outcome = Outcome(2, errors=[str(error)], broken=True)
    return report


def _lacks_the_rules(project: Project, pack: Path) -> bool:
    """Whether the pack imports eks-platform, and the project's environment does not have it."""
    main = pack / "__main__.py"
    if not (project.python and main.is_file() and b"eks_platform" in main.read_bytes()):
        return False
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('eks_platform'))"
    return subprocess.run([project.python, "-c", probe], capture_output=True).returncode != 0


def _name_the_pack(outcome: Outcome, name: str) -> None:
    """Its copy, which ran, has the usual name."""
    copy, real = (f"{each}/{EXEMPTIONS}/" for each in (PACK, name))
    outcome.violations = [replace(v, message=v.message.replace(copy, real)) for v in outcome.violations]


def _got_helm_for(report: Report, log: Log) -> bool:
    """Only the pack knows whether there is a chart to render, so Helm is installed once it asks."""
    if not any(NO_HELM in violation.message for violation in report.outcome.violations):
        return False
    try:
        helm_program(log)
    except SetupError as error:
        report.notes.append(str(error))
        return False
    return True


def _bring_up(
    project: Project,
    offline: OfflineStack,
    report: Report,
    log: Log,
    account: Callable[[Config], Scenario],
) -> Config | None:
    """Deploy the base revision's own code and stack file to the stand-ins. Returns its config."""
    base, stack = str(report.base), offline.name
    folder, root = revision.export(project.folder, base, offline.scratch / "base")
    old = Project.at(folder, root) if Project.is_at(folder) else None
    if old is None or stack not in old.stacks:
        report.notes.append(f"{base} has no stack {stack}, so this is a first deployment.")
        return None
    if old.name != project.name:
        report.notes.append(
            f"The project was called {old.name}. Pulumi takes {project.name} for a new one, and would deploy "
            "everything a second time, unless you move the stack with `pulumi stack rename`."
        )
        return None

    log(f"Bringing up {base} offline")
    try:
        file = old.stack_file(stack)
    except StackFileError as error:
        raise _unusable(base, [str(error)]) from None
    offline.load(old)
    offline.configure(file)
    # No pack: the base stands for what is deployed, whatever today's rules think of it.
    outcome = offline.run(account(file.config), "up", "--skip-preview")
    if outcome.exit_code:
        raise _unusable(base, errors_of(outcome, offline, project.folder))
    report.base_outcome = outcome
    return file.config


def _unusable(base: str, errors: list[str]) -> SetupError:
    # Carrying on as a first deployment would pass any change, since the guard would have nothing to compare.
    advice = "Pass the revision that was last deployed, or leave out --base."
    return SetupError(
        "\n".join([f"The base, {base}, does not come up, so nothing was compared. {advice}", *errors])
    )
