"""The part of a release's values that takes effect."""

from collections.abc import Iterator

from ..field import Field
from ..resource import Resource

# The blocks of the platform's charts that have a switch, with its default. In any other block,
# the chart would ignore `enabled: false`.
_SWITCHES = {
    "consul": {
        "values.ui": True,
        "values.ui.service": True,
        "values.dns": True,
        "values.connectInject": True,
        "values.connectInject.cni": False,
    },
}


def active_values(release: Resource, parent: Field | None = None) -> Iterator[tuple[str, Field, Field]]:
    """Yields each key with its field and its parent, skipping blocks that are switched off."""
    parent = release["values"] if parent is None else parent
    for key, field in parent.items():
        if not _is_off(release, field):
            yield key, field, parent
            if not field.unknown:
                yield from active_values(release, field)
    for item in parent if parent.is_list else ():
        if not item.unknown:
            yield from active_values(release, item)


def _is_off(release: Resource, block: Field) -> bool:
    if not block.is_mapping or (switch := block["enabled"]).unknown:
        return False
    default = _SWITCHES.get(release.chart, {}).get(block.path) if release.is_platform_chart else True
    return default is not None and not switch.switch(default)
