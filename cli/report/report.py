"""The content of the report, which all formats share."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from eks_platform_core.keys import at
from eks_platform_core.messages import BULLET, EXEMPT, Access, Consequence, OnChange, Origin, Problem
from eks_platform_core.redact import redacted
from eks_platform_core.wire import AUTO_NAMED, STACK

from ..offline.outcome import PROVIDER, Outcome, Resource, Violation, name_in, without_colour
from ..offline.standins import replacements
from .access import AccessChange, access_changes
from .causes import cause
from .consequences import ExplainedChange, explained
from .effects import Effect, effects
from .exemptions import ExemptionNames, entry_for
from .routes import PlanSnapshot
from .setting_changes import setting_changes
from .source_map import SettingLocation, SourceMap

OFFLINE = "Offline preview: the real Pulumi engine and policy pack, with stand-ins for AWS and Kubernetes."

_OP_LABELS = {op: f"to {op}" for op in ("create", "update", "replace", "delete")} | {"same": "unchanged"}
_SYSTEM_RANKS = {"network": 0, "cluster": 1, "other": 3}  # Every system that is not listed ranks 2.
_MAX_PATHS = 6


@dataclass
class Report:
    stack: str
    base: str | None = None
    outcome: Outcome = field(default_factory=lambda: Outcome(0))
    notes: list[str] = field(default_factory=list)
    providers: list[Resource] = field(default_factory=list)
    """Only providers whose config changes are listed."""
    source_map: SourceMap | None = None
    config: Mapping[str, Any] = field(default_factory=dict)
    base_config: Mapping[str, Any] | None = None
    base_outcome: Outcome = field(default_factory=lambda: Outcome(0))
    missing_secrets: list[str] = field(default_factory=list)
    show_all: bool = False

    @property
    def exit_code(self) -> int:
        return 2 if self.outcome.broken else min(abs(self.outcome.exit_code), 1)

    @property
    def verdict(self) -> str:
        return ("Acceptable", "Refused", "Could not preview")[self.exit_code]

    @property
    def resources(self) -> list[Resource]:
        """The resources that exist in the cloud or stand for some, and the changed providers."""
        real = [r for r in self.outcome.resources if r.unmodelled or r.custom]
        real = [r for r in real if not r.type.startswith("pulumi:")] + self.providers
        return sorted((r for r in real if r.op not in ("read", "discard")), key=_reading_order)

    @property
    def changes(self) -> list[Resource]:
        return [resource for resource in self.resources if resource.op != "same"]

    @property
    def violations(self) -> list[Violation]:
        violations = {violation for violation in self.outcome.violations if not violation.is_exemption}
        return sorted(violations, key=lambda v: (v.level != "mandatory", v.policy, v.urn, v.message))

    @property
    def violation_groups(self) -> list[list[Violation]]:
        """Groups a pod's violations of one level, because a bare pod breaks seven rules."""
        groups: dict[object, list[Violation]] = defaultdict(list)
        for violation in self.violations:
            key = (violation.level, violation.urn) if violation.policy.startswith("pod-") else violation
            groups[key].append(violation)
        return list(groups.values())

    @property
    def exemptions(self) -> list[tuple[str, str]]:
        """Pairs each exempt resource's name with the rule and the reason."""
        used = (violation for violation in self.outcome.violations if violation.is_exemption)
        return sorted({(name_in(v.urn), v.reported.removeprefix(EXEMPT)) for v in used})

    @property
    def remarks(self) -> list[str]:
        remarks = [*self.notes, *dict.fromkeys(self.outcome.warnings)]
        updated = {resource.type for resource in self.changes if resource.op == "update"}
        updated -= {provider.type for provider in self.providers}
        if self.providers:
            remarks.append(
                "A provider's configuration changes. In a real update, this may also change every resource "
                "that the provider manages."
            )
        if unknown := sorted(type for type in updated if not replacements.covers(type)):
            remarks.append(
                f"The offline preview cannot tell an update from a replacement for {', '.join(unknown)}."
            )
        if self._base_has_no_messages:
            remarks.append(
                f"The eks-platform version at {self.base} does not report private network access, teams' "
                "permissions or trusted identity providers, so those were not compared. Review the changed "
                "settings instead."
            )
        if self.outcome.errors and self.resources:
            remarks.append("The run stopped on an error, so the plan may be incomplete.")
        return remarks

    @property
    def summary(self) -> str:
        mandatory = sum(violation.level == "mandatory" for violation in self.violations)
        parts = [counted(mandatory, "mandatory violation")] if mandatory else []
        if self.outcome.errors:
            return ", ".join([*parts, "see the errors" if len(self.outcome.errors) > 1 else "see the error"])
        return ", ".join([*parts, tally(self.resources) if self.changes else "no changes"])

    @property
    def is_first(self) -> bool:
        return self.base_config is None

    @property
    def acknowledged(self) -> list[str]:
        """The consequences that the stack file consents to. Every format shows these first."""
        return [f"{change.key}: {change.text}" for change in self.outcome.sent(Consequence)]

    @cached_property
    def effects(self) -> list[Effect]:
        return list(effects(self.resources, self.outcome))

    @cached_property
    def settings(self) -> list[ExplainedChange]:
        if self.base_config is None:
            return []
        refusals = (filter(None, map(self._problem_in, error.split("\n"))) for error in self.outcome.errors)
        checked = all(any(problem.stage == "change" for problem in refusal) for refusal in refusals)
        changes = setting_changes(self.base_config, self.config, checked)
        has_plan = self.outcome.steps and not self.outcome.errors
        # A key may only state what was in force already, in which case nothing restarts or stops.
        rules = [
            rule
            for rule in self.outcome.sent(OnChange)
            if self.changes or not has_plan or rule.severity == "security"
        ]
        return explained(changes, rules, self.effects if has_plan else None)

    @property
    def other_effects(self) -> list[str]:
        said = {text for _, consequences in self.settings for text in consequences}
        # What a section's own keys say of its release is more exact.
        sections = {change.path[0] for change, consequences in self.settings if consequences}
        return [
            effect.text
            for effect in self.effects
            if effect.text not in said and effect.section not in sections
        ]

    @cached_property
    def routine(self) -> set[str]:
        """The URNs of the platform's changes that are folded. Nothing that lasts is deleted by one."""
        inputs_of_changes = {urn for change in self.changes for urn in change.dependencies}
        return {change.urn for change in self.changes if _is_routine(change, change.urn in inputs_of_changes)}

    @property
    def access(self) -> list[AccessChange]:
        if not (resources := self.outcome.resources) or not self.changes:
            return []
        old, new = self.base_outcome.sent(Access), self.outcome.sent(Access)
        if self.outcome.errors or self._base_has_no_messages:  # One side's messages would be incomplete.
            old = new = []
        return access_changes(PlanSnapshot.before(resources, old), PlanSnapshot.after(resources, new))

    @property
    def refusals(self) -> list[tuple[str, SettingLocation]]:
        lines = (line for error in self.outcome.errors for line in error.split("\n"))
        return [(line.removeprefix(BULLET), location) for line in lines if (location := self._locate(line))]

    def with_locations(self, message: str) -> str:
        lines = []
        for line in message.split("\n"):
            location, problem = self._locate(line), line.removeprefix(BULLET)
            lines.append(f"{line.removesuffix(problem)}{location}: {problem}" if location else line)
        return "\n".join(lines)

    def cause(self, violation: Violation) -> SettingLocation | None:
        resource = self._by_urn.get(violation.urn)
        key = cause(violation.policy, resource, self.outcome, self.config) if resource else None
        return self.source_map.setting(key) if self.source_map and key else None

    def exemption(self, violation: Violation) -> str | None:
        return entry_for(violation, self._exemption_names)

    @property
    def suggested_exemptions(self) -> tuple[str, list[str]]:
        """The exemption file's path, and the entries to paste into it."""
        entries = list(dict.fromkeys(filter(None, map(self.exemption, self.violations))))
        if not (self.source_map and self.source_map.exemptions and self.source_map.pack):
            return "", []
        return os.path.relpath(self.source_map.exemptions, self.source_map.project.folder), entries

    def _locate(self, line: str) -> SettingLocation | None:
        problem = self._problem_in(line)
        if not (problem and self.source_map and self.config):
            return None
        return self.source_map.setting(tuple(problem.key))

    def _problem_in(self, line: str) -> Problem | None:
        return self._problems.get(redacted(line.removeprefix(BULLET)))

    @cached_property
    def _problems(self) -> dict[str, Problem]:
        return {
            without_colour(problem.text).partition("\n")[0]: problem for problem in self.outcome.sent(Problem)
        }

    @property
    def _base_has_no_messages(self) -> bool:
        """Only a program that calls `build` always sends some, and before 0.2.0 it did not."""
        uses_platform = any(resource.system != "other" for resource in self.base_outcome.resources)
        return uses_platform and not self.base_outcome.messages and bool(self.outcome.sent(Origin))

    @cached_property
    def _by_urn(self) -> dict[str, Resource]:
        return {resource.urn: resource for resource in self.outcome.resources}

    @cached_property
    def _exemption_names(self) -> ExemptionNames:
        return ExemptionNames(self.outcome)


