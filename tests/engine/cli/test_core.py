"""Each run imports the core of the code that it runs, although another is installed."""

import shutil

import pytest

from cli.project.project import CORE, PACK
from tests.support.command import commit, preview
from tests.support.engine import CHECKOUT

pytestmark = pytest.mark.slow

POD = """
import pulumi_kubernetes as k8s

k8s.core.v1.Pod("server", spec={"containers": [{"name": "main", "image": "temporalio/server:1.31.2"}]})
"""


def copy(folder, *parts):
    for part in parts:
        shutil.copytree(CHECKOUT / part, folder / part, dirs_exist_ok=True)


def edit(path, old, new):
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


def test_a_stack_deployed_before_its_flaw_was_known_is_refused_until_it_upgrades(tmp_path):
    copy(tmp_path, "components", CORE, PACK)
    for name in ("Pulumi.yaml", "Pulumi.dev.yaml", "__main__.py"):
        shutil.copy(CHECKOUT / name, tmp_path)
    stack_file, section = tmp_path / "Pulumi.dev.yaml", "  eks-platform:temporal:\n"
    edit(stack_file, section, f"{section}    version: 1.31.2\n")
    edit(tmp_path / CORE / "flaws.py", "(((1, 31), (1, 31, 3)),)", "()")
    commit(tmp_path)
    copy(tmp_path, CORE)

    code, report = preview(tmp_path, "--base", "HEAD")
    assert code == 1, report["errors"]
    assert 'temporal.version = "1.31.2": has a known flaw' in report["errors"][0]

    edit(stack_file, "version: 1.31.2", "version: 1.31.4")
    code, report = preview(tmp_path, "--base", "HEAD")
    assert (code, report["errors"]) == (0, [])


def test_a_pack_from_another_checkout_brings_its_core(tmp_path):
    checkout, project = tmp_path / "checkout", tmp_path / "project"
    copy(checkout, CORE, PACK)
    edit(checkout / CORE / "flaws.py", "1.31.4 or later", "1.31.9 or later")
    project.mkdir()
    (project / "Pulumi.yaml").write_text("name: acme\nruntime: python\n")
    (project / "Pulumi.dev.yaml").write_text("config: {}\n")
    (project / "__main__.py").write_text(POD)

    code, report = preview(project, "--policy-pack", checkout / PACK)
    [flaw] = [
        violation for violation in report["violations"] if violation["policy"] == "version-no-known-flaw"
    ]
    assert code == 1
    assert "Use 1.31.9 or later" in flaw["message"]
