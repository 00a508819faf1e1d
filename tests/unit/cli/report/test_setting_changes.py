"""A change of the stack file, as a reviewer reads it."""

import json

import pytest

from cli.offline.outcome import Outcome, Resource
from cli.project.stack_file import StackFile
from cli.report.json_format import as_json
from cli.report.markdown_format import as_markdown
from cli.report.report import Report
from cli.report.text_format import as_text
from components.base.problems import Problem
from tests.support.messages import EXPLANATIONS, refused
from tests.support.stacks import config_of, plan
from tests.support.verdict import edited

NODES, DATABASE = "aws:eks/nodeGroup:NodeGroup", "aws:rds/instance:Instance"


def as_read(config):
    qualified = {key if ":" in key else f"eks-platform:{key}": each for key, each in config.items()}
    return StackFile.parse(json.dumps({"config": qualified})).config


def report_of(new, old=None, steps=(), errors=(), messages=EXPLANATIONS):
    base = edited(old or {})
    outcome = Outcome(len(errors), steps=list(steps), errors=list(errors), messages=messages)
    return Report("dev", "main", outcome, config=as_read(edited(new, base)), base_config=as_read(base))


def said(*arguments, **options):
    found = report_of(*arguments, **options).settings
    return [" ! ".join([f"{edit.name}: {edit.old} -> {edit.new}", *effects]) for edit, effects in found]


def step(type, name, op, old, new, system):
    urn = f"urn:pulumi:dev::p::{system}:Top${type}::{name}"
    return Resource(urn, type, name, op, inputs=new, old_inputs=old)


@pytest.mark.parametrize(
    ("new", "lines"),
    [
        ({}, []),
        ({"consul.servers": 3, "cluster.nodeGroups": None, "cluster.privateAccess": None}, []),
        ({"consul.servers": 5}, ["consul.servers: 3 (the default) -> 5"]),
        ({"temporal.database.multiAz": None}, ["temporal.database.multiAz: false -> true (the default)"]),
        ({"cluster.autoscaler": {}}, ["cluster.autoscaler: unset -> added"]),
        ({"consul": None}, ["consul: present -> removed ! removes Consul and what it holds"]),
        ({"alarms": {}}, ["alarms: unset -> added"]),
        (
            {"cluster.nodeGroups.default.taints": [{"key": "a", "effect": "PreferNoSchedule"}]},
            [
                "cluster.nodeGroups.default.taints.a: unset -> added",
                "cluster.nodeGroups.default.taints.a.effect: unset -> PreferNoSchedule",
            ],
        ),
        (
            {"cluster.nodeGroups.default.diskSizeGib": 60},
            ["cluster.nodeGroups.default.diskSizeGib: 50 (the default) -> 60"],
        ),
        (
            {"consul.values": {"global": {"logLevel": "debug"}}},
            ["consul.values.global.logLevel: unset -> debug"],
        ),
        (
            {"cluster.publicAccessCidrs": ["203.0.112.0/23"]},
            ["cluster.publicAccessCidrs: [203.0.113.0/24] -> [203.0.112.0/23] ! admits 256 more addresses"],
        ),
        (
            {"cluster.publicAccessCidrs": ["203.0.113.0/25"]},
            ["cluster.publicAccessCidrs: [203.0.113.0/24] -> [203.0.113.0/25]"],
        ),
        (
            {"temporal.database.backupRetentionDays": 7},
            [
                "temporal.database.backupRetentionDays: 14 (the default) -> 7"
                " ! deletes what is older, which cannot be undone"
            ],
        ),
    ],
)
def test_an_edit_goes_from_old_to_new(new, lines):
    assert said(new) == lines


def test_an_entry_put_first_is_no_edit_of_the_others():
    entries = [{"principalArn": "arn:role/new", "grant": "admin"}, *config_of("dev")["cluster"]["access"]]
    assert said({"cluster.access": entries}) == [
        'cluster.access["arn:role/new"]: unset -> added',
        'cluster.access["arn:role/new"].grant: unset -> admin',
    ]