def _is_routine(resource: Resource, feeds_a_change: bool) -> bool:
    """A Job runs once, and pods get a new copy of their config with each edit. A record only holds a value,
    so it is routine if a resource that uses that value is listed."""
    if resource.system == "other" or resource.op == "delete":
        return False
    if resource.type.endswith(":RandomId"):
        return feeds_a_change
    is_a_copy = resource.type.endswith(":ConfigMap") and AUTO_NAMED in (
        at(resource.inputs, "metadata.annotations") or ()
    )
    return resource.type.endswith("batch/v1:Job") or (is_a_copy and resource.op == "replace")


def kind(resource: Resource) -> str:
    package, module, name = [*resource.type.split(":"), "", ""][:3]
    if resource.type.startswith(PROVIDER):
        return f"{name} provider"
    if package == "kubernetes":
        return "Helm release" if name == "Release" else name
    return f"aws {module.partition('/')[0]} {name}" if package == "aws" else name


def subject(violation: Violation) -> str:
    return "the stack" if STACK in violation.urn or not violation.urn else name_in(violation.urn)


def changed_paths(resource: Resource) -> str:
    """Lists the inputs that change, or those that force a replacement. It never shows their values."""
    if resource.op not in ("update", "replace"):
        return ""
    paths = list(_differences(resource.old_inputs, resource.inputs, "")) or resource.changed
    if resource.replaced_by:
        causes = [path for path in paths if path.partition(".")[0] in resource.replaced_by]
        paths = causes or resource.replaced_by
    return ", ".join(paths[:_MAX_PATHS]) + (", ..." if len(paths) > _MAX_PATHS else "")


def tally(resources: Iterable[Resource]) -> str:
    counts = Counter(resource.op for resource in resources)
    ops = dict.fromkeys([*_OP_LABELS, *counts])
    return ", ".join(f"{counts[op]} {_OP_LABELS.get(op, op)}" for op in ops if counts[op])


def counted(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}es" if noun.endswith("s") else f"{noun}s"
    return f"{number} {noun if number == 1 else plural}"


def printable(text: str) -> str:
    """Hides credentials, and escapes what would control a terminal or reorder a line. Line feeds stay."""
    return "".join(
        ascii(char)[1:-1] if char != "\n" and unicodedata.category(char) in ("Cc", "Cf", "Cs") else char
        for char in redacted(text)
    )


def _reading_order(resource: Resource) -> tuple[int, str, str, str]:
    return _SYSTEM_RANKS.get(resource.system, 2), resource.system, resource.type, resource.name


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old | new):
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}" if path else key)
    elif old != new:
        yield path
