"""What IAM and the Secrets Store CSI driver are told about an account's secrets."""

import json
from collections.abc import Mapping
from typing import Any

from ..base.aws.documents import policy_document
from .secret_settings import SecretArn, region_of


def read_policy(secrets: Mapping[str, str]) -> str:
    arns = sorted(set(secrets.values()))
    partition, region, _ = SecretArn.parse(arns[0])
    conditions = {
        # This name has the same suffix in every partition.
        "kms:ViaService": f"secretsmanager.{region}.amazonaws.com",
        "kms:EncryptionContext:SecretARN": arns,
    }
    return policy_document(
        # The provider describes a secret to learn whether it was rotated.
        {"Action": ["secretsmanager:DescribeSecret", "secretsmanager:GetSecretValue"], "Resource": arns},
        # No key is named, so that a secret can move to another without a deployment.
        {
            "Action": ["kms:Decrypt"],
            "Resource": f"arn:{partition}:kms:{region}:*:key/*",
            "Condition": {"StringEquals": conditions},
        },
    )


def class_spec(secrets: Mapping[str, str]) -> dict[str, Any]:
    """The provider reads `objects` as YAML. As JSON, a file called `on` or `007` keeps its name."""
    objects = [{"objectName": arn, "objectAlias": file} for file, arn in sorted(secrets.items())]
    parameters = {"usePodIdentity": "true", "region": region_of(secrets), "objects": json.dumps(objects)}
    return {"provider": "aws", "parameters": parameters}
