"""`access import` lists the entries that grant what aws-auth grants, and what is left for a person."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ...errors import SetupError
from ...report.report import counted
from .aws_auth import AwsAuth
from .entry import STANDARD, Entry
from .equivalent import closest_entry
from .exemptions import exemptions
from .findings import Finding, note, section
from .iam import Iam
from .matching import Match, effective_lines
from .stack_yaml import as_item, to_yaml


@dataclass
class ImportResult:
    entries: list[Entry]
    findings: list[Finding]
    account: str
    """The cluster's account, as far as it can be guessed."""

    @property
    def open(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind != "note"]

    def as_yaml(self) -> str:
        return to_yaml({"access": [as_item(entry) for entry in self.entries]})

    def remarks(self) -> str:
        lines = section("Notes", [finding for finding in self.findings if finding.kind == "note"])
        if needed := exemptions(self.entries, self.account):
            lines.append(
                "The policy pack needs these exemptions in policies/exemptions/STACK.yaml. Check each reason."
            )
            lines.append(to_yaml({"exemptions": needed}))
        lines += section("Needs manual action", self.open)
        entries = f"{len(self.entries)} entr{'y' if len(self.entries) == 1 else 'ies'}"
        left = counted(len(self.open), "item") if self.open else "nothing"
        return "\n".join([*lines, f"Listed {entries}, with {left} left to resolve manually."])


def run(aws_auth: AwsAuth, ask_iam: bool | None) -> ImportResult:
    """If `ask_iam` is None, IAM is used when it is reachable."""
    if ask_iam is False:
        return convert(aws_auth, None)
    from ..aws import Aws, NoCredentials

    try:
        return convert(aws_auth, Iam(Aws(instance_role=bool(ask_iam))))
    except SetupError as error:
        if ask_iam:
            raise
        imported = convert(aws_auth, None)
        if not isinstance(error, NoCredentials):
            imported.findings.insert(0, note("IAM", f"was not used. {error}"))
        return imported


def convert(aws_auth: AwsAuth, iam: Iam | None) -> ImportResult:
    matches, findings = effective_lines(aws_auth, iam)
    line_counts = Counter(match.who.identity for match in matches)
    entries, unchecked = [], []
    for match in matches:
        for result in _convert_line(match, is_unique=line_counts[match.who.identity] == 1):
            if isinstance(result, Finding):
                findings.append(result)
                continue
            entries.append(result)
            if match.who.kind == "role" and match.who.created is None:
                unchecked.append(match.who)
    for account in sorted({who.account for who in unchecked}):
        names = ", ".join(who.name for who in unchecked if who.account == account)
        message = (
            "An access entry needs the role's path, which aws-auth omits. These roles are listed without a "
            f"path: {names}. To look up their paths in IAM, run this again with credentials for that "
            "account."
        )
        findings.append(note(f"Roles of account {account}", message))
    if any(entry.type == STANDARD and ":role/" in entry.arn for entry in entries):
        message = (
            "get their own access entries. If either role is in the imported list, remove it from the list."
        )
        findings.append(note("cluster.deployerRoleArn and cluster.previewRoleArn", message))
    return ImportResult(entries, findings, _guess_account(matches, iam))


def _convert_line(match: Match, is_unique: bool) -> Iterator[Entry | Finding]:
    """An entry overrides its line, so one that grants less is left out: the line works without it."""
    who, subject = match.who, str(match.line)
    entry, reasons = closest_entry(match)
    why, item = "; ".join(reasons), as_item(entry)

    def left_out(message: str, command: str = "") -> Finding:
        return Finding("left-out", subject, f"is left out: {message}", command)

    if who.is_service_linked:
        yield left_out(
            "it is a service-linked role, and only its AWS service can create an access entry for it. "
            "Check that the service has done so before you switch to API."
        )
    elif not is_unique:
        yield left_out(f"another line spells the same {who.kind} differently. Remove the wrong one.")
    elif reasons and entry.type != STANDARD:
        yield left_out(f"{why}. Once nothing relies on that, add {to_yaml(item, inline=True)}")
    elif reasons and not entry.is_admin:
        yield left_out(
            f"{why}. Bind the same RBAC roles to a name that an access entry allows, "
            f"and add the name to {to_yaml(item, inline=True)}"
        )
    elif entry.type == "FARGATE_LINUX":
        yield note(
            subject, "is a Fargate profile's role, and is left out because EKS creates its access entry."
        )
    elif len(item) == 1:
        yield left_out(
            "it has no username and no group, so it only authenticates. Give it a grant, or remove it."
        )
    elif who.lacks_sso_path:
        rest = to_yaml(item | {"principalArn": "ARN"}, inline=True)
        yield left_out(
            f"an SSO role needs its path. {f'Also, {why}. ' if why else ''}Run this again with credentials "
            f"of account {who.account}, or add {rest} with the ARN that this prints:",
            shlex.join(["aws", "iam", "get-role", f"--role-name={who.name}", "--query=Role.Arn"]),
        )
    else:
        yield entry
        if reasons:
            message = (
                f"is imported as a cluster administrator, but without some of its Kubernetes names: {why}."
            )
            yield Finding("renamed", subject, f"{message} Check that no audit rule or webhook needs them.")
        if entry.type in ("EC2_LINUX", "EC2_WINDOWS"):
            message = "is imported for self-managed nodes. If a managed node group uses this role, remove it"
            yield note(subject, f"{message}: EKS creates that access entry, and preview refuses a duplicate.")


def _guess_account(matches: list[Match], iam: Iam | None) -> str:
    """Prefers the account of the nodes, which is the cluster's, then the caller's, then the commonest."""
    accounts = Counter(match.who.account for match in matches)
    for match in matches:
        if closest_entry(match)[0].type != STANDARD:
            return match.who.account
    if iam and iam.account in accounts:
        return iam.account
    return accounts.most_common(1)[0][0] if accounts else ""
