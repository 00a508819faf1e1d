from collections.abc import Iterator

import pulumi_aws as aws

from ...base.aws.lookup import LookupFailure, try_lookup
from ...base.problems import Problem
from ..context import StackContext

_KEY = "permissionsBoundaryArn"


def boundary_problems(context: StackContext) -> Iterator[Problem]:
    arn = context.settings.permissions_boundary_arn
    deployed = context.deployed.outputs.values()
    if arn is None or any(outputs.get("permissionsBoundary") == arn for outputs in deployed):
        return
    policy = try_lookup(aws.iam.get_policy, arn=arn)
    if isinstance(policy, LookupFailure) and policy.not_found:
        message = "IAM has no such policy. Choose from `aws iam list-policies --scope Local`, with its path."
        yield Problem(_KEY, arn, message)
    elif isinstance(policy, LookupFailure):
        yield policy.warning(_KEY, "whether this policy exists", "iam:GetPolicy and iam:GetPolicyVersion")