def test_a_group_that_goes_is_one_line():
    old = {"cluster.nodeGroups": {"default": {}, "batch": {"spot": True, "labels": {"a": "b"}}}}
    assert said({"cluster.nodeGroups.batch": None}, old) == [
        "cluster.nodeGroups.batch: present -> removed ! drains and removes the nodes of batch"
    ]


def test_a_section_with_nothing_under_it_is_there():
    report = Report("dev", "main", config={"eks-platform:keda": None}, base_config={})
    assert [(edit.name, edit.new) for edit, _ in report.settings] == [("keda", "added")]


@pytest.mark.parametrize(
    ("key", "old", "new", "consequence"),
    [
        ("consul.ui.sourceRanges", ["10.1.0.0/16"], None, "admits 22,020,096 more addresses"),
        ("consul.ui.sourceRanges", [], ["10.1.0.0/16"], None),
        ("consul.extraSans", [], ["a.example.com"], "restarts Consul's servers"),
        ("tailscale.loginServer", "https://a.example.com", None, "trusts Tailscale's own server"),
        ("permissionsBoundaryArn", "arn:a", None, "lifts the boundary"),
        ("temporal.frontend.clientCertificates", None, {}, "as administrators"),
        ("temporal.internalCa.alsoTrust", None, 2, "trusts a new signer"),
    ],
)
def test_a_setting_has_its_consequence(key, old, new, consequence):
    [line] = said({key: new}, {key: old})
    assert consequence in line if consequence else " ! " not in line


@pytest.mark.parametrize("source", ["This change", "The stack file"])
@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("tags.Author", "alice"),
        ("cluster.nodeGroups.default.labels.team", "orders"),
        ("temporal.dynamicConfig.keepAliveMaxConnectionAge", "5m"),
        ("temporal.ui.oidc.issuerUrl", "https://login.example.com/11111111-2222-3333-4444-555555555555/v2.0"),
    ],
)
def test_a_harmless_value_is_shown_in_a_refused_run(key, value, source):
    refusal = refused(Problem("a", 1, "No."), source=source)
    assert any(f"-> {value}" in line for line in said({key: value}, **refusal))


@pytest.mark.parametrize(("source", "shown"), [("This change", True), ("The stack file", False)])
def test_only_settings_that_passed_their_checks_are_shown_on_trust(source, shown):
    name = "Zq8vR2mXw9LpT4nB7cYd1KsE"
    [line] = said({"cluster.name": name}, **refused(Problem("a", 1, "No."), source=source))
    assert (name in line) == shown


def test_a_long_list_shows_what_differs():
    ranges = [f"198.51.100.{n}/32" for n in range(9)]
    assert said({"cluster.publicAccessCidrs": ranges[:8]}, {"cluster.publicAccessCidrs": ranges}) == [
        "cluster.publicAccessCidrs: [198.51.100.8/32, 8 others] -> [8 others]"
    ]


def test_a_signer_is_shown_though_its_address_holds_a_uuid():
    url = "https://login.example.com/11111111-2222-3333-4444-555555555555/keys"
    [line] = said({"temporal.frontend.jwt.jwksUrls": [url]})
    assert line.endswith(f"[{url}] ! trusts a new signer ! refuses the tokens of a former signer")


