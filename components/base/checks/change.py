"""The changes that the guard's checks find."""

from collections.abc import Iterator
from dataclasses import dataclass

# After an update that failed, the AWS provider records the value that was asked for.
IF_IT_FAILED = "If that change failed, run `eks-platform recover` first."


@dataclass(frozen=True)
class Change:
    key: str
    old: str
    new: str
    message: str


class Impossible(Change):
    """`message` says why, then the legal next step."""


class Destructive(Change):
    """Allowed once it is acknowledged. `message` says what is lost."""


@dataclass(frozen=True)
class DeletesData(Destructive):
    """Allowed once it is acknowledged and deletion protection is off."""

    protected: bool
    """Whether the resource that would be deleted has that protection."""


def shorter(key: str, deployed_days: float | None, days: int, what: str) -> Iterator[Change]:
    if deployed_days and days < deployed_days:
        yield Destructive(
            key, str(int(deployed_days)), str(days), f"deletes the {what} that are older, for good."
        )
