"""What stays on a load balancer after it has left the Service's annotations."""

from collections.abc import Iterator, Mapping

from ..base.checks.change import Change, Destructive
from .attributes import ACCESS_LOGS, ATTRIBUTES, pairs_in
from .service import PREFIX

# Annotations that the controller treats as it does attributes, with the value that undoes each.
_LIKE_ATTRIBUTES = {
    "inbound-sg-rules-on-private-link-traffic": "on",
    "minimum-load-balancer-capacity": "CapacityUnits=0",
}


def kept_attributes(
    key: str, old: Mapping[str, str], new: Mapping[str, str], attributes_key: str | None = None
) -> Iterator[Change]:
    """The controller sets what the annotations state, and resets nothing.

    `key` is the setting behind the annotations, and `attributes_key` one behind `attributes` alone.
    """
    wanted = _stated(new)
    logs, _ = wanted.get(("attributes", ACCESS_LOGS), ("false", None))
    for (annotation, name), (value, default) in sorted(_stated(old).items()):
        has_no_effect = name == "access_logs.s3.prefix" and logs != "true"
        if (annotation, name) in wanted or default in (None, value) or has_no_effect:
            continue
        message = (
            f'the load balancer keeps that value. To undo it, first deploy {name} as "{default}", and '
            "remove it in a later run."
        )
        setting = attributes_key if attributes_key and annotation == "attributes" else key
        yield Destructive(setting, f"{name}={value}", "removed", message)


def _stated(annotations: Mapping[str, str]) -> dict[tuple[str, str], tuple[str, str | None]]:
    """Each value and AWS's default, by the annotation's name and the attribute's."""
    ours = {key.removeprefix(PREFIX): text for key, text in annotations.items() if key.startswith(PREFIX)}
    stated: dict[tuple[str, str], tuple[str, str | None]] = {}
    for annotation, text in ours.items():
        known = ATTRIBUTES.get(annotation.partition(".")[0], {})
        for name, value in (pairs_in(text) or {}).items() if known else ():
            stated[annotation, name] = value, known[name].default if name in known else None
        if annotation in _LIKE_ATTRIBUTES:
            stated[annotation, annotation] = text.replace(" ", ""), _LIKE_ATTRIBUTES[annotation]
    if ours.get("access-log-enabled") == "true":  # With false, the controller sends nothing.
        stated["attributes", ACCESS_LOGS] = "true", "false"
    return stated
