"""Stack files mean the same to the command, to the program and to the Pulumi CLI."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from cli.offline.engine import OfflineStack
from cli.offline.standins.scenario import Scenario
from cli.project.project import NO_ENVIRONMENT, Project
from cli.project.stack_file import StackFile
from cli.tools import pulumi_folder
from tests.support.command import COMMAND, preview
from tests.support.stacks import DEPLOYER

pytestmark = pytest.mark.slow

HEAD = "name: acme\nruntime: python\n"
PROGRAM = "import pulumi\nfrom components.program import main\npulumi.run(main)\n"
CHECKOUT = str(Path(__file__).parents[3])


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def loaded(tmp_path):
    """A folder in which Pulumi runs on the files as a test writes them, and not on the command's copies."""
    write(tmp_path / "source", {"Pulumi.yaml": HEAD})
    offline = OfflineStack(tmp_path / "scratch", "dev", pulumi_folder())
    offline.load(Project.at(tmp_path / "source"))
    return offline


INHERITED = """
config:
  aws:region: theirs
  bare: {default: theirs}
  declared: {type: string}
  a:whole: {value: {b: theirs, c: theirs}}
  a:only: {value: {b: theirs}}
  a:only.c: theirs
  a:paths.b: theirs
  a:paths.c.d: {value: [theirs]}
  a:paths.list[1]: theirs
  a:paths["e.f"]: theirs
"""


@pytest.mark.parametrize(
    "files",
    [
        {"Pulumi.yaml": HEAD + INHERITED, "Pulumi.yml": HEAD},
        {"Pulumi.yml": f"{HEAD}stackConfigDir: /stacks"},
        {"Pulumi.json": '{"name": "acme", "runtime": "python", "config": "stacks"}', "Pulumi.yaml": HEAD},
    ],
)
def test_the_command_reads_the_config_that_pulumi_reads(tmp_path, files):
    offline = loaded(tmp_path)
    (offline.folder / "Pulumi.yaml").unlink()
    stated = {"a:whole": {"b": "own"}, "a:paths": {"b": "own", "list": ["own"]}, "a:config:old": "own"}
    for name in (
        f"{folder}/Pulumi.dev.{end}" for folder in (".", "stacks") for end in ("yaml", "yml", "json")
    ):
        write(offline.folder, {name: json.dumps({"config": stated | {"declared": name}})})
    write(offline.folder, files)
    done = offline.command("config", "--json")
    assert done.returncode == 0, done.stderr
    read = {key: each.get("objectValue", each["value"]) for key, each in json.loads(done.stdout).items()}
    assert Project.at(offline.folder).stack_file("dev").config == read


def test_under_pulumi_itself_the_program_finds_both_files(tmp_path):
    offline = loaded(tmp_path)
    offline.extra_environment["PYTHONPATH"] = CHECKOUT
    offline.configure(Project.at(Path(CHECKOUT)).stack_file("dev"))
    salt = next(line for line in (offline.folder / "Pulumi.dev.yaml").open() if "encryptionsalt" in line)
    project = (offline.folder / "Pulumi.yaml").rename(offline.folder / "Pulumi.yml").read_text()
    files = {
        "Pulumi.yml": f"{project}main: src/\nstackConfigDir: stacks\nconfig: {{eks-platform:tags.a: 042}}",
        "stacks/Pulumi.dev.yml": f"""{salt}
config:
  eks-platform:cluster: {{nodeGroups: {{a: {{desiredSize: 010}}}}}}
  eks-platform: {{consul: {{}}}}
  eks-platfrom:keda: {{}}
eks-platform:temporal: {{}}
""",
        "src/__main__.py": PROGRAM,
    }
    write(offline.folder, files)
    outcome = offline.run(Scenario(), "preview")
    (error,) = outcome.errors
    assert "eks-platform:cluster.nodeGroups.a.desiredSize: starts with a zero" in error
    assert "eks-platform:tags.a: starts with a zero and has no quotes in the project file" in error
    assert "acme:eks-platform.consul: is nested" in error
    assert any("eks-platfrom:keda: is ignored" in warning for warning in outcome.warnings)
    assert "eks-platform:temporal: is outside `config:`" in error
    assert any("Pulumi ignores Pulumi.dev.yaml" in warning for warning in outcome.warnings)


