"""A change of the stack file, as a reviewer reads it."""

import json
from dataclasses import replace

import pytest

from cli.offline.outcome import Outcome, Resource
from cli.project.stack_file import StackFile
from cli.report.json_format import as_json
from cli.report.markdown_format import as_markdown
from cli.report.report import Report
from cli.report.text_format import as_text
from components.base.problems import Problem
from eks_platform_core.wire import RELEASE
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
    return [
        " ! ".join([f"{edit.name}: {edit.old} -> {edit.new} {edit.details}".strip(), *effects])
        for edit, effects in found
    ]


def step(type, name, op, old, new, system):
    urn = f"urn:pulumi:dev::p::{system}:Top${type}::{name}"
    return Resource(urn, type, name, op, inputs=new, old_inputs=old)


UNRELATED = step("a:b:C", "a", "update", {}, {}, "a:b")
"""With it the run has a plan."""


@pytest.mark.parametrize(
    ("new", "lines"),
    [
        ({}, []),
        ({"consul.servers": 3, "cluster.nodeGroups": None, "cluster.privateAccess": None}, []),
        (
            {"consul.servers": 5},
            ["consul.servers: 3 (the default) -> 5 ! restarts Consul's servers, one by one"],
        ),
        ({"temporal.database.multiAz": None}, ["temporal.database.multiAz: false -> true (the default)"]),
        ({"consul.backup": {}}, ["consul.backup: unset -> added"]),
        ({"consul": None}, ["consul: present -> removed ! removes Consul and its data"]),
        ({"alarms": {}}, ["alarms: unset -> added"]),
        (
            {
                "cluster.nodeGroups": {
                    "default": {},
                    "batch": {"spot": True, "taints": [{"key": "a", "value": "b"}]},
                }
            },
            ["cluster.nodeGroups.batch: unset -> added spot: true, taints.a.value: b"],
        ),
        (
            {"cluster.nodeGroups.default.diskSizeGib": 60},
            [
                "cluster.nodeGroups.default.diskSizeGib: 50 (the default) -> 60 ! starts a rolling update "
                "of every node in node group default"
            ],
        ),
        (
            {"consul.values": {"global": {"logLevel": "debug"}}},
            [
                "consul.values.global.logLevel: unset -> debug"
                " ! upgrades the Helm release, which restarts any pods whose spec changes"
            ],
        ),
        (
            {"cluster.publicAccessCidrs": ["203.0.112.0/23"]},
            [
                "cluster.publicAccessCidrs: [203.0.113.0/24] -> [203.0.112.0/23] ! allows access from 256 "
                "more addresses"
            ],
        ),
        (
            {"cluster.publicAccessCidrs": ["203.0.113.0/25"]},
            [
                "cluster.publicAccessCidrs: [203.0.113.0/24] -> [203.0.113.0/25] ! removes access from 128 "
                "addresses"
            ],
        ),
        (
            {"temporal.database.backupRetentionDays": 7},
            [
                "temporal.database.backupRetentionDays: 14 (the default) -> 7"
                " ! permanently deletes backups older than the new retention period"
            ],
        ),
    ],
)
def test_an_edit_goes_from_old_to_new(new, lines):
    assert said(new) == lines


def test_a_new_entry_is_one_line_and_no_edit_of_the_others():
    policies = [{"name": "AmazonEKSEditPolicy", "namespaces": ["a", "b"]}]
    entry = {"principalArn": "arn:role/new", "kubernetesGroups": ["a"], "policies": policies}
    report = report_of({"cluster.access": [entry, *config_of("dev")["cluster"]["access"]]})
    details = "kubernetesGroups: [a], policies.AmazonEKSEditPolicy.namespaces: [a, b]"
    assert as_text(report).plain.split("Settings\n")[1].splitlines()[:3] == [
        f'  cluster.access["arn:role/new"]: unset -> added ({details})',
        "    ! changes permissions in the cluster",
        "",
    ]
    assert f"`unset` to `added`, with `{details}`" in as_markdown(report)
    assert [setting["details"] for setting in json.loads(as_json(report))["settings"]] == [details]


