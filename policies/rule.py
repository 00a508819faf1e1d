"""Defines rules. A rule takes its name and description from its function's name and docstring."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

from .field import Field, Finding, unknowns_read
from .resource import Resource, Stack, with_patches

Findings = Iterable[Finding]


class Options(TypedDict, total=False):
    advisory: str
    """Why the rule only warns. Without a reason, it is mandatory."""
    unknown: Literal["refuse", "defer"]
    """Whether a value that preview cannot know is a violation, or (the default) a warning until `up`."""
    in_charts: Literal["mandatory", "if stated", "advisory"]
    """How a finding on an object that Helm rendered counts. "if stated" only warns of an omission.
    The default is mandatory, and for a user's rule advisory."""
    patches: bool
    """Whether a resource rule also judges the patches of its kinds. What a patch omits is no finding."""
    partial: bool
    """Whether a resource rule checks so little that `not-judged` still lists its kinds."""
    last: bool
    """Whether a stack rule runs after the others, to ask what they looked at."""
    hub: str
    """The related EKS controls of AWS Security Hub, for the catalogue."""


@dataclass(frozen=True)
class Rule:
    check: Callable[[Any], Findings]
    kinds: tuple[str, ...]
    """A stack rule has none."""
    options: Options

    @property
    def name(self) -> str:
        return self.check.__name__.replace("_", "-")

    @property
    def description(self) -> str:
        return " ".join((self.check.__doc__ or self.name).split())

    @property
    def mandatory(self) -> bool:
        return "advisory" not in self.options

    @property
    def refuses_unknowns(self) -> bool:
        return self.options.get("unknown") == "refuse"

    def run(self, subject: Resource | Stack) -> tuple[list[Finding], list[Field]]:
        """Returns the findings, and the unknown fields that the rule read."""
        with unknowns_read() as unknowns:
            findings = list(self.check(subject))
            if self.options.get("patches"):
                findings = [f for f in findings if not (f.field.resource.is_patch and f.field.absent)]
            for finding in findings:
                finding.field.note_if_unknown()
        return [finding for finding in findings if not finding.field.unknown], unknowns


def rule(
    kind: str, *kinds: str, **options: Unpack[Options]
) -> Callable[[Callable[[Resource], Findings]], Rule]:
    """Declares a rule that checks each resource of these kinds before it is created."""
    all_kinds = with_patches(kind, *kinds) if options.get("patches") else (kind, *kinds)
    return lambda check: Rule(check, all_kinds, options)


def stack_rule(**options: Unpack[Options]) -> Callable[[Callable[[Stack], Findings]], Rule]:
    """Declares a rule on the whole stack. It stops a preview, but under --skip-preview runs after `up`."""
    return lambda check: Rule(check, (), options)
