"""The copies in a second region, through the changes that a stack sees."""

from unittest.mock import patch

import pytest

from cli.offline.standins.aws import Aws
from tests.support.engine import acknowledgements
from tests.support.stacks import minimal
from tests.support.verdict import edited

REPLICATION = "InstanceAutomatedBackupsReplication"
START = minimal(publicAccessCidrs=["203.0.113.0/24"], nodeGroups={"default": {"minSize": 3}}) | {
    "deletionProtection": False,
    "temporal": {"historyShards": 4, "frontend": {"enabled": False}},
    "consul": {"backup": {}},
}
COPIED = START | {"backups": {"copyTo": "eu-central-1"}}


def steps_of_the_replication(run):
    ops = [step.op for step in run.steps if step.type.endswith(REPLICATION)]
    return [op for op in ops if op != "replace"]


@pytest.mark.slow
def test_the_copies_come_follow_the_database_and_outlive_the_stack(project):
    stack = project(config=START)
    stack.up().succeeded()

    stack.config = COPIED
    disabled = {"Regions": [{"RegionName": "eu-central-1", "OptInStatus": "not-opted-in"}]}
    stack.preview(commands={"ec2 describe-regions": disabled}).refused("backups.copyTo", "enable-region")
    assert stack.up(targets=["**aws:eks/cluster:Cluster**"]).succeeded().changes == []
    assert {each.op for each in stack.preview(unknown=True).succeeded().changes} == {"create"}
    stack.up().succeeded()
    assert stack.preview().succeeded().changes == []
    first = stack.outputs()["backups"]
    assert first["databaseArn"].startswith("arn:aws:rds:eu-central-1:111122223333:auto-backup:")
    assert first["consulBucket"].startswith("consul-snapshots-copy-")

    stack.config = edited({"temporal.database": {"backupRetentionDays": 21}}, COPIED)
    assert steps_of_the_replication(stack.preview().succeeded()) == ["delete-replaced", "create-replacement"]

    stack.config = edited({"temporal.database": {"restoreFrom": "yesterday"}}, COPIED)
    stack.config["acknowledge"] = acknowledgements(stack.preview().refused())
    restored = stack.up().succeeded()
    assert steps_of_the_replication(restored) == ["create-replacement", "delete-replaced"]
    outputs = stack.outputs()
    assert (
        restored.one(REPLICATION)
        .inputs["sourceDbInstanceArn"]
        .endswith(f":db:{outputs['temporal']['database']['identifier']}")
    )
    assert outputs["backups"]["databaseArn"] != first["databaseArn"]
    assert restored.one("Key", "backups-database").op == "same"

    deployed = edited({"acknowledge": None}, stack.config)
    for edit in {"backups": None}, {"backups.copyTo": "eu-north-1"}:
        stack.config = edited(edit, deployed)
        stack.preview().refused(
            "Existing copies stay in that region until their retention ends", "acknowledge"
        )

    there = {each["urn"] for each in stack.state() if each.get("inputs", {}).get("region") == "eu-central-1"}
    with patch.object(Aws, "Delete", autospec=True, side_effect=Aws.Delete) as delete:
        stack.destroy().succeeded()
    deleted = {call.args[1].urn for call in delete.call_args_list}
    assert len(there) == 9
    assert [REPLICATION in urn for urn in there & deleted] == [True]
