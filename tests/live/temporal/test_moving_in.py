"""docs/guides/move-in.md, with its own stack file and its own commands. One story, in order."""

import asyncio
import json
import os
import re
import subprocess
from datetime import timedelta

import pytest
import yaml
from temporalio.client import Schedule, ScheduleActionStartWorkflow, ScheduleIntervalSpec, ScheduleSpec
from temporalio.common import SearchAttributeKey, SearchAttributePair, TypedSearchAttributes

from eks_platform_core.keys import merged
from tests.live.processes import wait_until
from tests.live.temporal.advice import advice_for
from tests.live.temporal.clients import frontend
from tests.live.temporal.databases import refusal, wait_for_silence
from tests.live.temporal.node import Node
from tests.live.temporal.upstream import Upstream
from tests.live.temporal.waiting import QUEUE, OnActivity, OnSignal, OnTimer, as_application, finish, start
from tests.live.tools import tool
from tests.support import manual
from tests.unit.components.temporal.plans import plan

PAGE = "guides/move-in.md"
PASSWORD, NAMES = "their-password", ("workflows", "workflows_search")
CUSTOMER = TypedSearchAttributes([SearchAttributePair(SearchAttributeKey.for_keyword("Customer"), "ada")])
EVERY_SECOND = Schedule(
    ScheduleActionStartWorkflow(OnSignal.run, id="tick", task_queue=QUEUE, run_timeout=timedelta(seconds=1)),
    ScheduleSpec(intervals=[ScheduleIntervalSpec(timedelta(seconds=2))]),
)


SECTION = yaml.safe_load(manual.block(PAGE, "yaml", "external:"))["eks-platform:temporal"]


@pytest.fixture(scope="module")
def planned(tmp_path_factory, postgres):
    ca_file = str(postgres.ca.write(tmp_path_factory.mktemp("database-ca")) / "ca.crt")
    section = merged(SECTION, {"database": {"caFile": ca_file}})
    return lambda **edits: plan(merged(section, edits), secrets={"temporalDatabasePassword": PASSWORD})


