"""Runs the rules over one stack, and turns what they find into violations."""

from __future__ import annotations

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
    RULE_FAILED,
)
from eks_platform_core.namespaces import ENFORCE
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
_PARTIAL = "This run leaves out new resources that may settle it, so the next whole run decides."
_THROUGH_VALUES = " Do that through the release's values, or exempt the release."


@dataclass(frozen=True)
class Violation:
    policy: str
    urn: str
    text: str
    notice: bool = False
    """Advisory, whatever the policy's level."""


class Evaluator:
    def __init__(self, rules: Sequence[Rule], file: ExemptionFile, today: date) -> None:
        self.file, self._today = file, today
        self._stack_rules = sorted(
            (r for r in rules if not r.kinds), key=lambda r: r.options.get("last", False)
        )
        self._rules_by_kind: dict[str, list[Rule]] = defaultdict(list)
        for rule in rules:
            for kind in rule.kinds:
                self._rules_by_kind[kind].append(rule)
        self._used: set[Exemption] = set()
        self._restricted: set[str] = set()

    def resource(self, resource: Resource) -> Iterator[Violation]:
        if resource.type == STACK:  # It comes first, so a broken file changes nothing.
            yield from (
                Violation(EXEMPTION_INVALID, resource.urn, f"{self.file.label}: {p}")
                for p in self.file.problems
            )
        if (
            resource.kind.startswith("core/Namespace")
            and resource["metadata.labels"].key(ENFORCE).known_text() == "restricted"
        ):
            self._restricted.add(resource["metadata.name"].known_text())
        for subject in (resource, *resource.embedded(), *resource.rendered()):
            rules = (rule for kind in subject.kinds for rule in self._rules_by_kind.get(kind, ()))
            for rule in rules:
                yield from self._apply(rule, subject, resource.urn)

    def stack(self, resources: Sequence[Resource], awaited: Set[str]) -> Iterator[Violation]:
        """`awaited` has the kinds of the new resources that --target left out."""
        stack = Stack(resources)
        for kind, rules in self._rules_by_kind.items():
            if not all(rule.options.get("partial") for rule in rules):
                stack.kinds_looked_at.add(kind)
        for rule in self._stack_rules:
            stack.kinds_read.clear()
            violations = list(self._apply(rule, stack, ""))
            stack.kinds_looked_at |= stack.kinds_read
            if stack.kinds_read & awaited:
                violations = [
                    v if v.notice else replace(v, text=f"{v.text} {_PARTIAL}", notice=True)
                    for v in violations
                ]
            yield from violations
        for exemption in () if awaited else self.file.exemptions:
            if fault := self._why_stale(exemption, resources):
                yield Violation(
                    EXEMPTION_STALE, "", f"{self.file.label}: {exemption.key} ({exemption.rule}) {fault}"
                )

    def _apply(self, rule: Rule, subject: Resource | Stack, urn: str) -> Iterator[Violation]:
        try:
            findings, unknowns = rule.run(subject)
        except Exception as error:  # A broken rule must not pass. Its error may quote a secret.
            yield Violation(rule.name, urn, f"{RULE_FAILED}{type(error).__name__}. Fix the rule.")
            return
        for resource in dict.fromkeys(
            [*(f.field.resource for f in findings), *(u.resource for u in unknowns)]
        ):
            yield from self._report(
                rule,
                resource,
                [finding for finding in findings if finding.field.resource is resource],
                [unknown for unknown in unknowns if unknown.resource is resource],
            )

    def _report(
        self, rule: Rule, resource: Resource, findings: Iterable[Finding], unknowns: Iterable[Field]
    ) -> Iterator[Violation]:
        if resource.release and is_accepted(resource.release.chart, rule.name, resource.label):
            return
        where = f"{resource.label}, as rendered: " if resource.label else ""
        alike: dict[tuple[str, bool], list[Finding]] = defaultdict(list)
        for finding in findings:
            alike[finding.message, finding.advisory or self._only_warns(rule, finding)].append(finding)
        texts = {
            f"{where}{merged(same)}{_THROUGH_VALUES if where and not warns else ''}": warns
            for (_, warns), same in alike.items()
        }
        paths = ", ".join(dict.fromkeys(field.path for field in unknowns))
        if paths and resource.label:
            texts[f"{where}{paths}: from a secret, or not known yet, so not judged. Check it yourself."] = (
                True
            )
        elif paths and rule.refuses_unknowns:
            fix = "Give a plain value, or first deploy its source without this resource."
            texts[f"{paths}: not known in preview, and this rule does not wait for `up`. {fix}"] = False
        named = [e for e in self.file.exemptions if e.rule == rule.name and e.names(resource)]
        self._used.update(named)
        if valid := next((e for e in named if not e.expired(self._today)), None):
            until = f" (until {valid.expires})" if valid.expires else ""
            yield Violation(
                EXEMPTION_IN_USE, resource.urn, f"{EXEMPT}{rule.name}{until}: {valid.reason}", notice=True
            )
            return
        expired = f"{EXPIRED}{named[0].expires}." if named else ""
        yield from (
            Violation(rule.name, resource.urn, text + expired, notice) for text, notice in texts.items()
        )
        if paths and not (rule.refuses_unknowns or resource.label):
            moment = "before it creates this resource" if rule.kinds else "once the resources exist"
            text = f"{paths}: not known in preview, so not judged yet. `up` judges it {moment}."
            yield Violation(rule.name, resource.urn, text, notice=True)

    def _only_warns(self, rule: Rule, finding: Finding) -> bool:
        """Whether a finding on a rendered object is hygiene, or none of the user's doing."""
        subject = finding.field.resource
        if not (subject.label and subject.release):
            return False
        level = rule.options.get("in_charts")
        omitted = finding.field.absent and subject.namespace not in self._restricted
        if level == "advisory" or (level == "if stated" and omitted):
            return True
        plain = list(subject.release.rendered(subject.release.rendering.plain()))
        runs = [each for each in plain if each.kind == subject.kind] if rule.kinds else [Stack(plain)]
        found = (each for run in runs for each in rule.run(run)[0])
        return any((each.field.resource.label, str(each)) == (subject.label, str(finding)) for each in found)

    def _why_stale(self, exemption: Exemption, resources: Sequence[Resource]) -> str | None:
        if exemption.expired(self._today):
            return f"expired on {exemption.expires}. Remove it, or review it and move the date."
        if exemption in self._used:
            return None
        if any(exemption.names(resource) for resource in resources):
            return f"is unused: {exemption.resource} does not break that rule. Remove it."
        fix = suggestion(exemption.resource, {resource.name for resource in resources}) or " Remove it."
        return f"is unused: no resource is called {exemption.resource}.{fix}"
