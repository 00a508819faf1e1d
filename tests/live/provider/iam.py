"""The action and the resource that IAM authorises a call by, and whether a role's policies allow them."""

import json
from fnmatch import fnmatchcase

from components.bootstrap.resources import build
from components.bootstrap.settings import load
from tests.live.aws.translation import as_list
from tests.support.mocks import register

_PREFIXES = {"monitoring": "cloudwatch"}
# Reads whose action is not named after the operation.
_ACTIONS = {
    "s3:GetBucketAccelerateConfiguration": "s3:GetAccelerateConfiguration",
    "s3:GetBucketEncryption": "s3:GetEncryptionConfiguration",
    "s3:GetBucketLifecycleConfiguration": "s3:GetLifecycleConfiguration",
    "s3:GetBucketNotificationConfiguration": "s3:GetBucketNotification",
    "s3:GetBucketReplication": "s3:GetReplicationConfiguration",
    "s3:GetObjectLockConfiguration": "s3:GetBucketObjectLockConfiguration",
    "s3:GetPublicAccessBlock": "s3:GetBucketPublicAccessBlock",
    "s3:HeadBucket": "s3:ListBucket",
    "s3:ListObjectsV2": "s3:ListBucket",
}
_NEEDS_NO_PERMISSION = "sts:GetCallerIdentity"
_OPERATORS = {
    "Null": lambda value, wanted: str(value is None).lower() in wanted,
    "StringEquals": lambda value, wanted: value in wanted,
}


def preview_role_statements(account_id, region):
    """Of every policy that the bootstrap project gives the preview role."""
    settings, account = load({"accountId": account_id, "repository": "acme/platform"}, region, "test")
    plan = register(lambda: build(settings, account, "test"), {"aws:kms/key:Key": {"keyId": "state"}})
    role = plan.one("Role", "preview").inputs["name"]
    documents = [each.inputs["policy"] for each in plan.of("RolePolicy") if each.inputs["role"] == role]
    return [statement for document in documents for statement in json.loads(document)["Statement"]]


def action(call):
    name = f"{_PREFIXES.get(call.service, call.service)}:{call.operation}"
    return _ACTIONS.get(name, name)


def resource(call, account_id):
    """Where it is not worked out it is `*`, which only a statement on every resource allows."""
    match call.service, call.parameters:
        case "kms", {"KeyId": key}:
            return key if key.startswith("arn:") else f"arn:aws:kms:{call.region}:{account_id}:key/{key}"
        case "s3", {"Bucket": bucket} if "Key" not in call.parameters:
            return f"arn:aws:s3:::{bucket}"
        case ("s3", {"resourceArn": arn}) | ("sns", {"TopicArn": arn}):
            return arn
        case "sns", {"SubscriptionArn": arn}:  # SNS authorises it against the topic.
            return arn.rpartition(":")[0]
        case "sqs", {"QueueUrl": url}:
            *_, owner, name = url.split("/")
            return f"arn:aws:sqs:{call.region}:{owner}:{name}"
    return "*"


def denied(statements, calls, account_id):
    """The action and resource of each call that no statement allows."""
    asked = {(action(call), resource(call, account_id)) for call in calls}
    return {
        (name, arn)
        for name, arn in asked
        if name != _NEEDS_NO_PERMISSION and not allows(statements, name, arn)
    }


def allows(statements, name, arn, context=()):
    """`context` has the request's condition keys, each with its value."""
    return any(_allows(each, name, arn, dict(context)) for each in statements)


def _allows(statement, name, arn, context):
    fields = statement.keys() - {"Condition"}
    assert fields == {"Effect", "Action", "Resource"}, f"This check cannot judge {statement}"
    assert statement["Effect"] == "Allow", f"This check cannot judge {statement}"
    return (
        any(fnmatchcase(name.lower(), each.lower()) for each in as_list(statement["Action"]))
        and any(fnmatchcase(arn, each) for each in as_list(statement["Resource"]))
        and all(
            _OPERATORS[operator](context.get(key), as_list(values))
            for operator, tests in statement.get("Condition", {}).items()
            for key, values in tests.items()
        )
    )
