"""Search attributes and archival: what is refused, what is registered, and what a change says."""

import json

import pytest

from components.base.problems import Refusal
from components.temporal.component import Temporal
from components.temporal.namespace_job import Applied, applied_namespaces
from components.temporal.settings import TemporalSettings
from tests.support.deployed import redeployed
from tests.support.existing import Cleared
from tests.support.verdict import edited

from .plans import EXAMPLE, config_of, plan, pod_template
from .test_changes import EXTERNAL, ON_RDS
from .test_resources import ROLES, workloads
from .test_settings import refusals

ORDERS = "temporal.namespaces.orders"
ATTRIBUTES = f"{ORDERS}.searchAttributes"
ARCHIVING = edited({f"{ORDERS}.archival": True}, ON_RDS)
THREE_INTS = edited({ATTRIBUTES: dict.fromkeys("ABC", "Int")}, ON_RDS)
SECTION = EXAMPLE | {"namespaces": {"orders": {"archival": True}}}


def acknowledged(key, old, new):
    return {"acknowledge": [{"key": key, "old": old, "new": new}]}


@pytest.mark.parametrize(
    ("attributes", "fix"),
    [
        ({"WorkflowId": "Keyword"}, "Temporal's own"),
        ({"TemporalTeam": "Keyword"}, "Rename it"),
        ({"a $(id)": "Keyword"}, "Use letters"),
        ({"--help": "Keyword"}, "Use letters"),
        ({"Customer": "String"}, "KeywordList"),
        (dict.fromkeys("ABCD", "Text"), "has 4 of type Text, and PostgreSQL has 3"),
        (dict.fromkeys("ABCDEFGHIJK", "Keyword"), "has 11 of type Keyword"),
    ],
)
def test_an_attribute_that_the_job_could_not_add_is_refused(attributes, fix):
    (found,) = refusals(EXAMPLE | {"namespaces": {"orders": {"searchAttributes": attributes}}})
    assert found.startswith("namespaces.orders.searchAttributes")
    assert fix in found


def test_dynamic_config_may_not_switch_a_stated_archival_off():
    def dynamic(value):
        return {"dynamicConfig": {"system.HistoryArchivalState": [{"value": value}]}}

    assert "would let orders delete workflows unarchived" in refusals(SECTION | dynamic("paused"))[0]
    assert TemporalSettings.parse(SECTION | dynamic("enabled")).needs().pod_identity
    assert not TemporalSettings.parse(EXAMPLE | dynamic("paused")).needs().pod_identity


def test_the_guard_reads_back_what_the_job_was_given_and_the_script_holds_none_of_it():
    namespaces = {
        "orders": {"retention": "2d", "searchAttributes": {"b-1": "Int", "A": "Text"}},
        "orders-eu": {"archival": True},
    }
    container, plain = (
        pod_template(plan(EXAMPLE | changes).one("Job", "namespaces"))["spec"]["containers"][0]
        for changes in ({"namespaces": namespaces}, {})
    )
    assert applied_namespaces(container) == {
        "orders": Applied(48, False, {"A": "Text", "b-1": "Int"}),
        "orders-eu": Applied(None, True, {}),
    }
    assert container["command"][:3] == plain["command"][:3]


def test_the_guard_reads_the_last_releases_job():
    command = ["sh", "-euc", "its script", "namespaces", "orders", "168h"]
    container = {"command": command, "env": [{"name": "HOME", "value": "/home/temporal"}]}
    assert applied_namespaces(container) == {"orders": Applied(168, False, {})}


def test_a_removed_attribute_stays_and_that_is_said():
    warned = redeployed(THREE_INTS, {f"{ATTRIBUTES}.A": None}).accepted().warned
    assert f"{ATTRIBUTES}.A: has left the list, and stays in Temporal with its values" in warned
    assert "searchAttributes" not in redeployed(THREE_INTS, {f"{ATTRIBUTES}.D": "Text"}).accepted().warned


