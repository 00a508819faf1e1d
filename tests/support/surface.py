"""Prints, as JSON, what the code in the current folder offers its users.

Its argument is the release's folder, whose docs say which names are public. It runs on the release
as well as on today's code, where some modules have moved.
"""

import ast
import enum
import importlib
import inspect
import json
import os
import re
import sys
import textwrap
from pathlib import Path

sys.path[0] = os.getcwd()

# What the docs name without importing it.
NAMED_IN_PROSE = """
components.program import main
components.temporal.database_settings import bundle_url
policies.field import Field
policies.resource import Stack
policies.rule import Options, stack_rule
"""


def moved(today, released):
    return importlib.import_module(today if Path(f"{today.replace('.', '/')}.py").exists() else released)


def documented():
    """Each module and name that the release's docs, example and templates import."""
    release = Path(sys.argv[1])
    files = [
        *release.glob("docs/**/*.md"),
        *release.glob("examples/**/*.py"),
        *release.glob("cli/templates/**/*.tmpl"),
    ]
    text = "\n".join([NAMED_IN_PROSE, *(file.read_text() for file in files)])
    for module, names in re.findall(r"\b((?:components|policies)[\w.]*) import ([\w, ]+)", text):
        yield from ((module, name.strip()) for name in names.split(","))


def parameters(function):
    return [
        {"name": each.name, "kind": each.kind.name, "required": each.default is each.empty}
        for each in inspect.signature(function).parameters.values()
    ]


def members(cls):
    """What our own classes give an instance: methods, properties, fields and attributes."""
    found = {}
    for base in reversed(cls.__mro__):
        if base.__module__.partition(".")[0] not in ("components", "policies"):
            continue
        found |= dict.fromkeys(vars(base).get("__annotations__", ()))
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(base)))):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                found |= {node.attr: None} if ast.unparse(node.value) == "self" else {}
        for name in vars(base):
            member = getattr(cls, name, None)
            found[name] = (
                parameters(member) if inspect.isfunction(member) or inspect.ismethod(member) else None
            )
    return {name: found[name] for name in found if not name.startswith(("_", "model_"))}


def python():
    """By dotted name: the parameters of what can be called, and None for the rest."""
    import components

    names = {}
    for module, name in [*(("components", name) for name in components.__all__), *documented()]:
        value = getattr(importlib.import_module(module), name)
        own = getattr(value, "__module__", "").startswith(("components", "policies"))
        is_class = own and inspect.isclass(value)
        called = own and not (is_class and issubclass(value, dict))
        names[f"{module}.{name}"] = parameters(value) if called else None
        if is_class:
            names |= {f"{module}.{name}.{key}": each for key, each in members(value).items()}
    return names


def keys():
    """Each key of a stack file, and `key=choice` for each of its choices."""
    schema = moved("components.platform.loading.reference", "components.reference").json_schema()

    def walk(node, path):
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
        yield from (f"{path}={choice}" for choice in node.get("enum", ()))
        for key, child in node.get("properties", {}).items():
            yield f"{path}.{key}"
            yield from walk(child, f"{path}.{key}")
        for child in (node.get("items"), node.get("additionalProperties"), *node.get("anyOf", ())):
            yield from walk(child, path) if isinstance(child, dict) else ()

    return list(walk(schema["properties"]["config"], "config"))


def flags():
    import typer

    from cli.main import app

    commands = list(typer.main.get_command(app).commands.items())
    for name, command in commands:
        yield name
        commands += [(f"{name} {word}", each) for word, each in getattr(command, "commands", {}).items()]
        for parameter in command.params:
            choices = type(parameter.default) if isinstance(parameter.default, enum.Enum) else ()
            for flag in parameter.opts:
                yield f"{name} {flag}"
                yield from (f"{name} {flag} {choice}" for choice in choices)


def report_fields():
    outcome = moved("cli.offline.outcome", "cli.outcome")
    as_json = moved("cli.report.json_format", "cli.report_json").as_json
    step = outcome.Resource("stack::project::a:b:C::name", "a:b:C", "name", "create", {})
    violation = outcome.Violation("rule", "advisory", "", "")
    report = moved("cli.report.report", "cli.report").Report(
        "dev", outcome=outcome.Outcome(0, steps=[step], violations=[violation])
    )
    for key, items in json.loads(as_json(report)).items():
        yield key
        yield from (f"{key}.{field}" for item in items if isinstance(item, dict) for field in item)


def rules():
    built_in = moved("policies.engine.discovery", "policies.rule").built_in_rules()
    return [
        *(rule.name for rule in built_in),
        *moved("policies.engine.evaluator", "policies.judge").EXEMPTION_POLICIES,
    ]


if __name__ == "__main__":
    lists = {part.__name__: sorted(part()) for part in (keys, flags, report_fields, rules)}
    print(json.dumps({"python": python(), **lists}))
