"""Suggests the right key for a secret that is under a wrong one."""

from collections.abc import Mapping
from dataclasses import replace

from eks_platform_core.keys import NAMESPACE, nearest, walk

from ...base.problems import Problem
from ...base.settings.validation_errors import UnknownKey
from ..settings.sections import SECRET_KEYS


def set_secret(name: str) -> str:
    return f"pulumi config set --secret {NAMESPACE}{name}"


def with_secret_hint(problem: Problem, data: Mapping[str, object]) -> Problem:
    """An unknown key of `data` that names a secret, or holds one, gets the command as its fix."""
    if not isinstance(problem, UnknownKey):
        return problem
    paths = (path for path, _ in walk(data) if path[: len(problem.path)] == problem.path)
    spellings = (text for path in paths for text in ("".join(map(str, path)), str(path[-1])))
    secret_keys = sorted(set(filter(None, (nearest(text, SECRET_KEYS, cutoff=0.8) for text in spellings))))
    if not secret_keys:
        return problem
    commands = "; ".join(map(set_secret, secret_keys))
    message = f"is not a known key. A secret is a key of its own. Remove it, and run: {commands}"
    return replace(problem, message=message)
