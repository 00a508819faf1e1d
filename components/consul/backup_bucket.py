"""Where snapshots are kept. Each holds the management token, so the bucket is as secret as that."""

from __future__ import annotations

from dataclasses import dataclass

import pulumi
import pulumi_aws as aws

from ..base.aws.documents import policy_document, tls_only
from ..base.resources.outputs import unknown_if_skipped
from .names import SNAPSHOT_KEY


@dataclass(frozen=True)
class SnapshotBucket:
    name: pulumi.Output[str]
    """Resolves once the bucket is set up."""
    write_policy: pulumi.Output[str]


def snapshot_bucket(
    name: str, parent: pulumi.Resource, *, retention_days: int, protect: bool
) -> SnapshotBucket:
    """Snapshots are the versions of one object, so a writer can end none before its time."""

    def child(*after: pulumi.Resource) -> pulumi.ResourceOptions:
        # The parts too: `destroy --skip-preview` deletes whatever no protected resource depends on.
        return pulumi.ResourceOptions(parent=parent, depends_on=after, protect=protect or None)

    # Under S3's own key, any role that may read every bucket would get the token.
    key = aws.kms.Key(
        name,
        description="Consul's snapshots",
        enable_key_rotation=True,
        deletion_window_in_days=30,
        opts=child(),
    )
    # The prefix holds no setting, since a new name would replace the bucket.
    bucket = aws.s3.Bucket(name, bucket_prefix="consul-snapshots-", force_destroy=not protect, opts=child())
    # One after another, as S3 refuses changes to a bucket that arrive together.
    private = aws.s3.BucketPublicAccessBlock(
        name,
        bucket=bucket.bucket,
        block_public_acls=True,
        block_public_policy=True,
        ignore_public_acls=True,
        restrict_public_buckets=True,
        opts=child(),
    )
    policy = aws.s3.BucketPolicy(
        name, bucket=bucket.bucket, policy=unknown_if_skipped(bucket.arn).apply(tls_only), opts=child(private)
    )
    encrypted = aws.s3.BucketServerSideEncryptionConfiguration(
        name,
        bucket=bucket.bucket,
        rules=[
            {
                "apply_server_side_encryption_by_default": {
                    "sse_algorithm": "aws:kms",
                    "kms_master_key_id": key.arn,
                }
            }
        ],
        opts=child(policy),
    )
    versioned = aws.s3.BucketVersioning(
        name, bucket=bucket.bucket, versioning_configuration={"status": "Enabled"}, opts=child(encrypted)
    )
    expiring = aws.s3.BucketLifecycleConfiguration(
        name,
        bucket=bucket.bucket,
        rules=[
            {
                "id": "retention",
                "status": "Enabled",
                "filter": {},
                "noncurrent_version_expiration": {"noncurrent_days": retention_days},
                "abort_incomplete_multipart_upload": {"days_after_initiation": 1},
            }
        ],
        opts=child(versioned),
    )
    # S3's own word that a snapshot has arrived, for the alarm.
    announced = aws.s3.BucketNotification(name, bucket=bucket.bucket, eventbridge=True, opts=child(expiring))
    arns = pulumi.Output.all(unknown_if_skipped(bucket.arn), unknown_if_skipped(key.arn))
    return SnapshotBucket(unknown_if_skipped(announced.bucket), arns.apply(lambda known: _write_only(*known)))


def _write_only(bucket_arn: str, key_arn: str) -> str:
    return policy_document(
        {"Action": "s3:PutObject", "Resource": f"{bucket_arn}/{SNAPSHOT_KEY}"},
        {"Action": "kms:GenerateDataKey", "Resource": key_arn},
    )
