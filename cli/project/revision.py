"""Write out a git revision without touching the repository's index or working tree."""

import os
import subprocess
from pathlib import Path

from ..errors import SetupError


def repository_root(folder: Path) -> Path:
    """Returns `folder` itself if it is in no repository."""
    return next((path for path in (folder, *folder.parents) if (path / ".git").exists()), folder)


def export(folder: Path, revision: str, target: Path) -> tuple[Path, Path]:
    """Returns the path of `folder` in the export, where it may not exist, and the export's root."""
    root = Path(_git(folder, "rev-parse", "--show-toplevel", why="--base needs a git repository"))
    prefix = _git(folder, "rev-parse", "--show-prefix")
    hint = f"--base {revision} names no commit here. Correct it, or fetch it if this clone is shallow"
    commit = _git(root, "rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}", why=hint)
    # Not `git archive`, which leaves out and rewrites files as .gitattributes says.
    index = {"GIT_INDEX_FILE": str(target.with_suffix(".index"))}
    _git(root, "read-tree", "--no-sparse-checkout", commit, **index)
    _git(root, "checkout-index", "--all", f"--prefix={target / root.name}/", **index)
    return target / root.name / prefix, target / root.name


def _git(folder: Path, *arguments: str, why: str = "git failed", **variables: str) -> str:
    env = os.environ | variables
    try:
        result = subprocess.run(["git", *arguments], cwd=folder, env=env, capture_output=True, text=True)
    except FileNotFoundError:
        raise SetupError("--base needs git. Put it on PATH.") from None
    if result.returncode:
        raise SetupError(f"{why}. {result.stderr}".strip())
    return result.stdout.removesuffix("\n")
