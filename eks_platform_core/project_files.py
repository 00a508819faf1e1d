"""Which files Pulumi reads, and how it joins their config."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .keys import Key, as_mapping
from .yaml_reader import RepeatedKey

ENDINGS = (".json", ".yaml", ".yml")
"""In the order in which Pulumi tries them."""
_STEP = re.compile(r'\["(.*?)"\]|\[([0-9]+)\]|([^.\[]+)')


def project_file(folder: Path) -> Path | None:
    return next((path for ending in ENDINGS if (path := folder / f"Pulumi{ending}").is_file()), None)


def stack_file(project: Path, settings: Mapping[str, Any], stack: str) -> Path:
    """It has the project file's ending. A `config` that is text is the old name of `stackConfigDir`."""
    named = (each for each in map(settings.get, ("stackConfigDir", "config")) if isinstance(each, str))
    # Pulumi appends even an absolute path.
    return Path(os.path.normpath(f"{project.parent}/{next(named, '')}"), f"Pulumi.{stack}{project.suffix}")


def unread_files(project: Path, settings: Mapping[str, Any], stack: str) -> list[str]:
    """A sentence for each file that looks like the stack's, and that Pulumi passes over."""
    read = stack_file(project, settings, stack)
    wanted = os.path.relpath(read, project.parent)
    fix = "Move its settings there, and delete it." if read.exists() else "Rename it to that."
    folders = dict.fromkeys([read.parent, project.parent])
    return [
        f"Pulumi ignores {os.path.relpath(path, project.parent)}: with this {project.name}, "
        f"it reads {wanted}. {fix}"
        for path in (folder / f"Pulumi.{stack}{ending}" for folder in folders for ending in ENDINGS)
        if path.is_file() and not (read.exists() and path.samefile(read))
    ]


def qualified(key: str, project: str) -> str:
    """A key with no namespace is the project's, and `a:config:b` is an old form of `a:b`."""
    return re.sub(r"^([^:]*):config:", r"\1:", key) if ":" in key else f"{project}:{key}"


def effective(project: str, declared: object, stated: object) -> dict[str, Any]:
    """The stack file's config, `stated`, and for each key that it lacks that of the project file."""
    config: dict[str, Any] = {}
    for key, value in as_mapping(stated).items():
        if (name := qualified(key, project)) in config:
            raise RepeatedKey(name, ", with and without its namespace")
        config[name] = value
    for key, entry in sorted(as_mapping(declared).items()):
        value = entry.get("default", entry.get("value")) if isinstance(entry, dict) else entry
        if value is not None and (steps := key_steps(qualified(key, project))):
            config = _with_default(config, steps, value)
    return config


def key_steps(name: str) -> Key:
    """Only in the project file is a key a path, such as `eks-platform:cluster.version`."""
    namespace, _, path = name.partition(":")
    steps = [int(index) if index else quoted or plain for quoted, index, plain in _STEP.findall(path)]
    return (f"{namespace}:{steps[0]}", *steps[1:]) if steps else ()


def _with_default(holder: Any, steps: Sequence[Any], value: Any) -> Any:
    """A copy of `holder` that has something at `steps`."""
    step, *rest = steps
    is_list = isinstance(step, int)
    items = dict(enumerate(holder if isinstance(holder, list) else ()) if is_list else as_mapping(holder))
    items[step] = _with_default(items.get(step), rest, value) if rest else items.get(step, value)
    return list(items.values()) if is_list else items
