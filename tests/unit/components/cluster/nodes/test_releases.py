"""A group's image release, and its other settings."""

from datetime import date, timedelta

import pytest

from components.cluster.settings import node_releases as releases
from tests.support.deployed import redeployed
from tests.support.existing import Cleared
from tests.support.stacks import minimal, plan
from tests.support.verdict import check, edited

GROUP, SSM = "cluster.nodeGroups.default", "aws:ssm/getParameter:getParameter"


def aged(days):
    return f"1.36.0-{date.today() - timedelta(days):%Y%m%d}"


def stack(**group):
    return minimal(nodeGroups={"default": group})


def test_with_no_key_the_group_is_sent_as_the_last_release_sent_it():
    inputs = plan("dev").one("NodeGroup").inputs
    assert not {"releaseVersion", "nodeRepairConfig"} & inputs.keys()
    assert inputs["updateConfig"] == {"maxUnavailable": 1, "updateStrategy": "DEFAULT"}


def test_the_settings_reach_the_group():
    registered = plan("everything")
    default, batch = (registered.one("NodeGroup", name).inputs for name in ("default", "batch"))
    assert (default["nodeRepairConfig"], default["updateConfig"]["maxUnavailablePercentage"]) == (
        {"enabled": True},
        25,
    )
    assert (batch["releaseVersion"], batch["updateConfig"]["maxUnavailable"]) == ("1.36.0-20261201", 2)
    assert batch["subnetIds"] == [f"network-private-eu-west-1{letter}-id" for letter in "ab"]


def test_zones_choose_among_the_subnets_of_an_existing_vpc():
    network = {"vpcId": "vpc-0123456789abcdef0", "privateSubnetIds": ["subnet-0c", "subnet-0a", "subnet-0b"]}
    config = stack(zones=["eu-west-1a"]) | {"network": network}
    assert Cleared(config).accepted().plan.one("NodeGroup").inputs["subnetIds"] == ["subnet-0c"]
    Cleared(edited({f"{GROUP}.zones": ["eu-west-1f"]}, config)).refused("private subnets only in eu-west-1a")


@pytest.mark.parametrize(
    ("group", "phrase"),
    [
        ({"release": "1.35.0-20261201"}, "is not for Kubernetes 1.36"),
        ({"release": "20261201"}, "Write it like 1.36.0-20260701"),
        ({"release": "1.45.0-0a1b2c3d"}, "is not a release of the standard image"),
        ({"release": "1.36.0-20261201", "image": "bottlerocket"}, "is not a release of the bottlerocket"),
        ({"release": "1.36.0-20261201", "releaseGeneration": 2}, "Remove one of them"),
        ({"maxUnavailable": 0}, "Write it like 2 or 25%"),
        ({"maxUnavailable": "101%"}, "Write it like 2 or 25%"),
    ],
)
def test_a_mistake_is_refused(group, phrase):
    check({f"{GROUP}.{key}": value for key, value in group.items()}, "refused", phrase)


@pytest.mark.parametrize(
    ("group", "expected", "phrase"),
    [
        ({"maxUnavailable": "100%"}, "warned", "every node of the group at once"),
        ({"maxUnavailable": 3}, "warned", "every node of the group at once"),
        ({"maxUnavailable": 2}, "accepted", ""),
        ({"zones": ["eu-west-1a", "eu-west-1b", "eu-west-1a"]}, "warned", "is there twice"),
    ],
)
def test_what_is_unlikely_to_be_meant_warns(group, expected, phrase):
    check({}, expected, phrase, config=stack(desiredSize=3, **group))


def test_a_lower_generation_is_no_way_back():
    config, key = stack(releaseGeneration=10), f"{GROUP}.releaseGeneration"
    redeployed(config, {key: 11}).accepted()
    redeployed(config, {key: 9}).refused("brings no older image back")


def test_a_pin_that_aws_lacks_is_refused_with_the_newest():
    def published(args):
        return {} if "recommended" in args["name"] else "ParameterNotFound"

    Cleared(stack(release=aged(3)), {SSM: published}).refused(f"The newest is {aged(0)}")
    assert "ssm:GetParameter" in Cleared(stack(release=aged(3)), {SSM: "AccessDenied"}).accepted().warned
    Cleared(stack(releaseGeneration=1), {SSM: "AccessDenied"}).refused("ssm:GetParameter")


@pytest.mark.parametrize(
    ("group", "runs", "phrase"),
    [
        ({}, aged(100), f"100 days old, with no patch since. Set releaseGeneration: 1 to get {aged(0)}"),
        ({"release": aged(100)}, aged(100), f"Set release to {aged(0)}"),
        ({"image": "bottlerocket"}, "1.45.0-0a1b2c3d", "an old image"),
        ({"image": "bottlerocket"}, "1.98.0-0a1b2c3d", None),
        ({}, aged(20), None),
    ],
)
def test_the_preview_says_when_the_deployed_release_is_old(group, runs, phrase):
    warned = redeployed(stack(**group), {}, release=runs).accepted().warned
    assert phrase in warned if phrase else "no patch" not in warned


def test_no_warning_where_aws_has_nothing_newer():
    run = redeployed(stack(), {}, release=aged(100), invokes={SSM: {"insecureValue": aged(100)}})
    assert "no patch" not in run.accepted().warned


def test_a_pin_only_moves_forwards():
    config = stack(release=aged(30))
    redeployed(config, {f"{GROUP}.release": aged(5)}).accepted()
    redeployed(config, {f"{GROUP}.release": aged(50)}).refused("EKS never goes back")


def test_a_roll_for_another_reason_does_not_move_the_release_in_silence():
    redeployed(stack(release=aged(30)), {f"{GROUP}.diskSizeGib": 90}).refused("may take the newest")
    assert "AWS's newest image" in redeployed(stack(), {f"{GROUP}.diskSizeGib": 90}).accepted().warned


def test_the_age_of_a_day_that_no_month_has():
    assert releases.age_in_days("1.36.0-20260231") == (date.today() - date(2026, 3, 3)).days
