"""Asks AWS about what would silently keep an alarm from arriving."""

import json
from collections.abc import Iterator

from eks_platform_core.keys import as_list, at

from ..base.aws.account import Account
from ..base.aws.lookup import LookupFailure, try_aws_cli
from ..base.checks.context import CheckContext
from ..base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..temporal.database_settings import DatabaseSettings
from .permissions import CLOUDWATCH
from .settings import AlarmSettings

_AWS_KEY = (
    "is encrypted under AWS's own key, which CloudWatch cannot use, so every alarm would be dropped. "
    "Give the topic a key of yours, or remove topicArn to have a topic made."
)


def lookups(
    settings: AlarmSettings, database: DatabaseSettings | None, context: CheckContext
) -> Iterator[Problem]:
    if database is None or database.external:
        yield from settings.without_effect(["database"], "with no RDS instance in the stack")
    elif database.memory_gib is None:
        message = f"has no alarm on memory or connections, as our table lacks {database.instance_class}."
        yield ConfigWarning("database", NOT_SHOWN, f"{message} Add your own.")
    if (target := context.deployed.of("alarms").one("EventTarget", "access")) is None:
        yield from trail_problems(context.account.region)
    if settings.topic_arn not in (None, at(target, "arn")):
        yield from topic_problems(str(settings.topic_arn), context.account)


def trail_problems(region: str) -> Iterator[Problem]:
    # The answer includes the organization's trails, and those of other regions that cover this one.
    response = try_aws_cli("cloudtrail", "describe-trails", region=region)
    if isinstance(response, LookupFailure):
        yield response.warning("", "whether a trail reports access changes", "cloudtrail:DescribeTrails")
    elif not response.get("trailList"):
        message = (
            f"will report no change of access entries, as no CloudTrail trail covers {region}. Create one."
        )
        yield ConfigWarning("", NOT_SHOWN, message)


def topic_problems(arn: str, account: Account) -> Iterator[Problem]:
    response = try_aws_cli("sns", "get-topic-attributes", "--topic-arn", arn, region=account.region)
    if isinstance(response, LookupFailure):
        if "(NotFound)" in response.reason:
            yield Problem("topicArn", arn, "does not exist. Name one from `aws sns list-topics`.")
        else:
            permission = "sns:GetTopicAttributes, as the bootstrap's alarmTopicArn does for the preview role"
            yield response.warning("topicArn", "whether the topic takes alarms", permission)
        return
    if not _may_admit_cloudwatch(at(response, "Attributes.Policy")):
        message = f"has a policy that leaves out {CLOUDWATCH}. Allow it sns:Publish."
        yield ConfigWarning("topicArn", arn, message)
    key = at(response, "Attributes.KmsMasterKeyId") or ""
    if "alias/aws/" in key:
        yield Problem("topicArn", arn, _AWS_KEY)
    elif key:
        owner = Account(arn.split(":")[4], account.region)
        # A short name would be looked up in the caller's account, which may not be the topic's.
        resource = key if key.startswith("alias/") else f"key/{key}"
        yield from _key_problems(arn, key if key.startswith("arn:") else owner.arn("kms", resource))


def _key_problems(topic: str, key: str) -> Iterator[Problem]:
    region, about = key.split(":")[3], "whether CloudWatch can use the topic's key"
    response = try_aws_cli("kms", "describe-key", "--key-id", key, region=region)
    if isinstance(response, LookupFailure):
        if "(NotFoundException)" in response.reason:
            yield Problem("topicArn", topic, f"is encrypted under {key}, which is gone. Give it another key.")
        else:
            yield response.warning("topicArn", about, "kms:DescribeKey")
        return
    metadata = response["KeyMetadata"]
    if metadata["KeyManager"] == "AWS":
        yield Problem("topicArn", topic, _AWS_KEY)
        return
    if not metadata["Enabled"]:
        yield Problem("topicArn", topic, f"is encrypted under {key}, which is not enabled. Enable it.")
    policy = try_aws_cli(
        "kms", "get-key-policy", "--key-id", metadata["Arn"], "--policy-name", "default", region=region
    )
    if isinstance(policy, LookupFailure):
        yield policy.warning("topicArn", about, "kms:GetKeyPolicy")
    elif not _may_admit_cloudwatch(policy["Policy"]):
        message = (
            f"has a key whose policy leaves out {CLOUDWATCH}. Allow it kms:Decrypt and kms:GenerateDataKey*."
        )
        yield ConfigWarning("topicArn", topic, message)


def _may_admit_cloudwatch(policy: str | None) -> bool:
    """Looks only at the policy's principals, and not at its actions or conditions."""
    names = []
    for statement in as_list(json.loads(policy or "{}").get("Statement")):
        if statement["Effect"] == "Allow":
            principal = statement.get("Principal", "*")
            for value in principal.values() if isinstance(principal, dict) else [principal]:
                names += as_list(value)
    return CLOUDWATCH in names or "*" in names
