"""The `consul.backup` section."""

from typing import Annotated

from pydantic import AfterValidator, Field

from ..base.settings.impact import (
    HARMLESS,
    InState,
    deletes_older,
)
from ..base.settings.model import Settings
from .names import BACKUP_CHILD


def _divides_a_day(hours: int) -> int:
    if hours < 1 or 24 % hours:
        raise ValueError("does not divide a day evenly. Use 1, 2, 3, 4, 6, 8, 12 or 24.")
    return hours


_EXPIRY = InState(
    "consul", "BucketLifecycleConfiguration", "rules.noncurrentVersionExpiration.noncurrentDays", BACKUP_CHILD
)


class BackupSettings(Settings):
    """Snapshots on a schedule, in a private, encrypted and versioned bucket of their own."""

    every_hours: Annotated[int, AfterValidator(_divides_a_day), HARMLESS] = 6
    """Hours between snapshots: 1, 2, 3, 4, 6, 8, 12 or 24."""
    retention_days: Annotated[int, Field(ge=1, le=3650), deletes_older("snapshots", _EXPIRY)] = 30
    """How many days a snapshot is kept after a newer one is taken. The newest snapshot never expires."""
