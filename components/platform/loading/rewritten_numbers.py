"""Finds what YAML changes without a trace: unquoted, 0042 reaches the program as 34, and 2.0 as 2."""

import math
import re
from collections.abc import Iterator

import yaml

from eks_platform_core.keys import Key, walk
from eks_platform_core.project_files import effective_config
from eks_platform_core.yaml_reader import is_marked_as_text

from ...base.problems import NOT_SHOWN, Problem
from .raw_config import RawConfig, RawKey, scalars

_PLAIN = re.compile(r"0|-?[1-9]\d{0,18}|-?(0|[1-9]\d*)\.\d*[1-9]")
_LEADING_ZERO = re.compile(r"[-+]?0\d+")
# As Pulumi's parser reads them, once it has dropped each underscore.
_OTHER_BASE = re.compile(r"(?i)[-+]?0(x[0-9a-f]+|o[0-7]+|b[01]+)")
_DECIMAL = re.compile(r"[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?")
# Under these a number is passed on as a number, so 0.50 means what 0.5 does.
_FREE_FORM = {"values", "dynamicConfig", "configuration"}
_TEXT_IN_FREE_FORM = re.compile(r"(?i)(tag|version|name|id|labels|annotations|selector|args|env|vars|tags)$")


def rewritten_numbers(raw: RawConfig, project: str, prefixes: tuple[str, ...]) -> Iterator[Problem]:
    """Checks the sections, from either file, whose keys start with one of `prefixes`."""
    declared = raw.project.get("config")
    inherited = set(scalars(declared))
    for name, section in effective_config(project, declared, raw.stack.get("config")).items():
        for path, value in walk(section) if name.startswith(prefixes) else ():
            key = path[-1].node if isinstance(path[-1], RawKey) else None
            for node in (key, value):
                if not isinstance(node, yaml.ScalarNode) or is_marked_as_text(node):
                    continue
                where = " in the project file" if node in inherited else ""
                if message := _rewrite_message(node.value, () if node is key else path):
                    yield Problem((name, *path), NOT_SHOWN, message.format(where))


def _rewrite_message(text: str, path: Key) -> str | None:
    digits = text[:1] + text[1:].replace("_", "")
    is_number = _OTHER_BASE.fullmatch(digits) or (_DECIMAL.fullmatch(digits) and math.isfinite(float(digits)))
    if not is_number or _PLAIN.fullmatch(text):
        return None
    names = [step for step in path if isinstance(step, str)]
    is_free_form = bool(_FREE_FORM.intersection(names))
    if _LEADING_ZERO.fullmatch(digits):
        # A file's mode, such as 0440, is meant to be octal.
        if is_free_form and names[-1].lower().endswith("mode"):
            return None
        return "starts with a zero and has no quotes{}, so YAML reads it as another number. Put it in quotes."
    is_text = "dynamicConfig" not in names and any(map(_TEXT_IN_FREE_FORM.search, names[-2:]))
    if names[-1:] == ["cpu"] or (is_free_form and not is_text):
        return None
    return "has no quotes{}, so YAML reads it as a number and rewrites it. Use quotes, or plain digits."
