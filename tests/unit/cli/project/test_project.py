"""The files and the config that the command reads. test_stack_files.py holds them to Pulumi."""

import pytest
import yaml

from cli.commands.preview import preview
from cli.errors import SetupError, StackFileError
from cli.project.project import Project

HEAD = "name: acme\nruntime: python\n"


def project(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return Project.at(folder)


@pytest.mark.parametrize(
    ("files", "ignored", "wanted"),
    [
        ({"Pulumi.yaml": HEAD}, "Pulumi.dev.yml", "Pulumi.dev.yaml"),
        ({"Pulumi.yml": HEAD}, "Pulumi.dev.yaml", "Pulumi.dev.yml"),
        ({"Pulumi.yaml": f"{HEAD}stackConfigDir: stacks"}, "Pulumi.dev.yaml", "stacks/Pulumi.dev.yaml"),
    ],
)
def test_a_file_that_pulumi_passes_over_is_named(tmp_path, files, ignored, wanted):
    with pytest.raises(SetupError, match=f"Pulumi ignores {ignored}: .* it reads {wanted}. Rename it"):
        project(tmp_path, files | {ignored: ""}).stack_path("dev")
    both = project(tmp_path, {wanted: ""})
    assert both.stack_path("dev") == tmp_path / wanted
    assert ["Move its settings there" in each for each in both.unread_files("dev")] == [True]


def test_the_copy_does_not_look_for_its_stack_file_in_the_users_folder(tmp_path):
    (source := tmp_path / "source").mkdir()
    copy = project(source, {"Pulumi.yaml": f"{HEAD}config: stacks"}).copy(tmp_path / "copy", tmp_path)
    assert set(yaml.safe_load((copy / "Pulumi.yaml").read_text())) == {"name", "runtime"}


def test_the_size_limit_counts_what_the_stack_inherits(tmp_path):
    half = "x" * 70_000
    files = {"Pulumi.yaml": f"{HEAD}config: {{a: {half}}}", "Pulumi.dev.yaml": f"config: {{b: {half}}}"}
    with pytest.raises(StackFileError, match="128 KiB"):
        project(tmp_path, files).stack_file("dev")


def test_a_temporary_folder_that_cannot_be_on_path_is_named(tmp_path, monkeypatch):
    project(tmp_path, {"Pulumi.yaml": HEAD, "Pulumi.dev.yaml": ""})
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "a:b"))
    report = preview(tmp_path, "dev", None, None, print, print)
    assert (report.exit_code, "Set TMPDIR" in report.outcome.errors[0]) == (2, True)
