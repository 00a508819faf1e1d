"""The `temporal.database.external` section."""

from collections.abc import Iterator
from typing import Annotated

from ..base.problems import Problem
from ..base.settings.fields import Hostname, Port, Text, matching
from ..base.settings.impact import HARMLESS, INHERITED
from ..base.settings.model import Settings, rule
from .fields import RESTARTS_SERVERS

_DatabaseName = Annotated[
    Text, matching(r"[a-z_][a-z0-9_]{0,51}", "is not a database name. Use up to 52 of a-z, 0-9 and _.")
]


class ExternalDatabase(Settings):
    """A PostgreSQL server that you run. Its password is the secret `temporalDatabasePassword`."""

    host: Annotated[Hostname, INHERITED]
    """The PostgreSQL server's host name, which must match its TLS certificate."""
    port: Annotated[Port, INHERITED] = 5432
    """The server's port."""
    user: Annotated[
        Text,
        matching(r"[\w.-]{1,63}", "is not a name Temporal can log in with. Use letters, digits, _.-"),
        RESTARTS_SERVERS,
    ] = "temporal"
    """The PostgreSQL role that owns the main and the visibility database."""
    name: Annotated[_DatabaseName, INHERITED] = "temporal"
    """The name of the main database."""
    visibility_name: Annotated[_DatabaseName | None, INHERITED] = None
    """The name of the visibility database, which Temporal uses to list and search workflows. If omitted,
    `name` followed by `_visibility`."""
    create_databases: Annotated[bool, HARMLESS] = True
    """Create both databases if they are missing. The role then needs the CREATEDB attribute."""

    @property
    def names(self) -> tuple[str, str]:
        return self.name, self.visibility_name or f"{self.name}_visibility"

    @rule
    def _databases_differ(self) -> Iterator[Problem]:
        if self.visibility_name == self.name:
            fix = "is the main database too, and each needs a schema version of its own. Name another."
            yield Problem("visibilityName", self.visibility_name, fix)
