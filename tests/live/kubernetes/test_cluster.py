"""The cluster component on the real Kubernetes provider, by its own kubeconfig. One story, in order."""

import os
from pathlib import Path

import pytest

from components.cluster.settings.cluster import STORAGE_CLASS
from tests.live.certificates import issue
from tests.live.tools import tool
from tests.support import stacks
from tests.support.engine import Stack

from .as_eks import authority, preview_role_token, report_endpoint

PROGRAM = Path(__file__).with_name("programs") / "cluster.py"
ENFORCE = "pod-security.kubernetes.io/enforce"
# Stands in for `aws eks get-token`.
AWS = """#!/bin/sh
echo '{"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential",' \\
  "\\"status\\": {\\"token\\": \\"$TOKEN\\"}}"
"""


def team_in(*namespaces):
    rules = [{"resources": ["pods"], "verbs": ["get"]}]
    access = [{"principalArn": "arn:aws:iam::111122223333:role/team", "kubernetesGroups": ["team"]}]
    groups = {"team": {"namespaces": namespaces, "rules": rules}}
    return stacks.minimal(access=access, groups=groups, publicAccessCidrs=["203.0.113.0/24"])["cluster"]


@pytest.fixture(scope="module")
def stack(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("platform")
    (folder / "aws").write_text(AWS)
    (folder / "aws").chmod(0o755)
    config = stacks.minimal() | {"cluster": team_in("missing", "existing"), "deletionProtection": False}
    stack = Stack(
        folder,
        PROGRAM.read_text(),
        config=config,
        fill_secrets=False,
        kubernetes=tool("pulumi-resource-kubernetes"),
        env={"TOKEN": cluster.token},
    )
    stack.offline.extra_environment["PATH"] = f"{folder}:{stack.offline.pulumi}:{os.environ['PATH']}"
    with pytest.MonkeyPatch.context() as patch:
        report_endpoint(patch, cluster, cluster.url)
        yield stack


@pytest.fixture
def as_preview_role(cluster, stack, monkeypatch):
    monkeypatch.setitem(stack.offline.extra_environment, "TOKEN", preview_role_token(cluster))


def namespace(cluster, name):
    return cluster.get("namespace", name)["metadata"]


def test_a_missing_namespace_is_created_and_an_existing_one_adopted(cluster, stack):
    cluster.kubectl("create", "namespace", "existing")
    cluster.kubectl("label", "namespace", "existing", "team=orders")
    cluster.kubectl("create", "configmap", "theirs", "--namespace=existing")
    before = namespace(cluster, "existing")
    stack.up(skip_preview=False, unknown=True).succeeded()
    assert namespace(cluster, "missing")["labels"][ENFORCE] == "baseline"
    adopted = namespace(cluster, "existing")
    assert (adopted["uid"], adopted["labels"]) == (before["uid"], before["labels"] | {ENFORCE: "baseline"})


def test_a_namespace_that_a_team_has_restricted_is_adopted_only_at_that_level(cluster, stack):
    cluster.kubectl("create", "namespace", "strict")
    cluster.kubectl("label", "namespace", "strict", f"{ENFORCE}=restricted")
    stack.config["cluster"] = team_in("missing", "existing", "strict")
    stack.up().refused("conflict", ENFORCE)
    stack.config["cluster"]["podSecurity"] = {"strict": "restricted"}
    stack.up().succeeded()
    assert namespace(cluster, "strict")["labels"][ENFORCE] == "restricted"


def test_the_preview_role_can_preview_a_new_namespace(stack, as_preview_role, monkeypatch):
    monkeypatch.setitem(stack.config, "cluster", team_in("missing", "existing", "new"))
    planned = stack.preview(flags=["--refresh"]).succeeded()
    assert planned.one("NamespacePatch", "cluster-new").op == "create"


@pytest.mark.parametrize(("protected", "policy"), [(True, "Retain"), (False, "Delete")])
def test_deletion_protection_can_be_switched_though_a_storage_class_is_immutable(
    cluster, stack, protected, policy
):
    stack.config["deletionProtection"] = protected
    stack.up().succeeded()
    assert cluster.get("storageclass", STORAGE_CLASS)["reclaimPolicy"] == policy


def test_an_edited_kubeconfig_replaces_nothing_but_the_control(cluster, stack):
    new_ca = issue({"commonName": "next", "isCA": True}).files["tls.crt"]
    rotated = authority((cluster.folder / "ca.crt").read_bytes(), new_ca)
    planned = stack.preview(flags=["--refresh"], drift={"-eksCluster": rotated}).succeeded()
    provider = planned.one("providers:kubernetes", "cluster")
    assert (provider.op, provider.changed) == ("update", ["kubeconfig"])
    changed = {(r.name, r.op) for r in planned.changes if r.type.startswith("kubernetes:")}
    assert changed == {("control", "replace")}


def test_destroy_leaves_the_namespaces_and_what_teams_put_there(cluster, stack):
    stack.destroy().succeeded()
    assert cluster.get("roles", namespace="existing") == []
    assert cluster.get("configmap", "theirs", "existing")
    assert namespace(cluster, "existing")["labels"]["team"] == "orders"
    assert ENFORCE not in namespace(cluster, "existing")["labels"]
    assert namespace(cluster, "strict")["labels"][ENFORCE] == "restricted"
    assert all("deletionTimestamp" not in namespace(cluster, name) for name in ("missing", "existing"))
