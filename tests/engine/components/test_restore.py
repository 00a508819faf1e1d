"""A restore on the real engine: one run, under deletion protection, that deletes nothing of AWS's."""

from datetime import UTC, datetime, timedelta

import pytest

from cli.project.project import Project
from components import versions
from components.temporal.database_settings import in_utc
from tests.support.engine import CHECKOUT, acknowledgements
from tests.support.release import LAST_RELEASE, released
from tests.support.stacks import minimal

INSTANCE = "rds/instance:Instance"
AN_HOUR_AGO, YESTERDAY = (in_utc(datetime.now(UTC) - timedelta(hours=hours)) for hours in (1, 24))
COPY = "arn:aws:rds:eu-central-1:111122223333:auto-backup:ab-l2ijcexjp7xq7hoj4siexample"
ROLES = 5


def config(**database):
    temporal = {"frontend": {"clientCertificates": {}}, "namespaces": {"orders": {}}, "database": database}
    return minimal(publicAccessCidrs=["203.0.113.0/24"]) | {"temporal": temporal}


def acknowledged(stack, **database):
    """Sets the database's section, and adds the one acknowledgement that the refusal offers."""
    stack.config["temporal"]["database"] = database
    stack.config["acknowledge"] = []
    stack.config["acknowledge"] = acknowledgements(stack.preview().refused("(1 problem)"))
    assert len(stack.config["acknowledge"]) == 1
    return stack


def instances(stack):
    return {r["outputs"]["identifier"]: r for r in stack.state() if r["type"].endswith(INSTANCE)}


def serving(stack):
    """The identifier of the instance that all servers are on."""
    servers = [r for r in stack.state() if r["type"].endswith(":Deployment")]
    assert len(servers) == ROLES
    assert not any(server.get("pendingReplacement") for server in servers)
    pods = [server["inputs"]["spec"]["template"]["spec"] for server in servers]
    (host,) = {e["value"] for pod in pods for e in pod["containers"][0]["env"] if e["name"] == "SQL_HOST"}
    return host.partition(".")[0]


def assert_restored_in_one_run(run):
    in_aws = [each for each in run.changes if each.type.startswith("aws:")]
    assert {each.op for each in in_aws} == {"create"}
    assert sorted(each.type.rpartition(":")[2] for each in in_aws) == [
        "Instance",
        "LogGroup",
        "LogGroup",
        "ParameterGroup",
    ]
    assert all(each.protect and each.inputs["deletionProtection"] for each in run.of(INSTANCE))
    servers = [step.op for step in run.steps if step.type.endswith(":Deployment") and step.op != "replace"]
    assert servers == ["delete-replaced"] * ROLES + ["create-replacement"] * ROLES


@pytest.mark.slow
def test_a_protected_database_is_restored_in_one_run(project):
    stack = project(config=config())
    stack.up().succeeded()
    first = serving(stack)

    run = acknowledged(stack, restoreTo=AN_HOUR_AGO).up().succeeded()

    assert_restored_in_one_run(run)
    assert instances(stack)[serving(stack)]["inputs"]["restoreToPointInTime"] == {
        "restoreTime": AN_HOUR_AGO,
        "sourceDbiResourceId": f"db-{first}",
    }
    assert stack.outputs()["temporal"]["database"]["identifier"] == serving(stack) != first
    del stack.config["acknowledge"]
    again = stack.preview().succeeded()
    assert again.changes == []
    assert any(f"{first} and its logs are kept" in warning for warning in again.warnings)


@pytest.mark.slow
def test_a_second_restore_an_upgrade_and_the_removal_of_what_was_replaced(project):
    stack = project(stack="prod")
    stack.config["cluster"]["publicAccessCidrs"] = ["203.0.113.0/24"]
    stack.up().succeeded()
    first = serving(stack)
    plan = acknowledged(stack, restoreFrom="last-night").preview(pack=True, unknown=True).succeeded()
    assert sorted(each.op for each in plan.of(INSTANCE)) == ["create", "same"]
    assert plan.one("InstanceAutomatedBackupsReplication").op == "replace"
    stack.up().succeeded()
    second = serving(stack)
    assert "engineVersion" not in instances(stack)[second]["inputs"]

    del stack.config["acknowledge"]
    stack.config["temporal"]["database"] = {}
    assert stack.preview().succeeded().changes == []

    # Those that were replaced keep their version, their parameters and their password.
    stack.config["temporal"]["database"] = {"postgresVersion": "18", "passwordGeneration": 2}
    changed = [each for each in stack.up().succeeded().changes if ":rds/" in each.type]
    assert sorted(each.op for each in changed if "restored" in each.name) == ["replace", "update"]
    assert len(changed) == 2
    assert instances(stack)[second]["inputs"]["engineVersion"] == "18"

    acknowledged(stack, postgresVersion="18", restoreTo=YESTERDAY).up().succeeded()
    third = serving(stack)
    assert set(instances(stack)) == {first, second, third}

    stack.config["temporal"]["database"]["removeReplaced"] = [third]
    stack.preview().refused("is the database that Temporal runs on")
    run = acknowledged(stack, postgresVersion="18", removeReplaced=[first]).up(pack=True).succeeded()
    assert [(each.op, each.name) for each in run.changes] == [("update", "temporal")]
    assert {name for name, each in instances(stack).items() if each.get("protect")} == {second, third}
    run = stack.up(pack=True).succeeded()
    assert sorted((each.op, each.name) for each in run.changes) == [
        *[("delete", "temporal")] * 3,
        ("delete", "temporal-postgresql"),
        ("delete", "temporal-upgrade"),
    ]
    assert stack.preview().succeeded().changes == []
    assert (set(instances(stack)), serving(stack)) == ({second, third}, third)
    # Its automated backups are still there to restore from.
    (database,) = (each for each in stack.state() if each["type"].endswith(":Database"))
    assert set(database["outputs"]["served"]) == {first, second}


