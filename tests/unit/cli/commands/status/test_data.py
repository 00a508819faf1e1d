from datetime import UTC, datetime, timedelta

import pytest

from cli.commands.aws import NotFound
from cli.commands.status import data, database_copy
from cli.commands.status.diagnosis import diagnose
from cli.commands.status.findings import Fault
from eks_platform_core.status_checks import Backup

from .world import Canned, declaring, resource, state

INSTANCE = "aws:rds/instance:Instance"
REPLICATION = "aws:rds/instanceAutomatedBackupsReplication:InstanceAutomatedBackupsReplication"


def ago(**span):
    return (datetime.now(UTC) - timedelta(**span)).isoformat()


class Account(Canned):
    def in_region(self, region):
        return self

    def every(self, service, operation, key, **arguments):
        if (answer := self.answers[operation]) is None:
            raise NotFound(operation)
        return answer

    def call(self, service, operation, DBInstanceIdentifier):
        instance = {"BackupRetentionPeriod": 7, "LatestRestorableTime": ago(minutes=5)}
        return {"DBInstances": [instance | {"DBInstanceStatus": self.answers[DBInstanceIdentifier]}]}


def faults(deployed, aws):
    checks = [*data.in_aws(deployed, aws), *database_copy.in_aws(deployed, aws)]
    return [finding for check in checks for finding in check.run() if isinstance(finding, Fault)]


def replication(created):
    outputs = {"region": "eu-central-1", "sourceDbInstanceArn": "db:one"}
    return resource("backups", REPLICATION, "copy", **outputs) | {"created": created}


@pytest.mark.parametrize(
    ("outputs", "stopped"),
    [({"identifier": "new"}, []), ({"identifier": "old"}, ["Database old"]), ({}, ["Database old"])],
    ids=["replaced", "serving", "not said"],
)
def test_an_instance_that_a_restore_replaced_may_be_stopped(outputs, stopped):
    component = resource("temporal", "eks-platform:temporal:Database", **outputs)
    instances = [
        resource("temporal", INSTANCE, name, identifier=name) | {"parent": component["urn"]}
        for name in ("old", "new")
    ]
    found = faults(state(component, *instances), Account(old="stopped", new="available"))
    assert [fault.subject for fault in found] == stopped


@pytest.mark.parametrize(
    ("copies", "minutes", "expected"),
    [
        ([{"Status": "Replicating", "RestoreWindow": {"LatestTime": ago(minutes=30)}}], 90, []),
        ([{"Status": "pending", "RestoreWindow": {}}], 10, [("has no restorable backup yet.", False)]),
        ([{"Status": "pending"}], 90, [("has no restorable backup yet.", True)]),
        ([{"Status": "Retained"}], 10, [("has been stopped.", True)]),
        (None, 10, [("was deleted outside Pulumi.", True)]),
    ],
)
def test_the_databases_copy(copies, minutes, expected):
    aws = Account(describe_db_instance_automated_backups=copies)
    found = faults(state(replication(ago(minutes=minutes))), aws)
    assert [(fault.text, fault.fails) for fault in found] == expected


def test_a_stopped_database_explains_its_old_copy():
    instance = resource("temporal", INSTANCE, "one", identifier="one", arn="db:one")
    old = [{"Status": "replicating", "RestoreWindow": {"LatestTime": ago(days=1)}}]
    aws = Account(one="stopped", describe_db_instance_automated_backups=old)
    [cause] = diagnose(faults(state(instance, replication(ago(days=9))), aws), []).causes
    assert (cause.first.system, [effect.system for effect in cause.effects]) == ("temporal", ["backups"])


@pytest.mark.parametrize(
    ("hours", "expected"), [(7, ("has not been created yet.", False)), (9, ("is missing.", True))]
)
def test_an_empty_bucket_is_a_fault_once_a_snapshot_is_due(hours, expected):
    bucket = resource("backups", "aws:s3/bucket:Bucket", "copy") | {"created": ago(hours=hours)}
    check = declaring("backups", Backup("copy", "consul.snap", 8, "", copy_of="consul"))
    [fault] = faults(state(bucket, check), Account(list_objects_v2=[]))
    assert (fault.text, fault.fails) == expected
