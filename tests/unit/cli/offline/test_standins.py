import json
import re
import sys

import pytest

from cli.offline.standins import manifests
from cli.offline.standins.placeholders import Placeholders, as_outputs
from cli.offline.standins.policy_document import policy_document
from cli.offline.standins.scenario import Scenario
from cli.offline.standins.sdk import Sdks
from cli.offline.standins.values import Invalid, secret, values_at
from eks_platform_core.wire import UNKNOWN, UNMODELLED
from tests.support.policy_documents import ACCEPTED, REFUSED

SDKS = Sdks(sys.path)
QUEUE, DATABASE = "aws:sqs/queue:Queue", "aws:rds/instance:Instance"


def outputs(token, given, seed="seed", **options):
    return Placeholders(Scenario(), token, seed).beside(given, SDKS.outputs(token), **options)


def test_a_placeholder_lasts_as_long_as_its_seed():
    assert outputs(QUEUE, {})["url"] == outputs(QUEUE, {"delaySeconds": 5})["url"]
    assert outputs(QUEUE, {})["url"] != outputs(QUEUE, {}, "another")["url"]


def test_a_setting_that_is_left_out_is_empty_or_unknown_but_a_name_is_made_up():
    fields, found = SDKS.outputs(DATABASE), outputs(DATABASE, {})
    assert {key for key in found if fields[key].settable and found[key]} == {
        "availabilityZone",
        "identifier",
        "region",
    }
    assert (found["kmsKeyId"], found["vpcSecurityGroupIds"], found["multiAz"]) == ("", [], False)
    assert "kmsKeyId" not in outputs(DATABASE, {}, may_be_unknown=True)


def test_a_given_block_gains_nothing_that_the_guard_would_believe():
    block = outputs("aws:eks/cluster:Cluster", {"vpcConfig": {}})["vpcConfig"]
    assert block["vpcId"] == ""
    assert set(block.values()) == {""}


def test_a_favourable_answer_gains_only_identifiers():
    token = "aws:route53/getZone:getZone"
    found = Placeholders(Scenario(), token, "seed").for_omitted_fields(SDKS.outputs(token))
    assert {key for key in found if found[key]} == {"arn", "id"}


def test_a_policy_that_is_a_mapping_comes_back_as_text_and_keeps_its_secret():
    fields = SDKS.outputs(QUEUE)
    assert as_outputs({"policy": {"a": 1}, "tags": {"b": "c"}}, fields) == {
        "policy": '{"a": 1}',
        "tags": {"b": "c"},
    }
    assert as_outputs({"policy": {"a": secret("b")}}, fields) == {"policy": secret('{"a": "b"}')}
    assert as_outputs({"policy": {"a": UNKNOWN}}, fields) == {"policy": UNKNOWN}


@pytest.mark.parametrize(
    ("token", "path", "kind"),
    [
        ("aws:lambda/function:Function", "invokeArn", "text"),
        ("aws:index/getIpRanges:getIpRanges", "cidrBlocks", "list"),
        ("aws:appsync/graphQLApi:GraphQLApi", "uris", "map"),
        ("aws:eks/getCluster:getCluster", "vpcConfig.endpointPublicAccess", "flag"),
        ("kubernetes:rbac.authorization.k8s.io/v1:Role", "metadata.generation", "number"),
        ("eks:index:Cluster", "core.cluster", "resource"),
    ],
)
def test_types_are_found_wherever_an_sdk_keeps_them(token, path, kind):
    first, *rest = path.split(".")
    shape = SDKS.outputs(token)[first]
    for key in rest:
        shape = shape.fields[key]
    assert shape.kind == kind


def test_the_pack_knows_the_stand_ins_mark():
    assert UNMODELLED == UNMODELLED


def test_policy_documents_merge_by_sid():
    assert json.loads(policy_document(ACCEPTED["merged"])["json"]) == {
        "Version": "2012-10-17",
        "Id": "last",
        "Statement": [
            {"Sid": "A", "Effect": "Deny"},
            {"Action": ["only:One"]},
            {"Sid": "B", "Effect": "Allow", "Action": ["a:A", "b:B"], "Resource": []},
            {"Sid": "C", "Action": "new:C"},
            {"Sid": "D"},
        ],
    }


@pytest.mark.parametrize("fault", REFUSED)
def test_a_bad_policy_document_is_refused_with_its_fault(fault):
    with pytest.raises(Invalid, match=re.escape(fault)):
        policy_document(REFUSED[fault])


def test_manifests_are_read_as_kubernetes_reads_them(tmp_path):
    text = """\ufeff---
# Nothing
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {9000: 2030-01-01, b: =}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: b}}
  - {apiVersion: a.io/v1, kind: Unheard, metadata: {name: c}}
"""
    (tmp_path / "a.yaml").write_text(text, encoding="utf-8", newline="\r\n")
    found = list(
        manifests.with_namespace(list(manifests.objects_in({"file": "a.yaml"}, tmp_path, "f")), "ours", SDKS)
    )
    assert values_at(found, "metadata.namespace") == ["ours", None, None]
    assert found[0]["data"] == {"9000": "2030-01-01", "b": "="}
    with pytest.raises(Invalid, match=r"an object has no metadata\.name"):
        list(manifests.objects_in({"yaml": "{apiVersion: v1, kind: Pod}"}, tmp_path, "f"))