@pytest.mark.parametrize("is_refused", [False, True])
@pytest.mark.parametrize(
    "new",
    [
        {"consulGossipKey": {"secure": "hunter2"}},
        {"consulGossipKey": "hunter2"},
        {"consul.values": {"global": {"acls": {"bootstrapToken": "hunter2"}}}},
        {"consul.values": {"server": {"extraConfig": '{"encrypt": "hunter2"}'}}},
        {"keda.values": {"env": [{"name": "A", "value": "hunter2"}]}},
        {"keda.values": {"environment": {"DB": "hunter2"}}},
        {"temporal.frontend.jwt.jwksUrls": ["https://id.example.com/keys?code=hunter2AbCdEfGhIjKlMnOpQr"]},
        {"keda.values": {"proxy": "https://me:hunter2@example.com"}},
        {"keda.values": {"podAnnotations": {"a": "hunter2/AbCdEfGhIjKlMnOpQrStUvWxYz/AbCdE"}}},
        {"keda.values": {"podAnnotations": {"a": "the old one, hunter2Xw9LpT4nB7cYd1KsE"}}},
        {"temporal.frontend.jwt.jwksUrls": ["https://id.example.com/keys?access_token=hunter2"]},
        {"keda.scalers.queue-depth.env": {"DB": "hunter2"}},
        {"keda.scalers.queue-depth.args": ["--db", "hunter2"]},
        {"tags": {"https://me:hunter2@example.com": "a"}},
        {"aws:secretKey": "hunter2"},
        {"mine:dbPass": "hunter2"},
        {"mine:database": {"login": {"secure": "hunter2"}}},
    ],
)
def test_what_may_be_a_credential_is_in_no_format(new, is_refused):
    report = report_of(new, errors=["No."] * is_refused)
    assert report.settings
    assert "hunter2" not in as_text(report).plain + as_markdown(report) + as_json(report)


@pytest.mark.parametrize(
    "new", [{"tailscale.oauth": "hunter2"}, {"tailscale.loginServer": "https://me:hunter2@example.com"}]
)
def test_a_refused_value_is_not_shown_on_trust(new):
    assert said(new, errors=["No."])[0].split(" ! ")[0].endswith("-> [not shown]")


def test_a_secret_that_is_set_anew_says_so():
    [old, new] = ({"consulGossipKey": {"secure": each}} for each in "ab")
    assert said(new, old) == ["consulGossipKey: [secret] -> a new secret"]


def test_a_roll_stands_with_each_setting_that_causes_it():
    group = step(
        NODES, "cluster-default", "update", {"version": "1"}, {"version": "2"}, "eks-platform:cluster"
    )
    new = {"tags.a": "b", "cluster.nodeGroups.other.diskSizeGib": 60, "cluster.version": "1.37"}
    assert sorted(said(new, {"cluster.nodeGroups": {"default": {}, "other": {}}}, steps=[group])) == [
        "cluster.nodeGroups.other.diskSizeGib: 50 (the default) -> 60",
        "cluster.version: 1.36 -> 1.37 ! rolls every node of default",
        "tags.a: unset -> b ! rolls every node of default",
    ]


def test_what_code_does_to_nodes_and_databases_is_said_too():
    old, new = ({"launchTemplate": {"version": each}, "instanceClass": each} for each in "12")
    steps = [
        step(NODES, "mine", "update", old, new, "a:b"),
        step(DATABASE, "shop", "update", old, new, "a:b"),
    ]
    report = report_of({"temporal.database.instanceClass": "db.r6g.large"}, steps=steps)
    assert report.other_effects == ["rolls every node of mine", "restarts the database shop"]
    assert "### Consequences\n\n- `rolls every node of mine`" in as_markdown(report)


@pytest.mark.parametrize(("tag", "effects"), [("1.31.2", 0), ("1.32.0", 1)])
def test_only_another_version_may_migrate_the_schema(tag, effects):
    old, new = (
        {"spec": {"template": {"spec": {"containers": [{"image": image}]}}}}
        for image in ("temporalio/admin-tools:1.31.2", f"mirror.example.com:5000/admin-tools:{tag}")
    )
    dev = plan("dev")
    job = dev.one("Job", "temporal-schema")
    steps = [step(job.type, job.name, "replace", old, new, "eks-platform:temporal")]
    assert len(report_of({}, steps=steps, messages=dev.messages).effects) == effects