@pytest.mark.slow
def test_a_restore_that_fails_can_be_dropped_or_finished(project):
    stack = project(config=config() | {"backups": {"copyTo": "eu-central-1"}})
    stack.up().succeeded()
    first = serving(stack)
    plan = acknowledged(stack, restoreTo=AN_HOUR_AGO).preview().succeeded()
    restored = plan.one(INSTANCE, "restored").urn

    for failing in restored, ":Job::temporal-schema":
        assert stack.up(fail=failing).exit_code
        assert serving(stack) == first
        stack.config["temporal"]["database"] = {}
        dropped = stack.preview().succeeded()
        assert {each.op for each in dropped.of("Deployment")} == {"same"}
        assert dropped.one("InstanceAutomatedBackupsReplication").op == "same"
        stack.config["temporal"]["database"] = {"restoreTo": AN_HOUR_AGO}

    assert stack.up(fail=":Deployment::temporal-worker").exit_code
    (second,) = instances(stack).keys() - {first}
    # A further restore fails and is dropped. Temporal stays where its servers have begun to write.
    assert acknowledged(stack, restoreTo=YESTERDAY).up(fail=":Job::temporal-schema").exit_code
    stack.config["temporal"]["database"] = {}
    assert stack.preview().succeeded().one("Secret", "temporal-database").op == "same"
    stack.config["temporal"]["database"] = {"restoreTo": AN_HOUR_AGO}
    stack.up().succeeded()
    assert serving(stack) == second
    assert stack.preview().succeeded().changes == []


@pytest.mark.slow
def test_the_last_releases_stack_is_restored_by_the_run_that_upgrades_it(project, tmp_path):
    stack = project(source=released(tmp_path, LAST_RELEASE), config=config())
    stack.up().succeeded()
    stack.offline.load(Project.at(CHECKOUT))
    stack.folder = stack.offline.folder

    run = acknowledged(stack, restoreTo=AN_HOUR_AGO).up().succeeded()

    assert sorted(each.op for each in run.of(INSTANCE)) == ["create", "same"]
    servers = [step.op for step in run.steps if step.type.endswith(":Deployment") and step.op != "replace"]
    assert servers == ["delete-replaced"] * ROLES + ["create-replacement"] * ROLES


@pytest.mark.slow
def test_the_exemptions_of_a_database_hold_for_the_one_that_is_restored(project):
    stack = project()
    stack.up().succeeded()
    database = stack.config["temporal"]["database"] | {"restoreTo": AN_HOUR_AGO}
    plan = acknowledged(stack, **database).preview(pack=True).succeeded()
    assert plan.one(INSTANCE, "restored").inputs["multiAz"] is False


OWN_DATABASE = """\
from components import Database, DatabaseSettings

Database(
    "orders", DatabaseSettings(restore_from="{copy}", restore_to="{time}"), cluster_name="shop",
    vpc_id="vpc-01", subnet_ids=["a", "b"], client_security_group_id="sg-01", deletion_protection=False,
)
"""


@pytest.mark.slow
def test_a_users_own_database_is_replaced_for_another_time_in_a_copy(project):
    stack = project(OWN_DATABASE.format(copy=COPY, time=YESTERDAY))
    stack.up().succeeded()
    stack.write("__main__.py", OWN_DATABASE.format(copy=COPY, time=AN_HOUR_AGO))
    assert stack.preview().succeeded().one(INSTANCE).op == "replace"


@pytest.mark.slow
def test_a_new_stack_starts_from_the_copy_and_asks_only_its_own_region(project):
    stack = project(config=config(restoreFrom=COPY) | {"aws:region": "eu-central-1"})
    stack.config["temporal"]["version"] = versions.TEMPORAL

    run = stack.up().succeeded()

    assert run.one(INSTANCE).inputs["restoreToPointInTime"] == {
        "sourceDbInstanceAutomatedBackupsArn": COPY,
        "useLatestRestorableTime": True,
    }
    assert "eu-west-1" not in str(stack.state())
    # The copy ends with its retention, and the setting may stay.
    gone = {"rds describe-db-instance-automated-backups --db-instance-automated-backups-arn": "NotFound"}
    assert stack.preview(commands=gone).succeeded().changes == []
