"""What a preview learns from the API server about a team's load balancer."""

import re

import pytest

from tests.live.fence.attempts import ingress
from tests.live.fence.world import Caller
from tests.support.engine import Stack
from tests.support.stacks import minimal

from .as_eks import preview_role_token, report_endpoint

WEB_ACL = "arn:aws:wafv2:eu-west-1:111122223333:regional/webacl/shop/1a"
LABELS = {"app.kubernetes.io/name": "aws-load-balancer-controller"}


@pytest.fixture(scope="module")
def as_preview_role(cluster):
    return {"commands": {"eks get-token": {"status": {"token": preview_role_token(cluster)}}}}


@pytest.fixture
def stack(cluster, tmp_path, monkeypatch):
    """The stand-ins hold the state, and the program finds the real API server in it."""
    report_endpoint(monkeypatch, cluster, cluster.url)
    web = {"hosts": ["shop.example.com"], "hostedZoneId": "Z0123456789"}
    config = minimal(publicAccessCidrs=["203.0.113.0/24"]) | {"namespaces": {"shop": {"web": web}}}
    stack = Stack(tmp_path, config=config)
    stack.up().succeeded()
    return stack


def test_web_is_not_removed_while_the_team_has_an_ingress_of_its_class(cluster, stack, as_preview_role):
    cluster.kubectl("create", "namespace", "shop")
    for name, of_class in (
        ("eks-platform-internal", "eks-platform-shop"),
        ("site", "eks-platform-shop"),
        ("other", "nginx"),
    ):
        assert Caller(cluster, None).create(ingress(of_class), "shop", name, stored=True) == ""
    stack.config["namespaces"] = {"shop": {}}
    refused = stack.up(**as_preview_role).refused("namespaces.shop.web", "leaves the load balancer in AWS")
    assert refused.changes == []
    command = re.search(r"First run: kubectl (.*)", refused.explanation)[1]
    assert command == "-n shop delete ingress site"
    cluster.kubectl(*command.split())

    order = [
        step.type.rpartition(":")[2]
        for step in stack.up(**as_preview_role).succeeded().steps
        if step.op == "delete"
    ]
    last = {kind: index for index, kind in enumerate(order)}
    assert last["Ingress"] < last["IngressClass"] < last["IngressClassParams"]
    for needed in "Release", "Certificate", "Subnet", "ValidatingAdmissionPolicyBinding":
        assert last["IngressClass"] < order.index(needed), needed


def test_a_controller_of_your_own_must_know_the_fields_and_heed_a_web_acl(cluster, stack, as_preview_role):
    def define(*fields):
        spec = {"type": "object", "properties": {field: {"type": "string"} for field in fields}}
        schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
        definition = {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": "ingressclassparams.elbv2.k8s.aws"},
            "spec": {
                "group": "elbv2.k8s.aws",
                "scope": "Cluster",
                "names": {"kind": "IngressClassParams", "plural": "ingressclassparams"},
                "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
            },
        }
        cluster.apply([definition])

    [parameters] = (each["inputs"]["spec"] for each in stack.state() if each["type"].endswith("ClassParams"))
    define(*parameters.keys() - {"sslRedirectPort"})
    container = {"name": "main", "image": "example.com/controller:1", "args": ["--enable-wafv2=false"]}
    metadata = {"name": "controller", "namespace": "default", "labels": LABELS}
    cluster.apply(
        [{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [container]}}]
    )

    stack.config["loadBalancerController"] = {"install": False}
    stack.config["acknowledge"] = [{"key": "loadBalancerController.install", "old": "true", "new": "false"}]
    stack.config["namespaces"]["shop"]["web"]["webAclArn"] = WEB_ACL
    stack.preview(**as_preview_role).refused("has no sslRedirectPort, wafv2AclArn", "--enable-wafv2=false")
    define(*parameters, "wafv2AclArn")
    cluster.kubectl("delete", "pod", "controller")
    stack.preview(**as_preview_role).succeeded()
