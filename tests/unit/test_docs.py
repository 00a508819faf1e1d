"""What the manual tells a reader to import exists in the installed package, and its links lead somewhere."""

import ast
import pkgutil
import re
import subprocess

import pytest
import yaml

from cli.reference import reference
from tests.support import manual

PAGES = {path: path.read_text() for path in manual.PAGES}
_OURS = ("eks_platform", "cli", "components", "policies")


def python_names(text):
    """Those that its Python blocks import, and the dotted ones of our packages in its prose."""
    for language, code in manual.BLOCK.findall(text):
        for node in ast.walk(ast.parse(code)) if language == "python" else ():
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from (module + each.name for each in node.names)
    dotted = re.findall(rf"`((?:{'|'.join(_OURS)})(?:\.\w+)+)[`(]", manual.BLOCK.sub("", text))
    yield from (name for name in dotted if not name.endswith(".md"))


def is_installed(name):
    """Our packages are under eks_platform there, and at the top here."""
    if name.partition(".")[0] in _OURS[1:]:
        return False
    try:
        pkgutil.resolve_name(name.removeprefix("eks_platform."))
    except (AttributeError, ImportError):
        return False
    return True


def test_every_python_name_can_be_imported():
    names = {(page.name, name) for page, text in PAGES.items() for name in python_names(text)}
    assert ("extend.md", "eks_platform.components.PodRole") in names
    assert {(page, name) for page, name in names if not is_installed(name)} == set()


@pytest.mark.parametrize(
    "text",
    [
        "`Database`, in `components.temporal.database`",
        "`eks_platform.components.temporal.bundle_url(region)`",
        "```python\nfrom eks_platform.components import Vault\n```",
    ],
)
def test_control_a_wrong_path_is_found(text):
    assert [is_installed(name) for name in python_names(text)] == [False]


def anchors(text):
    headings = re.findall(r"^#+ (.*)", manual.BLOCK.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    links = [
        (page, (page.parent / path).resolve() if path else page, anchor)
        for page, text in PAGES.items()
        for path, anchor in re.findall(r"\]\(([^:#)]*)(?:#([^)]*))?\)", manual.BLOCK.sub("", text))
    ]
    assert any(anchor for _, _, anchor in links)
    broken = [
        (page.name, target.name, anchor)
        for page, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target.read_text()))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    readme = PAGES[manual.CHECKOUT / "README.md"]
    paths = [str(page.relative_to(manual.CHECKOUT)) for page in PAGES if page.name != "README.md"]
    assert [path for path in paths if f"]({path})" not in readme] == []


def test_every_page_that_the_code_names_exists():
    found = subprocess.run(
        ["git", "grep", "--only-matching", "-hE", r"(^|[ \"(])docs/[a-z/-]+\.md", "--", ":!*.md"],
        cwd=manual.CHECKOUT,
        capture_output=True,
        text=True,
        check=True,
    )
    named = {path.lstrip(' "(') for path in found.stdout.splitlines()}
    assert {path for path in named if not (manual.CHECKOUT / path).exists()} == set()


def test_the_reference_of_the_commands_is_their_help():
    assert "## eks-platform access audit" in reference()
    assert PAGES[manual.CHECKOUT / "docs/reference/commands.md"] == reference(), "Run make docs."


def test_the_documented_pre_commit_hook_is_the_published_one():
    [published] = yaml.safe_load((manual.CHECKOUT / ".pre-commit-hooks.yaml").read_text())
    [repository] = yaml.safe_load(manual.block("guides/pull-requests.md", "yaml", "repos:"))["repos"]
    del published["description"]
    assert repository["hooks"] == [published | {"entry": f".venv/bin/{published['entry']}"}]
