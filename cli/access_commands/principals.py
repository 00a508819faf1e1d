"""IAM roles and users, by their ARNs."""

import re
from dataclasses import dataclass, field
from datetime import datetime

_ARN = re.compile(
    r"arn:(aws[a-z-]*):iam::(\d{12}):(role|user)(/(?:[!-)+->@-~]+/)?)([\w+=,.@-]{1,64})",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True)
class Principal:
    partition: str
    account: str
    kind: str
    path: str
    name: str
    created: datetime | None = field(default=None, compare=False)
    """Known for those that IAM listed."""

    @property
    def arn(self) -> str:
        return f"arn:{self.partition}:iam::{self.account}:{self.kind}{self.path}{self.name}"

    @property
    def identity(self) -> str:
        """The same whatever the path or case. The program names an entry's resources after it."""
        return f"{self.account}-{self.kind}-{self.name.lower()}"

    @property
    def is_service_linked(self) -> bool:
        return self.path.startswith("/aws-service-role/") or self.name.startswith("AWSServiceRoleFor")

    @property
    def lacks_sso_path(self) -> bool:
        is_sso = self.name.lower().startswith("awsreservedsso_")
        return is_sso and not self.path.startswith("/aws-reserved/sso.")

    @property
    def default_username(self) -> str:
        """What EKS calls it when its entry gives no name."""
        if self.kind == "user":
            return self.arn
        return f"arn:{self.partition}:sts::{self.account}:assumed-role/{self.name}/{{{{SessionName}}}}"


def principal(arn: str) -> Principal | None:
    if not (found := _ARN.fullmatch(arn)):
        return None
    partition, account, kind, path, name = found.groups()
    return Principal(partition.lower(), account, kind.lower(), path, name)


def identity(arn: str) -> str:
    found = principal(arn)
    return found.identity if found else arn.lower()
