"""Search attributes and archival on the real server. The last three tests change the stack, in order."""

import json
import re
from types import SimpleNamespace
from typing import get_args

import pytest

from components.temporal.archival import READER, WRITER
from components.temporal.namespace_settings import NamespaceSettings
from components.temporal.search_attributes import RESERVED, AttributeType, columns
from components.temporal.status_checks import CHECKS
from tests.live.processes import wait_until
from tests.live.temporal.archive_aws import archive_aws
from tests.live.temporal.node import Node
from tests.unit.components.temporal.plans import EXAMPLE, plan

FULL = {f"{kind}.{n}-x": kind for kind in get_args(AttributeType) for n in range(columns(kind))}
NAMESPACES = {
    "orders": {"searchAttributes": {"CustomerId": "Keyword"}, "archival": True},
    "full": {"searchAttributes": FULL},
    "brief": {"archival": True},
    "brief-unarchived": {},
}
# Without these a workflow takes up to five minutes to be archived, and over an hour to be deleted.
HURRY = ("system.namespaceMinRetentionLocal", "history.retentionTimerJitterDuration")
HURRY += ("history.archivalProcessorArchiveDelay",)


def planned(namespaces=NAMESPACES, cluster="dev"):
    dynamic = {key: [{"value": "1s"}] for key in HURRY}
    return plan(
        EXAMPLE | {"historyShards": 4, "namespaces": namespaces, "dynamicConfig": dynamic}, cluster=cluster
    )


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    with archive_aws(tmp_path_factory.mktemp("aws")) as aws:
        yield aws


@pytest.fixture(scope="module")
def node(tmp_path_factory, postgres, internet, aws):
    postgres.add_user("temporal", "generated1")
    with Node(tmp_path_factory.mktemp("node"), postgres, internet) as node:
        node.s3_url, node.injected, first = aws.url, aws.inject, planned()
        aws.create_bucket(first)
        node.up(first)
        for name in ("brief", "brief-unarchived"):
            node.admin("operator", "namespace", "update", "-n", name, "--retention=1s")
        for name in ("brief", "brief-unarchived"):
            wait_until(lambda name=name: is_deleted(node, close(node, name), 6), "the retention to apply", 30)
        yield node


def read(node, *arguments):
    return json.loads(node.admin(*arguments, "-o", "json"))


def refusal(node, *arguments):
    code, said = node.run_job("admin", "CronJob", ["temporal", *arguments], check=False)
    assert code != 0, said
    return said


def start(node, namespace, *flags):
    started = read(node, "workflow", "start", "-n", namespace, "-t", "idle", "--type", "Idle", *flags)
    run = ["-n", namespace, "-w", started["workflowId"], "-r", started["runId"]]
    return SimpleNamespace(id=started["workflowId"], flags=run)


def close(node, namespace):
    workflow = start(node, namespace, "--input", '"parcel"')
    node.admin("workflow", "terminate", *workflow.flags, "--reason", f"closed {workflow.id}")
    return workflow


def is_deleted(node, workflow, timeout=60):
    rows = f"SELECT count(*) FROM executions WHERE workflow_id = '{workflow.id}'"
    return wait_until(lambda: node.postgres.sql(rows, "temporal") == "0", "the deletion", timeout)


def reason_in_history(node, workflow):
    last = read(node, "workflow", "show", *workflow.flags)["events"][-1]
    return last["workflowExecutionTerminatedEventAttributes"]["reason"]


def found(node, namespace, query, *flags):
    listing = read(node, "workflow", "list", "-n", namespace, "--query", query, *flags)
    return [each["execution"]["workflowId"] for each in listing]


def attributes(node, namespace):
    return read(node, "operator", "search-attribute", "list", "-n", namespace)


def create(namespace, name, kind):
    return "operator", "search-attribute", "create", "-n", namespace, "--name", name, "--type", kind


def advice_on(log):
    return " ".join(each.text for each in CHECKS if re.search(each.symptom, log))


def test_a_search_attribute_finds_its_workflow(node):
    ada, _ = (start(node, "orders", "--search-attribute", f'CustomerId="{name}"') for name in ("ada", "bob"))
    wait_until(lambda: found(node, "orders", "CustomerId = 'bob'"), "the index")
    assert wait_until(lambda: found(node, "orders", "CustomerId = 'ada'"), "the index") == [ada.id]
    unknown = refusal(node, "workflow", "list", "-n", "brief", "--query", "CustomerId = 'ada'")
    assert "CustomerId" in unknown


def test_the_settings_allow_as_many_of_each_type_as_the_server(node):
    assert attributes(node, "full")["customAttributes"].keys() == FULL.keys()
    for kind in get_args(AttributeType):
        said = refusal(node, *create("full", "OneMore", kind))
        assert f"more than {columns(kind)} search attribute of type {kind}" in said
        assert "update searchAttributes to match" in advice_on(said)


def test_the_settings_refuse_the_names_that_the_server_reserves(node):
    for name in [*RESERVED, "TemporalAnything"]:
        assert "reserved" in refusal(node, *create("orders", name, "Keyword"))
    system = attributes(node, "orders")["systemAttributes"]
    assert "WorkflowId" in system
    assert [
        name for name in system if not NamespaceSettings.inspect({"searchAttributes": {name: "Int"}})[1]
    ] == []


