"""A team's objects name no node group. The real engine must order them by the nodes all the same."""

import pytest

from tests.support.engine import acknowledgements
from tests.support.stacks import with_teams

pytestmark = pytest.mark.slow


def objects_of(run, name=""):
    return [each for each in run.resources if each.type.startswith("kubernetes:") and name in each.name]


def deletes_in_order(run, first, then):
    order = [step.urn for step in run.steps if step.op == "delete"]
    return max(order.index(each.urn) for each in first) < min(order.index(each.urn) for each in then)


def test_a_team_comes_after_the_nodes_and_goes_before_what_it_needs(project):
    stack = project(config=with_teams(1, 2))
    stack.up().succeeded()

    # CoreDNS and the provider, which stand between the two, do not change.
    stack.config = with_teams(2, 3)
    failed = stack.up(fail="NodeGroup::cluster-group-2").refused("cluster-group-2")
    assert objects_of(failed, "team-1") == []
    stack.up(flags=["--replace=**NodeGroup::cluster-group-2"]).succeeded()

    # The guard has a team leave in two runs, so that KEDA still serves it when its objects go.
    stack.config["keda"]["scaledObjects"].pop()
    stack.config["keda"]["namespaces"] = ["orders", "team-0", "team-1"]
    unscaled = stack.up().succeeded()
    scaled, authentication = (
        unscaled.of(kind, "team-1") for kind in ("ScaledObject", "TriggerAuthentication")
    )
    assert deletes_in_order(unscaled, scaled, authentication)

    stack.config = with_teams(1, 2)
    stack.config["acknowledge"] = acknowledgements(stack.preview())
    shrunk = stack.up().succeeded()
    namespace = shrunk.one("NamespacePatch", "team-1")
    assert deletes_in_order(
        shrunk, [each for each in objects_of(shrunk, "team-1") if each != namespace], [namespace]
    )
    assert shrunk.one("NodeGroup", "group-2").op == "delete"

    destroyed = stack.destroy().succeeded()
    for needed in ("NodeGroup", ""), ("Addon", "coredns"), ("AccessPolicyAssociation", "deployer"):
        assert deletes_in_order(destroyed, objects_of(destroyed), destroyed.of(*needed)), needed
    with_finalizers = [*destroyed.of("ScaledObject"), *destroyed.of("TriggerAuthentication")]
    assert deletes_in_order(destroyed, with_finalizers, destroyed.of("Release", "keda"))
