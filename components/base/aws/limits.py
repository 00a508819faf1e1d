"""AWS's documented limits. Exceeding a default quota only warns."""

import re
from collections.abc import Iterator

from eks_platform_core.keys import Key

from ..problems import NOT_SHOWN, ConfigWarning, Problem

_MAX_INLINE_POLICY = 10240


def security_group_rules(key: str | Key, count: int) -> Iterator[Problem]:
    return _quota(key, count, "inbound rules in one security group", 60, 1000, "Merge ranges")


def certificate_names(key: str | Key, count: int) -> Iterator[Problem]:
    return _quota(key, count, "names in one certificate", 10, 100, "Use a wildcard")


def attached_policies(key: str | Key, count: int) -> Iterator[Problem]:
    return _quota(key, count, "policies on one role", 10, 25, "Merge policies")


def policy_arn_problems(arns: tuple[str, ...]) -> Iterator[Problem]:
    yield from attached_policies("policyArns", len(set(arns)))
    if len({arn.split(":policy/")[-1] for arn in arns}) < len(set(arns)):
        yield Problem("policyArns", arns, "has two policies of one name. Keep one, or rename it.")


def inline_policy(key: str | Key, document: str, fix: str) -> Iterator[Problem]:
    if (size := len(re.sub(r"\s", "", document))) > _MAX_INLINE_POLICY:
        message = f"makes a policy of {size} characters, and IAM allows a role {_MAX_INLINE_POLICY}. {fix}"
        yield Problem(key, NOT_SHOWN, message)


def _quota(key: str | Key, count: int, what: str, default: int, maximum: int, fix: str) -> Iterator[Problem]:
    if count > maximum:
        yield Problem(key, NOT_SHOWN, f"makes {count} {what}, and AWS allows at most {maximum}. {fix}.")
    elif count > default:
        message = f"makes {count} {what}, and the default quota is {default}. {fix}, unless yours is higher."
        yield ConfigWarning(key, NOT_SHOWN, message)
