"""Writes access entries in a stack file's form."""

import re
from typing import Any

import yaml

from .entry import STANDARD, Entry

# Pulumi's parser and PyYAML disagree on what else is text, as with 1e3, 0o7 and y.
_PLAIN = re.compile(r"[A-Za-z][\w:/@.+=,' -]+", re.ASCII)


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _represent_str(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if _PLAIN.fullmatch(text) else '"')


_Dumper.add_representer(str, _represent_str)


def as_item(entry: Entry) -> dict[str, Any]:
    item = {
        "principalArn": entry.arn,
        "type": entry.type != STANDARD and entry.type,
        "grant": entry.is_admin and "admin",
        "username": entry.username,
        "kubernetesGroups": sorted(entry.groups),
    }
    return {key: value for key, value in item.items() if value}


def to_yaml(value: dict[str, Any], inline: bool = False) -> str:
    """Writes ASCII, which no terminal, locale or shell redirection changes."""
    text = yaml.dump(value, Dumper=_Dumper, sort_keys=False, default_flow_style=inline, width=2**30)
    return text.strip() if inline else text
