"""The rules' patterns and the checks of a topic, with the real AWS CLI and an emulator of AWS."""

import json
import os

import pytest

from components.alarms import events, permissions
from components.alarms.lookups import topic_problems, trail_problems
from components.base.aws.account import Account
from tests.live.access.local_aws import local_aws
from tests.live.ministack import ACCOUNT, REGION
from tests.live.tools import tool

OURS = Account(ACCOUNT, REGION)
GRANTED = {
    "eventSource": "eks.amazonaws.com",
    "eventName": "CreateAccessEntry",
    "requestParameters": {"name": "dev", "principalArn": f"arn:aws:iam::{ACCOUNT}:role/new"},
}
FAILED = {"SourceIdentifier": "temporal-dev", "EventCategories": ["failure"]}


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    with local_aws(tmp_path_factory.mktemp("aws")) as started, pytest.MonkeyPatch.context() as patch:
        for name, value in started.direct.items():
            patch.setenv(name, value)
        patch.delenv("AWS_PROFILE", raising=False)
        patch.setenv("PATH", f"{tool('aws').parent}{os.pathsep}{os.defpath}")
        yield started


def matches(aws, pattern, source, kind, detail):
    event = {"id": "1", "account": ACCOUNT, "region": REGION, "time": "2026-01-01T00:00:00Z", "resources": []}
    event |= {"source": source, "detail-type": kind, "detail": detail}
    return aws.client("events").test_event_pattern(EventPattern=pattern, Event=json.dumps(event))["Result"]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({}, True),
        ({"eventName": "DisassociateAccessPolicy"}, True),
        ({"eventName": "DescribeAccessEntry"}, False),
        ({"requestParameters": {"name": "dev-2"}}, False),
        ({"errorCode": "InvalidParameterException"}, False),
    ],
)
def test_only_a_change_of_this_clusters_entries_matches(aws, edit, expected):
    pattern = events.access_changed("dev")
    assert matches(aws, pattern, "aws.eks", "AWS API Call via CloudTrail", GRANTED | edit) is expected


@pytest.mark.parametrize(
    ("edit", "expected"),
    [({}, True), ({"EventCategories": ["backup"]}, False), ({"SourceIdentifier": "other"}, False)],
)
def test_only_a_failure_of_this_database_matches(aws, edit, expected):
    pattern = events.database_failing("temporal-dev")
    assert matches(aws, pattern, "aws.rds", "RDS DB Instance Event", FAILED | edit) is expected


def test_a_topic_like_ours_passes_and_one_that_drops_alarms_does_not(aws):
    sns, kms = aws.client("sns"), aws.client("kms")

    def said(name, key):
        arn = OURS.arn("sns", name)
        sns.create_topic(
            Name=name, Attributes={"KmsMasterKeyId": key, "Policy": permissions.topic_policy(OURS, arn)}
        )
        return " ".join(each.message for each in topic_problems(arn, OURS))

    assert said("ours", kms.create_key(Policy=permissions.key_policy(OURS))["KeyMetadata"]["KeyId"]) == ""
    assert "leaves out cloudwatch" in said("closed", kms.create_key()["KeyMetadata"]["Arn"])
    assert "AWS's own key" in said("managed", "alias/aws/sns")
    assert "is gone" in said("keyless", "alias/none")
    (problem,) = topic_problems(OURS.arn("sns", "missing"), OURS)
    assert "does not exist" in problem.message


def test_a_trail_ends_the_warning(aws):
    (warning,) = trail_problems(REGION)
    assert "no CloudTrail trail" in warning.message
    aws.client("cloudtrail").create_trail(Name="all", S3BucketName="logs")
    assert list(trail_problems(REGION)) == []
