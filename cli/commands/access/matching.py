"""Finds the lines of aws-auth that take effect, and the principal that each matches."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from eks_platform_core.aws import Principal, principal

from .aws_auth import AwsAuth, Line
from .findings import Finding, note
from .iam import Iam

MASTERS = "system:masters"
_FLAGS = re.ASCII | re.IGNORECASE
_ROOT_OR_FEDERATED = re.compile(r"arn:aws[a-z-]*:(iam::\d{12}:root|sts::\d{12}:federated-user/\S+)", _FLAGS)
_NO_CALLER = re.compile(r"arn:aws[a-z-]*:(iam::\d{12}:(group/|\S*\*)|sts::\d{12}:assumed-role/)\S*", _FLAGS)


@dataclass(frozen=True)
class Match:
    line: Line
    """The line with its account filled in, and without the group that every caller has."""
    who: Principal
    """The principal, as IAM spells it if IAM was asked."""


def effective_lines(aws_auth: AwsAuth, iam: Iam | None) -> tuple[list[Match], list[Finding]]:
    """Returns the lines that a role or user signs in with, and findings on the rest of the file."""
    results = [*aws_auth.findings, *_match_lines(aws_auth.lines, iam)]
    for account in aws_auth.accounts:
        message = (
            "lets every role and user of that account authenticate under its own ARN, which access entries "
            "cannot do. Create an access entry for each principal that an RBAC binding names, then remove "
            "the account from aws-auth."
        )
        results.append(Finding("loses", f"mapAccounts {account}", message))
    return [r for r in results if isinstance(r, Match)], [r for r in results if isinstance(r, Finding)]


def _match_lines(lines: list[Line], iam: Iam | None) -> Iterator[Match | Finding]:
    # Either list matches any ARN, and mapRoles is asked first. Users that differ in case both stay.
    roles = {line.arn.lower(): line for line in lines if line.key == "mapRoles"}
    users = {line.arn: line for line in lines if line.key == "mapUsers"}
    for line in lines:
        winner = roles.get(line.arn.lower()) or users[line.arn]
        if winner is line:
            yield _match(line, iam)
        else:
            yield note(
                str(line), f"has no effect, because {winner.place} has the same ARN and takes precedence."
            )


def _match(line: Line, iam: Iam | None) -> Match | Finding:
    who, subject = principal(line.arn), str(line)
    if _ROOT_OR_FEDERATED.fullmatch(line.arn):
        message = (
            "is an account's root user or a federated user, for which the stack cannot create an access "
            "entry. Switch that user to an IAM role, then remove the line from aws-auth."
        )
        return Finding("loses", subject, message)
    if _NO_CALLER.fullmatch(line.arn):
        return note(
            subject,
            "matches nobody, because aws-auth does not support IAM groups, role sessions or wildcards.",
        )
    if who is None:
        message = "is not the ARN of a role or a user. If the file is a template, pass the cluster's copy."
        return Finding("unclear", subject, f"{message} Otherwise, correct the line or remove it.")
    if who.kind == "role" and who.path != "/":
        return note(
            subject,
            "matches nobody, because aws-auth matches role ARNs without their path. An access entry would "
            "give this role access that it does not have now.",
        )
    if iam and iam.covers(who):
        actual = iam.find(who)
        if actual is None:
            return note(subject, f"matches nobody, because IAM has no such {who.kind}.")
        if who.kind == "user" and actual.path.lower() != who.path.lower():
            return note(subject, f"matches nobody, because that user signs in as {actual.arn}.")
        who = actual
    username = line.username.replace("{{AccountID}}", who.account)
    groups = {group.replace("{{AccountID}}", who.account) for group in line.groups}
    return Match(replace(line, username=username, groups=frozenset(groups - {"system:authenticated"})), who)
