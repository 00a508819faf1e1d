"""The snapshots' bucket. It is as sensitive as the management token, which each snapshot holds."""

import pulumi
import pulumi_aws as aws

from ..base.aws.documents import policy_document, tls_only
from ..base.resources.outputs import unknown_if_skipped
from .names import SNAPSHOT_KEY


def snapshot_bucket(
    name: str, parent: pulumi.Resource, *, retention_days: int, protect: bool
) -> tuple[pulumi.Output[str], pulumi.Output[str]]:
    """Returns the bucket's name, which resolves once it is set up, and the policy for a writer.

    Snapshots are the versions of one object, so a writer cannot make one expire early.
    """

    def child(*after: pulumi.Resource) -> pulumi.ResourceOptions:
        # Protect every part: `destroy --skip-preview` deletes whatever no protected resource depends on.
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
    # These are chained, as S3 refuses concurrent changes to a bucket.
    access_block = aws.s3.BucketPublicAccessBlock(
        name,
        bucket=bucket.bucket,
        block_public_acls=True,
        block_public_policy=True,
        ignore_public_acls=True,
        restrict_public_buckets=True,
        opts=child(),
    )
    arn = unknown_if_skipped(bucket.arn)
    policy = aws.s3.BucketPolicy(
        name, bucket=bucket.bucket, policy=arn.apply(tls_only), opts=child(access_block)
    )
    encryption = aws.s3.BucketServerSideEncryptionConfiguration(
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
    versioning = aws.s3.BucketVersioning(
        name, bucket=bucket.bucket, versioning_configuration={"status": "Enabled"}, opts=child(encryption)
    )
    lifecycle = aws.s3.BucketLifecycleConfiguration(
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
        opts=child(versioning),
    )
    # The alarm relies on S3's event for each new snapshot.
    events = aws.s3.BucketNotification(name, bucket=bucket.bucket, eventbridge=True, opts=child(lifecycle))
    write_policy = pulumi.Output.all(arn, unknown_if_skipped(key.arn)).apply(lambda arns: _write_only(*arns))
    return unknown_if_skipped(events.bucket), write_policy


def _write_only(bucket_arn: str, key_arn: str) -> str:
    return policy_document(
        {"Action": "s3:PutObject", "Resource": f"{bucket_arn}/{SNAPSHOT_KEY}"},
        {"Action": "kms:GenerateDataKey", "Resource": key_arn},
    )
