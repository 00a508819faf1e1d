"""The patterns of the EventBridge rules."""

import json

from ..consul.names import SNAPSHOT_KEY

_ACCESS_CALLS = (
    "AssociateAccessPolicy",
    "CreateAccessEntry",
    "DeleteAccessEntry",
    "DisassociateAccessPolicy",
    "UpdateAccessEntry",
)


def access_changed(cluster_name: str) -> str:
    detail = {
        "eventSource": ["eks.amazonaws.com"],
        "eventName": _ACCESS_CALLS,
        # CloudTrail names a parameter as the request's path does, where the cluster is `name`.
        "requestParameters": {"name": [cluster_name]},
        "errorCode": [{"exists": False}],
    }
    return _pattern("aws.eks", "AWS API Call via CloudTrail", detail)


def database_failing(identifier: str) -> str:
    """RDS counts a disk that has grown to its maximum as a failure, which no metric shows."""
    detail = {"SourceIdentifier": [identifier], "EventCategories": ["failure"]}
    return _pattern("aws.rds", "RDS DB Instance Event", detail)


def snapshot_arrived(bucket: str) -> str:
    detail = {"bucket": {"name": [bucket]}, "object": {"key": [SNAPSHOT_KEY]}}
    return _pattern("aws.s3", "Object Created", detail)


def _pattern(source: str, kind: str, detail: object) -> str:
    return json.dumps({"source": [source], "detail-type": [kind], "detail": detail})
