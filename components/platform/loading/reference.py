"""Generates the JSON Schema, the settings reference and the workflow's secrets, for `make docs`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_camel, to_snake

from eks_platform_core.keys import NAMESPACE

from ...base.settings.impact import Declaration, Impact, declarations
from ..settings.sections import SYSTEM_SETTINGS
from ..settings.stack_file import PlatformSettings

Schema = dict[str, Any]

_WORKFLOWS = (".github/workflows/stack.yml", "cli/templates/workflow-templates/stack.yml")
_MOST_CHOICES = 30
_HEADER = """\
# Settings

This page lists every key of a stack file, `Pulumi.STACK.yaml`. `make docs` generates it from the
settings models.

Each top-level key goes under `config:` with the prefix `eks-platform:`, as in `eks-platform:cluster`,
next to `aws:region`. In a key, `[]` stands for an item of a list and `*` for a name that you choose.
[Secrets](formats.md#secrets) are keys of their own.

The last column says what changing the key does to a deployed stack, where NAME is the name of the changed
entry. [A pull request's report](../guides/pull-requests.md) prints the same under each changed key.

| Impact | Meaning |
|---|---|
| Harmless | None of the impacts below applies. |
| Restart | Pods are replaced one at a time, in a rolling restart. |
| Security | The change affects who has access or who is trusted. |
| Disruption | Something stops working, temporarily or until you revert the change. |
| Loss | Reverting the change does not restore what it deletes or alters. |
| Fixed | [The change guard](../explanation/preview.md#the-change-guard) refuses the change. |
"""


def json_schema() -> Schema:
    platform = PlatformSettings.model_json_schema()
    keys = {NAMESPACE + key: value for key, value in platform["properties"].items()}
    config = {
        "type": "object",
        "properties": {
            "aws:region": {"type": "string", "description": "The AWS region, such as eu-west-1."},
            **keys,
            **dict(sorted(_secrets())),
        },
        "required": ["aws:region", *(NAMESPACE + key for key in platform["required"])],
        # Other namespaces are Pulumi's and its providers'.
        "patternProperties": {f"^(?!{NAMESPACE})": {}},
        "additionalProperties": False,
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "eks-platform stack file",
        "type": "object",
        "properties": {"config": config},
        "$defs": platform["$defs"],
    }


def _secrets() -> Iterator[tuple[str, Schema]]:
    """The `x-` keywords tell the offline preview when a placeholder is needed, and of what form."""
    for name, section in SYSTEM_SETTINGS.items():
        for key in section.secret_keys:
            schema = {
                "type": "object",
                "required": ["secure"],
                "description": "Set it with pulumi config set --secret.",
                "x-form": key.form,
            }
            if not key.generated:
                schema["x-needed-with"] = _stack_path(name, key.only_with)
            if key.not_with:
                schema["x-not-with"] = _stack_path(name, key.not_with)
            yield NAMESPACE + key.name, schema


def _stack_path(section: str, path: str | None) -> str:
    steps = [section, *path.split(".")] if path else [section]
    return NAMESPACE + ".".join(map(to_camel, steps))


def reference() -> str:
    platform = PlatformSettings.model_json_schema()
    tables: dict[str, list[str]] = {}
    impacts = {".".join(field.path): _in_words(field) for field in declarations(PlatformSettings)}
    for path, row in _rows(platform, platform["$defs"], ""):
        impact = impacts[path.replace("[]", ".*")]
        section = path.partition(".")[0] if "." in path else "Top level"
        tables.setdefault(section.removesuffix("[]"), []).append(f"| `{path}` | {row} | {impact} |")
    heading = "| Key | Type | Default | Meaning | Changing it |\n|---|---|---|---|---|"
    sections = ("\n".join([f"\n## {name}\n", heading, *rows, ""]) for name, rows in tables.items())
    return _HEADER + "".join(sections)


def _in_words(field: Declaration) -> str:
    if field.is_always_there:
        return "See its keys."
    return (
        " ".join(_sentence(impact, field.has_entries) for impact in field.impacts if impact.text)
        or "Harmless."
    )


def _sentence(impact: Impact, has_entries: bool) -> str:
    of_an_entry = {"set": "an entry is added", "unset": "an entry is removed"} if has_entries else {}
    phrases = {
        "added": "a value is added",
        "removed": "a value is removed",
        "unset": "removed",
    } | of_an_entry
    phrases["edited"] = "an entry is edited"
    if impact.value:
        phrases |= {"added": f"it becomes `{impact.value}`", "removed": f"it is no longer `{impact.value}`"}
    when = "" if impact.when == "changed" else f", when {phrases.get(impact.when, impact.when)}"
    text = impact.text.replace("{name}", "NAME").replace("{addresses}", "the affected addresses")
    return f"**{impact.severity.title()}**{when}: {text}."


def _rows(model: Schema, definitions: Schema, prefix: str) -> Iterator[tuple[str, str]]:
    for key, field in model["properties"].items():
        kind, suffix, inner = _describe(field, definitions)
        default = field.get("default")
        shown = "" if default in (None, [], {}) or inner else f"`{json.dumps(default)}`"
        meaning = " ".join(field.get("description", "").split()).replace("|", "\\|")
        if key in model.get("required", ()):
            shown = "required"
        if kind != "null":
            yield prefix + key, f"{kind} | {shown} | {meaning}"
        if inner:
            yield from _rows(inner, definitions, f"{prefix}{key}{suffix}.")


def _describe(field: Schema, definitions: Schema) -> tuple[str, str, Schema | None]:
    """Returns a field's type in words, the path to the section that it holds, and that section."""
    field = next((option for option in field.get("anyOf", ()) if option.get("type") != "null"), field)
    if "$ref" in field:
        return "section", "", definitions[field["$ref"].rpartition("/")[2]]
    if len(field.get("enum", ())) > _MOST_CHOICES:
        return "text", "", None
    if "enum" in field:
        return ", ".join(f"`{value}`" for value in field["enum"]), "", None
    for keyword, word, step in ("items", "list", "[]"), ("additionalProperties", "map", ".*"):
        if isinstance(field.get(keyword), dict):
            kind, suffix, inner = _describe(field[keyword], definitions)
            return word if inner else f"{word} of {kind}", step + suffix, inner
    return {"string": "text", "object": "map"}.get(field.get("type", ""), field.get("type", "any")), "", None


def _with_secret_lines(workflow: str) -> str:
    line = "          STACK_SECRET_{}: ${{{{ secrets.{} }}}}\n"
    names = (key.name for section in SYSTEM_SETTINGS.values() for key in section.secret_keys)
    lines = "".join(line.format(name, to_snake(name).upper()) for name in names)
    return re.sub(r"( +STACK_SECRET_.*\n)+", lines, workflow)


def generated_files() -> dict[Path, str]:
    root = Path(__file__).parents[3]
    return {
        root / "cli" / "stack.schema.json": json.dumps(json_schema(), indent=1) + "\n",
        root / "docs" / "reference" / "settings.md": reference(),
        **{root / path: _with_secret_lines((root / path).read_text()) for path in _WORKFLOWS},
    }


if __name__ == "__main__":
    for file, text in generated_files().items():
        file.write_text(text)
