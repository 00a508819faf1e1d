"""The whole program on a cluster that it did not make, with the real provider. One story, in order."""

import copy
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.live.charts import crds
from tests.live.keda.cluster import hand_written, namespace, refusal
from tests.live.processes import free_port, wait_until
from tests.live.tools import tool
from tests.support.engine import Stack
from tests.support.existing import Cleared, access_only, with_workloads
from tests.support.verdict import edited, without_workers

from .as_eks import reached, way_in
from .test_cluster import ENFORCE

SCALER = {"queue": {"image": "example.com/queue:1.0.0", "port": 6000}}
THEIRS = {
    "certManager": {"install": False, "namespace": "security"},
    "keda": {"install": False, "namespace": "scaling", "namespaces": ["orders"], "scalers": SCALER},
}
WORKERS = {
    "deletionProtection": False,
    "namespaces": {
        "orders": {
            "quota": {"cpu": "2000m", "memory": "4096Mi"},
            "serviceAccounts": {"worker": {"temporal": {"orders": "write"}}},
        }
    },
    "temporal": {
        "frontend": {"enabled": False},
        "namespaces": {"orders": {}},
        "database": {"external": {"host": "db.example.com"}},
    },
}
PROGRAM = """
import os
import pulumi
import pulumi_kubernetes as k8s
from components import build

def labelled(args):
    if args.type_ == "kubernetes:core/v1:ConfigMap" and "connection" in args.name:
        metadata = args.props["metadata"] | {"labels": {"edition": os.environ.get("EDITION", "1")}}
        return pulumi.ResourceTransformationResult(args.props | {"metadata": metadata}, args.opts)

async def main():
    pulumi.runtime.register_stack_transformation(labelled)
    platform = await build()
    k8s.helm.v3.Release("mine", chart="chart", namespace="orders", opts=platform.options())
    return platform.outputs

pulumi.run(main)
"""


def pod(home, labels):
    spec = {"containers": [{"name": "main", "image": "example.com/main:1"}]}
    metadata = {"name": "theirs", "namespace": home, "labels": labels}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


@pytest.fixture(scope="module")
def legacy(cluster):
    """It runs a cert-manager and a KEDA of its own, but no load balancer controller.

    It has some namespaces and an unencrypted class.
    """
    cluster.kubectl(
        "delete", "crd", *(each["metadata"]["name"] for each in crds("aws-load-balancer-controller"))
    )
    cluster.apply(map(namespace, ["security", "scaling", "others", "consul"]))
    cluster.apply([namespace("strict", "restricted")])
    cluster.kubectl("create", "namespace", "orders")
    wait_until(lambda: cluster.get("serviceaccount", "default", "scaling"), "the ServiceAccounts")
    wait_until(lambda: cluster.get("serviceaccount", "default", "security"), "the ServiceAccounts")
    cluster.apply([pod("security", {"app.kubernetes.io/name": "cert-manager"})])
    cluster.apply([pod("scaling", {"app": "keda-operator"})])
    plain = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": "ebs.csi.aws.com"}
    cluster.apply([plain | {"metadata": {"name": "gp2"}}])
    return cluster


def said(cluster, edits, **way):
    invokes, credential = reached(cluster, **way)
    found = Cleared(edited(edits, without_workers(with_workloads())), invokes, {"get-token": credential})
    assert cluster.token not in found.refusal + found.warned
    return found


def test_what_the_cluster_has_already_is_refused_before_anything_is_made(legacy):
    found = said(legacy, {"keda.namespaces": ["orders", "strict"]}).refused(
        "(4 problems)",
        "certManager.install = true: the cluster runs one already, in security",
        "keda.install = true: the cluster runs one already, in scaling",
        "is no StorageClass of the cluster. Create it, or use one that it has, such as gp2",
        "conflicts with the namespace's own level, restricted",
    )
    assert 'podSecurity.orders = "baseline": will be enforced on a namespace that exists' in found.warned
    assert "storage-class-encrypted" in said(legacy, {"cluster.existing.storageClass": "gp2"}).warned


def test_the_users_own_programs_must_be_there_and_where_they_are_said_to_be(legacy):
    elsewhere = {"keda.install": False, "certManager.install": False, "loadBalancerController.install": False}
    said(legacy, elsewhere).refused("Set it to scaling", "Set it to security", "has no API elbv2.k8s.aws")
    said(legacy, copy.deepcopy(THEIRS) | {"consul": None}).accepted()


def test_an_endpoint_that_does_not_answer_is_refused_and_one_that_turns_the_caller_away_is_not(legacy):
    said(legacy, {}, endpoint=f"https://127.0.0.1:{free_port()}").refused("does not answer here", "port 443")
    assert "cannot look inside yet" in said(legacy, {}, token="stranger").accepted().warned


