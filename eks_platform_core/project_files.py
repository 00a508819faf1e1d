"""Which files Pulumi reads, and how it merges their config."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .keys import Key, as_mapping
from .yaml_reader import RepeatedKey

_SUFFIXES = (".json", ".yaml", ".yml")
"""Pulumi tries them in this order."""
_STEP = re.compile(r'\["(.*?)"\]|\[([0-9]+)\]|([^.\[]+)')


def project_file(folder: Path) -> Path | None:
    return next((path for suffix in _SUFFIXES if (path := folder / f"Pulumi{suffix}").is_file()), None)


def stack_file(project: Path, settings: Mapping[str, Any], stack: str) -> Path:
    """The file has the project file's suffix. A string `config` is the old name of `stackConfigDir`."""
    folders = (value for value in map(settings.get, ("stackConfigDir", "config")) if isinstance(value, str))
    # Pulumi appends even an absolute path.
    return Path(os.path.normpath(f"{project.parent}/{next(folders, '')}"), f"Pulumi.{stack}{project.suffix}")


def unread_files(project: Path, settings: Mapping[str, Any], stack: str) -> list[str]:
    """Returns a message for each file that looks like the stack's, but that Pulumi ignores."""
    expected = stack_file(project, settings, stack)
    relative = os.path.relpath(expected, project.parent)
    fix = "Move its settings there, and delete it." if expected.exists() else "Rename it to that."
    folders = dict.fromkeys([expected.parent, project.parent])
    return [
        f"Pulumi ignores {os.path.relpath(path, project.parent)}: with this {project.name}, "
        f"it reads {relative}. {fix}"
        for path in (folder / f"Pulumi.{stack}{suffix}" for folder in folders for suffix in _SUFFIXES)
        if path.is_file() and not (expected.exists() and path.samefile(expected))
    ]


def qualified_key(key: str, project: str) -> str:
    """A key with no namespace is the project's, and `a:config:b` is an old form of `a:b`."""
    return re.sub(r"^([^:]*):config:", r"\1:", key) if ":" in key else f"{project}:{key}"


def effective_config(project: str, project_config: object, stack_config: object) -> dict[str, Any]:
    """Returns the stack file's config, with the project file's values as defaults."""
    config: dict[str, Any] = {}
    for key, value in as_mapping(stack_config).items():
        if (name := qualified_key(key, project)) in config:
            raise RepeatedKey(name, ", with and without its namespace")
        config[name] = value
    for key, entry in sorted(as_mapping(project_config).items()):
        value = entry.get("default", entry.get("value")) if isinstance(entry, dict) else entry
        if value is not None and (steps := key_steps(qualified_key(key, project))):
            config = _with_default(config, steps, value)
    return config


def key_steps(name: str) -> Key:
    """Only in the project file is a key a path, such as `eks-platform:cluster.version`."""
    namespace, _, path = name.partition(":")
    steps = [int(index) if index else quoted or plain for quoted, index, plain in _STEP.findall(path)]
    return (f"{namespace}:{steps[0]}", *steps[1:]) if steps else ()


def _with_default(data: Any, steps: Sequence[Any], value: Any) -> Any:
    """Returns a copy of `data`, with `value` at `steps` unless something is there."""
    step, *rest = steps
    is_list = isinstance(step, int)
    items = dict(enumerate(data if isinstance(data, list) else ()) if is_list else as_mapping(data))
    items[step] = _with_default(items.get(step), rest, value) if rest else items.get(step, value)
    return list(items.values()) if is_list else items