@pytest.fixture(scope="module")
def old(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("upstream")
    with Upstream(
        folder, postgres, user="workflows", password=PASSWORD, names=NAMES, shards=128, cluster="east"
    ) as server:
        server.create_databases()
        server.up()
        for name, retention in (("orders", "90d"), ("unlisted", "5d")):
            server.admin("operator", "namespace", "create", "-n", name, "--retention", retention)
        attribute = ["search-attribute", "create", "-n", "orders", "--name=Customer", "--type=Keyword"]
        wait_until(lambda: server.admin("operator", *attribute), "the search attribute")
        query = ["workflow", "count", "-n", "orders", "--query=Customer = 'ada'"]
        wait_until(lambda: server.admin(*query), "the frontend to know it")
        yield server


@pytest.fixture(scope="module")
def node(tmp_path_factory, postgres, internet):
    with Node(tmp_path_factory.mktemp("node"), postgres, internet) as node:
        yield node


def application(node):
    return frontend(node, token=node.internet.token(aud="temporal", permissions=["orders:write"]))


def external(**keys):
    return {"database": {"external": keys}}


def test_the_first_step_reads_what_the_stack_file_needs(old):
    commands = re.findall(r"^temporal (.*?) *#", manual.block(PAGE, "sh", "cluster describe"), re.MULTILINE)
    words = {word for command in commands for word in old.admin(*command.split()).split()}
    assert {"east", "128", "2160h0m0s", "ServerVersion", "ClusterName", "HistoryShardCount"} <= words


def test_the_job_refuses_while_the_old_servers_run(old, node, planned):
    node.apply(planned())
    code, output = node.run_job("schema", check=False)
    assert (code, f"use it, from {old.ip}. Stop them" in output.splitlines()[-1]) == (1, True), output
    assert "UpdateSchemaTask" not in output


def test_workflows_are_running_when_the_old_servers_stop(old, postgres):
    async def begin(client):
        await client.create_schedule("ticks", EVERY_SECOND)
        for name in ("there", "back", "copied"):
            await start(client, OnSignal, name, search_attributes=CUSTOMER if name == "there" else None)
        await start(client, OnTimer, "timer")
        await start(client, OnActivity, "activity")
        handles = [client.get_workflow_handle(name) for name in ("timer", "activity")]
        while not any(
            each.HasField("last_started_time")
            for each in (await handles[1].describe()).raw_description.pending_activities
        ):
            await asyncio.sleep(0.1)
        statuses = [(await handle.describe()).status.name for handle in handles]
        old.down()
        return statuses

    assert as_application(old.caller, begin) == ["RUNNING", "RUNNING"]
    wait_for_silence(postgres, NAMES[0])


@pytest.mark.parametrize(
    ("edits", "fix"),
    [
        ({"clusterName": "active"}, "Set temporal.clusterName to east."),
        (
            {"historyShards": 512},
            "It has 128 history shards, which cannot change. Set temporal.historyShards",
        ),
        (external(name="temporal"), "no database temporal. Correct temporal.database.external.name."),
        (external(name="postgres"), "the main one has none. Correct temporal.database.external.name,"),
        (external(name=NAMES[1], visibilityName=NAMES[0]), "external.name names a visibility database"),
        (external(visibilityName="postgres"), "postgres is not its visibility database. Correct temporal."),
        (
            external(visibilityName="typo", createDatabases=True),
            "no database typo. Correct temporal.database.external.visibilityName.",
        ),
    ],
)
def test_a_wrong_stack_file_is_refused_and_changes_nothing(old, node, planned, edits, fix):
    said = refusal(node, planned(**edits), (*NAMES, "postgres"))
    assert fix in said
    assert "does not match the stack file" in advice_for(said)


def test_they_complete_on_our_servers(old, node, planned):
    node.up(planned())

    async def go_on(client):
        schedule = client.get_schedule_handle("ticks")
        ticks = (await schedule.describe()).info.num_actions
        assert [each.id async for each in client.list_workflows("Customer = 'ada'")] == ["there"]
        assert await finish(client, "there") == "done"
        assert await client.get_workflow_handle("timer").result() == "rang"
        assert await client.get_workflow_handle("activity").result() > 1
        while (await schedule.describe()).info.num_actions == ticks:
            await asyncio.sleep(0.5)
        await schedule.delete()
        await start(client, OnSignal, "ours")

    as_application(application(node), go_on)


@pytest.mark.parametrize(("namespace", "days"), [("orders", 90), ("unlisted", 5)])
def test_a_namespace_keeps_its_retention(node, namespace, days):
    described = json.loads(node.admin("operator", "namespace", "describe", "-n", namespace, "-o", "json"))
    assert described["config"]["workflowExecutionRetentionTtl"] == f"{days * 86400}s"


def test_the_job_runs_again_beside_our_own_servers(node, planned, postgres):
    """A wrong count passes too: the guard would not let a stack that is deployed with one correct it."""
    ours = f"SELECT count(*) FROM cluster_membership WHERE rpc_address = '{node.pods['history'].ip}'"
    assert postgres.sql(ours, NAMES[0]) == "1"
    for edits in ({}, {"historyShards": 512}):
        node.apply(planned(**edits))
        node.run_job("schema")


def test_a_copy_runs_under_the_names_of_the_stacks_instance(node, postgres, tmp_path):
    node.__exit__()
    postgres.add_user("temporal", "generated1")
    (tmp_path / ".pgpass").write_text(f"*:*:*:workflows:{PASSWORD}\n*:*:*:temporal:generated1\n")
    (tmp_path / ".pgpass").chmod(0o600)
    env = {
        "PATH": os.pathsep.join([str(tool("psql").parent), os.defpath]),
        "HOME": str(tmp_path),
        "FROM": f"postgresql://workflows@127.0.0.1:{postgres.port}",
        "TO": f"postgresql://temporal@127.0.0.1:{postgres.port}",
    }
    subprocess.run(
        ["sh", "-c", manual.block(PAGE, "sh", "pg_dump")], env=env, cwd=tmp_path, check=True, timeout=120
    )
    wait_for_silence(postgres, "temporal")
    node.up(plan(SECTION | {"database": {"restoreFrom": "temporal-moved"}}))

    async def go_on(client):
        assert [each.id async for each in client.list_workflows("Customer = 'ada'")] == ["there"]
        return await finish(client, "copied")

    assert as_application(application(node), go_on) == "done"


def test_the_way_back(old):
    old.up()

    async def go_on(client):
        return [await finish(client, name) for name in ("back", "ours")]

    assert as_application(old.caller, go_on) == ["done", "done"]
