"""Who may assume the two roles, and what they may do."""

from collections.abc import Mapping

from ..base.aws.account import Account
from ..base.aws.documents import policy_document

ISSUER = "token.actions.githubusercontent.com"
AUDIENCE = "sts.amazonaws.com"

# What the AWS provider calls for the platform's look-ups and refreshes, and what `status` calls.
# ReadOnlyAccess would also let a pull request's code read every bucket, table and log in the account.
_CONFIGURATION_READS = (
    "acm:DescribeCertificate",
    "acm:ListTagsForCertificate",
    "cloudtrail:DescribeTrails",
    "cloudwatch:DescribeAlarms",
    "cloudwatch:ListTagsForResource",
    "ec2:Describe*",
    "eks:Describe*",
    "eks:List*",
    "elasticloadbalancing:DescribeLoadBalancers",
    "elasticloadbalancing:DescribeTargetHealth",
    "events:DescribeRule",
    "events:ListTagsForResource",
    "events:ListTargetsByRule",
    "iam:GetPolicy",
    "iam:GetPolicyVersion",
    "iam:GetRole",
    "iam:GetRolePolicy",
    "iam:ListAttachedRolePolicies",
    "iam:ListRolePolicies",
    "iam:ListRoles",
    "iam:ListRoleTags",
    "iam:ListUsers",
    "kms:DescribeKey",
    "kms:ListResourceTags",
    "logs:DescribeLogGroups",
    "logs:ListTagsForResource",
    "rds:Describe*",
    "rds:ListTagsForResource",
    "route53:GetHostedZone",
    "route53:ListHostedZones",
    "route53:ListResourceRecordSets",
    "route53:ListTagsForResource",
    "secretsmanager:DescribeSecret",
    "servicequotas:GetAWSDefaultServiceQuota",
    "servicequotas:GetServiceQuota",
    "servicequotas:ListAWSDefaultServiceQuotas",
    "sns:ListTagsForResource",
    "sqs:ListQueueTags",
)
# The settings of the buckets for Consul's snapshots and their copies, and none of their objects.
_BUCKET_READS = (
    "s3:GetAccelerateConfiguration",
    "s3:GetBucket*",
    "s3:GetEncryptionConfiguration",
    "s3:GetLifecycleConfiguration",
    "s3:GetReplicationConfiguration",
    "s3:ListBucket",
    "s3:ListTagsForResource",
)
_WEB_ACL_READS = (
    "elasticloadbalancing:GetLoadBalancerWebACL",
    "wafv2:GetWebACL",
    "wafv2:GetWebACLForResource",
)


def can_check_branch(account: Account) -> bool:
    """In other partitions STS has no key for the token's `ref`, so a condition on it would admit nobody."""
    return account.partition == "aws"


def github_trust(account: Account, repository: str, branches: Mapping[str, str | None]) -> str:
    """`branches` maps each GitHub environment to the one branch that may use it, or to None for any.

    A token's subject names only the environment, and a workflow on any branch can ask for one.
    """
    provider_arn = f"arn:{account.partition}:iam::{account.id}:oidc-provider/{ISSUER}"
    statements = []
    for environment, branch in branches.items():
        claims = {f"{ISSUER}:aud": AUDIENCE, f"{ISSUER}:sub": f"repo:{repository}:environment:{environment}"}
        if branch and can_check_branch(account):
            claims[f"{ISSUER}:ref"] = f"refs/heads/{branch}"
        statements.append(
            {
                "Principal": {"Federated": provider_arn},
                "Action": "sts:AssumeRoleWithWebIdentity",
                "Condition": {"StringEquals": claims},
            }
        )
    return policy_document(*statements)


def configuration_reads(account: Account, alarm_topic_arn: str | None = None) -> str:
    topics = [account.arn("sns", "eks-platform-alarms-*"), *([alarm_topic_arn] if alarm_topic_arn else [])]
    # The keys of `backups.copyTo` are in another region.
    keys = f"arn:{account.partition}:kms:*:{account.id}:key/*"
    web_acls = account.arn("wafv2", "regional/webacl/*")
    balancers = account.arn("elasticloadbalancing", "loadbalancer/app/*")
    return policy_document(
        {"Action": _CONFIGURATION_READS, "Resource": "*"},
        {"Action": ["kms:GetKeyPolicy", "kms:GetKeyRotationStatus"], "Resource": keys},
        # SNS authorises the read of a subscription against its topic.
        {"Action": ["sns:GetSubscriptionAttributes", "sns:GetTopicAttributes"], "Resource": topics},
        {"Action": _WEB_ACL_READS, "Resource": [web_acls, balancers]},
        {"Action": ["sqs:GetQueueAttributes"], "Resource": account.arn("sqs", "consul-snapshots-*")},
        {"Action": _BUCKET_READS, "Resource": f"arn:{account.partition}:s3:::consul-snapshots-*"},
        # The settings of Temporal's archive, and the names of its objects.
        {"Action": _BUCKET_READS, "Resource": f"arn:{account.partition}:s3:::temporal-archive-*"},
        # AWS's public parameters, which name the releases of node images.
        {
            "Action": ["ssm:GetParameter"],
            "Resource": f"arn:{account.partition}:ssm:*::parameter/aws/service/*",
        },
    )


def state_access(bucket_arn: str, key_arn: str, *, write: bool) -> str:
    """A preview takes no lock and saves nothing, with or without --refresh."""
    objects = ["s3:GetObject", *(["s3:PutObject", "s3:DeleteObject"] if write else [])]
    # A stack file with no `encryptedkey` makes Pulumi encrypt a new data key on every run, previews too.
    key = ["kms:Decrypt", "kms:Encrypt", *(["kms:GenerateDataKey"] if write else [])]
    return policy_document(
        {"Action": ["s3:ListBucket"], "Resource": bucket_arn},
        {"Action": objects, "Resource": f"{bucket_arn}/*"},
        {"Action": key, "Resource": key_arn},
    )
