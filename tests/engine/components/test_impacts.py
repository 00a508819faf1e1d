"""Each setting's declaration is held to the plan: the stack with every option, before and after one edit."""

import contextlib
import copy
from typing import get_args

import pytest
from pydantic.alias_generators import to_snake

from components.base.problems import Refusal
from components.base.settings.impact import declarations
from components.base.settings.model import Settings
from components.platform.settings.stack_file import PlatformSettings
from eks_platform_core.directions import directions
from eks_platform_core.keys import at
from tests.support.stacks import config_of, plan, plan_of, stack_of

pytestmark = pytest.mark.slow

# What a resource of each type restarts its pods or rolls its nodes for.
RESTARTS_ON = {
    "Addon": ["configurationValues"],
    "Deployment": ["spec.template"],
    "LaunchTemplate": ["blockDeviceMappings"],
    "NodeGroup": ["instanceTypes", "capacityType", "amiType", "subnetIds"],
    "RandomPassword": ["keepers"],
    "Recorder": ["spec.storage", "spec.enableUI", "spec.statefulSet"],
    "Release": ["values"],
}
LASTING = ("Addon", "Bucket", "Connector", "Deployment", "Eip", "Instance", "NodeGroup", "Release", "Topic")
TEXTS = {"cpu": "300m", "memory": "1536Mi"}


def places(value, path, done=()):
    """Yields the key and the value of a field, if the stack has its section. Only first entries count."""
    step, *rest = path
    if step == "*":
        for name, entry in list(value.items() if isinstance(value, dict) else enumerate(value))[:1]:
            yield from places(entry, rest, (*done, name))
    elif not rest:
        yield (*done, step), getattr(value, to_snake(step))
    elif inner := getattr(value, to_snake(step)):
        yield from places(inner, rest, (*done, step))


def other_values(field, key, value):
    yield None
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int):
        yield from (value + 1, value + 2)
    elif isinstance(value, str):
        yield from (choice for choice in get_args(field.annotation) if isinstance(choice, str))
        yield TEXTS.get(key[-1], f"{value}x")


def with_value(key, value):
    config = node = copy.deepcopy(config_of("everything"))
    for step in key[:-1]:
        node = node[step] if isinstance(step, int) else node.setdefault(step, {})
    if value is None:
        node.pop(key[-1], None)
    else:
        node[key[-1]] = value
    return config


def edits():
    """Yields one edit that the settings accept for each field, where `other_values` has one."""
    deployed = stack_of(config_of("everything")).settings
    for field in declarations(PlatformSettings):
        for key, old in () if field.is_always_there or field.has_entries else places(deployed, field.path):
            for value in other_values(field, key, old):
                with contextlib.suppress(Refusal):
                    settings = stack_of(config := with_value(key, value)).settings
                    if (new := dict(places(settings, field.path)).get(key, old)) != old:
                        values = (True if isinstance(each, Settings) else each for each in (old, new))
                        yield field, plan_of(config), list(values)
                        break


def interruptions(before, after):
    """The resources that restart pods, roll nodes or go."""
    new = {resource.urn: resource for resource in after}
    for old in before:
        kind = old.type.rpartition(":")[2]
        if old.urn not in new:
            if kind in LASTING:
                yield f"{kind} {old.name} goes"
            continue
        # The engine gives a changed copy of config a new name, which its pods' template holds.
        is_a_copy = kind in ("ConfigMap", "Secret") and not at(old.inputs, "metadata.name")
        paths = ("data", "stringData") if is_a_copy else RESTARTS_ON.get(kind, ())
        if any(at(old.inputs, path) != at(new[old.urn].inputs, path) for path in paths):
            yield f"{kind} {old.name} changes"


def test_a_restart_is_declared_exactly_where_the_plan_has_one():
    wrong, tried = {}, 0
    for field, after, values in edits():
        tried += 1
        emptied = ["unset"] if values[1] == {} else []  # Each of a map's entries is.
        impacts = [
            impact
            for impact in field.impacts
            if impact.when in {*directions(*values, impact.value), *emptied} or impact.effect
        ]
        severities = {impact.severity for impact in impacts}
        found = list(interruptions(plan("everything"), after))
        if found and severities <= {"harmless", "security"}:
            wrong[".".join(field.path)] = found
        elif not found and any(
            i.severity == "restart" and not i.effect and not {"any", "may"} & set(i.text.split())
            for i in impacts
        ):
            wrong[".".join(field.path)] = "nothing restarts"
    # This one changes what becomes of the claims, which is outside the pods' template.
    assert wrong == {"deletionProtection": ["Release consul changes"]}
    assert tried > 150
