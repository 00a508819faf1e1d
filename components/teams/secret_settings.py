"""The secrets of a ServiceAccount, as a stack file names them."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator

from eks_platform_core.redact import HIDDEN
from eks_platform_core.regions import region_fault

from ..base.aws.account import Account
from ..base.problems import NOT_SHOWN, Problem
from ..base.settings.fields import Text, matching

FIND_ARN = "aws secretsmanager describe-secret --query ARN --secret-id NAME"


class SecretArn(NamedTuple):
    partition: str
    region: str
    owner: str

    @classmethod
    def parse(cls, arn: str) -> Self:
        _, partition, _, region, owner, *_ = arn.split(":")
        return cls(partition, region, owner)


def _only_arns(secrets: object) -> object:
    """Anything else may be a secret's value, so it is dropped before a refusal can quote it."""
    if not isinstance(secrets, Mapping):
        return HIDDEN
    # YAML makes a key of a value that has a comma before it, or no space after its colon.
    return {
        "FILE" if arn is None else file: arn if re.fullmatch(r"\s*arn:\S*\s*", str(arn)) else HIDDEN
        for file, arn in secrets.items()
    }


def _not_dropped(text: str) -> str:
    if text == HIDDEN:
        raise ValueError(
            f"is not an ARN. After the file's name, a colon and a space, write what this prints: {FIND_ARN}. "
            "If it is the secret's value, rotate that."
        )
    return text


# The provider first writes a file whose name is up to ten digits longer, and the driver keeps `..` to itself.
_FileName = Annotated[
    Text,
    matching(
        r"(?!\.$|\.\.)[\w.-]{1,245}",
        "is not a file's name. Use up to 245 letters, digits, -, _ and dots, and do not start with two dots.",
    ),
]
# Only a service's own secret has a !, as in rds!db-.
_Arn = Annotated[
    Text,
    AfterValidator(_not_dropped),
    matching(
        r"arn:aws[a-z-]*:secretsmanager:[a-z0-9-]+:\d{12}:secret:[\w/+=.@!-]{1,512}-[A-Za-z0-9]{6}",
        "is not the whole ARN of a secret in Secrets Manager, which ends in a hyphen and six characters. "
        f"Write what this prints: {FIND_ARN}",
    ),
]
Secrets = Annotated[dict[_FileName, _Arn], BeforeValidator(_only_arns)]


def region_of(secrets: Mapping[str, str]) -> str:
    """Returns the region that they share."""
    return SecretArn.parse(next(iter(secrets.values()))).region


def region_problems(secrets: Mapping[str, str]) -> Iterator[Problem]:
    if len(regions := sorted({SecretArn.parse(arn).region for arn in secrets.values()})) > 1:
        message = (
            f"are in {' and '.join(regions)}, and one volume reads from one region. "
            "Replicate them to one, and name the replicas."
        )
        yield Problem((), NOT_SHOWN, message)


def partition_problems(secrets: Mapping[str, str], account: Account) -> Iterator[Problem]:
    for file, arn in secrets.items():
        partition, region, owner = SecretArn.parse(arn)
        if fault := region_fault(region):
            yield Problem((file,), arn, f"{region} {fault}")
        elif {partition, Account(owner, region).partition} != {account.partition}:
            message = f"is outside the partition {account.partition}, where no role can read it."
            yield Problem((file,), arn, f"{message} Name a secret in {account.region}.")
