from pathlib import Path

import pytest
from pulumi.runtime.proto import analyzer_pb2 as proto

from policies.engine.catalogue import catalogue
from policies.pack import Analyzer
from policies.rule import rule

from .harness import NO_EXEMPTIONS, RULES, UNKNOWN, judge
from .rules.cases_aws import CIDRS, CLUSTER, DATABASE, aws
from .rules.cases_kubernetes import k8s, pod


def test_the_catalogue_is_current():
    committed = (Path(__file__).parents[3] / "docs/reference/rules.md").read_text()
    assert committed == catalogue(), "Run make docs."


def test_an_unknown_does_not_hide_the_rest_of_a_rule():
    template = pod()
    template["spec"]["containers"] = [{"image": UNKNOWN}, UNKNOWN, {"image": "nginx"}]
    violation, notice = judge([k8s("core/v1:Pod", "pod", **template)], ["pod-image-pinned"])
    assert violation.mandatory
    assert violation.text.startswith("spec.containers[2].image can change")
    assert not notice.mandatory
    assert notice.text.startswith("spec.containers[0].image, spec.containers[1]: not known in preview")


def test_an_unknown_does_not_hide_other_resources_from_a_stack_rule():
    databases = [DATABASE.edited({"engine": UNKNOWN}), aws("rds/Instance", "old", engine="mysql")]
    reported = judge(databases, ["rds-tls-forced"])
    assert {(found.resource, found.mandatory) for found in reported} == {("database", False), ("old", True)}


@pytest.mark.parametrize("edit", [{CIDRS: UNKNOWN}, {CIDRS: ["10.0.0.0/8", UNKNOWN]}, {"vpcConfig": UNKNOWN}])
def test_an_unknown_range_on_the_endpoint_is_refused(edit):
    [refusal] = judge([CLUSTER.edited(edit)], ["eks-public-endpoint"])
    assert refusal.mandatory
    assert "not known in preview" in refusal.text


def test_an_unknown_key_still_shows_that_a_key_is_set():
    assert judge([CLUSTER.edited({"encryptionConfig.provider.keyArn": UNKNOWN})], ["eks-secrets-kms"]) == []


def test_a_secret_input_is_judged():
    secret = {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "value": ["0.0.0.0/0"]}
    [violation] = judge([CLUSTER.edited({CIDRS: secret})], ["eks-public-endpoint"])
    assert violation.mandatory


def test_an_empty_asset_hides_nothing():
    empty = {"4dabf18193072939515e22adb298388d": "c44067f5952c0a294b673a41bacd8c17", "hash": "e3b0"}
    release = k8s("helm.sh/v3:Release", "release", chart="app", valueYamlFiles=[empty])
    [violation] = judge([release], ["chart-pinned"])
    assert violation.text.startswith("version is absent")


def test_a_rule_that_raises_fails_closed_and_keeps_its_error_to_itself():
    @rule("aws")
    def broken(resource):
        raise KeyError("hunter2")

    reported = judge([DATABASE.edited({"multiAz": False})], [broken, "rds-multi-az"])
    assert {(found.policy, found.mandatory) for found in reported} == {
        ("broken", True),
        ("rds-multi-az", True),
    }
    assert "hunter2" not in str(reported)


@pytest.mark.parametrize(
    ("name", "level", "expected"),
    [
        ("rds-multi-az", proto.ADVISORY, [False]),
        ("rds-multi-az", proto.DISABLED, []),
        ("rds-iam-auth", proto.MANDATORY, [True]),
    ],
)
def test_the_engine_can_set_a_level(name, level, expected):
    reported = judge([aws("rds/Instance", "bare")], [name], levels={name: level})
    assert [found.mandatory for found in reported] == expected


def test_two_rules_cannot_share_a_name():
    with pytest.raises(ValueError, match="Two rules are called rds-private"):
        Analyzer(NO_EXEMPTIONS, [RULES["rds-private"], RULES["rds-private"]])
