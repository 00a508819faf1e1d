"""Read the aws-auth ConfigMap into the lines that aws-iam-authenticator would take from it."""

import contextlib
import json
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from eks_platform_core.keys import as_mapping, at, mappings_in
from eks_platform_core.yaml_reader import RefusedYaml, RepeatedKey, checked

from ...errors import SetupError
from .findings import Finding, note

EXPORT = "kubectl get configmap aws-auth --namespace kube-system --output yaml"
_ARN_FIELDS = {"mapRoles": "rolearn", "mapUsers": "userarn"}
_KEYS = (*_ARN_FIELDS, "mapAccounts")
_BLANK = ("", "``", '""', "''")


@dataclass(frozen=True)
class Line:
    key: str
    index: int
    arn: str
    username: str
    groups: frozenset[str]

    @property
    def place(self) -> str:
        return f"{self.key}[{self.index}]"

    def __str__(self) -> str:
        return f"{self.place} {self.arn}"


@dataclass
class AwsAuth:
    lines: list[Line] = field(default_factory=list)
    accounts: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """The items that could not be read, or only in part."""
    is_whole: bool = True


class _Raw(str):
    """An unquoted number or boolean, kept as typed: an account id may start with a zero."""


class _Loader(yaml.SafeLoader):
    pass


def _as_typed(loader: _Loader, node: Any) -> str:
    # To the authenticator's YAML, a date is text, and so is a number in base 60.
    is_text = node.tag.endswith(("timestamp", "value")) or ":" in node.value
    return (str if is_text else _Raw)(loader.construct_scalar(node))


for _tag in ("int", "float", "bool", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _as_typed)


def read(file: str) -> AwsAuth:
    if file == "-":
        return parse(sys.stdin.buffer.read(), "The standard input")
    try:
        return parse(Path(file).read_bytes(), file)
    except OSError as error:
        raise SetupError(f"Cannot read {file}: {error.strerror}.") from None


def parse(content: bytes, name: str) -> AwsAuth:
    data = _find_data(_documents(content, name), name)
    aws_auth = AwsAuth(is_whole=isinstance(data, dict))
    if isinstance(data, list):
        has_users = any("userarn" in _fields(item) for item in data)
        has_roles = any("rolearn" in _fields(item) for item in data)
        if has_users == has_roles:
            raise SetupError(
                f"{name} is a list, but must hold only roles or only users. Pass the output of: {EXPORT}"
            )
        data = {"mapUsers" if has_users else "mapRoles": data}
    for key in data:
        if key not in _KEYS:
            message = f"is ignored by aws-iam-authenticator, which reads only {', '.join(_KEYS)}."
            aws_auth.findings.append(_unclear(str(key), f"{message} Correct it or remove it."))
    for key in _ARN_FIELDS:
        for index, item in enumerate(_items(data.get(key), f"{key} in {name}")):
            if line := _parse_line(key, index, _fields(item), aws_auth.findings):
                aws_auth.lines.append(line)
    for index, item in enumerate(_items(data.get("mapAccounts"), f"mapAccounts in {name}")):
        if not isinstance(item, str):
            aws_auth.findings.append(_unclear(f"mapAccounts[{index}]", "is not an account id. Remove it."))
        elif item not in aws_auth.accounts:
            aws_auth.accounts.append(str(item))
    return aws_auth


