"""Where Temporal keeps its state: an RDS instance of ours, or a PostgreSQL of the user's."""

import math
import re
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, Field
from pydantic.alias_generators import to_camel

from eks_platform_core.messages import PlanEffect

from .. import versions
from ..base.aws.account import Account
from ..base.catalogue.tables import database_classes, instances, nearest_name
from ..base.problems import NOT_SHOWN, ConfigWarning, Problem, Refusal
from ..base.settings.fields import LogRetentionDays, Text, matching
from ..base.settings.impact import (
    HARMLESS,
    Disruption,
    Fixed,
    InState,
    Loss,
    deletes_older,
)
from ..base.settings.model import Settings, rule
from .external_settings import ExternalDatabase
from .fields import RESTARTS_SERVERS, CaFile

PASSWORD_SECRET = "temporalDatabasePassword"
MAX_STORAGE_GB = 65536

_BUNDLE_HOSTS = {
    "aws": "truststore.pki.rds.amazonaws.com",
    "aws-us-gov": "truststore.pki.us-gov-west-1.rds.amazonaws.com",
    "aws-cn": "rds-truststore.s3.cn-north-1.amazonaws.com.cn",
}
_GIB_OF_LARGE = {"t": 8, "m": 8, "r": 16}
_SIZE_TO_LARGE = {"micro": 0.125, "small": 0.25, "medium": 0.5, "large": 1, "xlarge": 2}


def next_storage_gb(size_gb: float) -> int:
    """RDS grows a disk by 10% at least."""
    return math.ceil(size_gb * 11 / 10)


def is_copy(backup: str | None) -> bool:
    return ":auto-backup:" in (backup or "")


def in_utc(time: datetime) -> str:
    """Times in this form sort as text."""
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _point_in_time(text: str) -> str:
    try:
        # With no zone, a laptop and a runner could mean different times.
        if (time := datetime.fromisoformat(text.upper())).tzinfo:
            return in_utc(time)
    except (ValueError, OverflowError):
        pass
    raise ValueError('is not a time with its zone. Write it like "2026-12-01T10:00:00Z", which is in UTC.')


_Time = Annotated[Text, AfterValidator(_point_in_time)]
_Backup = Annotated[
    Text,
    matching(
        r"[A-Za-z][A-Za-z0-9:-]{0,350}",
        "is not a snapshot. Give its identifier or its ARN. A point in time goes in restoreTo.",
    ),
]
_Identifier = Annotated[
    Text, matching(r"[a-z][a-z0-9-]{0,62}", "is not an instance's identifier. Copy it from the warning.")
]
_RESTORES = Loss(
    "switches Temporal to a restored database, which lacks everything written after the restore point", "set"
)


