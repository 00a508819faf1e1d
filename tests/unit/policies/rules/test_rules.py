"""Each case changes one secure program. That program is every rule's passing case."""

import re
from dataclasses import replace

import pytest

from policies.resource import Resource
from tests.unit.policies.harness import REMOVE, RULES, UNKNOWN, Document, Link, Sent, judge

from .cases import CASES, FAILING, PROGRAM

SECRET = "hunter2"


def named(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: f"{case.rule}: {case.says or 'passes'}")


def verdict(case):
    changed = case.apply(PROGRAM)
    if RULES[case.rule].kinds:  # A resource rule need not see the rest again.
        changed = [sent for sent in changed if sent not in PROGRAM]
    return judge(changed, [case.rule])


def test_the_secure_program_passes_every_rule():
    assert len({sent.name for sent in PROGRAM}) == len(PROGRAM)
    assert [found.policy for found in judge(PROGRAM)] == ["chart-at-hand"]


def test_every_rule_has_a_failing_case():
    assert {case.rule for case in FAILING} == set(RULES) - {"chart-renders"}  # See test_rendering.py.


def test_every_resource_rule_meets_a_resource_that_passes_it():
    present = {kind for s in PROGRAM for kind in Resource(s.type, s.name, "", lambda s=s: s.inputs).kinds}
    unmet = [rule.name for rule in RULES.values() if rule.kinds and present.isdisjoint(rule.kinds)]
    assert unmet == ["iam-no-access-keys"]  # No access key can pass it.


@named(CASES)
def test_rule(case):
    reported = verdict(case)
    if case.says is None:
        assert reported == []
        return
    said = [found for found in reported if case.says in found.text]
    assert said, reported
    assert {found.mandatory for found in said} == {RULES[case.rule].mandatory and not case.only_warns}
    assert not (case.only_warns and any(found.mandatory for found in reported))
    assert all(re.fullmatch(r"\S.+\. [A-Z`].+\.", found.text) for found in said), (
        "Say the fault, then the fix."
    )


def with_unknown_values(case):
    def hidden(edits):
        return {path: value if value is REMOVE else UNKNOWN for path, value in edits.items()}

    *others, edits = case.changes
    return replace(case, changes=(*others, {name: hidden(edit) for name, edit in edits.items()}))


def sets_a_value(case):
    values = [value for edits in case.changes[-1].values() for value in edits.values()]
    return any(value is not REMOVE and value not in ("", [], {}) for value in values)


@named(list(filter(sets_a_value, FAILING)))
def test_a_bad_value_that_is_unknown_does_not_pass_in_silence(case):
    hidden = with_unknown_values(case)
    # When a whole chart, manifest, config or policy is unknown, one rule says so for all that would read it.
    on_behalf = ["chart-pinned", "chart-values-readable", "temporal-config-readable"]
    if case.rule in ("keda-version", "version-no-known-flaw"):
        on_behalf.append("chart-images-pinned")
    if case.rule in ("iam-policy-readable", "iam-role-trusts-account"):
        on_behalf = ["iam-no-wildcard-actions", "iam-role-trust", "resource-policy-not-public"]
    assert verdict(hidden) or judge(hidden.apply(PROGRAM), on_behalf)


def tainted(value):
    if isinstance(value, dict):
        return (Document if isinstance(value, Document) else dict)({k: tainted(v) for k, v in value.items()})
    if isinstance(value, list):
        return [tainted(item) for item in value]
    return f"{value}{SECRET}" if isinstance(value, str) and value != UNKNOWN else value


@named([case for case in FAILING if case.changes[-1]])
def test_no_message_quotes_a_value(case):
    def taint(edits):
        return {path: v if v is REMOVE or isinstance(v, Link) else tainted(v) for path, v in edits.items()}

    *others, edits = case.changes
    changed = replace(case, changes=(*others, {name: taint(edit) for name, edit in edits.items()}))
    assert SECRET not in str(verdict(changed))


def test_no_message_quotes_any_value_of_the_program():
    reported = judge([Sent(sent.type, sent.name, tainted(sent.inputs)) for sent in PROGRAM])
    assert len({found.policy for found in reported}) > 5
    assert SECRET not in str(reported)