def _documents(content: bytes | str, name: str) -> list[Any]:
    """Both parsers detect UTF-8 and UTF-16 by themselves."""
    try:
        with contextlib.suppress(ValueError):  # PyYAML refuses JSON that is indented with tabs.
            return [json.loads(content, parse_int=_Raw, parse_float=_Raw, object_pairs_hook=_unique_keys)]
        return [document for document in yaml.load_all(checked(content), _Loader) if document is not None]
    except RefusedYaml as error:
        raise SetupError(f"{name} {error}, or pass the output of: {EXPORT}") from None
    except yaml.reader.ReaderError:
        raise SetupError(
            f"{name} holds a control character, or is not UTF-8 or UTF-16 text. Save it as UTF-8."
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = "Indent with plain spaces, and quote a value that starts with a brace"
        raise SetupError(f"{name} is not valid YAML at its line {line}: {error.problem}. {fix}.") from None
    except (ValueError, OverflowError):
        raise SetupError(
            f"{name} has an escape, such as \\U, that is not a valid character. Correct it."
        ) from None
    except RecursionError:
        raise SetupError(f"{name} nests too deeply to be aws-auth. Pass the output of: {EXPORT}") from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise RepeatedKey(key)
    return dict(pairs)


def _find_data(documents: list[Any], name: str) -> dict[Any, Any] | list[Any]:
    """Returns the ConfigMap's `data`, or one of its lists."""
    if not documents:  # The output of a failed kubectl must not pass for a ConfigMap with no lines.
        raise SetupError(f"{name} is empty. Pass the output of: {EXPORT}")
    if len(documents) == 1 and isinstance(documents[0], list):
        return documents[0]
    items = [item for document in documents for item in mappings_in(at(document, "items"))]
    candidates = []
    for manifest in mappings_in(documents) + items:
        map_name, data = at(manifest, "metadata.name"), manifest.get("data")
        is_aws_auth = manifest.get("kind") in (None, "ConfigMap") and map_name in (None, "aws-auth")
        if is_aws_auth and at(manifest, "metadata.namespace") in (None, "kube-system"):
            if manifest.get("metadata") and manifest.keys() & _KEYS:
                raise SetupError(
                    f"{name} has a list outside `data`, where it is ignored. Indent it under `data`."
                )
            part = manifest if data is None and map_name is None else data or {}
            if isinstance(part, dict) and (map_name or part.keys() & _KEYS):
                candidates.append(part)
    if len(candidates) > 1:
        raise SetupError(f"{name} holds aws-auth {len(candidates)} times. Keep only this cluster's copy.")
    if not candidates:
        raise SetupError(
            f"{name} holds neither the ConfigMap kube-system/aws-auth nor its {', '.join(_KEYS)}. "
            f"Pass the output of: {EXPORT}"
        )
    return candidates[0]


def _items(value: Any, name: str) -> list[Any]:
    if isinstance(value, str):
        documents = [] if value.strip() in _BLANK else _documents(value, name)
        if len(documents) > 1:
            raise SetupError(f"{name} has a --- line, after which the authenticator stops. Remove it.")
        value = documents[0] if documents else None
    if value is not None and not isinstance(value, list):
        raise SetupError(f"{name} is not a list. Start each item with a hyphen and a space.")
    return value or []


def _parse_line(key: str, index: int, fields: dict[str, Any], findings: list[Finding]) -> Line | None:
    arn_field, position = _ARN_FIELDS[key], f"{key}[{index}]"
    arn, username, groups = (fields.get(name) for name in (arn_field, "username", "groups"))
    if key == "mapRoles" and fields.get("sso") is not None:
        message = (
            "matches roles by their SSO permission set, which an access entry cannot do. Name the role in "
            "rolearn."
        )
        findings.append(_unclear(position, message))
        return None
    if not _is_text(arn) or not arn:
        message = f"has no {arn_field}, so the authenticator skips it. Correct it or remove it."
        findings.append(_unclear(position, message))
        return None
    subject, group_list = f"{position} {arn}", groups if isinstance(groups, list) else []
    if unknown := sorted(fields.keys() - {arn_field, "username", "groups", "userid"}):
        findings.append(note(subject, f"has fields that the authenticator ignores: {', '.join(unknown)}."))
    if groups is not None and not isinstance(groups, list):
        findings.append(
            _unclear(
                subject,
                "has groups that are not a list, so the principal gets no groups. Write them as a list.",
            )
        )
    if not all(value is None or _is_text(value) for value in (username, *group_list)):
        message = "has a username or a group that YAML does not read as text, so it is dropped. Quote it."
        findings.append(_unclear(subject, message))
    names = frozenset(group for group in group_list if _is_text(group) and group)
    return Line(key, index, arn, str(username) if _is_text(username) else "", names)


def _fields(item: Any) -> dict[str, Any]:
    """The authenticator decodes an item as JSON, with its keys sorted and their case ignored."""
    return {str(key).lower(): item[key] for key in sorted(as_mapping(item), key=str)}


def _is_text(value: Any) -> bool:
    return type(value) is str


def _unclear(subject: str, message: str) -> Finding:
    return Finding("unclear", subject, message)
