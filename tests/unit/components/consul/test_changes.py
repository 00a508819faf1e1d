"""Changes to a deployed Consul that would cost it its majority, or would not do what they seem to."""

import json

import pytest

from tests.support.deployed import redeployed
from tests.support.existing import Cleared, with_workloads
from tests.support.stacks import minimal
from tests.support.verdict import check, edited

ZONE = "topology.kubernetes.io/zone"
ANYWHERE = minimal(publicAccessCidrs=["203.0.113.0/24"], nodeGroups={"default": {"desiredSize": 9}}) | {
    "consul": {}
}
PLACED = edited(
    {"cluster.nodeGroups": {"default": {}, "data": {}}, "consul.placement.nodeGroups": ["data"]}, ANYWHERE
)
TAINT = {"key": "consul", "effect": "NoExecute"}


def affinity(operator, *zones):
    terms = [{"matchExpressions": [{"key": ZONE, "operator": operator, "values": zones}]}]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    return {"consul.values.server.affinity": json.dumps({"nodeAffinity": required})}


@pytest.mark.parametrize(
    ("edits", "phrase"),
    [
        ({"consul.placement.labels": {ZONE: "eu-west-1a"}}, "in eu-west-1b or eu-west-1c would"),
        ({"consul.placement.labels": {"topology.ebs.csi.aws.com/zone": "eu-west-1b"}}, "in eu-west-1a or"),
        ({"consul.placement.labels": {"topology.k8s.aws/zone-id": "euw1-az1"}}, "in another zone"),
        ({"consul.placement.labels": {"kubernetes.io/hostname": "ip-10-0-1-5"}}, "in another zone"),
        ({"consul.values.server.nodeSelector": f"{ZONE}: eu-west-1c"}, "in eu-west-1a or eu-west-1b"),
        (affinity("NotIn", "eu-west-1b"), "in eu-west-1b would"),
        (
            {"cluster.nodeGroups": {"default": {"desiredSize": 1}, "a": {"zones": ["eu-west-1a"]}}},
            "in eu-west-1b or eu-west-1c would",
        ),
    ],
)
def test_no_zone_is_taken_from_the_servers_without_a_word(edits, phrase):
    redeployed(ANYWHERE, edits).refused("consul.placement: from", phrase)


@pytest.mark.parametrize(
    ("before", "edits", "phrase"),
    [
        (PLACED, {"cluster.nodeGroups.data.taints": [TAINT]}, "data.taints: from none to consul:NoExecute"),
        (
            PLACED,
            {"cluster.nodeGroups.data.taints": [TAINT], "consul.placement.nodeGroups": ["default"]},
            "evicts Consul's servers",
        ),
        (
            edited({"cluster.nodeGroups.data.taints": [TAINT | {"value": "a"}]}, PLACED),
            {"cluster.nodeGroups.data.taints": [TAINT | {"value": "b"}]},
            "evicts Consul's servers",
        ),
        (
            edited({"consul.placement": None}, PLACED),
            {"cluster.nodeGroups.data.taints": [TAINT]},
            "evicts Consul's servers",
        ),
        (ANYWHERE, {"cluster.nodeGroups.default.desiredSize": 6}, "desiredSize: from 9 to 6: ends nodes"),
    ],
)
def test_nor_is_a_majority_evicted_at_once(before, edits, phrase):
    redeployed(before, edits).refused(phrase, "If you mean it")


@pytest.mark.parametrize(
    ("before", "edits"),
    [
        (ANYWHERE, {}),
        (ANYWHERE, affinity("In", "eu-west-1a", "eu-west-1b", "eu-west-1c")),
        (ANYWHERE, {"consul.placement.labels": {"kubernetes.io/arch": "amd64"}}),
        (ANYWHERE, {"consul.placement.labels": {"topology.kubernetes.io/region": "eu-west-1"}}),
        (ANYWHERE, {"cluster.nodeGroups.default.desiredSize": 8}),
        (ANYWHERE, {"cluster.nodeGroups.batch": {"taints": [TAINT]}}),
        (edited({"consul.placement.labels": {ZONE: "eu-west-1a"}}, ANYWHERE), {"consul.cpu": "200m"}),
        (PLACED, {"cluster.nodeGroups.data.taints": [{"key": "consul"}]}),
        (PLACED, {"cluster.nodeGroups.data": {"taints": [TAINT], "instanceTypes": ["m7i.large"]}}),
        (
            edited({"consul.placement.tolerates": [TAINT]}, PLACED),
            {"cluster.nodeGroups.data.taints": [TAINT]},
        ),
        (edited({"cluster.nodeGroups.default.desiredSize": 9}, PLACED), {"cluster.nodeGroups.default": {}}),
    ],
)
def test_what_leaves_the_majority_running_passes(before, edits):
    redeployed(before, edits).accepted()


@pytest.mark.parametrize(
    ("servers", "budget", "expected"),
    [
        (3, {"enabled": False}, "refused"),
        (3, {"maxUnavailable": 2}, "refused"),
        (3, {"maxUnavailable": "34%"}, "refused"),
        (3, {"maxUnavailable": 1}, "accepted"),
        (5, {"maxUnavailable": 2}, "accepted"),
        (1, {"enabled": False}, "accepted"),
    ],
)
def test_the_disruption_budget_keeps_a_majority(servers, budget, expected):
    edits = {"consul.servers": servers, "consul.values.server.disruptionBudget": budget}
    check(edits, expected, *["server.disruptionBudget"] * (expected == "refused"), config=ANYWHERE)


def test_on_an_existing_cluster_a_choice_of_zones_counts_and_another_label_does_not():
    config = with_workloads()
    state = {
        each.urn.replace("pulumi:pulumi:Stack$", ""): each.outputs for each in Cleared(config).accepted().plan
    }
    consul = {urn: outputs for urn, outputs in state.items() if "eks-platform:consul:" in urn}
    Cleared(edited({"consul.placement.labels": {"pool": "data"}}, config), state=consul).accepted()
    Cleared(edited({"consul.placement.labels": {ZONE: "eu-west-1a"}}, config), state=consul).refused(
        "to eu-west-1a: a server whose volume is in eu-west-1b"
    )


def test_another_region_has_no_node():
    labels = {"topology.kubernetes.io/region": "us-east-1"}
    check({"consul.placement.labels": labels}, "refused", "consul.placement", config=ANYWHERE)


def test_an_attribute_goes_back_to_its_default_before_it_leaves():
    def stating(value):
        return edited({"consul.ui.attributes": {"zonal_shift.config.enabled": value}})

    redeployed(stating(True), {"consul.ui.attributes": None}).refused(
        "consul.ui.attributes: from zonal_shift.config.enabled=true to removed",
        'first deploy zonal_shift.config.enabled as "false"',
    )
    redeployed(stating(False), {"consul.ui.attributes": None}).accepted()