def test_a_stack_that_inherits_all_its_config_is_planned_from_an_odd_temporary_folder(tmp_path):
    project = f"""{HEAD}
config:
  aws:region: us-east-2
  eks-platform:accountId: "444455556666"
  eks-platform:tailscale: {{value: {{}}}}
  eks-platform:cluster:
    value:
      version: "1.36"
      deployerRoleArn: {DEPLOYER.replace("111122223333", "444455556666")}
      publicAccessCidrs: [203.0.113.0/24]
"""
    stack = "environment: [shared]\n"
    files = {"Pulumi.yml": project, "Pulumi.dev.yml": stack, "Pulumi.dev.yaml": "", "__main__.py": PROGRAM}
    write(tmp_path / "acme", files)
    (temporary := tmp_path / "a #b%41%?c,d").mkdir()
    code, answer = preview(tmp_path / "acme", "--advisory", TMPDIR=str(temporary), PYTHONPATH=CHECKOUT)
    assert (code, answer["errors"]) == (0, [])
    assert any(resource["type"].startswith("eks-platform:tailscale:") for resource in answer["resources"])
    notes = "\n".join(answer["notes"])
    for phrase in (NO_ENVIRONMENT, "ignores Pulumi.dev.yaml"):
        assert phrase in notes
    assert list(temporary.iterdir()) == []

    write(
        tmp_path / "acme", {"Pulumi.yml": f"{project}eks-platform:keda: {{}}", "Pulumi.dev.yml": "temporal:"}
    )
    code, answer = preview(tmp_path / "acme", PYTHONPATH=CHECKOUT)
    assert (code, answer["errors"][0].count("is outside `config:`")) == (1, 2)


def test_events_that_a_full_disk_cut_short_are_no_answer(tmp_path, monkeypatch):
    offline = loaded(tmp_path)
    write(offline.folder, {"__main__.py": ""})
    offline.configure(StackFile.parse(""))
    assert offline.run(Scenario(), "preview").exit_code == 0
    command = offline.command

    def on_a_full_disk(*arguments, **variables):
        done = command(*arguments, **variables)
        log = Path(arguments[arguments.index("--event-log") + 1])
        os.truncate(log, log.stat().st_size // 2)
        return done

    monkeypatch.setattr(offline, "command", on_a_full_disk)
    outcome = offline.run(Scenario(), "preview")
    assert (outcome.exit_code, outcome.broken, "has free space" in outcome.errors[0]) == (2, True, True)


def test_a_hang_up_stops_the_program_and_removes_the_scratch_folder(tmp_path):
    started, temporary = tmp_path / "started", tmp_path / "temporary"
    temporary.mkdir()
    program = f"import os, time\nos.symlink(str(os.getpid()), {str(started)!r})\ntime.sleep(120)\n"
    write(tmp_path / "acme", {"Pulumi.yaml": HEAD, "Pulumi.dev.yaml": "", "__main__.py": program})
    with subprocess.Popen(
        ["env", "--default-signal=HUP", COMMAND, "preview"],  # The tests may run under nohup.
        cwd=tmp_path / "acme",
        env=os.environ | {"TMPDIR": str(temporary)},
    ) as command:
        while not started.is_symlink():
            assert command.poll() is None
            time.sleep(0.05)
        assert list(temporary.glob("eks-platform-*"))
        command.send_signal(signal.SIGHUP)
        assert command.wait(60) == 130
    assert list(temporary.glob("eks-platform-*")) == []
    state = subprocess.run(["ps", "-o", "stat=", "-p", os.readlink(started)], capture_output=True, text=True)
    assert state.stdout.strip()[:1] in ("", "Z")
