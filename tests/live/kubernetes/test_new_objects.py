"""A preview of the stack's own cluster asks its API server for the objects that the run would create."""

import re
import shlex
import subprocess

import pytest

from tests.live.processes import free_port
from tests.live.tools import tool
from tests.support.engine import Stack
from tests.support.stacks import minimal

from .as_eks import preview_role_token, report_endpoint

TEAM = {"orders": {"serviceAccounts": {"worker": {}}}}
KEDA = {"namespaces": ["orders"]}


def deployed(cluster, folder, monkeypatch, endpoint):
    """The stand-ins hold the state, and the program finds `endpoint` in it."""
    report_endpoint(monkeypatch, cluster, endpoint)
    stack = Stack(folder, config=minimal(publicAccessCidrs=["203.0.113.0/24"]) | {"keda": KEDA})
    # Pulumi's record lacks the release, as after a run that was killed while Helm waited.
    stack.up(fail="Release::keda").refused()
    return stack


def with_token(token):
    return {"commands": {"eks get-token": {"status": {"token": token}}}}


@pytest.fixture(scope="module")
def as_preview_role(cluster):
    return with_token(preview_role_token(cluster))


def test_objects_and_releases_that_are_there_are_refused_and_those_in_the_state_are_not(
    cluster, as_preview_role, tmp_path, monkeypatch
):
    def helm(*arguments):
        command = [tool("helm"), *arguments, "--kubeconfig", cluster.kubeconfig]
        subprocess.run(command, check=True, env={"HOME": tmp_path})

    stack = deployed(cluster, tmp_path, monkeypatch, cluster.url)
    for name in ("keda", "orders"):
        cluster.kubectl("create", "namespace", name)
    stack.write("chart/Chart.yaml", "{apiVersion: v2, name: keda, version: 1.0.0}")
    helm("install", "keda", stack.folder / "chart", "--namespace=keda")
    cluster.kubectl("create", "serviceaccount", "worker", "--namespace=orders")
    cluster.kubectl(
        "create", "role", "eks-platform:group:team", "-n", "orders", "--verb=get", "--resource=pods"
    )

    stack.config["namespaces"] = TEAM
    stack.config["cluster"] |= {
        "access": [{"principalArn": "arn:aws:iam::111122223333:role/team", "kubernetesGroups": ["team"]}],
        "groups": {"team": {"namespaces": ["orders"], "rules": [{"resources": ["pods"], "verbs": ["get"]}]}},
    }
    refused = stack.preview(**as_preview_role).refused(
        "(3 problems)",
        "eks-platform:keda: makes the Helm release keda in keda",
        "eks-platform:namespaces: makes the ServiceAccount worker in orders",
        "eks-platform:cluster: makes the Role eks-platform:group:team in orders",
    )
    for program, words in re.findall(r"run: (kubectl|helm) (.*)", refused.explanation):
        {"kubectl": cluster.kubectl, "helm": helm}[program](*shlex.split(words))
    stack.preview(**as_preview_role).succeeded()


def test_an_endpoint_that_does_not_answer_warns_only_a_run_that_creates_objects(
    cluster, tmp_path, monkeypatch
):
    def warned():
        return "does not answer here" in "".join(stack.preview(**with_token("any")).succeeded().warnings)

    stack = deployed(cluster, tmp_path, monkeypatch, f"https://127.0.0.1:{free_port()}")
    assert warned()
    stack.up().succeeded()
    assert not warned()
