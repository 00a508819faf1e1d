"""A refusal has its line, and a violation its key and its exemption."""

import json

import pytest
import yaml

from cli.offline.outcome import Outcome, Resource, Violation, without_colour
from cli.project.project import Project
from cli.project.stack_file import StackFile
from cli.report.json_format import as_json
from cli.report.markdown_format import as_markdown
from cli.report.report import Report
from cli.report.source_map import SourceMap
from cli.report.text_format import as_text
from components.base.problems import Problem
from eks_platform_core.messages import RULE_FAILED
from tests.support import messages

STACK_FILE = """\
# A comment.
config:
  eks-platform:cluster:
    groups:
      ops: {rules: []}
    access:
      - {principalArn: "arn:a", grant: admin}
      - principalArn: arn:b
    nodeGroups:
      a: &shared
        labels: {example.com/a: b}
      b:
        <<: *shared
  eks-platform:keda:
    values: {a: b}
    scalers:
      s: {image: "s:latest"}
  eks-platform:temporal:
    database:
      multiAz: false
  eks-platform:deletionProtection: false
  temporal: {}
  eks-platform.keda: {}
"""


@pytest.fixture
def report(tmp_path):
    project = "name: p\nruntime: python\nconfig:\n  eks-platform:consul:\n    value:\n      servers: 2\n"
    project += "  eks-platform:cluster.supportType: a\n  eks-platform:keda: {value: {hidden: a}}\n"
    (tmp_path / "Pulumi.yaml").write_text(project)
    (stack := tmp_path / "Pulumi.dev.yaml").write_text(STACK_FILE, "utf-8-sig", newline="\r\n")
    (tmp_path / "policies").mkdir()
    (tmp_path / "policies/PulumiPolicy.yaml").write_text("runtime: python")
    source_map = SourceMap(Project.at(tmp_path), stack, tmp_path / "policies/exemptions/dev.yaml")
    config = StackFile.read(stack).config
    return lambda **outcome: Report(
        "dev", outcome=Outcome(1, **outcome), source_map=source_map, config=config
    )


@pytest.mark.parametrize(
    ("key", "place"),
    [
        (("eks-platform:cluster", "access", 1, "principalArn"), "Pulumi.dev.yaml:8"),
        (("eks-platform:cluster", "nodeGroups", "b", "labels", "example.com/a"), "Pulumi.dev.yaml:11"),
        (("eks-platform:temporal", "database", "absent", "too"), "Pulumi.dev.yaml:19"),
        (("eks-platform:deletionProtection",), "Pulumi.dev.yaml:21"),
        (("eks-platform:consul", "servers"), "Pulumi.yaml:6"),
        (("eks-platform:cluster", "supportType"), "Pulumi.yaml:7"),
        (("eks-platform:keda", "hidden"), "Pulumi.dev.yaml:14"),
        (("p:temporal",), "Pulumi.dev.yaml:22"),
        (("p:eks-platform.keda",), "Pulumi.dev.yaml:23"),
        (("aws:region",), None),
        (("policy_arns",), None),
    ],
)
def test_a_refusal_has_the_line_of_its_key(report, key, place):
    problem = Problem(key, "a: b", "is wrong.")
    refused = report(**messages.refused(problem))
    line = f"  - {place}: {problem}" if place else f"  - {problem}"
    assert line in as_text(refused).plain
    assert line in as_markdown(refused)
    answer = json.loads(as_json(refused))
    assert answer["errors"] == refused.outcome.errors
    assert [f"{each['file']}:{each['line']}" for each in answer["refusals"]] == [place] * bool(place)


def breaking(report, rule, system, type, inputs, name="a-b", **more):
    urn = f"urn:pulumi:dev::p::{system}:Top${type}::{name}"
    fields = {"level": "mandatory", "message": "Rule.\nNo.", "pack": "eks-platform"} | more
    violation = Violation(rule, urn=urn, **fields)
    return report(
        steps=[Resource(urn, type, name, "create", inputs)],
        violations=[violation],
        messages=messages.EXPLANATIONS,
    ), violation


