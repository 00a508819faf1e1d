"""Values of the right type for what only the cloud could tell. The same seed gives the same values."""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from eks_platform_core.wire import SIGNATURE, UNKNOWN, revealed

from .scenario import Scenario
from .sdk import Shape
from .values import Properties, secret, without_nulls

Fields = Mapping[str, Shape]

# Some types hold themselves, and others branch into millions of fields.
_MAX_DEPTH = 5
# A program may take a subnet or a zone by its position.
_TEXTS_IN_A_LIST = 3
# These say what a thing is called or where it is, and nothing of how it is set up.
_LABELS = {"arn", "availabilityZone", "id", "identifier", "key", "name", "privateIp", "region"}


@dataclass(frozen=True)
class Placeholders:
    scenario: Scenario
    token: str
    seed: str
    reference_to: Callable[[Shape], Any] = lambda resource: None

    def for_all_fields(self, fields: Fields, path: str = "") -> Properties:
        values = {key: self._value(shape, f"{path}.{key}") for key, shape in fields.items()}
        return {key: value for key, value in values.items() if value is not None}

    def beside(self, given: Properties, fields: Fields, may_be_unknown: bool = False) -> Properties:
        """Returns the outputs of a resource whose inputs are `given`.

        A setting that is left out gets no made-up value, which would pass for set, and nor do the keys of a
        map. They are missing, which a preview reads as unknown, or else empty, as a state has no unknowns.
        """
        values = {}
        for key, shape in fields.items():
            if key in given:
                values[key] = _empty(shape) if shape.kind == "block" else None
            elif shape.kind != "map" and (not shape.settable or self._is_label(key, fields)):
                values[key] = self._value(shape, f".{key}")
            elif not may_be_unknown and not (shape.kind == "block" and shape.optional):
                values[key] = _empty(shape)
        return dict(without_nulls(values))

    def for_omitted_fields(self, fields: Fields) -> Properties:
        """Fills the fields that a favourable answer leaves out. Even a made-up name could fail a check."""
        return {
            key: self._text(f".{key}") if key in ("arn", "id") else _empty(shape)
            for key, shape in fields.items()
            if not shape.optional
        }

    def _is_label(self, key: str, fields: Fields) -> bool:
        kind = self.token.rpartition(":")[2].lower()
        named = key in _LABELS or f"{key}Prefix" in fields or key.lower() in (f"{kind}name", f"{kind}id")
        return named and not fields[key].optional

    def _value(self, shape: Shape, path: str) -> Any:
        match shape.kind:
            case "text" | "any":
                return self._text(path)
            case "number":
                return 1.0
            case "list" if shape.item:
                count = _TEXTS_IN_A_LIST if shape.item.kind == "text" else 1
                items = (self._value(shape.item, f"{path}[{index}]") for index in range(count))
                return [item for item in items if item is not None]
            case "block":
                return self.for_all_fields(shape.fields, path) if path.count(".") < _MAX_DEPTH else None
            case "resource":
                return self.reference_to(shape)
        return _empty(shape)

    def _text(self, path: str) -> str:
        """Returns text in the form that the property's name suggests, since programs parse what they get."""
        digest = hashlib.sha256(f"{self.seed}{path}".encode()).digest()
        word, scenario = f"offline-{digest.hex()[:12]}", self.scenario
        key = re.sub(r"\[\d+\]", "", path.rpartition(".")[2]).lower()
        service = re.split("[:/]", self.token)[1]
        forms = {
            "arn": f"arn:{scenario.partition}:{service}:{scenario.region}:{scenario.account_id}:{word}",
            "accountid|ownerid": scenario.account_id,
            "region": scenario.region,
            "availabilityzone": f"{scenario.region}{'abc'[digest[0] % 3]}",
            "url|uri": f"https://{word}.invalid/{word}",
            "ip|ipaddress": f"198.51.100.{digest[0]}",
            "cidr|cidrblock": f"10.{digest[0]}.0.0/16",
            "address|dns|dnsname|domainname|endpoint|hostname": f"{word}.invalid",
            "json|policy": "{}",
            "authorizationtoken": base64.b64encode(f"AWS:{word}".encode()).decode(),
            "data": base64.b64encode(word.encode()).decode(),
        }
        return next((form for end, form in forms.items() if re.search(f"({end})(e?s)?$", key)), word)


def as_outputs(inputs: Properties, fields: Fields) -> Properties:
    """Some inputs, such as IAM policies, may be given as mappings but come back as JSON."""
    outputs = dict(inputs)
    for key in inputs.keys() & fields.keys():
        plain = revealed(inputs[key])
        if fields[key].kind == "text" and isinstance(plain, dict | list) and SIGNATURE not in plain:
            text = json.dumps(plain, sort_keys=True)
            text = UNKNOWN if UNKNOWN in text else text
            outputs[key] = text if plain == inputs[key] else secret(text)
    return outputs


def _empty(shape: Shape) -> Any:
    if shape.kind == "block":  # Only its texts: a flag that is left out may well be on.
        return {key: "" for key, field in shape.fields.items() if field.kind == "text"}
    return {"text": "", "number": 0, "flag": False, "list": [], "map": {}}.get(shape.kind)
