"""Nodes that scale and get patches, on the real engine."""

import pytest

from tests.support.engine import acknowledgements
from tests.support.stacks import minimal

NODES, SSM = "aws:eks/getNodeGroup:getNodeGroup", "aws:ssm/getParameter:getParameter"
GROUP = "NodeGroup::cluster-default"


def scaled_to(size, most):
    sizes = {"minSize": 2, "desiredSize": size, "maxSize": most}
    return {"invokes": {NODES: {"scalingConfigs": [sizes]}}, "drift": {GROUP: {"scalingConfig": sizes}}}


def changed(run):
    return sorted((step.op, step.name) for step in run.succeeded().changes)


@pytest.mark.slow
def test_scaling_is_no_drift_and_no_run_undoes_it(project):
    group = {"minSize": 2, "maxSize": 10}
    config = minimal(publicAccessCidrs=["203.0.113.0/24"], autoscaler={}, nodeGroups={"default": group})
    stack = project(config=config)
    stack.up(pack=True).succeeded()
    drift_check = ["--refresh", "--expect-no-changes"]
    assert changed(stack.preview(flags=drift_check, **scaled_to(7, 10))) == []
    assert stack.preview(flags=drift_check, **scaled_to(7, 30)).exit_code, "The control: bounds do drift."

    group["labels"] = {"team": "a"}
    step = stack.up(**scaled_to(7, 10)).succeeded().one("NodeGroup")
    assert step.inputs["scalingConfig"] == step.old_inputs["scalingConfig"], "So the provider sends none."

    group["maxSize"] = 20
    sent = stack.up(**scaled_to(8, 10)).succeeded().one("NodeGroup").inputs["scalingConfig"]
    assert sent == {"minSize": 2, "desiredSize": 8, "maxSize": 20}

    group["instanceTypes"] = ["m7i.large"]
    replacement = stack.up(**scaled_to(12, 20)).succeeded().one("NodeGroup")
    assert replacement.inputs["scalingConfig"]["desiredSize"] == 12


@pytest.mark.slow
def test_a_release_moves_only_with_an_edit(project):
    def newest(day):
        return {"invokes": {SSM: {"insecureValue": f"1.36.0-209901{day}"}}}

    group = {"releaseGeneration": 1, "autoRepair": True}
    stack = project(
        config=minimal(nodeGroups={"default": group}, addons={"coredns": {"configuration": {"a": 1}}})
    )
    assert stack.up(**newest(10)).succeeded().one("NodeGroup").inputs["releaseVersion"] == "1.36.0-20990110"
    assert changed(stack.preview(**newest(17))) == []

    # The provider keeps what is left out, so these two are turned off in so many words.
    del group["autoRepair"], stack.config["cluster"]["addons"]
    group["releaseGeneration"] = 2
    run = stack.up(**newest(17)).succeeded()
    step = run.one("NodeGroup")
    assert (step.op, step.inputs["releaseVersion"]) == ("update", "1.36.0-20990117")
    assert step.inputs["nodeRepairConfig"] == {"enabled": False}
    assert run.one("Addon", "coredns").inputs["configurationValues"] == "{}"
    assert changed(stack.preview(**newest(24))) == []


def stopped_short(stack, how):
    """A run that changes the launch template, and does not get the group to it."""
    if how == "the roll fails":
        stack.up(fail=GROUP).refused()
    else:
        stack.up(targets=["**:LaunchTemplate::*"]).succeeded()


@pytest.mark.slow
@pytest.mark.parametrize("how", ["the roll fails", "the run ends first"])
def test_a_roll_that_an_earlier_run_left_is_still_a_roll(project, how):
    group = {"minSize": 2, "maxSize": 10}
    config = minimal(publicAccessCidrs=["203.0.113.0/24"], autoscaler={}, nodeGroups={"default": group})
    stack = project(config=config)
    stack.up().succeeded()
    group["diskSizeGib"] = 90
    stopped_short(stack, how)
    assert "This run rolls the nodes" in "".join(stack.preview().succeeded().warnings)
    group["maxSize"] = 20
    stack.preview().refused("this run also rolls the nodes")

    group["maxSize"] = 10
    stack.refresh(targets=[f"**{GROUP}"]).succeeded()
    assert stack.up().succeeded().one("NodeGroup").op == "update"
    group["maxSize"] = 20
    assert stack.preview().succeeded().warnings == []


@pytest.mark.slow
def test_tags_that_reached_only_the_template_still_need_their_acknowledgement(project):
    stack = project(config=minimal() | {"tags": {"team": "a"}})
    stack.up().succeeded()
    stack.config["tags"] = {"team": "b"}
    stack.config["acknowledge"] = acknowledgements(stack.preview().refused("rolls every node"))
    stopped_short(stack, "the run ends first")
    stack.preview().succeeded()
    del stack.config["acknowledge"]
    stack.preview().refused("from team=a to team=b", "rolls every node")
