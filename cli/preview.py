"""The offline preview: alone as a first deployment, or against a base revision."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from . import revision, scaffold
from .account import Config, scenario_for
from .engine import OfflineStack
from .errors import SetupError, StackFileError
from .outcome import Outcome
from .project import PACK, Project
from .report import Report
from .stack_file import StackFile
from .standins.scenario import Scenario
from .tools import helm_program, pulumi_folder

Tell = Callable[[str], None]
NO_HELM = "Helm is not installed"
"""As the pack says it."""


def preview(folder: Path, stack: str, base: str | None, pack: Path | None, tell: Tell, count: Tell) -> Report:
    """`tell` hears of each stage, and `count` of each resource. Every failure comes back as a report."""
    report = Report(stack, base)
    try:
        project = Project.at(folder)
        file = StackFile.read(project.stack_path(stack))
        if pack and not (pack / "PulumiPolicy.yaml").is_file():
            raise SetupError(f"--policy-pack {pack} has no PulumiPolicy.yaml. Name the pack's folder.")
        with _offline(project, stack, tell) as offline:
            before = _bring_up(project, offline, report, tell, count) if base is not None else None
            if not pack and not project.has_pack:
                report.notes.append(f"There is no {PACK}/, so the built-in rules ran, with no exemptions.")
                pack = scaffold.write_pack(offline.scratch / "built-in")

            tell(f"Planning stack {stack} offline, under the policy pack")
            offline.load(project, pack)
            offline.configure(file)
            scenario = _counting(scenario_for(file.config, before, project.settings.get("config")), count)
            report.outcome = offline.run(scenario, "preview", f"--policy-pack={PACK}")
            if _got_helm_for(report, tell):
                report.outcome = offline.run(scenario, "preview", f"--policy-pack={PACK}")
            report.outcome.errors = [
                e.replace(str(offline.folder), str(folder)) for e in report.outcome.errors
            ]
    except StackFileError as error:
        report.outcome = Outcome(1, errors=[str(error)])
    except (SetupError, OSError) as error:
        report.outcome = Outcome(2, errors=[str(error)], broken=True)
    return report


def registered(folder: Path, stack: str, tell: Tell) -> Outcome:
    """What the stack is made of, with no pack to judge it."""
    project = Project.at(folder)
    file = StackFile.read(project.stack_path(stack))
    with _offline(project, stack, tell) as offline:
        offline.load(project)
        offline.configure(file.opened() or file)
        return offline.run(scenario_for(file.config, inherited=project.settings.get("config")), "preview")


@contextmanager
def _offline(project: Project, stack: str, tell: Tell) -> Iterator[OfflineStack]:
    with tempfile.TemporaryDirectory(prefix="eks-platform-", ignore_cleanup_errors=True) as temporary:
        yield OfflineStack(Path(temporary).resolve(), stack, pulumi_folder(tell), project.python)


def _got_helm_for(report: Report, tell: Tell) -> bool:
    """Only the pack knows whether there is a chart to render, so Helm is installed once it asks."""
    if not any(NO_HELM in violation.message for violation in report.outcome.violations):
        return False
    try:
        helm_program(tell)
    except SetupError as error:
        report.notes.append(str(error))
        return False
    return True


def _bring_up(
    project: Project, offline: OfflineStack, report: Report, tell: Tell, count: Tell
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

    tell(f"Bringing up {base} offline")
    try:
        file = StackFile.read(old.stack_path(stack))
    except StackFileError as error:
        raise _unusable(base, [str(error)]) from None
    offline.load(old)
    offline.configure(file)
    # No pack: the base stands for what is deployed, whatever today's rules think of it.
    scenario = scenario_for(file.config, inherited=old.settings.get("config"))
    outcome = offline.run(_counting(scenario, count), "up", "--skip-preview")
    # A stack that is reached through its own Connector got there in two runs.
    if outcome.exit_code and not outcome.broken and (opened := file.opened()):
        for step in (opened, file):
            offline.configure(step)
            outcome = offline.run(scenario, "up", "--skip-preview")
    if outcome.exit_code:
        raise _unusable(base, outcome.errors)
    return file.config


def _unusable(base: str, errors: list[str]) -> SetupError:
    # Carrying on as a first deployment would pass any change, since the guard would have nothing to compare.
    advice = "Pass the revision that was last deployed, or leave out --base."
    return SetupError(
        "\n".join([f"The base, {base}, does not come up, so nothing was compared. {advice}", *errors])
    )


def _counting(scenario: Scenario, count: Tell) -> Scenario:
    scenario.on_resource = count
    return scenario
