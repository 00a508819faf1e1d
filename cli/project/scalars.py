"""Gives a YAML scalar the type that Pulumi's parser gives it.

PyYAML's types will not do: it takes `yes` for true and `12:30` for a number, and `1e3` for text.
"""

import contextlib
import math
import re
from datetime import UTC, datetime
from decimal import Decimal

from yaml import ScalarNode

from eks_platform_core.yaml_reader import is_marked_as_text

Scalar = str | bool | int | float | datetime | None

_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{f"{sign}.{word}": float(f"{sign}inf") for sign in ("", "+", "-") for word in ("inf", "Inf", "INF")},
}
_INTEGER = re.compile(r"(?i)[-+]?(0x[0-9a-f]+|0o[0-7]+|0b[01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NUMBER_START = re.compile(r"[-+0-9]|\.[0-9]")
_DATE_START = re.compile(r"[0-9]{4}-[0-9]{1,2}-[0-9]")
_DATE_FORMATS = ("", " %H:%M:%S", " %H:%M:%S.%f", "T%H:%M:%S%z", "T%H:%M:%S.%f%z")


def scalar(node: ScalarNode) -> Scalar:
    text = str(node.value)
    if is_marked_as_text(node):
        return text
    if text in _WORDS:
        return _WORDS[text]
    if _DATE_START.match(text):
        return _date(text)
    return _number(text) if _NUMBER_START.match(text) else text


def _date(text: str) -> datetime | str:
    for time_format in _DATE_FORMATS:
        with contextlib.suppress(ValueError):
            date = datetime.strptime(text, f"%Y-%m-%d{time_format}")
            return date if date.tzinfo else date.replace(tzinfo=UTC)
    return text


def _number(text: str) -> int | float | str:
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        integer = int(digits, 8 if match["octal"] else 0)
        if -(2**63) <= integer < 2**64:
            return integer
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return number
    return text


def as_json_value(value: Scalar, in_project_file: bool) -> str | bool | int | float | None:
    """Returns what is left of a value once Pulumi has written it as JSON."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e21:
        return int(Decimal(repr(value)))
    if not isinstance(value, datetime):
        return value
    time = f"{value:%H:%M:%S.%f}".rstrip("0").rstrip(".")
    offset = f"{value:%z}"
    if in_project_file:
        return f"{value.date()}T{time}{f'{offset[:3]}:{offset[3:]}' if value.utcoffset() else 'Z'}"
    return f"{value.date()} {time} {offset} {offset if value.utcoffset() else 'UTC'}"
