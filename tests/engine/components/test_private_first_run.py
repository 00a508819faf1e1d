"""Pulumi.prod.yaml comes up in the two runs of docs/guides/private-cluster.md."""

import re
import shlex

import pytest

from tests.support import manual
from tests.support.engine import CHECKOUT

pytestmark = pytest.mark.slow


def test_prod_comes_up_in_the_two_runs_that_the_docs_give(project):
    steps = manual.block("guides/private-cluster.md", "sh", "awsOnly")
    turn_on, turn_off = re.findall(r"^pulumi (config \w+ eks-platform:awsOnly[^#\n]*)", steps, re.MULTILINE)
    stack = project(stack="prod", config=(CHECKOUT / "Pulumi.prod.yaml").read_text())

    def configure(command):
        stack.pulumi(*shlex.split(command))
        stack.config = (stack.folder / "Pulumi.prod.yaml").read_text()

    stack.preview().refused("cluster.privateAccess.cidrs", "awsOnly: true")
    stack.up().refused("cluster.privateAccess.cidrs", "awsOnly: true")
    assert [resource["type"] for resource in stack.state() if resource["type"].startswith("aws:")] == []

    configure(turn_on)
    first = stack.up(pack=True, skip_preview=False, unknown=True).succeeded()
    assert [resource.urn for resource in first.resources if resource.type.startswith("kubernetes:")] == []
    assert first.one("aws:eks/cluster:Cluster").inputs["vpcConfig"]["endpointPublicAccess"] is False
    assert {"kubeconfig", "vpcId"} <= set(stack.outputs())

    configure(turn_off)
    second = stack.up(pack=True).succeeded()
    assert {resource.op for resource in second.changes if ":alarms:" not in resource.urn} == {"create"}
    assert {resource.op for resource in second.changes} <= {"create", "update"}
    assert second.one("Release", "autoscaler").op == second.one("rds/instance:Instance").op == "create"
    again = stack.preview().succeeded()
    assert (again.changes, [text for text in again.warnings if "awsOnly" in text]) == ([], [])

    configure(turn_on)
    stack.up().refused("awsOnly", "would now delete")
