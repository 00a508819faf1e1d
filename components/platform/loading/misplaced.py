"""Finds our keys where the program does not get them: outside `config:`, nested, or in another namespace."""

from collections.abc import Iterator, Mapping

from pydantic.alias_generators import to_snake

from eks_platform_core.keys import NAMESPACE, Key, nearest
from eks_platform_core.project_files import effective_config

from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ...base.settings.config_commands import set_secret
from ...base.settings.model import Settings
from ..settings.sections import SECRET_KEYS, SECTIONS
from ..settings.stack_file import PlatformSettings
from .raw_config import RawConfig, scalars

_KEYS = (*SECTIONS, *SECRET_KEYS)
# A project may well have keys of its own with these names.
_GENERIC_KEYS = ("alarms", "backups", "mirror", "namespaces", "permissionsBoundaryArn", "tags")
_OUR_NAMESPACE = NAMESPACE.removesuffix(":")
# Providers have keys of these names too, and a stack file without ours is refused anyway.
_REQUIRED = ("accountId", "cluster")
# The provider's keys that the program reads. A misspelt one would leave the project file's value in force.
_AWS_KEYS = ("region", "defaultTags")


class DroppedKeyWarning(ConfigWarning):
    pass


def in_config(config: Mapping[str, object], project: str) -> Iterator[Problem]:
    """Checks the keys in other namespaces. `config` has decoded values."""
    for key, value in config.items():
        namespace, _, name = key.partition(":")
        if key.startswith(NAMESPACE):
            continue
        # `pulumi config set cluster ...` files a key under the project's name.
        if namespace == project and name in _GENERIC_KEYS:
            if _has_our_form(name, value) and f"{NAMESPACE}{name}" not in config:
                fix = f"Rename it to {NAMESPACE}{name}, or, if your own code reads it, to another name."
                yield Problem((key,), NOT_SHOWN, f"would be ignored. {fix}")
            else:
                fix = f"Unless your code reads it, rename it to {NAMESPACE}{name}."
                yield ConfigWarning((key,), NOT_SHOWN, f"is ignored by the platform. {fix}")
        elif name in _KEYS and namespace in (project, "eks_platform", "eksplatform"):
            yield Problem((key,), NOT_SHOWN, f"would be ignored. {_fix(name, 'Rename it to')}")
        elif name in _KEYS and (name not in (*_GENERIC_KEYS, *_REQUIRED) or _resembles_ours(namespace)):
            fix = _fix(name, "Unless something else reads it, rename it to")
            yield DroppedKeyWarning((key,), NOT_SHOWN, f"is ignored by the platform. {fix}")
        elif namespace == "aws" and (meant := nearest(name, _AWS_KEYS, cutoff=0.82)) and meant != name:
            yield Problem((key,), NOT_SHOWN, f"would be ignored. Rename it to aws:{meant}.")
        else:
            yield from nested((key,), name if namespace == project else "", value)


def nested(path: Key, name: str, value: object) -> Iterator[Problem]:
    """Finds our keys one level too deep: under `eks-platform:`, or with their prefix under any key."""
    for key, item in value.items() if isinstance(value, Mapping) else ():
        # As text under another key, it is likelier the name of a tag.
        has_prefix = key.startswith(NAMESPACE) and isinstance(item, Mapping | list)
        if (has_prefix or name == _OUR_NAMESPACE) and (our_key := _closest_key(key.removeprefix(NAMESPACE))):
            fix = _fix(our_key, "Write it directly under `config:`, as")
            yield Problem((*path, key), NOT_SHOWN, f"is nested, and so is ignored by the platform. {fix}")


def outside_config(raw: RawConfig) -> Iterator[Problem]:
    for where, file in (("stack", raw.stack), ("project", raw.project)):
        config = file["config"] if isinstance(file.get("config"), dict) else {}
        used = set(scalars(config))
        for key, value in file.items():
            # A top-level key may hold anchors for `config:`, unless it is a section that `config:` lacks.
            is_lacking = key.startswith(NAMESPACE) and key not in config
            if key == "config" or (used.intersection(scalars(value)) and not is_lacking):
                continue
            for our_key in _our_keys_in(key, value):
                fix = _fix(our_key, "Move it under `config:`, as")
                message = f"is outside `config:` in the {where} file, where Pulumi ignores it. {fix}"
                yield Problem((our_key,), NOT_SHOWN, message)


def not_inherited(raw: RawConfig, project: str, config: Mapping[str, object]) -> Iterator[ConfigWarning]:
    """A section in the stack file replaces the project file's. `config` is what Pulumi passed."""
    for name, section in effective_config(project, raw.project.get("config"), None).items():
        if name.startswith(NAMESPACE) and (keys := list(_missing_keys(section, config.get(name)))):
            message = (
                f"replaces the project file's section whole, and so drops {', '.join(keys)}. Repeat what "
                f"you need here, or write it in the project file as a path, like {name}.{keys[0]}."
            )
            yield DroppedKeyWarning((name,), NOT_SHOWN, message)


def _missing_keys(declared: object, passed: object) -> Iterator[str]:
    for key, item in declared.items() if isinstance(declared, Mapping) else ():
        if isinstance(passed, Mapping) and key in passed:
            yield from (f"{key}.{below}" for below in _missing_keys(item, passed[key]))
        else:
            yield key


def _has_our_form(name: str, value: object) -> bool:
    """A `tags` key never counts, since any project's own tags would be valid as ours."""
    settings, _ = PlatformSettings.examine({name: value})
    section = settings.get_if_valid(to_snake(name))
    if isinstance(section, Settings):
        return isinstance(value, Mapping) and (not value or bool(section.model_fields_set))
    return name != "tags" and bool(section)


def _our_keys_in(key: str, value: object) -> Iterator[str]:
    namespace, _, name = key.rpartition(":")
    if key in _KEYS:
        yield key
    elif our_key := namespace == _OUR_NAMESPACE and _closest_key(name):
        yield our_key
    for inner in value if isinstance(value, Mapping) else ():
        is_ours = key == _OUR_NAMESPACE or inner.startswith(NAMESPACE)
        if is_ours and (our_key := _closest_key(inner.removeprefix(NAMESPACE))):
            yield our_key


def _fix(name: str, verb: str) -> str:
    return f"Remove it, and run: {set_secret(name)}" if name in SECRET_KEYS else f"{verb} {NAMESPACE}{name}."


def _resembles_ours(namespace: str) -> bool:
    return bool(nearest(namespace, [_OUR_NAMESPACE], cutoff=0.9))


def _closest_key(name: str) -> str | None:
    return nearest(name, _KEYS, cutoff=0.85)
