"""Write out a git revision without touching the repository's index or working tree."""

import os
import subprocess
from pathlib import Path

from ..errors import SetupError


def export(folder: Path, revision: str, target: Path) -> tuple[Path, Path]:
    """Returns the place of `folder` in the revision, where it need not exist, and the revision's root."""
    root = Path(_git(folder, "rev-parse", "--show-toplevel", why="--base needs a git repository"))
    prefix = _git(folder, "rev-parse", "--show-prefix")
    unknown = f"--base {revision} names no commit here. Correct it, or fetch it if this clone is shallow"
    commit = _git(
        root, "rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}", why=unknown
    )
    # Not `git archive`, which leaves out and rewrites files as .gitattributes says.
    index = {"GIT_INDEX_FILE": str(target.with_suffix(".index"))}
    _git(root, "read-tree", "--no-sparse-checkout", commit, **index)
    _git(root, "checkout-index", "--all", f"--prefix={target / root.name}/", **index)
    return target / root.name / prefix, target / root.name


def _git(folder: Path, *arguments: str, why: str = "git failed", **variables: str) -> str:
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env={**os.environ, **variables}, capture_output=True, text=True
        )
    except FileNotFoundError:
        raise SetupError("--base needs git. Put it on PATH.") from None
    if done.returncode:
        raise SetupError(f"{why}. {done.stderr}".strip())
    return done.stdout.removesuffix("\n")