def test_a_new_entry_restarts_nothing_but_says_whom_it_admits():
    team = {"quota": {"cpu": "1"}, "podSecurity": "restricted", "ingressFrom": {"cidrs": ["10.0.0.0/24"]}}
    [(_, consequences)] = report_of({"namespaces.billing": team}, steps=[UNRELATED]).settings
    assert consequences == ["allows access from 256 more addresses"]


def test_the_gravest_change_comes_first():
    new = {
        "alarms": {},
        "consul.memory": "1Gi",
        "keda": None,
        "cluster.publicAccessCidrs": ["203.0.113.0/25"],
    }
    keys = [edit.name for edit, _ in report_of(new).settings]
    assert keys == ["keda", "cluster.publicAccessCidrs", "consul.memory", "alarms"]


def test_a_key_is_called_fixed_only_in_a_run_that_is_refused():
    zones = {"network.zones": ["eu-west-1a", "eu-west-1b", "eu-west-1c"]}
    assert "! cannot differ" in said(zones, errors=["No."])[0]
    assert " ! " not in said(zones, steps=[UNRELATED])[0]


def test_a_group_that_goes_is_one_line():
    old = {"cluster.nodeGroups": {"default": {}, "batch": {"spot": True, "labels": {"a": "b"}}}}
    assert said({"cluster.nodeGroups.batch": None}, old) == [
        "cluster.nodeGroups.batch: present -> removed ! drains and deletes the nodes of node group batch"
    ]


def test_a_section_with_nothing_under_it_is_there():
    report = Report("dev", "main", config={"eks-platform:keda": None}, base_config={})
    assert [(edit.name, edit.new) for edit, _ in report.settings] == [("keda", "added")]


