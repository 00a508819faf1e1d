"""Public access to AWS resources"""

import re

from ..field import Field
from ..models.statements import (
    CALLER_OR_NETWORK_KEY,
    RESOURCE_POLICIES,
    admits_anyone,
    allow_statements,
    policies_in,
    restrictions,
)
from ..resource import Resource
from ..rule import Findings, rule

ACLS = (
    "aws:s3/bucket:Bucket",
    "aws:s3/bucketV2:BucketV2",
    "aws:s3/bucketAcl:BucketAcl",
    "aws:s3/bucketAclV2:BucketAclV2",
    "aws:s3/bucketObject:BucketObject",
    "aws:s3/bucketObjectv2:BucketObjectv2",
    "aws:s3/objectCopy:ObjectCopy",
)
SNAPSHOTS = (
    "aws:rds/snapshot:Snapshot",
    "aws:rds/snapshotCopy:SnapshotCopy",
    "aws:rds/clusterSnapshot:ClusterSnapshot",
    "aws:rds/clusterSnapshotCopy:ClusterSnapshotCopy",
    "aws:ec2/amiLaunchPermission:AmiLaunchPermission",
)
ACCESS_BLOCKS = (
    "aws:s3/bucketPublicAccessBlock:BucketPublicAccessBlock",
    "aws:s3/accountPublicAccessBlock:AccountPublicAccessBlock",
)
# Keys that any caller can set, or that describe the resource.
_NON_CALLER_KEY = re.compile(
    r"aws:(referer|useragent|epochtime|multifactor\w+|principaltype|(resource|request)\w+(/.*)?|tagkeys)"
    r"|s3:(?!accesspoint).*|sns:protocol|secretsmanager:.*"
)


@rule(*RESOURCE_POLICIES)
def resource_policy_not_public(resource: Resource) -> Findings:
    """The resource policy of an S3 bucket, ECR repository, SQS queue, SNS topic or secret does not allow
    access to everyone."""
    for policy in policies_in(resource):
        for statement in allow_statements(policy):
            if statement["NotPrincipal"]:
                yield statement["NotPrincipal"].problem("admits all that it does not list. Use Principal.")
            elif not admits_anyone(statement, policy, CALLER_OR_NETWORK_KEY):
                continue
            elif _has_unfamiliar_condition(statement):
                yield statement["Condition"].warning(
                    "is all that limits who may call, and the pack does not know its key. Check it yourself."
                )
            else:
                yield statement["Principal"].problem(
                    "admits anyone. Name the principals, or require aws:SourceArn, aws:PrincipalOrgID "
                    "or aws:SourceVpce."
                )


@rule(*ACLS)
def s3_no_public_acl(resource: Resource) -> Findings:
    """No ACL opens a bucket or an object to everyone, or to every AWS account."""
    if resource["acl"].text() in ("public-read", "public-read-write", "authenticated-read"):
        yield resource["acl"].problem("is public. Remove it, and serve the files through CloudFront.")
    grantees = (*resource["grants"], *(grant["grantee"] for grant in resource["accessControlPolicy.grants"]))
    for grantee in grantees:
        if grantee["uri"].text().endswith(("/AllUsers", "/AuthenticatedUsers")):
            yield grantee["uri"].problem("is a group that anyone can be in. Remove the grant.")


@rule(*ACCESS_BLOCKS, advisory="A setting that is off grants no access by itself.")
def s3_public_access_blocked(block: Resource) -> Findings:
    """An S3 public access block has all four of its settings on."""
    for key in ("blockPublicAcls", "blockPublicPolicy", "ignorePublicAcls", "restrictPublicBuckets"):
        if not block[key].flag():
            yield block[key].problem("is off, so a later ACL or policy can be public. Set it to true.")


@rule(*SNAPSHOTS)
def snapshot_not_public(resource: Resource) -> Findings:
    """No database snapshot or machine image is shared with every AWS account."""
    for audience in (*resource["sharedAccounts"], *resource["group"]):
        if audience.text().lower() == "all":
            yield audience.problem("lets any AWS account copy the data. Name the accounts.")


@rule("aws:sns/topicSubscription:TopicSubscription", advisory="The messages may hold nothing private.")
def topic_delivery_tls(subscription: Resource) -> Findings:
    """An SNS subscription does not deliver over plain HTTP."""
    if subscription["protocol"].text().lower() == "http":
        yield subscription["protocol"].problem("sends messages over the internet in clear. Use https.")


def _has_unfamiliar_condition(statement: Field) -> bool:
    keys = (key for _, key, _ in restrictions(statement))
    return any(not (CALLER_OR_NETWORK_KEY.fullmatch(key) or _NON_CALLER_KEY.fullmatch(key)) for key in keys)
