"""The `temporal.namespaces` section."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from ..base.problems import NOT_SHOWN, Problem
from ..base.settings.fields import Text, matching
from ..base.settings.impact import Disruption, Harmless, Loss, Restart
from ..base.settings.model import Settings, rule
from .search_attributes import AttributeName, AttributeType, columns, overfull

DEFAULT_RETENTION_HOURS = 30 * 24
STOPS_ARCHIVING = (
    "stops archiving, so workflows that close from now on are permanently deleted when their retention "
    "ends. Archived workflows stay in the bucket, and can be read by run ID but no longer listed"
)

NamespaceName = Annotated[
    Text,
    # A token's permissions are split at the first colon, so a name with one could never be granted.
    matching(
        r"(?!temporal-system$)[A-Za-z0-9][\w.-]{0,199}",
        "is not a namespace name. Use letters, digits, dots, hyphens and underscores; not temporal-system.",
    ),
]


class NamespaceSettings(Settings):
    """A Temporal namespace. Taking it off the list does not delete it."""

    retention: Annotated[
        Annotated[
            Text, matching(r"[1-9]\d{0,4}[dh]", "is not a number of days or hours. Write it like 7d or 36h.")
        ]
        | None,
        Loss("deletes each workflow's history sooner after the workflow closes", "lowered"),
    ] = None
    """How long closed workflows are kept, like 7d or 36h. If omitted, a new namespace gets 30d, and an
    existing namespace keeps its current retention."""
    search_attributes: Annotated[
        dict[AttributeName, AttributeType],
        Harmless("leaves the search attribute in Temporal, with its values and its database column", "unset"),
        Disruption(
            "fails the Job that configures namespaces if the search attribute already exists with another "
            "type",
            "set",
        ),
    ] = Field(default_factory=dict)
    """Custom search attributes and their types: up to 10 of `Keyword`, and 3 of each other type."""
    archival: Annotated[
        bool,
        Restart(
            "may restart Temporal's servers, because the first namespace with archival creates the archive "
            "bucket",
            "turned on",
        ),
        Loss(STOPS_ARCHIVING, "turned off"),
    ] = False
    """Archive each closed workflow to a private S3 bucket that the stack creates, where it is kept after its
    retention ends."""

    @property
    def retention_hours(self) -> int | None:
        if self.retention is None:
            return None
        return int(self.retention[:-1]) * (24 if self.retention.endswith("d") else 1)

    @rule
    def _attributes_fit(self) -> Iterator[Problem]:
        for kind, count in overfull(self.search_attributes.values()).items():
            fix = f"has {count} of type {kind}, and PostgreSQL has {columns(kind)} such columns. List fewer."
            yield Problem("searchAttributes", NOT_SHOWN, fix)
