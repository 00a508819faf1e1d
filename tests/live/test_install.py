"""The package as a user gets it: installed from a wheel or a git URL, far from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.live.test_actionlint import actionlint
from tests.support import manual
from tests.support.command import commit

CHECKOUT = Path(__file__).parents[2]
PACKAGED = ("cli", "components", "eks_platform_core", "policies", "pyproject.toml", "README.md")

TYPED = """
from eks_platform.components.consul.settings import ConsulSettings
from eks_platform.policies.rule import Rule

reveal_type(ConsulSettings().datacenter)
reveal_type(Rule.name)
ConsulSettings(datacenter=1)
"""


def run(*arguments, cwd=None, check=True, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    done = subprocess.run(arguments, cwd=cwd, env=environment, capture_output=True, text=True)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the working tree's files, so that building leaves nothing in the checkout."""
    folder = tmp_path_factory.mktemp("source")
    for name in PACKAGED:
        if (CHECKOUT / name).is_dir():
            shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(CHECKOUT / name, folder)
    commit(folder)
    return folder


def install(virtualenv, *requirements):
    """Only what the package declares, and no pip, as pipx leaves it."""
    run(sys.executable, "-m", "venv", "--without-pip", virtualenv)
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        virtualenv / "bin/python",
        "install",
        "--no-compile",
        *requirements,
    )
    return virtualenv / "bin"


def planned_types(command, folder):
    answer = json.loads(run(command, "preview", "--format", "json", cwd=folder))
    assert (answer["violations"], answer["errors"]) == ([], [])
    return {resource["type"] for resource in answer["resources"]}


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, source)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def programs(wheel, tmp_path_factory):
    return install(tmp_path_factory.mktemp("tool"), wheel)


def test_from_a_wheel_a_new_project_previews_and_is_typed(wheel, programs, tmp_path):
    project = tmp_path / "acme"
    assert run(programs / "eks-platform", "--version") == f"eks-platform {wheel.name.split('-')[1]}\n"
    run(programs / "eks-platform", "init", project)

    assert (project / "requirements.txt").read_text() == f"eks-platform @ {wheel.as_uri()}\n"
    assert "aws:eks/cluster:Cluster" in planned_types(programs / "eks-platform", project)

    (project / "typed.py").write_text(TYPED)
    mypy = (sys.executable, "-m", "mypy", "--strict", "--python-executable", programs / "python")
    said = run(
        *mypy, "typed.py", "policies/__main__.py", "--explicit-package-bases", cwd=project, check=False
    )
    (error,) = [line for line in said.splitlines() if ": error: " in line]
    assert 'Argument "datacenter"' in error
    assert "Any" not in said


def test_from_a_wheel_the_manuals_temporal_program_previews(programs, tmp_path):
    program = manual.block("guides/extend.md", "python", "TemporalSettings")
    (tmp_path / "__main__.py").write_text(program)
    (tmp_path / "Pulumi.yaml").write_text("{name: mine, runtime: python}")
    (tmp_path / "Pulumi.dev.yaml").write_text("config: {mine:password: {secure: unread}}")
    assert "kubernetes:apps/v1:Deployment" in planned_types(programs / "eks-platform", tmp_path)


def test_from_a_wheel_a_pull_request_is_previewed_and_the_bootstrap_passes(programs, tmp_path):
    project = tmp_path / "acme platform"
    run(programs / "eks-platform", "init", project, "--github")
    commit(project)
    linted = actionlint(project)
    assert linted.returncode == 0, linted.stdout + linted.stderr

    job = yaml.safe_load((project / ".github/workflows/pull-request.yml").read_text())["jobs"]["offline"]
    # The one that is left out clears GitHub's image.
    steps = [step["run"] for step in job["steps"] if "run" in step and not step["run"].startswith("sudo ")]
    stack_file = project / "Pulumi.dev.yaml"

    def pull_request(version):
        """The job's exit code, and the report that it uploads."""
        stack_file.write_text(re.sub('version: ".*"', f'version: "{version}"', stack_file.read_text()))
        commit(project)
        (runner := tmp_path / version).mkdir()
        variables = {"RUNNER_TEMP": str(runner), "GITHUB_STEP_SUMMARY": str(runner / "summary")}
        script = f"(set -e; {'; '.join(steps)}) 2>&1; echo $?"
        log = run("bash", "-c", script, cwd=project, PYTHON=sys.executable, **variables)
        assert (runner / "summary").exists(), log
        report = (runner / "reports/dev.md").read_text()
        assert report in (runner / "summary").read_text()
        return log.splitlines()[-1], report

    status, report = pull_request("1.37")
    assert (status, report.startswith("## Acceptable")) == ("0", True), report
    # Only the base makes this a downgrade.
    status, report = pull_request("1.36")
    assert (status, report.startswith("## Refused")) == ("1", True), report

    answer = json.loads(
        run(programs / "eks-platform", "preview", "--format", "json", cwd=project / "bootstrap")
    )
    assert [each["policy"] for each in answer["violations"]] == ["exemption-in-use"]
    assert "aws:iam/openIdConnectProvider:OpenIdConnectProvider" in {r["type"] for r in answer["resources"]}
    # The offline preview gives a pack its Python, and a real run takes this one.
    pack = project / "bootstrap/policies"
    named = yaml.safe_load((pack / "PulumiPolicy.yaml").read_text())["runtime"]["options"]["virtualenv"]
    assert (pack / named).samefile(project / ".venv")


def test_from_a_git_url_the_requirements_name_the_commit_and_install(source, tmp_path):
    programs, project = install(tmp_path / "tool", f"git+{source.as_uri()}"), tmp_path / "acme"
    run(programs / "eks-platform", "init", project)
    head = run("git", "rev-parse", "HEAD", cwd=source).strip()
    assert (project / "requirements.txt").read_text() == f"git+{source.as_uri()}@{head}\n"

    install(project / ".venv", "--requirement", project / "requirements.txt")
    with open(project / "__main__.py", "a") as program:
        program.write(f"\nimport sys\nassert sys.prefix == {str(project / '.venv')!r}, sys.prefix\n")
    assert "aws:eks/cluster:Cluster" in planned_types(programs / "eks-platform", project)