@pytest.mark.parametrize(
    ("rule", "system", "type", "inputs", "key", "line"),
    [
        ("rds-multi-az", "temporal", "a:b:C", {}, "temporal.database.multiAz", 20),
        ("rds-deletion-protection", "temporal", "a:b:C", {}, "deletionProtection", 21),
        ("access-scope", "cluster", "a:b:C", {"principalArn": "arn:b"}, "cluster.access[1]", 8),
        (
            "rbac-no-takeover",
            "cluster",
            "a:b:C",
            {"metadata": {"name": "eks-platform:group:ops"}},
            "cluster.groups.ops",
            5,
        ),
        ("keda-webhooks", "keda", "kubernetes:helm.sh/v3:Release", {}, "keda.values", 15),
        ("pod-image-pinned", "keda", "a:b:C", {"c": [{"image": "s:latest"}]}, "keda.scalers.s.image", 17),
    ],
)
def test_a_violation_names_the_key_that_causes_it(report, rule, system, type, inputs, key, line):
    broken, _ = breaking(report, rule, f"eks-platform:{system}", type, inputs)
    assert f"Caused by eks-platform:{key}, at Pulumi.dev.yaml:{line}." in as_text(broken).plain


@pytest.mark.parametrize(
    ("rule", "system"), [("rds-multi-az", "a:b"), ("rds-backups", "eks-platform:temporal")]
)
def test_no_key_is_blamed_for_the_users_resource_or_for_a_default(report, rule, system):
    broken, violation = breaking(report, rule, system, "a:b:C", {})
    assert broken.cause(violation) is None


@pytest.mark.parametrize("name", ["a-b", "no", "010", "a: b, c} #", 'é "x"', "2030-01-01"])
def test_the_offered_exemption_names_the_resource(report, name):
    broken, violation = breaking(report, "kms-rotation", "a:b", "a:b:C", {}, name)
    [entry] = yaml.safe_load(broken.exemption(violation))
    assert (entry["rule"], entry["resource"]) == ("kms-rotation", name)
    assert f"in policies/exemptions/dev.yaml\n  {broken.exemption(violation)}" in as_text(broken).plain


@pytest.mark.parametrize(
    "more",
    [
        {"level": "advisory"},
        {"pack": "theirs"},
        {"message": f"Rule.\n{RULE_FAILED}KeyError."},
        {"message": "Rule.\nNo. Its exemption expired on 2020-01-01."},
    ],
)
def test_none_is_offered_that_would_not_help(report, more):
    broken, _ = breaking(report, "kms-rotation", "a:b", "a:b:C", {}, **more)
    assert "To exempt" not in as_text(broken).plain + as_markdown(broken)


def test_a_first_plan_of_any_size_is_short_unless_all_is_asked_for(report):
    steps = [
        Resource(f"urn:pulumi:dev::p::{type}::n{n}", type, f"n{n}", "create", inputs)
        for n in range(200)
        for type, inputs in {
            "aws:eks/nodeGroup:NodeGroup": {"instanceTypes": ["m6i.large"]},
            "aws:iam/openIdConnectProvider:OpenIdConnectProvider": {"url": f"https://{n}.example.com"},
            "kubernetes:core/v1:Service": {"spec": {"type": "LoadBalancer"}},
            "aws:eks/accessPolicyAssociation:AccessPolicyAssociation": {
                "principalArn": f"arn:{n}",
                "policyArn": "a/AmazonEKSClusterAdminPolicy",
            },
        }.items()
    ]
    exempt = [Violation("exemption-in-use", "advisory", each.urn, "Rule.\nExempt: a: b") for each in steps]
    plan = report(steps=steps, violations=exempt)
    assert len(as_text(plan).plain.splitlines()) <= 70
    assert "and 195 more lines" in as_text(plan).plain
    plan.show_all = True
    assert as_text(plan).plain.count("\n  +  ") == len(steps)
    assert "more lines" not in as_text(plan).plain


def test_a_refusal_keeps_its_line_when_pulumi_takes_part_of_it_for_a_colour(report):
    sent = messages.refused(Problem(("eks-platform:deletionProtection",), "<{%fg 1%}>x", "is wrong."))
    [(_, location)] = report(**sent | {"errors": list(map(without_colour, sent["errors"]))}).refusals
    assert location.line == 21
