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


def in_use(release: Resource) -> Iterator[tuple[str, Field, Field]]:
    """Each key with its field and its mapping, but for the blocks that are switched off."""
    return _below(release, release["values"])


def _below(release: Resource, holder: Field) -> Iterator[tuple[str, Field, Field]]:
    for key, field in holder.items():
        if not _is_off(release, field):
            yield key, field, holder
            if not field.unknown:
                yield from _below(release, field)
    for item in holder if holder.is_list else ():
        if not item.unknown:
            yield from _below(release, item)


def _is_off(release: Resource, block: Field) -> bool:
    if not block.is_mapping or (switch := block["enabled"]).unknown:
        return False
    default = _SWITCHES.get(release.chart, {}).get(block.path) if release.is_platform_chart else True
    return default is not None and not switch.switch(default)
