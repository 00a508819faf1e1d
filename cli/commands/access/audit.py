"""`access audit` compares the cluster's entries with the stack's and with aws-auth. It only reads."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...errors import SetupError, StackFileError
from ...report.report import counted
from ..aws import Aws
from .aws_auth import AwsAuth, read
from .cluster import API, MIXED, Cluster, read_cluster
from .declared import DeclaredAccess, declared_in
from .differences import differences, with_real_names
from .findings import Finding, note
from .iam import Iam
from .switch import obstacles


@dataclass
class Audit:
    stack: str
    cluster: Cluster | None = None
    differences: list[Finding] = field(default_factory=list)
    obstacles: list[Finding] | None = None
    """What blocks the switch to mode API, or None if no aws-auth was given."""
    notes: list[Finding] = field(default_factory=list)
    error: SetupError | StackFileError | None = None

    @property
    def exit_code(self) -> int:
        if isinstance(self.error, SetupError):
            return 2
        return 1 if self.error or self.differences or self.obstacles else 0

    @property
    def is_safe(self) -> bool | None:
        """None without aws-auth, or in mode API. Extra access survives the switch, so it is safe."""
        if self.obstacles is None or self.cluster is None or self.cluster.mode == API:
            return None
        return not self.obstacles and all(finding.kind == "extra" for finding in self.differences)

    @property
    def verdict(self) -> str:
        if self.error:
            return "Could not audit."
        summary = f"{counted(len(self.differences), 'difference') if self.differences else 'No differences'}."
        if self.obstacles is None:
            return summary
        if self.is_safe is None:
            return f"{summary} The cluster's authentication mode is already API, so it ignores aws-auth."
        return f"{summary} {'Safe' if self.is_safe else 'Not safe'} to switch to API."


def run(folder: Path, stack: str, aws_auth_file: str | None, log: Callable[[str], None]) -> Audit:
    """Failures are returned in the audit."""
    try:
        aws_auth = None if aws_auth_file is None else read(aws_auth_file)
        declared = declared_in(folder, stack, log)
        log(f"Reading cluster {declared.cluster}")
        aws = Aws(declared.region)
        aws.require_account(declared.account, stack)
        cluster = read_cluster(aws, declared.cluster, declared.region)
        return compare(stack, declared, cluster, Iam(aws), aws_auth)
    except (SetupError, StackFileError) as error:
        return Audit(stack, error=error)
    except OSError as error:
        return Audit(stack, error=SetupError(error))


def compare(
    stack: str, declared: DeclaredAccess, cluster: Cluster, iam: Iam, aws_auth: AwsAuth | None
) -> Audit:
    declared = replace(declared, entries=with_real_names(declared, cluster))
    audit = Audit(stack, cluster, notes=list(declared.notes))

    def split_off_notes(findings: list[Finding]) -> list[Finding]:
        audit.notes += [finding for finding in findings if finding.kind == "note"]
        return [finding for finding in findings if finding.kind != "note"]

    audit.differences = split_off_notes(list(differences(declared, cluster, iam)))
    if aws_auth:
        audit.obstacles = split_off_notes(list(obstacles(aws_auth, declared.entries, cluster, iam)))
    elif cluster.mode != API:
        audit.notes.append(
            note(
                "aws-auth",
                "can also grant access in this authentication mode, and was not checked. Pass --aws-auth.",
            )
        )
    if cluster.mode == MIXED and any(finding.kind == "extra" for finding in audit.differences):
        audit.notes.append(
            note(
                "Deleting an access entry",
                "makes its principal's aws-auth mapping, if there is one, take effect again.",
            )
        )
    return audit
