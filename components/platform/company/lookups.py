"""Asks IAM for the permissions boundary."""

from collections.abc import Iterator

import pulumi_aws as aws

from ...base.aws.lookup import Unanswered, ask
from ...base.problems import Problem
from ..context import StackContext

_KEY = "permissionsBoundaryArn"


def boundary_problems(run: StackContext) -> Iterator[Problem]:
    arn = run.settings.permissions_boundary_arn
    if arn is None or any(each.get("permissionsBoundary") == arn for each in run.deployed.outputs.values()):
        return
    found = ask(aws.iam.get_policy, arn=arn)
    if isinstance(found, Unanswered) and found.not_found:
        message = "IAM has no such policy. Choose from `aws iam list-policies --scope Local`, with its path."
        yield Problem(_KEY, arn, message)
    elif isinstance(found, Unanswered):
        yield found.warning(_KEY, "whether this policy exists", "iam:GetPolicy and iam:GetPolicyVersion")
