"""Runs the rules over one stack, and turns what they find into violations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from datetime import date

from eks_platform_core.messages import (
    EXEMPT,
    EXEMPTION_IN_USE,
    EXEMPTION_INVALID,
    EXEMPTION_STALE,
    EXPIRED,
    NEVER_EXEMPT,
    RULE_FAILED,
)
from eks_platform_core.wire import STACK

from ..charts.platform import is_accepted
from ..field import Field, Finding, merged
from ..resource import Resource, Stack
from ..rule import Rule
from .exemption import Exemption, ExemptionFile, suggestion

EXEMPTION_POLICIES = {
    EXEMPTION_IN_USE: "An exemption lets a resource break a rule.",
    EXEMPTION_STALE: "Every exemption is in use and has not expired.",
    EXEMPTION_INVALID: "The exemption file is well formed and names rules that exist.",
}
_TARGETED_RUN = (
    "This only warns, because --target leaves out new resources that may fix it. A full run decides."
)
_FIX_IN_VALUES = " Do that through the release's values, or exempt the release."


@dataclass(frozen=True)
class Violation:
    policy: str
    urn: str
    text: str
    advisory: bool = False
    """If set, it only warns, whatever the policy's level."""


class Evaluator:
    def __init__(self, rules: Sequence[Rule], file: ExemptionFile, today: date) -> None:
        self.file, self._today = file, today
        stack_rules = (rule for rule in rules if not rule.kinds)
        self._stack_rules = sorted(stack_rules, key=lambda rule: rule.options.get("last", False))
        self._rules_by_kind: dict[str, list[Rule]] = defaultdict(list)
        for rule in rules:
            for kind in rule.kinds:
                self._rules_by_kind[kind].append(rule)
        self._used: set[Exemption] = set()

    def check_resource(self, resource: Resource) -> Iterator[Violation]:
        if resource.type == STACK:  # The stack comes first, so a broken file stops the run before any change.
            for problem in self.file.problems:
                yield Violation(EXEMPTION_INVALID, resource.urn, f"{self.file.label}: {problem}")
        for subject in (resource, *resource.embedded(), *resource.rendered()):
            for kind in subject.kinds:
                for rule in self._rules_by_kind.get(kind, ()):
                    yield from self._apply(rule, subject, resource.urn)

    def check_stack(self, stack: Stack, untargeted_kinds: Set[str]) -> Iterator[Violation]:
        """`untargeted_kinds` are those of the new resources that --target left out."""
        for kind, rules in self._rules_by_kind.items():
            if not all(rule.options.get("partial") for rule in rules):
                stack.kinds_looked_at.add(kind)
        for rule in self._stack_rules:
            stack.kinds_read.clear()
            violations = list(self._apply(rule, stack, ""))
            stack.kinds_looked_at |= stack.kinds_read
            for violation in violations:
                if stack.kinds_read & untargeted_kinds and not violation.advisory:
                    violation = replace(violation, text=f"{violation.text} {_TARGETED_RUN}", advisory=True)
                yield violation
        for exemption in () if untargeted_kinds else self.file.exemptions:
            if reason := self._why_stale(exemption, list(stack.registered)):
                text = f"{self.file.label}: {exemption.key} ({exemption.rule}) {reason}"
                yield Violation(EXEMPTION_STALE, "", text)

    def _apply(self, rule: Rule, subject: Resource | Stack, urn: str) -> Iterator[Violation]:
        try:
            findings, unknowns = rule.run(subject)
        except Exception as error:  # A broken rule must not pass. Its error may quote a secret.
            yield Violation(rule.name, urn, f"{RULE_FAILED}{type(error).__name__}. Fix the rule.")
            return
        by_resource: dict[Resource, tuple[list[Finding], list[Field]]] = defaultdict(lambda: ([], []))
        for finding in findings:
            by_resource[finding.field.resource][0].append(finding)
        for unknown in unknowns:
            by_resource[unknown.resource][1].append(unknown)
        for resource, (its_findings, its_unknowns) in by_resource.items():
            yield from self._report(rule, resource, its_findings, its_unknowns)

    def _report(
        self, rule: Rule, resource: Resource, findings: Iterable[Finding], unknowns: Iterable[Field]
    ) -> Iterator[Violation]:
        if resource.release and is_accepted(resource.release.chart, rule.name, resource.label):
            return
        prefix = f"{resource.label}, as rendered: " if resource.label else ""
        groups: dict[tuple[str, bool], list[Finding]] = defaultdict(list)
        for finding in findings:
            groups[finding.message, finding.advisory or self._only_warns(rule, finding)].append(finding)
        hint = _FIX_IN_VALUES if prefix and rule.name not in NEVER_EXEMPT else ""
        advisory_by_text = {
            f"{prefix}{merged(group)}{'' if advisory else hint}": advisory
            for (_, advisory), group in groups.items()
        }
        paths = ", ".join(dict.fromkeys(field.path for field in unknowns))
        if paths and resource.label:
            text = f"{prefix}{paths}: from a secret, or not known yet, so not judged. Check it yourself."
            advisory_by_text[text] = True
        elif paths and rule.refuses_unknowns:
            fix = "Give a plain value, or first deploy its source without this resource."
            text = f"{paths}: not known in preview, and this rule does not wait for `up`. {fix}"
            advisory_by_text[text] = False
        exemptions = [e for e in self.file.exemptions if e.rule == rule.name and e.matches(resource)]
        self._used.update(exemptions)
        if valid := next((e for e in exemptions if not e.expired(self._today)), None):
            until = f" (until {valid.expires})" if valid.expires else ""
            text = f"{EXEMPT}{rule.name}{until}: {valid.reason}"
            yield Violation(EXEMPTION_IN_USE, resource.urn, text, advisory=True)
            return
        expired = f"{EXPIRED}{exemptions[0].expires}." if exemptions else ""
        for text, advisory in advisory_by_text.items():
            yield Violation(rule.name, resource.urn, text + expired, advisory)
        if paths and not (rule.refuses_unknowns or resource.label):
            moment = "before it creates this resource" if rule.kinds else "once the resources exist"
            text = f"{paths}: not known in preview, so not judged yet. `up` judges it {moment}."
            yield Violation(rule.name, resource.urn, text, advisory=True)

    def _only_warns(self, rule: Rule, finding: Finding) -> bool:
        """Whether a finding on a rendered object is minor, or also appears without the user's values."""
        subject = finding.field.resource
        if not (subject.label and subject.release):
            return False
        level = rule.options.get("in_charts")
        if level == "advisory" or (level == "if stated" and finding.field.absent):
            return True
        baseline = list(subject.release.rendered(subject.release.rendering.baseline()))
        targets = [obj for obj in baseline if obj.kind == subject.kind] if rule.kinds else [Stack(baseline)]
        others = (other for target in targets for other in rule.run(target)[0])
        return (subject.label, str(finding)) in ((other.field.resource.label, str(other)) for other in others)

    def _why_stale(self, exemption: Exemption, resources: Sequence[Resource]) -> str | None:
        if exemption.expired(self._today):
            return f"expired on {exemption.expires}. Remove it, or review it and move the date."
        if exemption in self._used:
            return None
        if any(exemption.matches(resource) for resource in resources):
            return f"is unused: {exemption.resource} does not break that rule. Remove it."
        fix = suggestion(exemption.resource, {resource.name for resource in resources}) or " Remove it."
        return f"is unused: no resource is called {exemption.resource}.{fix}"