def test_each_object_of_ours_that_is_there_already_is_refused_with_a_command_that_clears_it(legacy, tmp_path):
    legacy.kubectl("create", "serviceaccount", "worker", "--namespace=orders")
    legacy.kubectl("create", "configmap", "temporal", "--namespace=orders")
    legacy.kubectl("create", "secret", "generic", "consul-gossip-key", "--namespace=consul")
    legacy.kubectl("create", "priorityclass", "eks-platform-consul", "--value=1")
    # Neither has the name, the kind and the namespace of one of ours.
    legacy.kubectl("create", "serviceaccount", "worker", "--namespace=others")
    legacy.kubectl("create", "configmap", "worker", "--namespace=orders")
    stated = {"name": "legacy", "networkPolicyEnforced": True, "storageClass": "gp2"}
    stack = Stack(tmp_path, config=access_only(existing=stated) | THEIRS | WORKERS | {"consul": {}})
    refused = stack.preview(unknown=True, **way_in(legacy)).refused(
        "(4 problems)",
        "eks-platform:namespaces: makes the ServiceAccount worker in orders, and the cluster has one",
        "eks-platform:temporal: makes the ConfigMap temporal in orders",
        "eks-platform:consul: makes the Namespace consul",
        "eks-platform:consul: makes the PriorityClass eks-platform-consul",
    )
    assert legacy.token not in refused.output
    for command in re.findall(r"run: kubectl (.*)", refused.explanation):
        legacy.kubectl(*shlex.split(command))
    stack.preview(unknown=True, **way_in(legacy)).succeeded()


def copy_ca(cluster, folder, text):
    """Runs the two containers of the Job, which only pretends to run here."""
    [job] = [
        each for each in cluster.get("job", namespace="temporal") if "connection" in each["metadata"]["name"]
    ]
    pod = job["spec"]["template"]["spec"]
    write, apply = (
        [word.replace("/etc/temporal", str(folder)) for word in words]
        for words in (pod["initContainers"][0]["command"], pod["containers"][0]["args"])
    )
    for path in (Path(word) for word in write if word.startswith(str(folder))):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    subprocess.run(write, check=True)
    cluster.kubectl(*apply, f"--as=system:serviceaccount:temporal:{pod['serviceAccountName']}")


def test_a_stack_comes_and_goes_and_leaves_the_rest_alone(legacy, tmp_path, monkeypatch):
    monkeypatch.setattr("tests.live.certificates.CERT_MANAGER_NAMESPACE", "security")
    stated = {"name": "legacy", "networkPolicyEnforced": True}
    config = access_only(existing=stated) | THEIRS | WORKERS
    stack = Stack(tmp_path, PROGRAM, config=config, kubernetes=tool("pulumi-resource-kubernetes"))

    stack.write("chart/Chart.yaml", "{apiVersion: v2, name: mine, version: 1.0.0}")
    stack.write("chart/templates/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: mine}}")

    # The deployer may have no access until the run gives it.
    stack.preview(unknown=True, **way_in(legacy, "stranger")).succeeded()

    stack.up(**way_in(legacy)).succeeded()
    assert legacy.get("certificate", "keda-scaler-queue", "security")["spec"]["isCA"]
    assert legacy.get("namespace", "orders")["metadata"]["labels"][ENFORCE] == "baseline"
    wait_until(
        lambda: "not a declared" in refusal(legacy, hand_written(metadata={"scalerAddress": "a"})), "it"
    )
    assert refusal(legacy, hand_written(home="others", metadata={"scalerAddress": "a"})) == ""
    copy_ca(legacy, tmp_path / "job", "a CA")
    again = stack.preview(flags=["--refresh"], **way_in(legacy)).succeeded()
    assert (again.changes, [each for each in again.warnings if "eks-platform:" in each]) == ([], [])

    # The control: before an update, the provider drops what a plain `kubectl patch` wrote.
    legacy.kubectl("patch", "configmap", "temporal", "-n", "orders", "-p", '{"data": {"by-hand": "a"}}')
    stack.offline.extra_environment["EDITION"] = "2"
    assert stack.up(**way_in(legacy)).succeeded().one("ConfigMap", "connection").op == "update"
    data = legacy.get("configmap", "temporal", "orders")["data"]
    assert (data.get("ca.crt"), data.get("by-hand")) == ("a CA\n", None)

    legacy.kubectl("delete", "configmap", "temporal", "-n", "orders")
    mended = stack.up(flags=["--refresh"], **way_in(legacy)).succeeded()
    assert {each.type.rpartition(":")[2] for each in mended.changes} == {"ConfigMap", "Job"}

    stack.destroy(**way_in(legacy)).succeeded()
    assert legacy.get("certificate") == legacy.get("validatingadmissionpolicy") == []
    assert len([each for each in legacy.get("pod") if each["metadata"]["name"] == "theirs"]) == 2
    assert legacy.get("namespace", "orders")["status"]["phase"] == "Active"
