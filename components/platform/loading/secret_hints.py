"""Suggests the right key for a secret that is under a wrong one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pydantic.alias_generators import to_snake

from eks_platform_core.keys import Key, nearest, walk

from ...base.problems import Problem
from ...base.settings.config_commands import set_secret
from ...base.settings.validation_errors import UnknownKey
from ..settings.sections import SECRET_KEYS


def with_secret_hint(problem: Problem, data: Mapping[str, object]) -> Problem:
    """An unknown key of `data` that names a secret, or holds one, gets the command as its fix."""
    if not isinstance(problem, UnknownKey):
        return problem
    paths = (path for path, _ in walk(data) if path[: len(problem.path)] == problem.path)
    secret_keys = sorted({key for path in paths for key in _secrets_named_by(path)})
    if not secret_keys:
        return problem
    commands = "; ".join(map(set_secret, secret_keys))
    message = f"is not a known key. A secret is a key of its own. Remove it, and run: {commands}"
    return replace(problem, message=message)


def _secrets_named_by(path: Key) -> Iterator[str]:
    """The last word must match too, or any key under temporal.database would name its password."""
    last = str(path[-1])
    for text in "".join(map(str, path)), last:
        if key := nearest(text, SECRET_KEYS, cutoff=0.8):
            word = to_snake(key).rpartition("_")[2]
            if nearest(last[-len(word) :], [word]):
                yield key
