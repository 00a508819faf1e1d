"""Finds attributes that a load balancer keeps after their annotation is removed."""

from collections.abc import Iterator, Mapping

from ..base.checks.change import Change, Destructive
from .attributes import ACCESS_LOGS, ATTRIBUTES, parse_attributes
from .service import PREFIX

# Annotations that the controller treats as it does attributes, with the value that undoes each.
_LIKE_ATTRIBUTES = {
    "inbound-sg-rules-on-private-link-traffic": "on",
    "minimum-load-balancer-capacity": "CapacityUnits=0",
}


def leftover_attributes(
    key: str, old: Mapping[str, str], new: Mapping[str, str], attributes_key: str | None = None
) -> Iterator[Change]:
    """The controller sets the attributes in the annotations, and never resets one.

    `key` is the setting behind the annotations, and `attributes_key` one behind `attributes` alone.
    """
    new_attributes = _attributes(new)
    logs, _ = new_attributes.get(("attributes", ACCESS_LOGS), ("false", None))
    for (annotation, name), (value, default) in sorted(_attributes(old).items()):
        has_no_effect = name == "access_logs.s3.prefix" and logs != "true"
        if (annotation, name) in new_attributes or default in (None, value) or has_no_effect:
            continue
        message = (
            f'the load balancer keeps that value. To undo it, first deploy {name} as "{default}", and '
            "remove it in a later run."
        )
        setting = attributes_key if attributes_key and annotation == "attributes" else key
        yield Destructive(setting, f"{name}={value}", "removed", message)


def _attributes(annotations: Mapping[str, str]) -> dict[tuple[str, str], tuple[str, str | None]]:
    """Maps (annotation, attribute) to (value, AWS's default)."""
    by_name = {key.removeprefix(PREFIX): text for key, text in annotations.items() if key.startswith(PREFIX)}
    attributes: dict[tuple[str, str], tuple[str, str | None]] = {}
    for annotation, text in by_name.items():
        known = ATTRIBUTES.get(annotation.partition(".")[0], {})
        for name, value in (parse_attributes(text) or {}).items() if known else ():
            attributes[annotation, name] = value, known[name].default if name in known else None
        if annotation in _LIKE_ATTRIBUTES:
            attributes[annotation, annotation] = text.replace(" ", ""), _LIKE_ATTRIBUTES[annotation]
    if by_name.get("access-log-enabled") == "true":  # With false, the controller sends nothing.
        attributes["attributes", ACCESS_LOGS] = "true", "false"
    return attributes
