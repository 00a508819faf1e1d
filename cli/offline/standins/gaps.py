"""What the stand-ins did not model in a run, and how the report says it."""

from collections.abc import Collection
from enum import Enum

NOT_MODELLED = "The offline stand-ins do not model"
INVALID = "The provider cannot use"


class Gap(Enum):
    LOOK_UP = (
        "These look-ups got placeholders, and rules judged those as if they were real: {}. "
        "offline.yaml can give their answers."
    )
    CLUSTER = (
        "The cluster {} was taken to have what the stack needs, to meet every rule and to hold no entry yet, "
        "except as offline.yaml says. Only `pulumi preview` asks AWS."
    )
    EXISTING = "These were read with .get() or imported, so their outputs are placeholders: {}."
    COMPONENT = "What these create is not in the plan, so no rule judged it: {}."
    RENDERING = "What these render is not in the plan, so no rule judged it and no edit of it shows: {}."
    PROVIDER = "These providers are not modelled, so their outputs are placeholders: {}."


def notes(gaps: Collection[tuple[Gap, str]]) -> list[str]:
    named = {gap: sorted(name for kind, name in gaps if kind is gap) for gap in Gap}
    return [gap.value.format(", ".join(names)) for gap, names in named.items() if names]