def test_the_job_takes_what_exists_removes_nothing_and_fails_only_on_another_type(node):
    node.admin(*create("orders", "ByHand", "Int"))
    for kind, code in ("Int", 0), ("Text", 1):
        orders = {"searchAttributes": {"ByHand": kind}, "archival": True}
        node.apply(planned({"orders": orders, "sorted-later": {"searchAttributes": {f"New{kind}": kind}}}))
        result, log = node.run_job("namespaces", check=False)
        assert result == code, log
    node.apply(planned())
    assert "update searchAttributes to match" in advice_on(log)
    assert attributes(node, "orders")["customAttributes"] == {
        "ByHand": "INDEXED_VALUE_TYPE_INT",
        "CustomerId": "INDEXED_VALUE_TYPE_KEYWORD",
    }
    assert attributes(node, "sorted-later")["customAttributes"].keys() == {"NewInt", "NewText"}


def test_control_after_a_removal_by_hand_the_next_attribute_shows_the_old_values(node):
    workflow = start(node, "full", "--search-attribute", "Int.0-x=42")
    node.admin("operator", "search-attribute", "remove", "-n", "full", "--name", "Int.0-x", "--yes")
    node.admin(*create("full", "Successor", "Int"))
    assert wait_until(lambda: found(node, "full", "Successor = 42"), "the old value") == [workflow.id]
    node.admin("operator", "search-attribute", "remove", "-n", "full", "--name", "Successor", "--yes")


def test_a_closed_workflow_is_read_from_the_archive_once_it_has_left_the_database(node, aws):
    archived, control = close(node, "brief"), close(node, "brief-unarchived")
    assert is_deleted(node, archived)
    assert is_deleted(node, control)
    assert reason_in_history(node, archived) == f"closed {archived.id}"
    assert found(node, "brief", f"WorkflowId = '{archived.id}'", "--archived") == [archived.id]
    assert "not found" in refusal(node, "workflow", "show", *control.flags)

    # Each role may do what it did, and no more.
    assert aws.denied == []
    allowed = set()
    for account, statements in aws.policies:
        allowed |= {(account, name) for name in re.findall(r"s3:\w+", json.dumps(statements))}
    assert allowed - aws.used == {(WRITER, "s3:ListBucket")}  # S3 itself asks for it, to answer 404.
    assert {account for account, _ in aws.used} == {WRITER, READER}

    for key in aws.keys(node.plan):
        if archived.id in key:
            aws.s3.delete_object(Bucket=node.plan.exported["archiveBucket"], Key=key)
    assert "does not exist" in refusal(node, "workflow", "show", *archived.flags)


def test_a_database_that_is_restored_into_another_stack_archives_there(node, aws):
    old, first, second = close(node, "brief"), node.plan, planned(cluster="second-stack")
    assert is_deleted(node, old)
    aws.create_bucket(second)
    node.apply(second)

    # The control: this stack's frontend without the archive Job.
    assert node.roll("internal-frontend")
    off = ["operator", "namespace", "update", "-n", "brief", "--history-archival-state=disabled"]
    assert "archive bucket" in advice_on(refusal(node, *off))
    assert aws.denied[-1] == (READER, "s3:ListBucket", "arn:aws:s3:::temporal-archive-dev")

    rows = "SELECT name, md5(data) FROM namespaces"
    before = set(node.postgres.sql(rows, "temporal").split())
    node.run_job("archive")
    after = set(node.postgres.sql(rows, "temporal").split())
    assert {row.split("|")[0] for row in after - before} == {"brief", "orders"}
    node.run_job("archive")
    assert set(node.postgres.sql(rows, "temporal").split()) == after

    assert node.roll("history")
    node.run_job("namespaces")
    new = wait_until(lambda: close(node, "brief"), "the new history pod")
    assert is_deleted(node, new)
    assert [any(new.id in key for key in aws.keys(each)) for each in (first, second)] == [False, True]
    assert reason_in_history(node, new) == f"closed {new.id}"

    assert "does not exist" in refusal(node, "workflow", "show", *old.flags)
    for key in aws.keys(first):
        source = {"Bucket": first.exported["archiveBucket"], "Key": key}
        aws.s3.copy_object(CopySource=source, Bucket=second.exported["archiveBucket"], Key=key)
    assert reason_in_history(node, old) == f"closed {old.id}"


def test_turning_archival_off_keeps_what_is_archived_readable(node, aws):
    old = close(node, "brief")
    assert is_deleted(node, old)
    on = node.plan
    node.apply(planned({"brief": {}, "orders": {"archival": True}}, "second-stack"))
    node.run_job("namespaces")

    def closes_unarchived():
        new = close(node, "brief")
        return is_deleted(node, new) and not any(new.id in key for key in aws.keys(on))

    wait_until(closes_unarchived, "the history pod to learn of it")
    assert reason_in_history(node, old) == f"closed {old.id}"
    assert "not configured" in refusal(node, "workflow", "list", "-n", "brief", "--archived")


def test_a_stack_with_no_archive_updates_and_cleans_a_namespace_that_has_archival_on(node, aws):
    before = node.plan
    node.apply(planned({"orders": {}}))
    assert node.roll("internal-frontend")
    assert node.roll("history")
    node.run_job("namespaces")
    node.admin("operator", "namespace", "update", "-n", "orders", "--retention=1s")
    config = read(node, "operator", "namespace", "describe", "-n", "orders")["config"]
    assert config["historyArchivalState"] == "ARCHIVAL_STATE_ENABLED"
    keys = aws.keys(before)
    wait_until(lambda: is_deleted(node, close(node, "orders"), 5), "the retention to apply")
    assert aws.keys(before) == keys
