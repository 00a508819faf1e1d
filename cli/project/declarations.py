"""Pulumi's rules for an entry under `config:` in the project file."""

import re
from datetime import datetime
from typing import Any

_FIELDS = {"type", "items", "description", "secret", "default", "value"}


def declaration_fault(entry: object, is_own: bool) -> str | None:
    """Returns the fault and the fix. `is_own` says whether the key is in the project's namespace."""
    if entry is None:
        return "has no value. Give it one, or remove it."
    if isinstance(entry, datetime) or (isinstance(entry, float) and not entry.is_integer()):
        return "is a date or a decimal number, which Pulumi does not take here. Put it in quotes."
    if not isinstance(entry, dict):
        return None
    if entry.keys() - _FIELDS:
        return "is a mapping, which Pulumi reads as a declaration here. Put its keys under `value:`."
    has_default, has_value = entry.get("default") is not None, entry.get("value") is not None
    if not is_own and (has_default or "type" in entry or not has_value):
        return (
            "is not in the project's namespace, so it takes neither `default:` nor `type:`. "
            "Put the whole setting under `value:`."
        )
    if has_default and has_value:
        return "has both `default:` and `value:`. Keep one."
    return None


def value_fault(declaration: dict[str, Any], value: object, is_encrypted: bool) -> str | None:
    """Pulumi checks a stack's value only if the declaration has a type."""
    if "type" not in declaration:
        return None
    if declaration.get("secret") and not is_encrypted:
        return "is declared as a secret. Encrypt it with `pulumi config set --secret`"
    # A placeholder says nothing of a secret's type.
    if not is_encrypted and not _has_type(value, declaration):
        return f"is declared with the type {declaration['type']}. Give it such a value"
    return None


def _has_type(value: object, declaration: Any) -> bool:
    match declaration:
        case {"type": "string"}:
            return isinstance(value, str)
        case {"type": "integer"}:
            return bool(re.fullmatch(r"[-+]?[0-9]+", str(value)))
        case {"type": "boolean"}:
            return isinstance(value, bool) or value in ("true", "false")
        case {"type": "array", "items": items}:
            return isinstance(value, list) and all(_has_type(item, items) for item in value)
    return True
