"""Runs the real Pulumi CLI on a copy of a project, with stand-in providers and a throw-away backend.

The Automation API reads the events. It does not start the CLI, because it cannot keep the user's
PULUMI_* and AWS_* variables out, and it runs several more commands around each operation.
"""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from pulumi.automation.events import EngineEvent

from ..errors import SetupError
from ..project.project import Project
from ..project.stack_file import StackFile
from ..tools import chart_environment
from . import ciphertexts
from .outcome import Outcome, read_outcome
from .standins.cloud import Cloud
from .standins.lookups import aws_cli_script
from .standins.scenario import Scenario
from .standins.sdk import Sdks
from .standins.server import serving

# This key protects only placeholders. It is fixed so that their ciphertexts can be cached.
_PASSPHRASE = "offline"
_SALT = "v1:hsAgIQX9p60=:v1:YZyhB0u+YAppfJsF:gSPoby8r+PEQtFXExvf/6mfKjZvlQQ=="
_NOT_INHERITED = ("PULUMI_", "AWS_", "KUBE", "HELM_", "OTEL_", "VIRTUAL_ENV")

# The language host runs `pip list` to learn which plugins to download. There are none to download,
# the call takes a second, and an environment made by uv or pipx has no pip.
_LAUNCHER = """#!/bin/sh
if [ "$1 $2 $3" = "-m pip list" ]; then echo "[]"; exit; fi
exec {python} "$@"
"""


