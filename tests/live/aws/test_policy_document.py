"""The stand-in's policy documents against the real provider's."""

import json

import pytest

from cli.offline.standins.policy_document import policy_document
from tests.support.policy_documents import ACCEPTED, ACCEPTED_IN_ANY_ORDER, REFUSED

KIND = "aws_iam_policy_document"


@pytest.fixture(scope="module")
def real(tofu):
    return tofu.look_up(KIND, ACCEPTED | ACCEPTED_IN_ANY_ORDER)


@pytest.mark.parametrize("case", ACCEPTED)
def test_the_text_is_the_providers(real, case):
    ours, theirs = policy_document(ACCEPTED[case]), real[case]
    assert ours["json"] == theirs["json"]
    assert (ours["minifiedJson"], ours["id"]) == (theirs["minified_json"], theirs["id"])


@pytest.mark.parametrize("case", ACCEPTED_IN_ANY_ORDER)
def test_repeated_blocks_add_up_as_in_the_provider(real, case):
    def unordered(text):
        return json.loads(
            text,
            object_hook=lambda m: {k: sorted(v, key=str) if isinstance(v, list) else v for k, v in m.items()},
        )

    assert unordered(policy_document(ACCEPTED_IN_ANY_ORDER[case])["json"]) == unordered(real[case]["json"])


@pytest.mark.parametrize("case", REFUSED)
def test_the_provider_refuses_what_the_stand_in_does(tofu, real, case):
    assert real is not None
    assert tofu.look_up(KIND, {case: REFUSED[case]}) is None