class DatabaseSettings(Settings):
    """Temporal's PostgreSQL. Without `external`, a private and encrypted RDS instance."""

    external: Annotated[
        ExternalDatabase | None,
        Loss(
            "switches Temporal to another database, which has the existing workflows only if you copied them"
        ),
        Loss("deletes the RDS instance", "set", effect=PlanEffect.DATABASE_REPLACED),
    ] = None
    """Use a PostgreSQL server that you run, instead of creating an RDS instance. Its password is the stack
    secret `temporalDatabasePassword`."""
    ca_file: Annotated[CaFile | None, RESTARTS_SERVERS] = None
    """A PEM file with the CAs that sign the database server's certificate. If omitted, the pods download
    AWS's CA bundle for an RDS instance, and trust the public CAs for any other server."""
    max_connections: Annotated[int, RESTARTS_SERVERS] = Field(default=16, ge=2)
    """The maximum number of connections from each Temporal server pod to the main database. The limit for the
    visibility database is a quarter of this, and at least 2."""
    instance_class: Annotated[
        Text,
        matching(r"db\.[a-z0-9-]+\.[a-z0-9]+", "is not an RDS class. Write it like db.m6g.large."),
        Disruption("restarts the database", effect=PlanEffect.DATABASE_RESTARTED),
    ] = "db.m6g.large"
    """The RDS instance class."""
    postgres_version: Annotated[
        Text,
        matching(
            r"1[3-9]|[2-9]\d", "is not a major version from 13 on. Write it like 17; RDS picks the minor."
        ),
        Disruption(
            "stops the database for an upgrade, which cannot be undone",
            "raised",
            effect=PlanEffect.DATABASE_UPGRADED,
        ),
        Fixed("cannot be lowered, except to restore an older backup", "lowered"),
    ] = versions.POSTGRESQL
    """PostgreSQL's major version."""
    multi_az: Annotated[
        bool,
        Disruption(
            "removes the Multi-AZ standby of the database", "turned off", effect=PlanEffect.STANDBY_REMOVED
        ),
    ] = True
    """Keep a standby instance in a second Availability Zone."""
    storage_gb: Annotated[
        int,
        Loss(
            "increases the storage of the database, which cannot be undone",
            "raised",
            effect=PlanEffect.DATABASE_GROWN,
        ),
    ] = Field(default=50, ge=20, le=MAX_STORAGE_GB)
    """The initial allocated storage. RDS cannot shrink it."""
    max_storage_gb: Annotated[int, HARMLESS] = Field(default=1000, le=MAX_STORAGE_GB)
    """The upper limit for RDS storage autoscaling."""
    backup_retention_days: Annotated[
        int,
        deletes_older("backups", InState("temporal", "aws:rds/instance:Instance", "backupRetentionPeriod")),
    ] = Field(default=14, ge=1, le=35)
    """How many days RDS keeps automated backups, which is how far back a point-in-time restore can go."""
    log_retention_days: Annotated[
        LogRetentionDays, deletes_older("logs", InState("temporal", "LogGroup", "retentionInDays"))
    ] = 365
    """How long CloudWatch keeps PostgreSQL's logs."""
    password_generation: Annotated[
        int,
        Disruption("changes the password of the database", effect=PlanEffect.PASSWORD_CHANGED),
        RESTARTS_SERVERS,
    ] = Field(default=1, ge=1)
    """Increase this number to rotate the generated database password."""
    restore_to: Annotated[_Time | None, _RESTORES] = None
    """Restores the database to this point in time, such as 2026-12-01T10:00:00Z, as a new RDS instance.
    Removing the key later changes nothing."""
    restore_from: Annotated[_Backup | None, _RESTORES] = None
    """Restores the database from this snapshot, or from the ARN of a backup that `backups.copyTo` copied to
    this region, as a new RDS instance. Removing the key later changes nothing."""
    remove_replaced: Annotated[
        tuple[_Identifier, ...],
        Loss("deletes the listed RDS instance and its logs, and keeps a final snapshot", "added"),
    ] = ()
    """The identifiers of old RDS instances to delete after a restore has replaced them."""

    @property
    def unused_fields(self) -> Collection[str]:
        for_any_server = {"external", "ca_file", "max_connections"}
        return type(self).model_fields.keys() - for_any_server if self.external else ()

    @property
    def port(self) -> int:
        return self.external.port if self.external else 5432

    @property
    def user(self) -> str:
        return self.external.user if self.external else "temporal"

    @property
    def names(self) -> tuple[str, str]:
        return self.external.names if self.external else ("temporal", "temporal_visibility")

    @property
    def pool_sizes(self) -> tuple[int, int]:
        return self.max_connections, max(2, self.max_connections // 4)

    @property
    def memory_gib(self) -> float | None:
        if self.external:
            return None
        match = re.fullmatch(r"db\.([tmr])\d[a-z]*\.(\d*)([a-z]+)", self.instance_class)
        if match and match[3] in _SIZE_TO_LARGE:
            return _GIB_OF_LARGE[match[1]] * _SIZE_TO_LARGE[match[3]] * int(match[2] or 1)
        # RDS calls EC2's x2gd family x2g.
        ec2_type = instances().get(self.instance_class.removeprefix("db.").replace("x2g.", "x2gd."))
        return ec2_type.memory_mib / 1024 if ec2_type else None

    @property
    def connection_limit(self) -> int | None:
        """Returns a cautious estimate of RDS's default `max_connections`."""
        if (gib := self.memory_gib) is None:
            return None
        # RDS divides the memory that the system leaves free, and does not publish how much that is.
        return min(5000, int((gib - 0.3) * 0.9 * 2**30 / 9531392))

    def rds_region(self, default: str) -> str | None:
        """Returns the region whose RDS CA bundle the pods must fetch, if any."""
        if self.ca_file:
            return None
        if not self.external:
            return default
        host = self.external.host
        match = re.search(r"\.([a-z0-9-]+)\.rds\.amazonaws\.com$", host)
        match = match or re.search(r"\.(cn-[a-z0-9-]+)(\.rds)?\.amazonaws\.com\.cn$", host)
        # RDS Proxy presents a certificate from a public CA.
        return match[1] if match and ".proxy-" not in host else None

    def conflicts(self, account: Account) -> Iterator[Problem]:
        if (region := self.rds_region(account.region)) and not bundle_url(region):
            fix = f"is required in {region}, where we know no address for the RDS CA bundle. Name the file."
            yield Problem("caFile", NOT_SHOWN, fix)
        # Another account can share a snapshot, but only within a region.
        here = rf"arn:{account.partition}:rds:{account.region}:\d{{12}}:(snapshot|auto-backup):.+"
        if (arn := self.restore_from) and arn.lower().startswith("arn:") and not re.fullmatch(here, arn):
            message = (
                f"is not the snapshot of an instance in {account.region}. Copy one there with `aws rds "
                "copy-db-snapshot`, and name the copy."
            )
            if is_copy(arn):
                message = (
                    f"is not in {account.region}. Restore it in a stack of the region that the ARN names."
                )
            yield Problem("restoreFrom", arn, message)

    @rule
    def _rds_keys_need_rds(self) -> Iterator[Problem]:
        for name in sorted(self.model_fields_set.intersection(self.unused_fields)):
            fix = "only applies to the RDS instance, which `external` replaces. Remove one of them."
            yield Problem(to_camel(name), getattr(self, name), fix)

    @rule
    def _has_one_source(self) -> Iterator[Problem]:
        if self.restore_to and self.restore_from and not is_copy(self.restore_from):
            fix = "cannot choose a time within a snapshot. Remove restoreFrom, or remove this."
            yield Problem("restoreTo", self.restore_to, fix)

    @rule
    def _class_is_known(self) -> Iterator[Problem]:
        major = self.postgres_version
        offered = [name for name, majors in database_classes().items() if major in majors]
        if not offered:
            newest = max(max(majors) for majors in database_classes().values())
            message = f"is not in our table, which ends at {newest}. Check it."
            yield ConfigWarning("postgresVersion", major, message)
        elif self.instance_class not in offered:
            suggestion = nearest_name(self.instance_class, offered) or "one like db.m6g.large"
            message = f"is not among the classes that our table has for PostgreSQL {major}. Try {suggestion}."
            yield ConfigWarning("instanceClass", self.instance_class, message)

    @rule
    def _storage_can_grow(self) -> Iterator[Problem]:
        minimum = next_storage_gb(self.storage_gb)
        if minimum > MAX_STORAGE_GB:
            fix = "leaves no room for RDS's 10% step. Use 59578 or less."
            yield Problem("storageGb", self.storage_gb, fix)
        elif self.max_storage_gb < minimum:
            fix = f"must be 10% above storageGb, or RDS refuses it. Set it to {minimum} or more."
            yield Problem("maxStorageGb", self.max_storage_gb, fix)


def usable_password(password: str) -> str:
    # The server puts the password into a URL, and a space comes out of that as a plus.
    if not password or " " in password or not password.isprintable():
        fix = "is empty or has white space, which Temporal cannot send. Choose another password."
        raise Refusal([Problem(PASSWORD_SECRET, NOT_SHOWN, fix)])
    return password


def bundle_url(region: str) -> str | None:
    """Returns the public URL of a region's RDS CAs, if there is one."""
    host = _BUNDLE_HOSTS.get(Account("", region).partition)
    return f"https://{host}/{region}/{region}-bundle.pem" if host else None
