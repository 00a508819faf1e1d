"""The manual's stack-file samples, added to the tutorial's project as a reader would add them."""

import re

import certifi
import pytest
import yaml

from tests.support import manual
from tests.support.command import command, preview

pytestmark = pytest.mark.slow

STACK_FILE, EXEMPTIONS = "Pulumi.dev.yaml", "policies/exemptions/dev.yaml"
# A sample for another file names it in its first line. One for a pod or a workflow says "# In the ...".
_NAMED_FILE = re.compile(r"# (\S+\.yaml)\n")


def samples(page):
    """Each YAML block that belongs in a project, as the name of its file and its data."""
    for code in manual.blocks(page, "yaml"):
        data = yaml.safe_load(code)
        if named := _NAMED_FILE.match(code):
            yield named[1], data
        elif not code.startswith("# In the "):
            yield STACK_FILE, data if "config" in data else {"config": data}


def merged(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    if isinstance(old, list) and any(isinstance(item, dict) for item in new):
        return old + new
    return new


def add(folder, name, data):
    """A stack file that names its account is whole, and replaces the one that is there."""
    path = folder / name
    is_whole = not path.exists() or "eks-platform:accountId" in data.get("config", ())
    path.write_text(yaml.safe_dump(data if is_whole else merged(yaml.safe_load(path.read_text()), data)))


@pytest.fixture
def folder(tmp_path):
    assert command(tmp_path, "init", "acme").returncode == 0
    return tmp_path / "acme"


def test_the_tutorials_plan_is_refused_until_it_has_its_exemption(folder):
    stack_file, exemptions = samples("tutorial.md")
    add(folder, *stack_file)
    assert command(folder, "check").returncode == 0
    exit_code, report = preview(folder)
    refused_by = [found["policy"] for found in report["violations"] if found["level"] == "mandatory"]
    assert (exit_code, refused_by) == (1, ["rds-multi-az"])
    add(folder, *exemptions)
    assert command(folder, "preview").stdout.splitlines()[-1].startswith("Acceptable")


@pytest.mark.parametrize(
    "page",
    [page for page in manual.PAGES if page.name != "tutorial.md" and any(samples(page))],
    ids=lambda page: str(page.relative_to(manual.CHECKOUT)),
)
def test_each_sample_passes_the_check_and_the_page_passes_the_pack(folder, page):
    (_, stack_file), (_, exemptions) = samples("tutorial.md")
    if page.name == "move-in.md":  # It starts from a stack without Temporal, and needs the database's CA.
        del stack_file["config"]["eks-platform:temporal"]
        (folder / "certificates").mkdir()
        (folder / "certificates/database-ca.pem").write_text(certifi.contents())
    add(folder, STACK_FILE, stack_file)
    if page.name != "policy-pack.md":  # It has that exemption itself.
        add(folder, EXEMPTIONS, exemptions)

    for name, data in samples(page):
        add(folder, name, data)
        checked = command(folder, "check")
        assert checked.returncode == 0, checked.stdout + checked.stderr

    for path in folder.glob("Pulumi.*.yaml"):
        exit_code, report = preview(folder, "--stack", path.name.split(".")[1])
        assert exit_code == 0, (report["errors"], report["violations"])
