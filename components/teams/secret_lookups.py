"""Asks Secrets Manager about each secret that a run adds. No call reads a value."""

import json
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from eks_platform_core.keys import at

from ..base.aws.account import Account
from ..base.aws.lookup import LookupFailure, try_aws_cli
from ..base.checks.context import CheckContext
from ..base.problems import ConfigWarning, Problem
from ..cluster.addons.secrets_store import CLASS
from .secret_settings import FIND_ARN, SecretArn
from .settings import TeamSettings

_AWS_KEY = "alias/aws/secretsmanager"
# The AWS CLI takes a second to start.
_AT_ONCE = 4


def secret_problems(teams: Mapping[str, TeamSettings], context: CheckContext) -> Iterator[Problem]:
    classes = context.deployed.of("teams", any_name=True).all(CLASS).values()
    deployed = " ".join(str(at(each, "spec.parameters.objects")) for each in classes)
    new = {
        ("namespaces", namespace, "serviceAccounts", name, "secrets", file): arn
        for namespace, team in teams.items()
        for name, account in team.service_accounts.items()
        for file, arn in account.secrets.items()
        if json.dumps(arn) not in deployed
    }
    arns = sorted(set(new.values()))
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        answers = dict(zip(arns, pool.map(_describe, arns), strict=True))
    for key, arn in new.items():
        yield from (problem.under(*key) for problem in _problems(arn, answers[arn], context.account))


def _describe(arn: str) -> Any:
    region = SecretArn.parse(arn).region
    return try_aws_cli("secretsmanager", "describe-secret", "--secret-id", arn, region=region)


def _problems(arn: str, secret: Any, account: Account) -> Iterator[Problem]:
    _, region, owner = SecretArn.parse(arn)
    if isinstance(secret, LookupFailure):
        if secret.not_found:
            message = f"does not exist. Create it, or write what this prints: {FIND_ARN} --region {region}"
            yield Problem((), arn, message)
        else:
            yield secret.warning((), "whether it exists", "secretsmanager:DescribeSecret")
    # A name such as prod-stripe ends as a whole ARN does, and IAM would not match it.
    elif secret.get("ARN", arn) != arn:
        yield Problem((), arn, f"lacks its last six characters. Write {secret['ARN']}")
        return
    elif secret.get("DeletedDate"):
        restore = f"aws secretsmanager restore-secret --region {region} --secret-id {arn}"
        yield Problem(
            (), arn, f"is scheduled for deletion, and cannot be read. Name another, or run: {restore}"
        )
        return
    elif owner != account.id and (secret.get("KmsKeyId") or _AWS_KEY).endswith(_AWS_KEY):
        message = f"is encrypted with AWS's key, which only account {owner} can use."
        yield Problem((), arn, f"{message} Have its owner move it to a key of their own.")
        return
    elif not any("AWSCURRENT" in stages for stages in (secret.get("VersionIdsToStages") or {}).values()):
        put = f"aws secretsmanager put-secret-value --region {region} --secret-id {arn}"
        yield ConfigWarning(
            (), arn, f"has no value yet, and no pod that mounts it starts. Set one with: {put}"
        )
    if owner != account.id:
        message = (
            f"belongs to account {owner}. No pod starts until the policies of the secret and of its key "
            "admit the role, which is in the output `namespaces`."
        )
        yield ConfigWarning((), arn, message)
