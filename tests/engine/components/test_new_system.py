"""A new system takes its own folder and four edits, as CONTRIBUTING.md says."""

import json
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.support.command import commit
from tests.support.engine import CHECKOUT
from tests.support.stacks import minimal

pytestmark = pytest.mark.slow

PINS = """
# osv: GIT:example/toy@v
# renovate: datasource=helm depName=toy registryUrl=https://charts.example.com
TOY = "1.0.0"
TOY_IMAGE = OurImage(f"example/toy-sidecar:{TOY}")
TOY_CHART = Chart("toy", "https://charts.example.com", TOY)
"""
SECTION = '''\
    toy: Annotated[ToySettings | None, Loss("deletes the toys", "unset")] = None
    """If omitted, not installed."""
'''
# By file: each text, and what goes before it.
EDITS = {
    "components/platform/settings/sections.py": {
        "from .company import": "from ...toy.settings import ToySettings\n",
        "    alarms: Annotated[": SECTION,
    },
    "components/versions.py": {"AUTOSCALER_CHART =": PINS},
    "eks_platform_core/namespaces.py": {'"tailscale", ': '"toy", '},
    "tests/support/Pulumi.everything.yaml": {"  eks-platform:alarms:": "  eks-platform:toy: {}\n"},
}
GUARDING_TESTS = (
    "tests/unit/components/platform/test_systems.py",
    "tests/unit/components/platform/test_report.py",
    "tests/unit/components/platform/settings/test_impacts.py::test_every_field_says_what_changing_it_does",
    "tests/unit/components/platform/loading/test_secret_keys.py",
    "tests/unit/components/platform/loading/test_reading.py::test_the_generated_files_are_current",
    "tests/unit/test_osv_audit.py::test_the_audit_knows_every_pin",
    "tests/unit/test_renovate.py",
)
MAKE_DOCS = ("-m", "components.platform.loading.reference")


def python(folder, *arguments):
    """The copy's own packages come first, as its folder is the current one."""
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)


def with_the_toy(folder, forgotten=None):
    for name in (".github", "cli", "components", "docs", "eks_platform_core", "policies", "tests"):
        shutil.copytree(CHECKOUT / name, folder / name)
    for pattern in ("Pulumi*.yaml", "__main__.py", "*.lock", "pyproject.toml", "renovate.json"):
        for path in CHECKOUT.glob(pattern):
            shutil.copy(path, folder)
    shutil.copytree(CHECKOUT / "tests/support/toy", folder / "components/toy")
    for file in EDITS.keys() - {forgotten}:
        for anchor, added in EDITS[file].items():
            text = (folder / file).read_text()
            assert text.count(anchor) == 1, (file, anchor)
            (folder / file).write_text(text.replace(anchor, added + anchor))
    if forgotten != "make docs":
        python(folder, *MAKE_DOCS)


@pytest.mark.parametrize("forgotten", [*EDITS, "make docs"])
def test_forgetting_a_step_fails_a_test(tmp_path, forgotten):
    with_the_toy(tmp_path, forgotten)
    done = python(tmp_path, "-m", "pytest", "-qx", *GUARDING_TESTS)
    assert (done.returncode != 0, "toy" in done.stdout.lower()) == (True, True), done.stdout


def test_with_every_step_the_tests_pass_and_the_report_knows_the_system(tmp_path):
    with_the_toy(tmp_path)
    done = python(tmp_path, "-m", "pytest", "-q", *GUARDING_TESTS)
    assert done.returncode == 0, done.stdout
    assert "secrets.TOY_TOKEN" in (tmp_path / ".github/workflows/stack.yml").read_text()

    def write(**sections):
        mirror = {"images": "mirror.example.com", "charts": "https://mirror.example.com"}
        config = minimal(publicAccessCidrs=["203.0.113.0/24"]) | {"mirror": mirror, **sections}
        qualified = {key if ":" in key else f"eks-platform:{key}": value for key, value in config.items()}
        (tmp_path / "Pulumi.toy.yaml").write_text(yaml.safe_dump({"config": qualified}))

    write(toy={})
    commit(tmp_path)
    write(toy={"days": 3}, acknowledge=[{"key": "toy.days", "old": "7", "new": "3"}])
    command = ("-c", "from cli.main import main; main()", "preview", "--stack=toy", "--base=HEAD")
    done = python(tmp_path, *command, "--format=json")
    report = json.loads(done.stdout)
    assert done.returncode == 0, (report["errors"], report["violations"])

    inputs = {resource["type"].rpartition(":")[2]: resource["inputs"] for resource in report["resources"]}
    assert inputs["Secret"]["stringData"] == "[secret]"
    assert inputs["Release"]["repositoryOpts"] == {"repo": "https://mirror.example.com"}
    assert inputs["Release"]["values"] == {
        "days": 3,
        "image": {"repository": "mirror.example.com/docker.io/example/toy"},
        "sidecar": "mirror.example.com/docker.io/example/toy-sidecar:1.0.0",
    }
    assert report["consequences"] == [
        "toy.days: from 7 to 3: permanently deletes toys older than the new retention period.",
        "upgrades the Helm release toy, which restarts any pods whose spec changes",
    ]
    assert (report["settings"][0]["key"], report["settings"][0]["consequences"]) == (
        "toy.days",
        ["permanently deletes toys older than the new retention period"],
    )
    assert {"verb": "gains", "who": "the toy", "what": "3 days of play"} in report["access"]
