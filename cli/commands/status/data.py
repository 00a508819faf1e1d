"""The databases, and the age of the backups."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from eks_platform_core.status_checks import Backup

from ..aws import Aws, NotFound
from .findings import Check, Fault, Finding, Layer, Seen, Unknown, age, duration
from .state import Resource, State

# In any other state an instance takes no connection, or soon will not.
_SERVING = (
    *("available", "backing-up", "configuring-", "delete-precheck", "maintenance", "modifying"),
    *("resetting-master-credentials", "storage-config-upgrade", "storage-initialization"),
    "storage-optimization",
)
_ADVICE = {
    "stopped": "Start it.",
    "storage-full": "Raise its storage in the stack file, and deploy.",
    "inaccessible-encryption-credentials-recoverable": "Enable its KMS key again, and then start it.",
}
# RDS saves the transaction log every five minutes.
_RESTORE_POINT_AGE = timedelta(hours=1)


def in_aws(state: State, aws: Aws) -> Iterator[Check]:
    # A component also keeps the instances that a restore has replaced, and names the one that serves.
    serving = {resource.urn: resource.outputs.get("identifier") for resource in state.resources}
    for system, instance in state.ours("aws:rds/instance:Instance"):
        if serving.get(instance.parent) in (None, instance.outputs.get("identifier")):
            yield Check(system, "the database", partial(_database, state, aws, system, instance))
    for system, backup in state.declared(Backup):
        yield Check(system, "the backup", partial(_backup, state, aws, system, backup))


def _database(state: State, aws: Aws, system: str, resource: Resource) -> Iterator[Finding]:
    name = resource.outputs["identifier"]
    subject, breaks = f"Database {name}", [(system, Layer.DATABASE)]

    def rds(*arguments: str) -> str:
        return state.aws("rds", *arguments, name)

    try:
        [instance] = aws.call("rds", "describe_db_instances", DBInstanceIdentifier=name)["DBInstances"]
    except NotFound:
        advice = (
            "A refresh and `up` would create an empty database. Restore it from a snapshot or a backup "
            "instead."
        )
        command = rds("describe-db-snapshots", "--db-instance-identifier")
        yield Fault(system, Layer.DATABASE, subject, "does not exist.", advice, command, breaks=breaks)
        return
    yield Seen(system, "database")
    events = rds(
        "describe-events", "--duration", "1440", "--source-type", "db-instance", "--source-identifier"
    )
    if not (status := instance["DBInstanceStatus"]).startswith(_SERVING):
        command = rds("start-db-instance", "--db-instance-identifier") if status == "stopped" else events
        advice = _ADVICE.get(status, "")
        yield Fault(system, Layer.DATABASE, subject, f"is {status}.", advice, command, breaks=breaks)

    if not instance.get("BackupRetentionPeriod"):
        if resource.inputs.get("backupRetentionPeriod"):
            text = "has had its backups turned off."
            yield Fault(system, Layer.BACKUPS, subject, text, command=state.up("--refresh"))
    elif not (restorable := instance.get("LatestRestorableTime")):
        reason = "RDS reports no latest restorable time."
        is_new = resource.created and age(resource.created) < _RESTORE_POINT_AGE
        yield Unknown(system, "the database's backup", reason, fails=not is_new)
    else:
        yield Seen(system, "backup")
        if (lag := age(restorable)) > _RESTORE_POINT_AGE:
            text = f"can be restored only up to {duration(lag)} ago."
            copies = [(system, Layer.BACKUPS)]
            yield Fault(system, Layer.BACKUPS, subject, text, command=events, breaks=copies, needs=breaks)


def _backup(state: State, aws: Aws, system: str, backup: Backup) -> Iterator[Finding]:
    """A listing gives the time, and needs no right to read the object."""
    subject, limit = f"Backup s3://{backup.bucket}/{backup.key}", timedelta(hours=backup.hours)
    [bucket] = [item for item in state.of("aws:s3/bucket:Bucket") if item.id == backup.bucket]
    there = aws.in_region(bucket.outputs.get("region") or state.region)
    try:
        listed = there.every("s3", "list_objects_v2", "Contents", Bucket=backup.bucket, Prefix=backup.key)
    except NotFound:
        yield state.gone(bucket, Layer.BACKUPS, f"Bucket {backup.bucket}")
        return
    yield Seen(system, "backup")
    fault = partial(
        Fault,
        system,
        Layer.BACKUPS,
        subject,
        advice=backup.advice,
        command=backup.command,
        breaks=[(system, Layer.BACKUPS)],
        needs=[(backup.copy_of, Layer.BACKUPS)]
        if backup.copy_of
        else [(system, Layer.PODS), (system, Layer.JOBS)],
    )
    if not (times := [item["LastModified"] for item in listed if item["Key"] == backup.key]):
        is_new = bucket.created and age(bucket.created) <= limit
        yield fault("has not been created yet.", fails=False) if is_new else fault("is missing.")
    elif age(times[0]) > limit:
        yield fault(f"is {duration(age(times[0]))} old, and should be less than {backup.hours} hours old.")
