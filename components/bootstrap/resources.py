"""The state bucket and its key, GitHub's OIDC provider, and the two roles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pulumi
import pulumi_aws as aws

from ..base.aws.account import Account
from ..base.aws.documents import tls_only
from . import permissions
from .settings import BootstrapSettings

# A first `up` can outlast the default hour, and credentials that expire would stop it half-way.
SESSION_SECONDS = 3 * 3600


def build(settings: BootstrapSettings, account: Account, stack: str) -> dict[str, Any]:
    """Registers the resources, and returns the stack's outputs."""
    provider = aws.Provider(
        "aws",
        region=account.region,
        allowed_account_ids=[account.id],
        default_tags={"tags": settings.tags} if settings.tags else None,
    )
    opts = pulumi.ResourceOptions(provider=provider)
    bucket_name = f"eks-platform-{stack}-{account.id}-state"
    bucket_arn = f"arn:{account.partition}:s3:::{bucket_name}"
    key = _state_store(bucket_name, bucket_arn, opts)
    if settings.create_oidc_provider:
        # AWS verifies GitHub's certificate by its own list of authorities, so no thumbprint is needed.
        oidc = aws.iam.OpenIdConnectProvider(
            "github", url=f"https://{permissions.ISSUER}", client_id_lists=[permissions.AUDIENCE], opts=opts
        )
        opts = opts.merge(pulumi.ResourceOptions(depends_on=[oidc]))

    backend_url = f"s3://{bucket_name}?region={account.region}&awssdk=v2"
    secrets_provider = pulumi.Output.format("awskms://{0}?region={1}&awssdk=v2", key.key_id, account.region)
    variables: dict[str, Any] = {}

    def role(
        name: str, environments: Mapping[str, str | None], policy_arns: Sequence[str], *, write: bool
    ) -> aws.iam.Role:
        created = aws.iam.Role(
            name,
            # A fixed name, since the platform's stack file holds the ARN.
            name=f"eks-platform-{stack}-{name}",
            assume_role_policy=permissions.github_trust(account, settings.repository, environments),
            max_session_duration=SESSION_SECONDS,
            permissions_boundary=settings.permissions_boundary_arn,
            opts=opts,
        )
        policy = key.arn.apply(lambda arn: permissions.state_access(bucket_arn, arn, write=write))
        aws.iam.RolePolicy(f"{name}-state", role=created.name, policy=policy, opts=opts)
        for arn in dict.fromkeys(policy_arns):
            aws.iam.RolePolicyAttachment(
                f"{name}-{arn.split(':policy/')[-1]}", role=created.name, policy_arn=arn, opts=opts
            )
        for environment in environments:
            variables[environment] = {
                "AWS_REGION": account.region,
                "PULUMI_BACKEND_URL": backend_url,
                "PULUMI_SECRETS_PROVIDER": secrets_provider,
                "AWS_ROLE_ARN": created.arn,
            }
        return created

    deployer_policies = settings.deployer_policy_arns or [account.managed_policy("AdministratorAccess")]
    deployer = role("deployer", {stack: settings.default_branch}, deployer_policies, write=True)
    # A pull request's preview waits for a reviewer and a scheduled check cannot, hence two environments.
    preview_branches: dict[str, str | None] = {f"{stack}-drift": settings.default_branch}
    if settings.pull_request_previews:
        preview_branches[f"{stack}-preview"] = None
    preview = role("preview", preview_branches, settings.preview_policy_arns, write=False)
    if not permissions.can_check_branch(account):
        pulumi.log.warn(
            f"STS cannot check a job's branch in {account.region}. Limit the GitHub environments {stack} and "
            f"{stack}-drift to {settings.default_branch} before you deploy this."
        )
    reads = permissions.configuration_reads(account, settings.alarm_topic_arn)
    aws.iam.RolePolicy("preview-configuration", role=preview.name, policy=reads, opts=opts)
    return {
        "backendUrl": backend_url,
        "secretsProvider": secrets_provider,
        "deployerRoleArn": deployer.arn,
        "previewRoleArn": preview.arn,
        "environments": variables,
    }


def _state_store(name: str, arn: str, opts: pulumi.ResourceOptions) -> aws.kms.Key:
    protected = opts.merge(pulumi.ResourceOptions(protect=True))
    key = aws.kms.Key(
        "state",
        description=f"Encrypts {name} and the secrets in its Pulumi state",
        enable_key_rotation=True,
        deletion_window_in_days=30,
        opts=protected,
    )
    bucket = aws.s3.Bucket("state", bucket=name, opts=protected).bucket
    access_block = aws.s3.BucketPublicAccessBlock(
        "state",
        bucket=bucket,
        block_public_acls=True,
        block_public_policy=True,
        ignore_public_acls=True,
        restrict_public_buckets=True,
        opts=protected,
    )
    # S3 refuses these two when they arrive together.
    after_block = protected.merge(pulumi.ResourceOptions(depends_on=[access_block]))
    aws.s3.BucketPolicy("state", bucket=bucket, policy=tls_only(arn), opts=after_block)
    aws.s3.BucketServerSideEncryptionConfiguration(
        "state",
        bucket=bucket,
        rules=[
            {
                "apply_server_side_encryption_by_default": {
                    "sse_algorithm": "aws:kms",
                    "kms_master_key_id": key.arn,
                },
                "bucket_key_enabled": True,
            }
        ],
        opts=protected,
    )
    versioning = aws.s3.BucketVersioning(
        "state", bucket=bucket, versioning_configuration={"status": "Enabled"}, opts=protected
    )
    # Pulumi rewrites the whole state after every step, so old versions pile up.
    aws.s3.BucketLifecycleConfiguration(
        "state",
        bucket=versioning.bucket,
        rules=[
            {
                "id": "old-versions",
                "status": "Enabled",
                "filter": {},
                "noncurrent_version_expiration": {"noncurrent_days": 90},
                "abort_incomplete_multipart_upload": {"days_after_initiation": 7},
            }
        ],
        opts=opts,
    )
    return key
