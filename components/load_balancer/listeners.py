"""What the settings of every load balancer with an ACM certificate have in common."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Final

from pydantic import BeforeValidator

from eks_platform_core.aws import PRIVATE_RANGES

from ..base.aws.account import Account
from ..base.problems import NOT_SHOWN, Problem
from ..base.settings.fields import Cidr, Text, matching, within
from ..base.settings.impact import ADMITS, SHUTS_OUT

TLS_POLICY: Final = "ELBSecurityPolicy-TLS13-1-2-Res-2021-06"
LONGEST_CERTIFICATE_NAME = 64
NO_WEB_ACL = "none"
"""The controller's word for detaching a web ACL. With no value, it leaves one attached."""

CertificateArn = Annotated[
    Text,
    matching(
        r"arn:aws[a-z-]*:acm:[a-z0-9-]+:\d{12}:certificate/[\w-]+",
        "is not an ACM certificate ARN. Write it like arn:aws:acm:eu-west-1:111122223333:certificate/ID.",
    ),
]
HostedZoneId = Annotated[
    Text,
    BeforeValidator(lambda value: value.removeprefix("/hostedzone/") if isinstance(value, str) else value),
    matching(r"Z[A-Z0-9]{1,31}", "is not a Route 53 hosted zone id. Write it like Z0123456789ABCDEFGHIJ."),
]
SourceRanges = Annotated[
    tuple[Cidr, ...], replace(ADMITS, if_empty=PRIVATE_RANGES), replace(SHUTS_OUT, if_empty=PRIVATE_RANGES)
]


def ranges_or_private(ranges: tuple[str, ...]) -> list[str]:
    """To the controller, no range means 0.0.0.0/0."""
    return sorted(set(ranges or PRIVATE_RANGES))


def elsewhere(key: str, arn: str | None, what: str, account: Account) -> Iterator[Problem]:
    """A load balancer takes a certificate or a web ACL only from its own account and region."""
    if arn and not arn.startswith(prefix := account.arn(arn.split(":")[2], "")):
        message = f"is not in the cluster's account and region. Use {what} whose ARN starts {prefix}"
        yield Problem(key, arn, message)


def default_range_problems(vpc_cidrs: tuple[str, ...]) -> Iterator[Problem]:
    for cidr in vpc_cidrs[:1]:
        if not within(cidr, *PRIVATE_RANGES):
            message = f"defaults to the private ranges, which leave out this VPC. List {cidr}."
            yield Problem("sourceRanges", NOT_SHOWN, message)


def public_range_problems(ranges: tuple[str, ...]) -> Iterator[Problem]:
    if all(within(cidr, *PRIVATE_RANGES) for cidr in ranges):
        message = (
            "names no public range, which an internet-facing load balancer needs. List the addresses "
            "that your users come from, or set scheme: internal."
        )
        yield Problem("sourceRanges", ranges, message)
