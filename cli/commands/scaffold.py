"""Write a new project."""

import json
import os
import re
from collections.abc import Collection, Iterator
from importlib import metadata
from pathlib import Path

import yaml

from eks_platform_core.project_files import project_file

from ..errors import SetupError
from ..project.revision import repository_root

_PACKAGE = Path(__file__).parents[1]
_TEMPLATES = _PACKAGE / "templates"
# Copies of those in .github/workflows. Under this name, Renovate updates their pins too.
_WORKFLOWS = _TEMPLATES / "workflow-templates"
_WORKFLOWS_NEED = ("requirements.txt", "policies/PulumiPolicy.yaml")
# Other names under which Pulumi and make look for the same file.
_ALTERNATIVES = {"Pulumi.yaml": ("Pulumi.yml", "Pulumi.json"), "Makefile": ("GNUmakefile", "makefile")}
_SCHEMA = "stack.schema.json"
UNKNOWN_SOURCE = (
    "# Name your copy of eks-platform here, like: eks-platform @ git+https://HOST/eks-platform@TAG"
)


def write_project(folder: Path, github: bool) -> list[str]:
    """Returns the files written, which is all or none. An existing project gains only what `github` adds."""
    name = re.sub(r"[^a-z0-9]+", "-", folder.resolve().name.lower())[:40].strip("-") or "platform"
    existing = project_file(folder) if github else None
    if existing and existing.suffix != ".yaml":
        raise SetupError(
            f"The workflows read only files that end in .yaml. Nothing was written. Give {existing.name} "
            "and the stack files that ending."
        )
    if existing and (missing := [path for path in _WORKFLOWS_NEED if not (folder / path).is_file()]):
        raise SetupError(
            f"{folder} lacks {' and '.join(missing)}, which the workflows use. Nothing was written. "
            "Run init on a new folder, and copy what is missing from there."
        )
    files = ({} if existing else _project_files(folder, name)) | (_github_files(name) if github else {})

    if conflicts := _conflicts(folder, files):
        fix = "Move those aside, run init again, and merge them back." if existing else "Name a new folder."
        raise SetupError(f"{folder} already has {', '.join(conflicts)}. Nothing was written. {fix}")
    try:
        _write(folder, files)
    except OSError as error:
        raise SetupError(f"Cannot write {error.filename}: {error.strerror}.") from None
    return sorted(files)


def write_pack(folder: Path, stack: str, virtualenv: str | None = None) -> Path:
    _write(folder, _pack_files(stack, virtualenv))
    return folder


def github_warnings(folder: Path) -> Iterator[str]:
    text = (folder / "requirements.txt").read_text(encoding="utf-8", errors="replace")
    source = requirement()
    if source == UNKNOWN_SOURCE or "file://" in source:
        if UNKNOWN_SOURCE in text or "file://" in text:
            yield "In requirements.txt, give a URL for eks-platform that GitHub's runners can install from."
    elif source not in text:
        yield f"The new files need this version of eks-platform. Put it in requirements.txt: {source}"
    if repository_root(folder.resolve()) != folder.resolve():
        yield "GitHub runs workflows only from a repository's root. Give this project its own repository."


def requirement() -> str:
    """Returns this package's source. Its bare name would fetch whatever has that name on PyPI."""
    try:
        origin = json.loads(metadata.distribution("eks-platform").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        origin = {}
    if "url" not in origin:
        return UNKNOWN_SOURCE
    url = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if subdirectory := origin.get("subdirectory"):
        url += f"#subdirectory={subdirectory}"
    # The pip that comes with Python 3.11 rejects a name before a git URL that has no host.
    return url if "+file:///" in url else f"eks-platform @ {url}"


def _project_files(folder: Path, name: str) -> dict[str, str]:
    templates = _render(_TEMPLATES, name=name, requirement=requirement())
    files = {path: text for path, text in templates.items() if not path.startswith("github/")}
    files[_SCHEMA] = (_PACKAGE / _SCHEMA).read_text(encoding="utf-8")
    ignored = files.pop("gitignore")  # Packaging leaves out a name that starts with a dot.
    if not (folder / ".gitignore").exists():
        files[".gitignore"] = ignored
    return files


def _github_files(name: str) -> dict[str, str]:
    workflows = {
        f".github/workflows/{path.relative_to(_WORKFLOWS)}": path.read_text(encoding="utf-8")
        for path in _WORKFLOWS.rglob("*.*")
    }
    # The bootstrap project has its own pack, so that a preview there needs no flag.
    pack = {f"bootstrap/policies/{path}": text for path, text in _pack_files("dev", "../../.venv").items()}
    return workflows | pack | _render(_TEMPLATES / "github", name=name)


def _pack_files(stack: str, virtualenv: str | None) -> dict[str, str]:
    files = _render(_TEMPLATES / "policies")
    runtime = {"name": "python", **({"options": {"virtualenv": virtualenv}} if virtualenv else {})}
    settings = yaml.safe_load(files["PulumiPolicy.yaml"]) | {"runtime": runtime}
    files["PulumiPolicy.yaml"] = yaml.safe_dump(settings, sort_keys=False)
    files[f"exemptions/{stack}.yaml"] = files.pop("exemptions/dev.yaml")
    return files


def _conflicts(folder: Path, files: Collection[str]) -> list[str]:
    """Each folder must be new, except .github, which may hold other workflows."""
    parents = {parent for path in files if path.startswith(".github/") for parent in Path(path).parents[:-1]}
    names = {path if path.startswith(".github/") else Path(path).parts[0] for path in files}
    names |= {other for name, others in _ALTERNATIVES.items() if name in files for other in others}
    names |= {str(parent) for parent in parents if not (folder / parent).is_dir()}
    return sorted(name for name in names if os.path.lexists(folder / name))


def _render(folder: Path, **values: str) -> dict[str, str]:
    # Not string.Template, which would halve the $$ of a Makefile.
    return {
        str(path.relative_to(folder).with_suffix("")): re.sub(
            r"\$(\w+)", lambda match: values.get(match[1], match[0]), path.read_text(encoding="utf-8")
        )
        for path in folder.rglob("*.tmpl")
    }


def _write(folder: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
