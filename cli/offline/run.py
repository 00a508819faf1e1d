"""Sets up an offline run."""

import os
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from eks_platform_core.messages import POLICY_PACK, STATE_UNKNOWN

from ..errors import SetupError
from ..project.project import Project
from ..tools import pulumi_folder
from .account import Config, scenario_for
from .answers import Answers, read_answers
from .engine import OfflineStack
from .error_hints import explain
from .outcome import Outcome
from .standins.scenario import Scenario

Log = Callable[[str], None]


def preview_without_pack(folder: Path, stack: str, log: Log) -> Outcome:
    """Previews the stack with no policy pack, to learn its resources."""
    project = Project.at(folder)
    file = project.stack_file(stack)
    with offline_stack(project, stack, log) as offline:
        offline.load(project)
        offline.configure(file)
        scenario = build_scenario(read_answers(folder, offline.sdks), lambda urn: None, file.config)
        outcome = offline.run(scenario, "preview")
        outcome.errors = readable_errors(outcome, offline, folder)
        return outcome


@contextmanager
def offline_stack(project: Project, stack: str, log: Log) -> Iterator[OfflineStack]:
    temp_root = os.path.realpath(tempfile.gettempdir())
    if os.pathsep in temp_root:  # The real `aws` would run, not its stand-in.
        raise SetupError(
            f"The temporary folder, {temp_root}, cannot be put on PATH. "
            f"Set TMPDIR to a folder with no `{os.pathsep}` in its path."
        )
    with (
        tempfile.TemporaryDirectory(prefix="eks-platform-", ignore_cleanup_errors=True) as temporary,
        socket.socket() as closed,
    ):
        offline = OfflineStack(Path(temporary).resolve(), stack, pulumi_folder(log), project.python)
        # An SDK may download by itself, as `yaml.ConfigFile` does. This proxy refuses every connection.
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        proxies = {"http_proxy": proxy, "https_proxy": proxy, "no_grpc_proxy": "127.0.0.1,localhost"}
        offline.extra_environment |= {**proxies, STATE_UNKNOWN: "true", POLICY_PACK: "optional"}
        yield offline


def build_scenario(answers: Answers, count: Log, config: Config, before: Config | None = None) -> Scenario:
    scenario = scenario_for(config, before)
    scenario.invokes, scenario.outputs, scenario.on_resource = answers.invokes, answers.outputs, count
    return scenario


def readable_errors(outcome: Outcome, offline: OfflineStack, folder: Path) -> list[str]:
    errors = outcome.errors
    if outcome.broken:
        errors = list(dict.fromkeys(explain(error, offline.folder) for error in errors))
    return [error.replace(str(offline.folder), str(folder)) for error in errors]
