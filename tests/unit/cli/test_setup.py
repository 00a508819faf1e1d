"""Finding the Pulumi CLI, `init`, and calls that stop before the engine."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from cli import tools
from cli.commands import scaffold
from cli.errors import SetupError
from cli.main import app
from cli.offline import ciphertexts
from eks_platform_core.chart_cache import cache_folder


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.fixture
def installs(tmp_path, monkeypatch):
    """An empty PATH and cache. Lists the installations made."""
    made = []

    async def install(prefix):
        made.append(prefix)
        for folder in ("bin", "conda-meta"):
            (prefix / folder).mkdir(parents=True)
        for package in tools.PACKAGES[prefix.name.partition("-")[0]]:
            size = (program := prefix / "bin" / package).write_text("#!/bin/sh\n")
            program.chmod(0o755)
            record = {"paths_data": {"paths": [{"_path": f"bin/{package}", "size_in_bytes": size}]}}
            (prefix / "conda-meta" / f"{package}-1.0-0.json").write_text(json.dumps(record))

    monkeypatch.setattr(tools, "_install", install)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv(tools.PULUMI_DIR_VARIABLE, raising=False)
    return made


@pytest.mark.parametrize(
    ("version", "with_host", "used"),
    [("v3.125.0", True, True), ("v3.99.0", True, False), ("v3.200.0", False, False)],
)
def test_a_cli_on_path_is_used_if_it_is_recent_and_whole(tmp_path, installs, version, with_host, used):
    for name in ["pulumi", *["pulumi-language-python"] * with_host]:
        (tmp_path / name).write_text(f"#!/bin/sh\necho {version}\n")
        (tmp_path / name).chmod(0o755)
    assert (run("pulumi-path").stdout == f"{tmp_path}\n") is used
    assert len(installs) == (not used)


def test_concurrent_runs_install_once(installs):
    together = threading.Barrier(4)
    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: (together.wait(), tools.pulumi_folder())[1], range(4)))
    assert [{prefix / "bin"} for prefix in installs] == [folders]


def test_a_failed_installation_is_explained_and_tried_again(installs, monkeypatch):
    async def fail(prefix):
        (prefix / "bin").mkdir(parents=True)
        raise RuntimeError("no route")

    with monkeypatch.context() as patch:
        patch.setattr(tools, "_install", fail)
        with pytest.raises(SetupError, match="no route"):
            tools.pulumi_folder()
    tools.pulumi_folder()
    assert len(installs) == 1


@pytest.mark.parametrize("file", ["bin/pulumi-sdk-python", "conda-meta/pulumi-core-1.0-0.json"])
@pytest.mark.parametrize("left", [None, "", "#!"])
def test_a_missing_empty_or_cut_file_is_installed_again(installs, file, left):
    path = tools.pulumi_folder().parent / file
    whole = path.read_text()
    path.unlink() if left is None else path.write_text(left)
    tools.pulumi_folder()
    tools.pulumi_folder()
    assert (len(installs), path.read_text()) == (2, whole)


def test_the_pack_is_kept_from_a_helm_that_cannot_run(installs):
    prefix = Path(tools.helm_program()).parents[1]
    tools.unmark_damaged_helm()
    assert (prefix / "complete").exists()
    (prefix / "bin" / "kubernetes-helm").chmod(0o644)
    tools.unmark_damaged_helm()
    assert not (prefix / "complete").exists()
    tools.helm_program()
    assert len(installs) == 2


def test_a_cache_from_which_nothing_can_run_is_named(installs, monkeypatch):
    monkeypatch.setattr(tools.os, "access", lambda path, mode: False)
    with pytest.raises(SetupError, match="set XDG_CACHE_HOME"):
        tools.pulumi_folder()


@pytest.mark.parametrize("kept", [0, 5, 20])
def test_a_cut_ciphertext_counts_as_missing(installs, kept):
    ciphertexts.store("salt", "value", "v1:nonce:text")
    assert ciphertexts.cached("salt", "value") == "v1:nonce:text"
    (entry,) = (cache_folder() / "placeholders").iterdir()
    entry.write_bytes(entry.read_bytes()[:kept])
    assert ciphertexts.cached("salt", "value") is None


def test_a_wrong_choice_of_cli_is_not_passed_over(tmp_path, installs, monkeypatch):
    monkeypatch.setenv(tools.PULUMI_DIR_VARIABLE, str(tmp_path))
    result = run("pulumi-path")
    assert (result.exit_code, installs) == (2, [])
    assert tools.PULUMI_DIR_VARIABLE in result.stderr


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "__main__.py").write_text("mine")
    result = run("init", tmp_path)
    assert result.exit_code == 2
    assert "already has __main__.py" in result.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("__main__.py", "mine")]


def test_init_names_the_project_after_its_folder_and_links_the_schema(tmp_path):
    folder = tmp_path / "new" / "Acme Platform"
    assert run("init", folder).exit_code == 0
    assert (folder / "Pulumi.yaml").read_text().startswith('name: "acme-platform"')
    schema = (folder / "Pulumi.dev.yaml").read_text().splitlines()[0].partition("$schema=")[2]
    assert "config" in json.loads((folder / schema).read_text())["properties"]


@pytest.mark.parametrize(
    ("origin", "line"),
    [
        ({"url": "file:///a.whl", "archive_info": {}}, "eks-platform @ file:///a.whl"),
        (
            {"url": "ssh://git@host/a", "vcs_info": {"vcs": "git", "commit_id": "abc"}, "subdirectory": "b"},
            "eks-platform @ git+ssh://git@host/a@abc#subdirectory=b",
        ),
        ({}, scaffold.UNKNOWN_SOURCE),
    ],
)
def test_the_requirement_never_points_at_pypi(monkeypatch, origin, line):
    installed = SimpleNamespace(read_text=lambda _: json.dumps(origin))
    monkeypatch.setattr(scaffold.metadata, "distribution", lambda _: installed)
    assert scaffold.requirement() == line


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["--stack", "../dev"], 2, "one of: broken, dev"),
        (["--stack", "broken"], 1, "Pulumi.broken.yaml is not valid YAML"),
        (["--policy-pack", "nowhere"], 2, "has no PulumiPolicy.yaml"),
        (["--base", "main"], 2, "needs a git repository"),
    ],
)
def test_json_is_printed_whatever_stops_the_preview(tmp_path, monkeypatch, arguments, code, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cli.offline.run.pulumi_folder", lambda _: tmp_path)
    (tmp_path / "Pulumi.yaml").write_text("{name: a, runtime: python}")
    (tmp_path / "Pulumi.dev.yaml").write_text("")
    (tmp_path / "Pulumi.broken.yaml").write_text("config: [")
    result = run("preview", "--format", "json", *arguments)
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["resources"], answer["violations"]) == (code, [], [])
    assert cause in answer["errors"][0]


def test_outside_a_project_the_way_in_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run("preview")
    assert result.exit_code == 2
    assert "eks-platform init" in result.stderr