class OfflineStack:
    """A stack whose state lives in `scratch`, and outlasts the revisions that are loaded into it."""

    def __init__(self, scratch: Path, name: str, pulumi: Path, python: Path | None = None) -> None:
        self.scratch, self.name, self.pulumi = scratch, name, pulumi
        self.folder = scratch
        """This becomes the project's copy once one is loaded."""
        self.sdks = Sdks(_search_path(python) if python else sys.path)
        self.home = scratch / "home"
        self.real_providers: set[str] = set()
        """These packages use a real plugin in `home`, and no stand-in."""
        self.extra_environment: dict[str, str] = {}
        self.cloud = Cloud()
        self._programs = scratch / "bin"
        self._programs.mkdir(parents=True)
        self._virtualenv = _make_venv(python or Path(sys.executable), scratch / "venv")

    def load(self, project: Project, pack: Path | None = None, lend_python: bool = False) -> None:
        """With `lend_python` the pack runs in this command's environment, and not in the program's."""
        pack_venv = _make_venv(Path(sys.executable), self.scratch / "pack-venv") if lend_python else None
        shutil.rmtree(self.scratch / "copy", ignore_errors=True)
        self.folder = project.copy(self.scratch / "copy", self._virtualenv, pack, pack_venv)
        main = self.folder / str(project.settings.get("main", ""))
        self._working_folder = main if main.is_dir() else main.parent
        # Writes what `pulumi stack init` would, without the half second that it spends on deriving a key.
        backend = self.scratch / ".pulumi"
        self._checkpoint = backend / "stacks" / project.name / f"{self.name}.json"
        if not self._checkpoint.exists():
            self._checkpoint.parent.mkdir(parents=True, exist_ok=True)
            (backend / "meta.yaml").write_text("version: 1\n")
            empty = {"version": 3, "checkpoint": {"stack": f"organization/{project.name}/{self.name}"}}
            self._checkpoint.write_text(json.dumps(empty))

    def configure(self, file: StackFile, secrets: Mapping[str, str] | None = None, fill: bool = True) -> None:
        text = file.offline_copy(_SALT, self._encrypt, secrets or {}, fill)
        (self.folder / f"Pulumi.{self.name}.yaml").write_text(text, encoding="utf-8")

    def run(self, scenario: Scenario, operation: str, *flags: str, checkpoints: bool = False) -> Outcome:
        """`operation` is preview, up, refresh or destroy. `checkpoints` writes the state after each step."""
        log = self.scratch / "events.jsonl"
        log.write_text("")
        # Events lack dependencies. A preview's JSON has them, and after anything else the state does.
        planning = operation == "preview"
        flags += ("--json", "--show-sames") if planning else ("--yes",)
        variables = {}
        if "--skip-preview" in flags and not checkpoints:  # Their cost is quadratic in the stack's size.
            variables = {"PULUMI_EXPERIMENTAL": "true", "PULUMI_SKIP_CHECKPOINTS": "true"}
        with self.serve_stand_ins(scenario) as environment:
            result = self.command(operation, "--event-log", str(log), *flags, **(environment | variables))
        states = _planned_states(result.stdout) if planning else self.recorded()
        dependencies = {state["urn"]: state.get("dependencies", []) for state in states}
        with log.open(encoding="utf-8") as lines:
            events = [EngineEvent.from_json(json.loads(line)) for line in lines if line.endswith("\n")]
        outcome = read_outcome(result.returncode, events, dependencies, result.stdout, result.stderr)
        # Pulumi goes on when it cannot write an event, and a report from the rest would be wrong.
        if (events or not result.returncode) and not any(event.cancel_event for event in events[-1:]):
            folder = self.scratch.parent
            outcome.errors.append(f"Pulumi's events end early. Check that {folder} has free space.")
            outcome.exit_code, outcome.broken = outcome.exit_code or 2, True
        outcome.positions = {state["urn"]: state.get("sourcePosition", "") for state in states}
        return outcome

    @contextlib.contextmanager
    def serve_stand_ins(self, scenario: Scenario) -> Iterator[dict[str, str]]:
        """Yields the environment in which Pulumi finds the stand-ins."""
        self.cloud.recorded = self.recorded()
        scenario.sdks, scenario.folder, scenario.cloud = self.sdks, self._working_folder, self.cloud
        program = self._programs / "aws"
        program.write_text(aws_cli_script(scenario), encoding="utf-8")
        program.chmod(0o755)
        with serving(scenario, except_for=self.real_providers) as ports:
            yield self._environment() | {"PULUMI_DEBUG_PROVIDERS": ports}

    def recorded(self) -> list[dict[str, Any]]:
        latest = json.loads(self._checkpoint.read_bytes())["checkpoint"].get("latest", {})
        return list(latest.get("resources", []))

    def command(self, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
        with subprocess.Popen(
            [self.pulumi / "pulumi", *arguments, "--stack", self.name, "--non-interactive", "--color=never"],
            cwd=self.folder,
            env={**self._environment(), **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            process_group=0,
        ) as process:
            try:
                stdout, stderr = process.communicate()
            except BaseException:
                _interrupt(process)
                raise
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def _environment(self) -> dict[str, str]:
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_NOT_INHERITED) and not name.lower().endswith("_proxy")
        }
        return inherited | {
            **chart_environment(),
            "PATH": os.pathsep.join([str(self._programs), str(self.pulumi), *os.get_exec_path()]),
            "PULUMI_HOME": str(self.home),
            "PULUMI_BACKEND_URL": self.scratch.as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": _PASSPHRASE,
            "PULUMI_DEBUG_COMMANDS": "true",  # For --event-log.
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            "PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS": "true",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
            **self.extra_environment,
        }

    def _encrypt(self, values: Collection[str]) -> dict[str, str]:
        known = {value: text for value in values if (text := ciphertexts.cached(_SALT, value))}
        missing = {f"offline:s{number}": value for number, value in enumerate(set(values) - set(known))}
        if not missing:
            return known

        file = self.scratch / "secrets.yaml"
        file.write_text(f"encryptionsalt: {_SALT}\n")
        pairs = [f"--secret={key}={value}" for key, value in missing.items()]
        result = self.command("config", "set-all", "--config-file", str(file), *pairs)
        if result.returncode:
            raise SetupError(f"Pulumi could not open the project: {result.stderr.strip()}")
        for key, entry in yaml.safe_load(file.read_bytes())["config"].items():
            known[missing[key]] = entry["secure"]
            ciphertexts.store(_SALT, missing[key], entry["secure"])
        return known


def _make_venv(python: Path, folder: Path) -> Path:
    launcher = folder / "bin" / "python"
    launcher.parent.mkdir(parents=True, exist_ok=True)
    launcher.write_text(_LAUNCHER.format(python=shlex.quote(str(python))))
    launcher.chmod(0o755)
    return folder


def _search_path(python: Path) -> list[str]:
    command = [str(python), "-I", "-c", "import sys; print(*sys.path, sep='\\n')"]
    result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return result.stdout.split("\n")


def _interrupt(process: subprocess.Popen[str]) -> None:
    """Pulumi cancels on the first signal and stops on the second. Killed, it leaves its plugins running."""
    for signal_number in (signal.SIGINT, signal.SIGINT, signal.SIGKILL):
        process.send_signal(signal_number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=5)
            return


def _planned_states(stdout: str) -> list[dict[str, Any]]:
    try:
        digest, _ = json.JSONDecoder().raw_decode(stdout[max(stdout.find("{\n"), 0) :])
    except ValueError:  # The CLI stopped before the engine started.
        return []
    states = (step.get("newState") or step.get("oldState") for step in digest.get("steps") or [])
    return list(filter(None, states))
