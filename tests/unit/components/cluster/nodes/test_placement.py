import json

import pytest

from components.base.problems import Refusal
from components.consul.component import Consul
from components.consul.settings import ConsulSettings
from tests.support.deployed import redeployed
from tests.support.existing import Cleared, with_workloads
from tests.support.mocks import register
from tests.support.stacks import plan, plan_of
from tests.support.verdict import check, edited, without_workers

TAINT = {"key": "dedicated", "value": "data", "effect": "NoSchedule"}
GROUPS = {
    "cluster.nodeGroups.default": {},
    "cluster.nodeGroups.data": {"instanceTypes": ["m6i.xlarge"], "taints": [TAINT]},
    "cluster.nodeGroups.cheap": {"spot": True},
}


def temporals_pods(registered):
    for kind in ("Deployment", "Job", "CronJob"):
        for each in registered.of(kind):
            if each.inputs["metadata"]["namespace"] == "temporal":
                spec = each.inputs["spec"]
                yield spec.get("jobTemplate", {"spec": spec})["spec"]["template"]["spec"]


def test_with_no_placement_no_pod_names_a_node():
    assert not any({"nodeSelector", "tolerations"} & each.keys() for each in temporals_pods(plan("dev")))
    assert "nodeSelector" not in json.dumps(plan("dev").one("Release", "consul").inputs["values"])


def test_each_pod_selects_the_chosen_group_and_no_other_and_tolerates_it():
    placement = {"nodeGroups": ["data"], "spot": False}
    registered = plan_of(edited(GROUPS | {"temporal.placement": placement, "consul.placement": placement}))
    labels = {each.name: each.inputs.get("labels", {}) for each in registered.of("NodeGroup")}
    server = registered.one("Release", "consul").inputs["values"]["server"]
    consul = {key: json.loads(server[key]) for key in ("nodeSelector", "tolerations")}
    pods = [*temporals_pods(registered), consul]
    assert len(pods) > 9
    for pod in pods:
        selector = dict(pod["nodeSelector"])
        assert selector.pop("eks.amazonaws.com/capacityType") == "ON_DEMAND"
        assert [name for name, has in labels.items() if selector.items() <= has.items()] == ["cluster-data"]
        assert pod["tolerations"] == [TAINT]


def test_another_choice_of_groups_moves_the_pods():
    def selector(*names):
        registered = plan_of(edited(GROUPS | {"temporal.placement.nodeGroups": list(names)}))
        return next(temporals_pods(registered))["nodeSelector"]

    assert selector("data", "default") == selector("default", "data") != selector("data")


@pytest.mark.parametrize(
    ("edits", "expected", "phrase"),
    [
        (
            {"consul.placement.nodeGroups": ["data"], "cluster.nodeGroups.default.desiredSize": 2},
            "accepted",
            "",
        ),
        ({"consul.placement.nodeGroups": ["dta"]}, "refused", "Did you mean data?"),
        ({"temporal.placement": {"nodeGroups": ["cheap"], "spot": False}}, "refused", "each group is spot"),
        ({"temporal.placement.labels": {"pool": "x"}}, "refused", "temporal.placement: no node takes"),
        ({"consul.placement.labels": {"pool": "x"}}, "refused", "consul.placement: no node takes"),
        (
            {"consul.placement.nodeGroups": ["data"], "cluster.nodeGroups.data.desiredSize": 2},
            "refused",
            "can use only data",
        ),
        (
            {"consul.placement.spot": False, "consul.values.server.nodeSelector": "a: b"},
            "refused",
            "would replace what placement says",
        ),
        (
            {"consul.placement": {"spot": False, "labels": {"eks.amazonaws.com/capacityType": "SPOT"}}},
            "refused",
            "contradicts spot: false",
        ),
    ],
)
def test_the_stack_file(edits, expected, phrase):
    check(json.loads(json.dumps(GROUPS)) | edits, expected, phrase)


def test_where_the_groups_are_not_ours_it_takes_labels():
    Cleared(edited({"consul.placement.nodeGroups": ["default"]}, with_workloads())).refused("by `labels`")
    Cleared(edited({"consul.placement.labels": {"pool": "data"}}, with_workloads())).accepted()
    settings = ConsulSettings.parse({"placement": {"nodeGroups": ["data"]}})
    with pytest.raises(Refusal, match="by `labels`"):
        register(lambda: Consul("consul", settings, storage_class="gp3"))


@pytest.mark.parametrize(("zones", "refused"), [("abc", False), ("ab", True)])
def test_consul_is_not_moved_away_from_its_volumes_unasked(zones, refused):
    group = {"desiredSize": 4, "zones": [f"eu-west-1{letter}" for letter in zones]}
    edits = {"cluster.nodeGroups.data": group, "consul.placement.nodeGroups": ["data"]}
    run = redeployed(without_workers(), edits)
    assert ("a server whose volume is in eu-west-1c" in run.refusal) == bool(run.refusal) == refused, (
        run.refusal
    )
