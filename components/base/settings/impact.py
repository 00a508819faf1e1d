"""What changing a setting on a deployed stack does. Each field declares that in its annotation.

The report, the settings reference and the guard's simple cases all read these declarations.
"""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, NamedTuple, get_args, get_origin

from pydantic import BaseModel

from eks_platform_core.directions import Direction
from eks_platform_core.messages import OnChange, PlanEffect, Severity

from .validation_errors import is_section, model_inside


class InState(NamedTuple):
    """Where the state has a setting's deployed value, among the resources of one of our components."""

    component: str
    kind: str
    path: str = ""
    """A dotted path in the resource's outputs, with no index for a list. With none, the value is true."""
    child: str | None = None


@dataclass(frozen=True)
class Impact:
    text: str = ""
    """A sentence whose subject is the change, with no full stop. `OnChange` has its placeholders."""
    when: Direction = "changed"
    _: KW_ONLY
    effect: PlanEffect | None = None
    """How a plan shows it."""
    in_state: InState | None = None
    """With this, the guard refuses the change: for good if it is `Fixed`, or else until acknowledged."""
    if_empty: Sequence[str] = ()
    value: str = ""
    """`OnChange` describes these two."""

    severity: ClassVar[Severity]

    def as_message(self, key: str) -> OnChange:
        return OnChange(
            key, self.when, self.text, self.if_empty, self.severity, self.effect or "", self.value
        )


class Harmless(Impact):
    severity = "harmless"


class Restart(Impact):
    """Pods are replaced one by one, and their service stays up if it has more than one."""

    severity = "restart"


class Security(Impact):
    """Who gets in, or who is trusted, changes."""

    severity = "security"


class Disruption(Impact):
    """Something that works stops, for a while or until the change is undone."""

    severity = "disruption"


class Loss(Impact):
    """Undoing the change does not bring back what it takes."""

    severity = "loss"


class Fixed(Impact):
    """The guard refuses the change."""

    severity = "fixed"


HARMLESS = Harmless()
INHERITED = Harmless("as the field that holds its section")
"""Stands for what that field declares for the directions `changed` and `edited`."""
RESTARTS_PODS = Restart("restarts this component's pods")
UPGRADES_RELEASE = Restart(
    "upgrades the Helm release, which restarts any pods whose spec changes",
    effect=PlanEffect.RELEASE_UPGRADED,
)
NOW_RESTRICTED = Disruption(
    "prevents pods that violate the restricted Pod Security Standard from being recreated",
    "added",
    value="restricted",
)
NO_LONGER_RESTRICTED = Security(
    "allows pods that run as root or with extra capabilities", "removed", value="restricted"
)
ADMITS = Security("allows access from {addresses}", "widened")
SHUTS_OUT = Disruption("removes access from {addresses}", "narrowed")


def deletes_older(what: str, in_state: InState) -> Loss:
    return Loss(
        f"permanently deletes {what} older than the new retention period", "lowered", in_state=in_state
    )


class Declaration(NamedTuple):
    path: tuple[str, ...]
    """The field's key in a stack file. A * stands for each entry of a map or a list of sections."""
    annotation: Any
    impacts: list[Impact]

    @property
    def is_always_there(self) -> bool:
        """Such a section changes only through its fields, and needs no declaration."""
        return is_section(self.annotation) and not get_args(self.annotation)

    @property
    def has_entries(self) -> bool:
        return bool(_entry_steps(self.annotation))

    def messages(self) -> Iterator[OnChange]:
        suffix = _entry_steps(self.annotation) if model_inside(self.annotation) else ("**",)
        for impact in self.impacts:
            if (impact.text or impact.effect) and not self.is_always_there:
                yield impact.as_message(".".join((*self.path, *suffix)))


def declarations(
    model: type[BaseModel], path: tuple[str, ...] = (), inherited: Sequence[Impact] = ()
) -> Iterator[Declaration]:
    """Yields every field under `model`, with INHERITED replaced by what it stands for."""
    for name, field in model.model_fields.items():
        own = (item for item in field.metadata if isinstance(item, Impact))
        impacts = [each for impact in own for each in (inherited if impact is INHERITED else [impact])]
        key = (*path, field.alias or name)
        yield Declaration(key, field.annotation, impacts)
        if inner := model_inside(field.annotation):
            passed_on = [
                replace(impact, when="changed") for impact in impacts if impact.when in ("changed", "edited")
            ]
            yield from declarations(inner, (*key, *_entry_steps(field.annotation)), passed_on)


def _entry_steps(annotation: Any) -> tuple[str, ...]:
    """Returns a * for each map or list between a field and the section that it holds."""
    inner = next(filter(model_inside, get_args(annotation)), None)
    step = ("*",) if get_origin(annotation) in (dict, tuple) else ()
    return (*step, *_entry_steps(inner)) if inner else ()
