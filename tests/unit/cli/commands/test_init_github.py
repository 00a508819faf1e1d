"""`init --github`. tests/live/test_install.py runs what it writes."""

import re
import tomllib

import pytest
from typer.testing import CliRunner

from cli.commands import scaffold
from cli.main import app
from tests.support.engine import CHECKOUT

OURS_ALONE = ("audit.yml", "live.yml", "test.yml")
REMOTE = "eks-platform @ git+https://git.example.com/eks-platform@abc"
LOCAL = "eks-platform @ file:///a.whl"


def init(folder, *flags):
    return CliRunner().invoke(app, ["init", str(folder), *flags])


def files(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def project(tmp_path):
    assert init(tmp_path / "acme").exit_code == 0
    return tmp_path / "acme"


def test_plain_init_writes_nothing_for_github(project):
    assert sorted(path.name for path in project.iterdir()) == [
        ".gitignore",
        "Pulumi.dev.yaml",
        "Pulumi.yaml",
        "__main__.py",
        "policies",
        "requirements.txt",
        "stack.schema.json",
    ]


def test_the_workflows_are_this_repositorys(tmp_path):
    init(tmp_path, "--github")
    ours = {
        name: text for name, text in files(CHECKOUT / ".github/workflows").items() if name not in OURS_ALONE
    }
    assert files(tmp_path / ".github/workflows") == ours, (
        "Copy the change to cli/templates/workflow-templates."
    )


@pytest.mark.parametrize("target", ["preview", "check", "charts", "up"])
def test_the_makefile_does_what_this_repositorys_does(tmp_path, target):
    init(tmp_path, "--github")
    written, ours = (
        re.search(rf"^{target}:.*\n(\t.*\n)+", (folder / "Makefile").read_text(), re.MULTILINE)[0]
        for folder in (tmp_path, CHECKOUT)
    )
    assert written == ours


def test_an_earlier_project_gains_only_the_new_files(project, tmp_path):
    (project / ".github/workflows").mkdir(parents=True)
    mine = {"__main__.py": "mine", ".github/workflows/lint.yml": "mine"}
    for name, text in mine.items():
        (project / name).write_text(text)
    assert init(project, "--github").exit_code == 0
    init(tmp_path / "new" / "acme", "--github")
    assert files(project) == files(tmp_path / "new" / "acme") | mine


@pytest.mark.parametrize("earlier", [True, False])
@pytest.mark.parametrize(
    ("mine", "named"),
    [
        (".github/workflows/stack.yml", ".github/workflows/stack.yml"),
        (".github/workflows/scripts", ".github/workflows/scripts"),
        (".github", ".github"),
        ("bootstrap/notes.txt", "bootstrap"),
        ("Makefile", "Makefile"),
        ("GNUmakefile", "GNUmakefile"),
    ],
)
def test_one_file_in_the_way_stops_them_all(tmp_path, earlier, mine, named):
    if earlier:
        init(tmp_path)
    (tmp_path / mine).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / mine).write_text("mine")
    before = files(tmp_path)
    result = init(tmp_path, "--github")
    assert (result.exit_code, files(tmp_path)) == (2, before)
    assert f"already has {named}. Nothing was written." in result.stderr


def test_a_project_whose_stack_files_the_workflows_would_miss_is_told_so(project):
    (project / "Pulumi.yaml").rename(project / "Pulumi.yml")
    result = init(project, "--github")
    assert (result.exit_code, (project / ".github").exists()) == (2, False)
    assert "Give Pulumi.yml and the stack files that ending" in result.stderr


def test_a_project_that_the_workflows_could_not_run_is_left_alone(tmp_path):
    (tmp_path / "Pulumi.yaml").write_text("mine")
    result = init(tmp_path, "--github")
    assert (result.exit_code, files(tmp_path)) == (2, {"Pulumi.yaml": "mine"})
    assert "lacks requirements.txt and policies/PulumiPolicy.yaml" in result.stderr


def test_a_folders_name_stays_text(tmp_path):
    folder = tmp_path / '$(id) "a": #1'
    init(folder, "--github")
    assert (folder / "bootstrap/Pulumi.yaml").read_text().startswith('name: "id-a-1-bootstrap"\n')


@pytest.mark.parametrize(
    ("installed", "named", "advice"),
    [
        (REMOTE, REMOTE, None),
        (LOCAL, REMOTE, None),
        (LOCAL, LOCAL, "runners can install from"),
        (scaffold.UNKNOWN_SOURCE, scaffold.UNKNOWN_SOURCE, "runners can install from"),
        (REMOTE, REMOTE.replace("abc", "older"), f"Put it in requirements.txt: {REMOTE}"),
    ],
)
def test_a_requirement_that_would_fail_on_github_is_named(project, monkeypatch, installed, named, advice):
    monkeypatch.setattr(scaffold, "requirement", lambda: installed)
    (project / "requirements.txt").write_text(f"{named}\n")
    said = init(project, "--github").stdout
    assert advice in said if advice else "requirements.txt" not in said


@pytest.mark.parametrize(("folder", "warned"), [(".", False), ("infra", True)])
def test_a_project_below_its_repositorys_root_is_told_so(tmp_path, folder, warned):
    (tmp_path / ".git").mkdir()
    assert ("repository's root" in init(tmp_path / folder, "--github").stdout) is warned


def test_the_version_is_the_packages():
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.stdout) == (0, f"eks-platform {version}\n")
