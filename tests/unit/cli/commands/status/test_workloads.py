"""Which states of a workload are a fault, a warning or nothing."""

import pytest

from cli.commands.status import workloads
from cli.commands.status.findings import Fault, Layer
from eks_platform_core.wire import RELEASE
from tests.live.status.node import ago, condition

from .world import Canned, findings, resource, state

DEPLOYMENT = "kubernetes:apps/v1:Deployment"
NAMESPACE = resource("keda", "kubernetes:core/v1:Namespace", "keda")


def named(name, namespace="keda", owner=None, **metadata):
    owners = [{"kind": owner[0], "name": owner[1], "controller": True}] if owner else []
    fields = {
        "name": name,
        "namespace": namespace,
        "creationTimestamp": ago(hours=1),
        "ownerReferences": owners,
    }
    return {"metadata": fields | metadata}


def pod(ready=True, minutes=30, phase="Running", container=None, **metadata):
    metadata = {"owner": ("ReplicaSet", "app-5d8"), "labels": {"pod-template-hash": "5d8"}} | metadata
    containers = [{"name": "main", "image": "app:1", "restartCount": 0} | (container or {})]
    conditions = [condition("Ready", str(ready), minutes=minutes)]
    status = {"phase": phase, "conditions": conditions, "containerStatuses": containers}
    return named("app-5d8-x", **metadata) | {"spec": {"nodeName": "node"}, "status": status}


def crashed(times, minutes):
    """Its last run began that many minutes ago, and has just ended."""
    ended = {"exitCode": 2, "startedAt": ago(minutes=minutes), "finishedAt": ago(minutes=1)}
    return {"restartCount": times, "lastState": {"terminated": ended}}


def every_fault(*resources, namespace="keda", **answers):
    checks = workloads.in_kubernetes(state(NAMESPACE, *resources), Canned(**answers))
    return [each for each in findings(checks, f"the pods in {namespace}") if isinstance(each, Fault)]


def faults(**answers):
    return [(each.text, each.fails) for each in every_fault(**answers)]


@pytest.mark.parametrize(
    ("pods", "expected"),
    [
        ([pod(), pod()], []),
        ([pod(), pod(False, minutes=1)], []),
        ([pod(), pod(), pod(False, phase="Failed")], []),
        ([pod(), pod(), pod(False, deletionTimestamp=ago(hours=1))], []),
        ([pod(), pod(container=crashed(1, minutes=2))], []),
        ([pod(), pod(container=crashed(9, minutes=600))], []),
        ([pod()], [("has 1 of its 2 pods.", False)]),
        ([], [("has 0 of its 2 pods.", True)]),
        ([pod(deletionTimestamp=ago(minutes=1))], [("has 0 of its 2 pods.", False)]),
        ([pod(), pod(deletionTimestamp=ago(hours=1))], [("has 1 of its 2 pods.", True)]),
        (
            [pod(False, 1, "Pending", creationTimestamp=ago(minutes=1))] * 2,
            [("has a pod that does not start.", False)],
        ),
        ([pod(), pod(container=crashed(9, minutes=2))], [("keeps crashing, with exit code 2.", True)]),
        ([pod(), pod(False)], [("has a pod that is running but not ready.", True)]),
        ([pod(False, minutes=1)] * 2, [("has a pod that is running but not ready.", True)]),
        (
            [
                pod(),
                pod(False, 1, container={"state": {"waiting": {"reason": "CreateContainerConfigError"}}}),
            ],
            [("cannot start (CreateContainerConfigError): No reason was given.", True)],
        ),
    ],
)
def test_a_deployment_of_two(pods, expected):
    assert faults(deployments=[named("app") | {"spec": {"replicas": 2}}], pods=pods) == expected


def test_pods_that_admission_refuses():
    refused = {
        "spec": {"replicas": 1},
        "status": {"conditions": [condition("ReplicaFailure", "True", "quota")]},
    }
    assert faults(deployments=[named("app") | refused]) == [("cannot create its pods: quota.", True)]


def test_a_pod_with_no_workload_is_not_the_systems():
    assert [each.system for each in every_fault(pods=[pod(False, owner=None)])] == ["teams"]


def release(system, id, *names):
    inside = {"resourceNames": {"Deployment.apps/apps/v1": names}, "status": {"revision": 3}}
    return resource(system, RELEASE, id, **inside)


@pytest.mark.parametrize(
    ("name", "metadata", "in_the_state", "system"),
    [
        ("keda/app", {}, [], "keda"),
        ("keda/app", {}, [resource(None, DEPLOYMENT, "keda/app")], "teams"),
        ("keda/app", {}, [release(None, "keda/mine", "app")], "teams"),
        ("scalers/app", {}, [resource("keda", DEPLOYMENT, "scalers/app")], "keda"),
        ("kube-system/app", {}, [], "teams"),
        ("kube-system/app", {"managedFields": [{"manager": "eks"}]}, [], "cluster"),
        ("kube-system/app", {}, [release("cluster", "kube-system/a", "kube-system/app")], "cluster"),
        ("kube-system/coredns", {}, [], "cluster"),
    ],
)
def test_a_workload_is_its_makers_before_its_namespaces(name, metadata, in_the_state, system):
    namespace, name = name.split("/")
    down = named(name, namespace, **metadata) | {"spec": {"replicas": 1}}
    [fault] = every_fault(*in_the_state, namespace=namespace, deployments=[down])
    assert fault.system == system


def test_coredns_at_zero_is_a_fault_and_a_teams_workload_is_not():
    stopped = [named(name, "kube-system") | {"spec": {"replicas": 0}} for name in ("coredns", "mine")]
    [fault] = every_fault(namespace="kube-system", deployments=stopped)
    assert (fault.subject, fault.text) == ("Deployment kube-system/coredns", "is scaled to zero.")


@pytest.mark.parametrize(("succeeded", "fails"), [(None, [True]), (3600, [True]), (150, [False]), (30, [])])
def test_a_failed_job_counts_once_its_cron_job_has_gone_some_minutes_with_no_success(succeeded, fails):
    job = named("a-1", owner=("CronJob", "a"), creationTimestamp=ago(seconds=90))
    job["status"] = {"conditions": [condition("Failed", "True")]}
    cron_job = named("a") | {"status": {"lastSuccessfulTime": succeeded and ago(seconds=succeeded)}}
    assert [each for _, each in faults(jobs=[job], cronjobs=[cron_job])] == fails


def test_a_heartbeat_fails_for_want_of_the_system_that_it_calls():
    job = named("beat-1", owner=("CronJob", "beat")) | {
        "status": {"conditions": [condition("Failed", "True")]}
    }
    declared = resource("alarms", "kubernetes:batch/v1:CronJob", "keda/beat")
    [fault] = every_fault(declared, jobs=[job], cronjobs=[named("beat")])
    assert (fault.system, ("keda", Layer.DATABASE) in fault.needs) == ("alarms", True)
