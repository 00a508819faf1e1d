"""Whose credentials may refresh a stack."""

import json

import pytest

from cli.commands.recover import check_account
from cli.errors import SetupError

OURS, THEIRS = "111122223333", "999999999999"


@pytest.fixture(autouse=True)
def aws(tmp_path, monkeypatch):
    """The caller is in the other account, but for the profile `ours`."""
    answers = {name: json.dumps({"Account": name}) for name in (OURS, THEIRS)}
    (tmp_path / "aws").write_text(
        f"""#!/bin/sh
        case "$*" in
          *--profile=ours*) echo '{answers[OURS]}' ;;
          *--profile=expired*) echo 'Token has expired' >&2; exit 255 ;;
          *) echo '{answers[THEIRS]}' ;;
        esac"""
    )
    (tmp_path / "aws").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))


def deployment(**config):
    provider = {"urn": "provider", "id": "1", "type": "pulumi:providers:aws", "inputs": config}
    made = {"urn": "queue", "type": "aws:sqs/queue:Queue", "provider": "provider::1"}
    read = made | {"external": True, "outputs": {"arn": f"arn:aws:sqs:eu-west-1:{THEIRS}:shared"}}
    return {"resources": [provider, made | {"outputs": {"arn": f"arn:aws:sqs:eu-west-1:{OURS}:a"}}, read]}


@pytest.mark.parametrize(
    ("config", "message"),
    [({}, f"for the account {THEIRS}, and the stack is in {OURS}"), ({"profile": "expired"}, "has expired")],
)
def test_another_account_and_no_answer_stop_it(config, message):
    with pytest.raises(SetupError, match=message):
        check_account(deployment(region="eu-west-1", **config))


@pytest.mark.parametrize(
    "state",
    [{}, deployment(profile="ours"), deployment(assumeRoles="[{}]"), deployment(allowedAccountIds="[]")],
)
def test_a_new_stack_and_a_provider_with_credentials_of_its_own_pass(state):
    assert check_account(state) is None
