"""The `backups` section."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator

from eks_platform_core.regions import partition_of, region_fault

from ..base.aws.account import Account
from ..base.problems import Problem
from ..base.settings.fields import Text
from ..base.settings.impact import InState, Loss
from ..base.settings.model import Settings

KEY = "aws:kms/key:Key"
OLD_COPIES = (
    "Existing copies stay in that region until their retention ends, and their KMS keys and bucket stay "
    "until you delete them"
)


def _is_a_region(region: str) -> str:
    if fault := region_fault(region):
        raise ValueError(fault)
    return region


class BackupsSettings(Settings):
    """Keeps the database's backups and Consul's snapshots in a second region too."""

    copy_to: Annotated[
        Text,
        AfterValidator(_is_a_region),
        Loss(
            "stops copying backups to the old region, and the new region starts with no backup history. "
            f"{OLD_COPIES}",
            in_state=InState("backups", KEY, "region"),
        ),
    ]
    """The second region, to which Temporal's database backups and Consul's snapshots are copied. Each copy is
    kept as long as its original, and is encrypted with a KMS key in that region."""

    def conflicts(self, account: Account, *, has_database: bool) -> Iterator[Problem]:
        if self.copy_to == account.region:
            yield Problem("copyTo", self.copy_to, "is the stack's own region. Name another.")
        elif partition_of(self.copy_to) != account.partition:
            message = f"is in another partition, which no copy reaches. Name a region of {account.partition}."
            yield Problem("copyTo", self.copy_to, message)
        elif has_database and account.partition == "aws-us-gov":
            message = (
                "needs a presigned URL for RDS's copy in GovCloud, which the provider does not make. "
                "Remove backups, and run `aws rds start-db-instance-automated-backups-replication` yourself."
            )
            yield Problem("copyTo", self.copy_to, message)
