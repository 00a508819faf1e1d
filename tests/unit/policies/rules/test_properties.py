"""Seeded: nothing that a program can register makes a rule raise."""

import copy
import random

import pytest

from tests.unit.policies.harness import JUNK, Sent, judge

from .cases import CASES, PROGRAM


def crashes(reported):
    return [found for found in reported if found.text.startswith("The rule failed")]


def places(value):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for step, child in children:
        yield value, step
        yield from places(child)


def malformed(sent, chance):
    inputs = copy.deepcopy(sent.inputs)
    for holder, step in list(places(inputs)):
        if chance.random() < 0.08:
            holder[step] = chance.choice(JUNK)
    return Sent(sent.type, sent.name, inputs, sent.provider, sent.outputs, sent.parent_type)


@pytest.mark.parametrize("seed", range(40))
def test_malformed_properties_crash_no_rule(seed):
    chance = random.Random(seed)
    # The cases reach the branches and the kinds that the secure program does not.
    changed = [
        sent for case in chance.sample(CASES, 60) for sent in case.apply(PROGRAM) if sent not in PROGRAM
    ]
    resources = {sent.name: sent for sent in [*PROGRAM, *changed]}
    assert crashes(judge([malformed(sent, chance) for sent in resources.values()])) == []
