"""`aws.iam.getPolicyDocument`, which the provider answers without AWS."""

import json
import zlib
from collections.abc import Iterable
from typing import Any

from eks_platform_core.keys import as_list

from .values import Invalid, Properties

_OLD_VERSION, _VERSION = "2008-10-17", "2012-10-17"
_ELEMENTS = (
    *("Sid", "Effect", "Action", "NotAction", "Resource", "NotResource"),
    *("Principal", "NotPrincipal", "Condition"),
)
_ESCAPED_BY_GO = {ord(letter): f"\\u{ord(letter):04x}" for letter in "<>&\u2028\u2029"}


def policy_document(args: Properties) -> Properties:
    version = args.get("version", _VERSION)
    if version not in (_OLD_VERSION, _VERSION):
        raise _invalid(f"its version is not {_VERSION} or {_OLD_VERSION}. Leave it out")
    statements = [_render_statement(statement, version) for statement in args.get("statements", [])]
    declared = {"Version": version, "Id": args.get("policyId"), "Statement": statements}
    sources, overrides = (
        [_parsed(text, f"{key}[{index}]") for index, text in enumerate(args.get(key, [])) if text]
        for key in ("sourcePolicyDocuments", "overridePolicyDocuments")
    )
    _check_sids(statement for source in sources for statement in source["Statement"])
    _check_sids(statements)

    document = _combined([*sources, declared, *overrides])
    text = json.dumps(document, indent=2, ensure_ascii=False).translate(_ESCAPED_BY_GO)
    minified = json.dumps(document, separators=(",", ":"), ensure_ascii=False).translate(_ESCAPED_BY_GO)
    id = str(zlib.crc32(text.encode()))
    return {**args, "id": id, "json": text, "minifiedJson": minified, "version": version}


def _combined(documents: list[Properties]) -> Properties:
    """A statement takes the place of an earlier one with its Sid."""
    statements: dict[object, Properties] = {}
    for document in documents:
        for statement in document["Statement"]:
            elements = {key: statement[key] for key in _ELEMENTS if statement.get(key) not in (None, "", {})}
            statements[statement.get("Sid") or len(statements)] = elements
    combined = {
        "Version": max(document["Version"] for document in documents),
        "Id": next((document["Id"] for document in reversed(documents) if document["Id"]), None),
        "Statement": list(statements.values()),
    }
    return {key: value for key, value in combined.items() if value}


def _render_statement(statement: Properties, version: str) -> Properties:
    def expanded(texts: Iterable[str]) -> list[str]:
        if version == _OLD_VERSION and any("&{" in text for text in texts):
            raise _invalid(f"version {_OLD_VERSION} has no &{{...}} variables. Leave the version out")
        return [text.replace("&{", "${") for text in texts]

    def descending(block: Properties, key: str) -> list[str]:
        return sorted(set(block.get(key, [])), reverse=True)

    def principals(key: str) -> Any:
        blocks = {(block["type"], *descending(block, "identifiers")) for block in statement.get(key, [])}
        return _principals([(type, _unwrap(expanded(names))) for type, *names in sorted(blocks)])

    effect = statement.get("effect", "Allow")
    if effect not in ("Allow", "Deny"):
        raise _invalid("an effect is neither Allow nor Deny. Spell it as one of these")
    try:
        conditions = {(c["test"], c["variable"], *c["values"]) for c in statement.get("conditions", [])}
        return {
            "Sid": statement.get("sid"),
            "Effect": effect,
            "Action": _unwrap(descending(statement, "actions")) or None,
            "NotAction": _unwrap(descending(statement, "notActions")) or None,
            "Resource": _unwrap(expanded(descending(statement, "resources"))) or None,
            "NotResource": _unwrap(expanded(descending(statement, "notResources"))) or None,
            "Principal": principals("principals"),
            "NotPrincipal": principals("notPrincipals"),
            "Condition": _conditions((test, key, expanded(rest)) for test, key, *rest in sorted(conditions)),
        }
    except KeyError as error:
        raise _invalid(f"a principal or a condition has no {error.args[0]}. Add it") from None


def _parsed(text: str, source: str) -> Properties:
    try:
        document = _pick_fields(json.loads(text), ("Version", "Id", "Statement"))
        statements = [_pick_fields(statement, _ELEMENTS) for statement in as_list(document["Statement"])]
        for statement in statements:
            for key in ("Principal", "NotPrincipal"):
                named = {"*": "*"} if isinstance(statement[key], str) else statement[key] or {}
                statement[key] = _principals(list(named.items()))
            statement["Condition"] = _conditions(
                (test, key, values if isinstance(values, list) else [_text(values)])
                for test, keys in (statement["Condition"] or {}).items()
                for key, values in keys.items()
                if isinstance(values, str | bool | list)  # The provider drops a number.
            )
    except (ValueError, AttributeError, TypeError):
        raise _invalid(f"{source} is not a policy in JSON. Correct it") from None
    return {**document, "Version": document["Version"] or "", "Statement": statements}


def _pick_fields(mapping: Properties, names: Iterable[str]) -> Properties:
    """The provider matches names in any case, and drops the others."""
    lowered = {key.lower(): value for key, value in mapping.items()}
    return {name: lowered.get(name.lower()) for name in names}


def _principals(blocks: list[tuple[str, Any]]) -> Any:
    if blocks in ([("*", "*")], [("*", ["*"])]):
        return "*"
    by_type: Properties = {}
    for type, names in blocks:
        listed = [names] if isinstance(names, str) else sorted(names, reverse=True)
        if type in by_type:
            by_type[type] = ([by_type[type]] if isinstance(by_type[type], str) else by_type[type]) + listed
        else:
            by_type[type] = names if isinstance(names, str) else listed
    return dict(sorted(by_type.items()))


def _conditions(conditions: Iterable[tuple[str, str, list[str]]]) -> Properties:
    tests: dict[str, dict[str, list[str]]] = {}
    for test, key, values in conditions:
        tests.setdefault(test, {}).setdefault(key, []).extend(values)
    return {test: {key: _unwrap(tests[test][key]) for key in sorted(tests[test])} for test in sorted(tests)}


def _check_sids(statements: Iterable[Properties]) -> None:
    sids = [statement["Sid"] for statement in statements if statement["Sid"]]
    if len(set(sids)) < len(sids):
        raise _invalid("two statements have the same Sid. Rename one")


def _unwrap(texts: list[str]) -> str | list[str]:
    return texts[0] if len(texts) == 1 else texts


def _text(value: str | bool) -> str:
    return value if isinstance(value, str) else str(value).lower()


def _invalid(fault: str) -> Invalid:
    return Invalid(f"a call of aws.iam.get_policy_document: {fault}")