@pytest.mark.parametrize(
    ("key", "old", "new", "consequence"),
    [
        ("consul.ui.sourceRanges", ["10.1.0.0/16"], None, "allows access from 22,020,096 more addresses"),
        ("consul.ui.sourceRanges", [], ["10.1.0.0/16"], "removes access from 22,020,096 addresses"),
        (
            "cluster.nodeGroups.default.releaseGeneration",
            1,
            2,
            "starts a rolling update of every node in node group default",
        ),
        ("cluster.nodeGroups.default.releaseGeneration", 1, None, None),
        ("cluster.nodeGroups.default.labels.a", "b", "c", "from being scheduled on node group default"),
        ("cluster.nodeGroups.default.labels.a", None, "c", None),
        ("temporal.namespaces.orders.retention", "7d", "36h", "history sooner"),
        ("temporal.namespaces.orders.retention", "36h", "2d", None),
        ("temporal.dynamicConfig.a", [{"value": 1}], [{"value": 2}], "restarts Temporal's servers"),
        ("temporal.history.replicas", 2, 3, None),
        (
            "temporal.placement.tolerates",
            [{"key": "a"}],
            [{"key": "a", "value": "b"}],
            "restarts this component's pods",
        ),
        ("namespaces.orders.quota.memory", "1Gi", "900Mi", "over its quota"),
        ("namespaces.orders.quota.memory", "900Mi", "1Gi", None),
        ("namespaces.orders.quota.pods", None, 5, "over its quota"),
        ("namespaces.orders.quota.pods", 5, None, None),
        ("namespaces.orders.podSecurity", None, "restricted", "from being recreated"),
        ("namespaces.orders.podSecurity", "restricted", "baseline", "allows pods that run as root"),
        ("namespaces.orders.podSecurity", None, "baseline", None),
        ("tailscale.connectors.a.replicas", 1, 2, "renames the Connector's devices"),
        ("tailscale.connectors.a.replicas", 2, 3, None),
        ("keda.scalers.queue-depth.cpu", "100m", "1", "restarts the scaler's pods"),
        ("network.natGateways", 3, 1, "permanently releases Elastic IPs"),
        ("consul.extraSans", [], ["a.example.com"], "restarts Consul's servers"),
        ("tailscale.loginServer", "https://a.example.com", None, "trusts Tailscale's hosted login server"),
        ("permissionsBoundaryArn", "arn:a", None, "removes the permissions boundary"),
        ("temporal.frontend.clientCertificates", None, {}, "is an administrator"),
        ("temporal.internalCa.alsoTrust", None, 2, "trusts a new issuer of tokens or certificates"),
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
        "cluster.publicAccessCidrs: [198.51.100.8/32, 8 others] -> [8 others] ! removes access from 1 address"
    ]


def test_a_signer_is_shown_though_its_address_holds_a_uuid():
    url = "https://login.example.com/11111111-2222-3333-4444-555555555555/keys"
    [line] = said({"temporal.frontend.jwt.jwksUrls": [url]})
    assert (
        f"[{url}] ! trusts a new issuer of tokens or certificates ! rejects tokens from the identity "
        "provider that was removed" in line
    )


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
        {"keda.scalers.other": {"image": "a:1", "env": {"DB": "hunter2"}}},
        {"cluster.nodeGroups": {"default": {}, "https://me:hunter2@example.com": {"spot": True}}},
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
    [line] = said(new, old)
    assert line.startswith("consulGossipKey: [secret] -> a new secret ! prevents new servers from joining")


def test_a_roll_stands_with_each_setting_that_causes_it():
    group = step(
        NODES, "cluster-default", "update", {"version": "1"}, {"version": "2"}, "eks-platform:cluster"
    )
    new = {"tags.a": "b", "cluster.nodeGroups.other.diskSizeGib": 60, "cluster.version": "1.37"}
    assert sorted(said(new, {"cluster.nodeGroups": {"default": {}, "other": {}}}, steps=[group])) == [
        "cluster.nodeGroups.other.diskSizeGib: 50 (the default) -> 60",
        "cluster.version: 1.36 -> 1.37 ! starts a rolling update of every node in node group default",
        "tags.a: unset -> b ! starts a rolling update of every node in node group default",
    ]


def test_what_code_does_to_nodes_and_databases_is_said_too():
    old, new = ({"launchTemplate": {"version": each}, "instanceClass": each} for each in "12")
    steps = [
        step(NODES, "mine", "update", old, new, "a:b"),
        step(DATABASE, "shop", "update", old, new, "a:b"),
    ]
    report = report_of({"temporal.database.instanceClass": "db.r6g.large"}, steps=steps)
    assert report.other_effects == [
        "starts a rolling update of every node in node group mine",
        "restarts the database shop",
    ]
    assert "### Consequences\n\n- `starts a rolling update of every node in node group mine`" in as_markdown(
        report
    )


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


CLUSTER, TEAM = "eks-platform:cluster", "eks-platform:teams"


def test_a_lost_address_stands_with_its_setting_though_that_was_unset():
    address = step("aws:ec2/eip:Eip", "network-eu-west-1c", "delete", {}, {}, "eks-platform:network")
    [line] = said({"network.natGateways": 2}, {"network.natGateways": None}, steps=[address])
    assert "! permanently releases the Elastic IP network-eu-west-1c" in line


@pytest.mark.parametrize(
    ("name", "op", "new", "consequence"),
    [
        ("aws-efs-csi-driver", "delete", {}, "pods that use its volumes can no longer start"),
        ("metrics-server", "delete", {}, "uninstalls the add-on metrics-server"),
        ("coredns", "update", {"configurationValues": "{}"}, "updates the add-on coredns"),
    ],
)
def test_an_add_on_that_leaves_the_file_goes_only_if_the_plan_says_so(name, op, new, consequence):
    addon = step("aws:eks/addon:Addon", f"cluster-{name}", op, {"addonName": name}, new, CLUSTER)
    old = {"cluster.addons": {name: {}, "other": {}}}
    first, other = said({"cluster.addons": None}, old, steps=[addon])
    assert (consequence in first, first.count(" ! "), other.count(" ! ")) == (True, 1, 0)


@pytest.mark.parametrize("is_deployed", [True, False])
def test_a_new_team_closes_only_a_namespace_that_is_deployed(is_deployed):
    namespace = {"metadata": {"name": "billing"}}
    policy = {"metadata": {"namespace": "billing"}, "spec": {"podSelector": {}, "policyTypes": ["Ingress"]}}
    op, old = ("same", namespace) if is_deployed else ("create", {})
    steps = [
        step("kubernetes:core/v1:NamespacePatch", "cluster-billing", op, old, namespace, CLUSTER),
        step("kubernetes:networking.k8s.io/v1:NetworkPolicy", "billing", "create", {}, policy, TEAM),
    ]
    [line] = said({"namespaces.billing": {}}, steps=steps)
    assert ("! blocks all traffic to the pods in namespace billing" in line) == is_deployed


@pytest.mark.parametrize(
    ("type", "op", "name", "is_used", "is_folded"),
    [
        ("kubernetes:batch/v1:Job", "replace", None, False, True),
        ("kubernetes:batch/v1:Job", "delete", None, False, False),
        ("kubernetes:core/v1:ConfigMap", "replace", None, False, True),
        ("kubernetes:core/v1:ConfigMap", "replace", "ca", False, False),
        ("random:index/randomId:RandomId", "replace", None, True, True),
        ("random:index/randomId:RandomId", "replace", None, False, False),
        ("random:index/randomId:RandomId", "delete", None, True, False),
    ],
)
def test_nothing_that_lasts_is_folded_when_it_goes(type, op, name, is_used, is_folded):
    metadata = {"name": name} if name else {"name": "a-0a1b", "annotations": {"pulumi.com/autonamed": "true"}}
    resource = step(type, "the-one", op, {}, {"metadata": metadata}, CLUSTER)
    user = replace(step("a:b:C", "user", "update", {}, {}, CLUSTER), dependencies=[resource.urn] * is_used)
    report = report_of({}, steps=[resource, user])
    assert ("the-one" not in as_text(report).plain) == is_folded
    assert ("Replacements and deletions" not in as_markdown(report)) == is_folded


def test_a_new_item_among_a_charts_values_is_one_line():
    [line] = said({"certManager.values.tolerations": [{"key": "a", "operator": "Equal", "value": "b"}]})
    assert line.startswith(
        "certManager.values.tolerations.a: unset -> added operator: Equal, value: b ! upgrades"
    )


def test_a_key_that_states_what_was_in_force_stops_nothing():
    hostname = {"tailscale.connectors.a.hostname": "a-connector"}
    old = {"tailscale.connectors.a": {"exitNode": True}}
    assert " ! " not in said(hostname, old, steps=[replace(UNRELATED, op="same")])[0]


def test_a_release_that_another_section_upgrades_is_said_apart():
    old, new = ({"values": {"a": each}} for each in "12")
    steps = [step(RELEASE, name, "update", old, new, f"eks-platform:{name}") for name in ("consul", "keda")]
    report = report_of({"consul.values.a": "2"}, steps=steps)
    assert ["release consul" in text for text in report.settings[0].consequences] == [True]
    assert ["release keda" in text for text in report.other_effects] == [True]


def scaled(kind, old, new):
    specs = ({"metadata": {"namespace": "orders", "name": "a"}, "spec": spec} for spec in (old, new))
    return step(f"kubernetes:keda.sh/v1alpha1:{kind}", "orders/a", "update", *specs, "eks-platform:keda")


def test_a_minimum_that_only_the_triggers_had_raised_is_a_change():
    entry = {"namespace": "orders", "name": "a"}
    steps = [scaled("ScaledObject", {"minReplicaCount": 1}, {"minReplicaCount": 0})]
    [line] = said(
        {"keda.scaledObjects": [entry | {"minReplicaCount": 0}]}, {"keda.scaledObjects": [entry]}, steps
    )
    assert line.endswith("unset -> 0 ! lowers the minimum number of replicas of orders/a to 0")


@pytest.mark.parametrize("strategy", ["gradual", "immediate"])
def test_an_edit_deletes_running_jobs_unless_the_rollout_is_gradual(strategy):
    old, new = (
        {"keda.scaledJobs": [{"namespace": "orders", "name": "a", "job": {"image": i}}]} for i in "12"
    )
    specs = ({"rollout": {"strategy": strategy}, "jobTargetRef": each} for each in "12")
    [line] = said(new, old, [scaled("ScaledJob", *specs)])
    assert ("! deletes the Jobs of orders/a" in line) == (strategy == "immediate")
