"""The copy of a database's backups in a second region."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial

from eks_platform_core.keys import at

from ..aws import Aws, NotFound
from .findings import Check, Fault, Finding, Layer, Seen, age, duration
from .state import Resource, State

_REPLICATION = "aws:rds/instanceAutomatedBackupsReplication:InstanceAutomatedBackupsReplication"
# AWS expects a lag of up to half an hour.
_MAX_AGE = timedelta(hours=1)


def in_aws(state: State, aws: Aws) -> Iterator[Check]:
    for system, replication in state.ours(_REPLICATION):
        yield Check(
            system, "the database's backup replication", partial(_copy, state, aws, system, replication)
        )


def _copy(state: State, aws: Aws, system: str, resource: Resource) -> Iterator[Finding]:
    region, source = resource.outputs["region"], resource.outputs["sourceDbInstanceArn"]
    subject = f"The backup replication of {source.rpartition(':')[2]} to {region}"
    gone = state.gone(resource, Layer.BACKUPS, subject)
    try:
        copies = aws.in_region(region).every(
            "rds",
            "describe_db_instance_automated_backups",
            "DBInstanceAutomatedBackups",
            DBInstanceAutomatedBackupsArn=resource.id,
        )
    except NotFound:
        copies = []
    if not copies:
        yield gone
        return
    yield Seen(system, "backup")
    instances = state.ours("aws:rds/instance:Instance")
    owners = [owner for owner, instance in instances if instance.outputs.get("arn") == source]
    fault = partial(
        Fault,
        system,
        Layer.BACKUPS,
        subject,
        advice="Check that the KMS keys of the database and of the replicated backups are enabled, and read "
        "the RDS events.",
        command=state.aws("rds", "describe-events", "--duration", "1440", "--source-type", "db-instance"),
        needs=[(owner, layer) for owner in owners for layer in (Layer.DATABASE, Layer.BACKUPS)],
    )
    if copies[0]["Status"].lower() == "retained":  # The provider takes that for deleted.
        advice = (
            "RDS stops replicating when the KMS key in either region is disabled, so check both. "
            f"{gone.advice}"
        )
        yield replace(gone, text="has been stopped.", advice=advice)
    elif not (latest := at(copies[0], "RestoreWindow.LatestTime")):
        yield fault(
            "has no restorable backup yet.", fails=not resource.created or age(resource.created) > _MAX_AGE
        )
    elif age(latest) > _MAX_AGE:
        yield fault(f"can be restored only up to {duration(age(latest))} ago.")