@pytest.mark.parametrize(
    ("edits", "change", "fix"),
    [
        ({"A": "Text"}, (f"{ATTRIBUTES}.A", "Int", "Text"), "Use a new name"),
        ({"A": None, "D": "Int"}, (ATTRIBUTES, "3 of Int", "4"), "as Temporal keeps A"),
    ],
)
def test_a_change_that_needs_a_removal_by_hand_needs_an_acknowledgement(edits, change, fix):
    edits = {f"{ATTRIBUTES}.{name}": kind for name, kind in edits.items()}
    redeployed(THREE_INTS, edits).refused("{}: from {} to {}".format(*change), fix, "(1 problem)")
    redeployed(THREE_INTS, edits | acknowledged(*change)).accepted()


def test_only_history_may_write_and_only_the_frontends_may_read():
    registered = plan(SECTION)
    rights = {}
    for association in registered.of("PodIdentityAssociation"):
        statements = json.loads(registered.one("RolePolicy", association.name).inputs["policy"])["Statement"]
        rights[association.inputs["serviceAccount"]] = [each["Action"] for each in statements]
        assert statements[-1]["Resource"] == registered.one("Key", "archive").outputs["arn"]
    accounts = {name: each["spec"]["serviceAccountName"] for name, each in workloads(registered).items()}
    reads = ["s3:ListBucket", ["s3:GetObject"], "kms:Decrypt"]
    assert {name: rights[account] for name, account in accounts.items() if account in rights} == {
        "history": ["s3:ListBucket", ["s3:GetObject", "s3:PutObject"], "kms:GenerateDataKey"],
        "frontend": reads,
        "internal-frontend": reads,
    }
    assert {each.inputs["metadata"]["name"] for each in registered.of("ServiceAccount")} == {
        *accounts.values()
    }


def test_the_servers_wait_for_their_roles_and_for_the_archive_job():
    registered = plan(SECTION)
    job = registered.one("Job", "archive")
    first = [*registered.of("PodIdentityAssociation"), registered.one("Job", "schema")]
    assert {each.urn for each in first} <= registered.waits_for(job)
    assert all(job.urn in registered.waits_for(registered.one("Deployment", f"temporal-{r}")) for r in ROLES)


@pytest.mark.parametrize("protected", [True, False])
def test_the_bucket_outlives_the_stack_and_lets_nothing_expire(protected):
    registered = plan(SECTION, protected=protected)
    bucket = registered.one("Bucket")
    assert (bucket.request.retainOnDelete, bucket.inputs["forceDestroy"]) == (True, False)
    assert "xpiration" not in json.dumps(registered.one("BucketLifecycleConfiguration").inputs)


def test_without_archival_there_is_no_archive():
    registered = plan()
    assert not [each for each in registered if "archive" in each.urn.lower()]
    assert "archival" not in config_of(registered, "history")


def test_a_component_of_ones_own_needs_an_archive():
    with pytest.raises(Refusal, match="archive: is needed for `archival`"):
        Temporal("mine", TemporalSettings.parse(SECTION), database_host="db", database_password="hunter2")


@pytest.mark.parametrize("value", [False, None])
def test_turning_archival_off_is_acknowledged_and_keeps_the_archive(value):
    key = f"{ORDERS}.archival"
    redeployed(ARCHIVING, {key: value}).refused(f"{key}: from true to false", "stay in the bucket")
    after = redeployed(ARCHIVING, {key: value} | acknowledged(key, "true", "false")).accepted().plan
    before = redeployed(ARCHIVING, {}).accepted().plan
    inputs = {each.urn: each.inputs for each in before}
    assert [each.name for each in after if each.inputs != inputs.pop(each.urn)] == ["temporal-namespaces"]
    assert inputs == {}


def test_a_namespace_that_leaves_the_list_goes_on_archiving():
    after = redeployed(ARCHIVING, {ORDERS: None}).accepted()
    assert "It goes on archiving" in after.warned
    assert after.plan.of("Bucket", "archive")


def test_a_database_from_elsewhere_is_told_once_that_its_archive_moves():
    said, moved_in = "at this stack's new bucket", edited({f"{ORDERS}.archival": True}, EXTERNAL)
    assert said in Cleared(moved_in).accepted().warned
    assert said not in redeployed(moved_in, {}).accepted().warned
    assert said not in Cleared(ARCHIVING).accepted().warned
