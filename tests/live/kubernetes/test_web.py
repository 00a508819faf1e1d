"""A team's load balancer through Pulumi's engine, on a real API server. The controller is played."""

import contextlib
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.live.definitions import definition, with_fields
from tests.live.fence.attempts import ingress
from tests.live.fence.world import Caller
from tests.live.tools import tool
from tests.support.engine import Stack
from tests.support.existing import STATED, access_only
from tests.support.stacks import minimal

from .as_eks import preview_role_token, report_endpoint, way_in

WEB_ACL = "arn:aws:wafv2:eu-west-1:111122223333:regional/webacl/shop/1a"
INGRESSES = "/apis/networking.k8s.io/v1/namespaces/store/ingresses"
IMPATIENT = """
import pulumi
from components import build

def impatient(args):
    if args.type_.endswith(":Ingress"):
        args.opts.custom_timeouts = pulumi.CustomTimeouts(create="10s")
        return pulumi.ResourceTransformationResult(args.props, args.opts)

async def main():
    pulumi.runtime.register_stack_transformation(impatient)
    return (await build()).outputs

pulumi.run(main)
"""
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


@contextlib.contextmanager
def giving_addresses(cluster):
    """Clear the event that this yields, and the controller is stuck."""
    works, ended = threading.Event(), threading.Event()
    status = {"status": {"loadBalancer": {"ingress": [{"hostname": "alb.example.com"}]}}}

    def play():
        while not ended.wait(0.3):
            for each in cluster.call("GET", INGRESSES)[1]["items"] if works.is_set() else ():
                cluster.call("PATCH", f"{INGRESSES}/{each['metadata']['name']}/status", status)

    works.set()
    with ThreadPoolExecutor() as pool:
        playing = pool.submit(play)
        try:
            yield works
        finally:
            ended.set()
        playing.result()


def test_a_change_that_is_not_applied_fails_and_can_be_reverted_and_destroy_stops_at_once(cluster, tmp_path):
    """On the real Kubernetes provider, and an existing cluster."""
    web = {"hosts": ["store.example.com"], "hostedZoneId": "Z0123456789"}
    subnets = {
        "privateSubnetIds": ["subnet-0a", "subnet-0b"],
        "loadBalancerSubnetIds": ["subnet-2a", "subnet-2b"],
    }
    config = access_only(existing=STATED) | {
        "deletionProtection": False,
        "loadBalancerController": {"install": False},
        "namespaces": {"store": {"web": web}},
        "network": {"vpcId": "vpc-0a", **subnets},
    }
    stack = Stack(tmp_path, IMPATIENT, config=config, kubernetes=tool("pulumi-resource-kubernetes"))

    def names():
        return {each["metadata"]["name"] for each in cluster.get("ingresses", namespace="store")}

    with giving_addresses(cluster) as works:
        stack.up(**way_in(cluster)).succeeded()
        assert stack.outputs()["namespaces"]["store"]["web"]["loadBalancerHostname"] == "alb.example.com"
        assert stack.preview(**way_in(cluster)).succeeded().changes == []
        site = ingress("eks-platform-store", host="store.example.com")
        assert Caller(cluster, None).create(site, "store", "site", stored=True) == ""
        before = names()

        works.clear()
        web["sourceRanges"] = ["10.0.0.0/8"]
        stack.up(**way_in(cluster)).refused()
        assert names() > before
        works.set()
        del web["sourceRanges"]
        reverted = stack.up(**way_in(cluster)).succeeded()
        assert (len(names()), names() & before) == (2, {"site"})
        assert [each for each in reverted.changes if each.type.endswith(":Record")] == []

        stack.destroy(**way_in(cluster)).refused("kubectl -n store delete ingress site")
        assert len(names()) == 2
        assert [each for each in stack.state() if each["urn"].endswith("::store_store.example.com")]
        cluster.kubectl("-n", "store", "delete", "ingress", "site")
        stack.destroy(**way_in(cluster)).succeeded()
        assert (names(), cluster.get("ingressclasses")) == (set(), [])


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
        schema = with_fields(spec=with_fields(**{field: {"type": "string"} for field in fields}))
        kind = "elbv2.k8s.aws/v1beta1", "IngressClassParams", "ingressclassparams"
        cluster.apply([definition(*kind, schema, scope="Cluster")])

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
