"""An account's secrets on a real API server. No kubelet and no driver run, so nothing is mounted."""

import base64
import copy
from dataclasses import replace

import pytest
import yaml

from components.base.checks.deployed import Deployed
from components.base.kubernetes import api_server
from components.cluster.addons.secrets_store import API_VERSION, CLASS, removal
from components.cluster.settings.addons import SECRETS_STORE
from components.platform.context import StackContext
from tests.live.apiserver import apiserver
from tests.live.fence.world import deploy
from tests.support import manual
from tests.support.stacks import DEPLOYER, minimal, plan_of, stack_of

from .secrets_store import define_secrets_store

ARN = "arn:aws:secretsmanager:eu-west-1:111122223333:secret:stripe-AbCdEf"
BARE = minimal(publicAccessCidrs=["203.0.113.0/24"])
SHOP = {"podSecurity": "restricted", "serviceAccounts": {"web": {"secrets": {"stripe": ARN}}}}
RESTRICTED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


@pytest.fixture(scope="module")
def plan():
    return plan_of(BARE | {"namespaces": {"shop": SHOP}})


@pytest.fixture(scope="module")
def server(tmp_path_factory, plan):
    with apiserver(tmp_path_factory.mktemp("secrets")) as running:
        define_secrets_store(running)
        deploy(running, plan, "ServiceAccount")
        yield running


def test_the_class_is_taken_and_with_a_switch_for_text_it_is_not(server, plan):
    manifest = copy.deepcopy(plan.one(CLASS).manifest)
    assert server.apply([manifest]).stderr == ""
    manifest["spec"]["parameters"]["usePodIdentity"] = True
    assert "usePodIdentity" in server.apply([manifest], check=False).stderr


def test_the_documented_pod_is_admitted_at_the_restricted_level_with_no_token(server):
    spec = yaml.safe_load(manual.block("guides/ship-a-service.md", "yaml", "volumes:"))
    pod = {"metadata": {"name": "web"}, "spec": spec}
    path = "/api/v1/namespaces/shop/pods?dryRun=All&fieldValidation=Strict"
    assert "restricted" in server.call("POST", path, pod)[1]["message"]
    spec["containers"][0]["securityContext"] = RESTRICTED
    status, admitted = server.call("POST", path, pod)
    assert (status, admitted["spec"]["volumes"]) == (201, spec["volumes"])


def test_the_guard_finds_the_pods_that_mount_a_secret(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(api_server, "try_aws_cli", lambda *_, **__: {"status": {"token": server.token}})
    authority = base64.b64encode((server.folder / "ca.crt").read_bytes()).decode()
    cluster = "urn:pulumi:dev::eks-platform::eks-platform:cluster:Cluster"
    state = {f"{cluster}::cluster": {}, f"{cluster}$aws:eks/addon:Addon::cluster-{SECRETS_STORE}": {}}
    context = StackContext.of(stack_of(BARE), Deployed(state), "dev", DEPLOYER)
    context = replace(context, server=api_server.ApiServer("dev", "eu-west-1", server.url, authority))
    assert list(removal(context.settings.cluster, context)) == []

    header = {"apiVersion": API_VERSION, "kind": f"{CLASS}PodStatus"}
    server.apply([header | {"metadata": {"name": "a", "namespace": "shop"}, "status": {"podName": "web-0"}}])
    [change] = removal(context.settings.cluster, context)
    assert "(shop/web-0)" in change.message
