import json

import pytest

from components.alarms import lookups
from components.base.aws.account import Account
from components.base.aws.lookup import LookupFailure
from components.base.checks.deployed import Deployed
from components.base.problems import ConfigWarning, Problem
from components.platform.context import StackContext
from tests.support.stacks import DEPLOYER, stack_of
from tests.support.verdict import edited, without_workers

ACCOUNT = Account("111122223333", "eu-west-1")
TOPIC, KEY = ACCOUNT.arn("sns", "pager"), ACCOUNT.arn("kms", "key/0b6f3c1e")
DENIED = LookupFailure("An error occurred (AccessDenied)")
ROOT = {"AWS": "arn:aws:iam::111122223333:root"}


def policy(principal, effect="Allow"):
    return json.dumps({"Statement": [{"Effect": effect, "Principal": principal}]})


def topic(key=KEY, principal="*", effect="Allow"):
    return {"Attributes": {"KmsMasterKeyId": key, "Policy": policy(principal, effect)}}


def key(**facts):
    return {"KeyMetadata": {"Arn": KEY, "KeyManager": "CUSTOMER", "Enabled": True} | facts}


@pytest.fixture
def aws(monkeypatch):
    """The CLI's answers by command, and under "asked" the calls."""
    answers = {
        "describe-trails": {"trailList": [{"Name": "organization"}]},
        "get-topic-attributes": topic(principal={"AWS": "*"}),
        "describe-key": key(),
        "get-key-policy": {
            "Policy": policy({"Service": ["events.amazonaws.com", "cloudwatch.amazonaws.com"]})
        },
        "asked": [],
    }

    def try_aws_cli(*words, region):
        answers["asked"].append(words)
        return answers[words[1]]

    monkeypatch.setattr(lookups, "try_aws_cli", try_aws_cli)
    return answers


def said(section, state=None, **edits):
    stack = stack_of(edited({"alarms": section, **edits}, without_workers()))
    return list(
        lookups.lookups(
            stack.settings.alarms,
            stack.settings.temporal and stack.settings.temporal.database,
            StackContext.of(stack, Deployed(state or {}), "dev", DEPLOYER),
        )
    )


@pytest.mark.parametrize("answer", [topic(), topic(key=None), topic(principal={"AWS": "*"})])
def test_a_topic_that_works_passes(aws, answer):
    aws["get-topic-attributes"] = answer
    assert said({"topicArn": TOPIC}) == []


@pytest.mark.parametrize(
    ("command", "answer", "kind", "phrase"),
    [
        ("get-topic-attributes", topic("alias/aws/sns"), Problem, "AWS's own key"),
        ("describe-key", key(KeyManager="AWS"), Problem, "AWS's own key"),
        ("describe-key", key(Enabled=False), Problem, "not enabled"),
        ("describe-key", LookupFailure("An error occurred (NotFoundException)"), Problem, "is gone"),
        ("get-topic-attributes", LookupFailure("An error occurred (NotFound)"), Problem, "does not exist"),
        ("get-topic-attributes", topic(principal=ROOT), ConfigWarning, "Allow it sns:Publish"),
        ("get-topic-attributes", topic(effect="Deny"), ConfigWarning, "Allow it sns:Publish"),
        ("get-key-policy", {"Policy": policy(ROOT)}, ConfigWarning, "kms:GenerateDataKey*"),
        ("describe-trails", {"trailList": []}, ConfigWarning, "no CloudTrail trail"),
        ("describe-trails", DENIED, ConfigWarning, "cloudtrail:DescribeTrails"),
        ("get-topic-attributes", DENIED, ConfigWarning, "sns:GetTopicAttributes"),
        ("get-topic-attributes", DENIED, ConfigWarning, "alarmTopicArn"),
        ("describe-key", DENIED, ConfigWarning, "kms:DescribeKey"),
        ("get-key-policy", DENIED, ConfigWarning, "kms:GetKeyPolicy"),
    ],
)
def test_what_would_drop_alarms_is_said(aws, command, answer, kind, phrase):
    aws[command] = answer
    (problem,) = said({"topicArn": TOPIC})
    assert type(problem) is kind
    assert phrase in problem.message


def test_an_alias_is_looked_up_in_the_topics_account(aws):
    aws["get-topic-attributes"] = topic("alias/pager")
    said({"topicArn": TOPIC.replace(ACCOUNT.id, "444455556666")})
    assert ("kms", "describe-key", "--key-id", "arn:aws:kms:eu-west-1:444455556666:alias/pager") in aws[
        "asked"
    ]


def test_only_a_new_topic_is_asked_about(aws):
    urn = "urn:pulumi:dev::eks-platform::eks-platform:alarms:Alarms"
    state = {
        f"{urn}::alarms": {},
        f"{urn}$aws:cloudwatch/eventTarget:EventTarget::alarms-access": {"arn": TOPIC},
    }
    assert (said({"topicArn": TOPIC}, state), aws["asked"]) == ([], [])
    said({"topicArn": f"{TOPIC}-2"}, state)
    assert aws["asked"][0][1] == "get-topic-attributes"


def test_thresholds_with_no_effect_and_alarms_that_cannot_be_sized_are_said(aws):
    (warning,) = said({"database": {"cpuPercent": 50}}, temporal=None)
    assert "has no effect" in warning.message
    (warning,) = said({}, **{"temporal.database.instanceClass": "db.q9z.large"})
    assert "no alarm on memory or connections" in warning.message
