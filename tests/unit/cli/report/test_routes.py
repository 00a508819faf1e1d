"""The ways in that the user's own resources open. The platform's are in tests/engine/cli/test_report.py."""

import pytest

from cli.offline.outcome import Outcome, Resource
from cli.report.overview import overview
from cli.report.report import Report
from cli.report.routes import PlanSnapshot, routes
from eks_platform_core.messages import Access
from tests.support.messages import EXPLANATIONS

SERVICE, INGRESS = "kubernetes:core/v1:Service", "kubernetes:networking.k8s.io/v1:Ingress"
SCHEME = "service.beta.kubernetes.io/aws-load-balancer-scheme"


def side(type, inputs, name="web", top="a:b"):
    return PlanSnapshot.after(
        [Resource(f"urn:pulumi:dev::p::{top}:Top${type}::{name}", type, name, "create", inputs)]
    )


def service(notes=None, **spec):
    return {
        "metadata": {"namespace": "shop", "annotations": notes},
        "spec": {"ports": [{"port": 80}], **spec},
    }


@pytest.mark.parametrize(
    ("type", "inputs", "expected"),
    [
        (SERVICE, service(), []),
        (SERVICE, service(type="NodePort"), [("any client that can reach a node", "shop/web:80")]),
        (
            SERVICE,
            service(type="LoadBalancer", loadBalancerClass="tailscale"),
            [("the tailnet", "shop/web:80")],
        ),
        (
            SERVICE,
            service({SCHEME: "internet-facing"}, type="LoadBalancer"),
            [("0.0.0.0/0", "shop/web:80, through an internet-facing load balancer")],
        ),
        (
            SERVICE,
            service("[secret]", type="LoadBalancer", loadBalancerSourceRanges="[secret]"),
            [("[secret]", "shop/web:80, through a load balancer")],
        ),
        (SERVICE, {"metadata": "[unknown]", "spec": "[unknown]"}, []),
        (
            INGRESS,
            service({"alb.ingress.kubernetes.io/inbound-cidrs": "10.0.0.0/8, 10.1.0.0/16"}),
            [(each, "Ingress shop/web, through a load balancer") for each in ("10.0.0.0/8", "10.1.0.0/16")],
        ),
        (
            INGRESS,
            service({"tailscale.com/funnel": "true"}, ingressClassName="tailscale"),
            [("0.0.0.0/0", "Ingress shop/web")],
        ),
        (
            "aws:ec2/securityGroup:SecurityGroup",
            {"ingress": [{"cidrBlocks": ["10.0.0.0/8"], "protocol": "tcp", "fromPort": 22, "toPort": 22}]},
            [("10.0.0.0/8", "port 22 of security group web")],
        ),
        (
            "aws:vpc/securityGroupIngressRule:SecurityGroupIngressRule",
            {"securityGroupId": "sg-1", "cidrIpv6": "::/0", "ipProtocol": "-1"},
            [("::/0", "every port of security group sg-1")],
        ),
        ("aws:ec2/securityGroupRule:SecurityGroupRule", {"type": "egress", "cidrBlocks": ["0.0.0.0/0"]}, []),
        (
            "kubernetes:tailscale.com/v1alpha1:Recorder",
            {"spec": {"enableUI": True}},
            [("the tailnet", "the recorded sessions of web")],
        ),
        (
            "kubernetes:tailscale.com/v1alpha1:Connector",
            {"spec": {"exitNode": True}},
            [("the tailnet", "the internet, through an exit node")],
        ),
        (
            "kubernetes:tailscale.com/v1alpha1:ProxyGroup",
            {"spec": {"type": "kube-apiserver", "kubeAPIServer": {"mode": "noauth"}}},
            [("the tailnet", "the Kubernetes API, with the caller's own credentials")],
        ),
        ("aws:eks/cluster:Cluster", {"name": "a"}, [("0.0.0.0/0", "the public endpoint")]),
    ],
)
def test_a_route(type, inputs, expected):
    assert list(routes(side(type, inputs))) == expected


def test_an_ingress_is_listed_by_its_hosts_and_its_class_wins_over_its_annotations():
    rules = [{"host": "shop.example.com"}, {}]
    sides = [
        side(
            INGRESS,
            service({"alb.ingress.kubernetes.io/scheme": "internal"}, ingressClassName="edge", rules=rules),
        ),
        side(f"{INGRESS}Class", {"spec": {"parameters": {"name": "public"}}}, "edge"),
        side(
            "kubernetes:elbv2.k8s.aws/v1beta1:IngressClassParams",
            {"spec": {"scheme": "internet-facing", "inboundCIDRs": ["203.0.113.0/24"]}},
            "public",
        ),
    ]
    assert list(routes(PlanSnapshot([each.resources[0] for each in sides]))) == [
        ("203.0.113.0/24", f"{target}, through an internet-facing load balancer")
        for target in ("shop.example.com in namespace shop", "Ingress shop/web")
    ]


def test_a_route_from_the_internet_is_listed_before_those_that_may_be_cut():
    connector = {"spec": {"subnetRouter": {"advertiseRoutes": ["10.0.0.0/16"]}}}
    sides = [
        side("kubernetes:tailscale.com/v1alpha1:Connector", connector),
        side(SERVICE, service(type="NodePort"), "admin"),
        side(SERVICE, service({SCHEME: "internet-facing"}, type="LoadBalancer")),
    ]
    report = Report("dev", outcome=Outcome(0, steps=[each.resources[0][0] for each in sides]))
    assert [line.split(":")[0] for line in overview(report)["Reachable"]] == [
        "shop/web",
        "shop/admin",
        "10.0.0.0/16",
    ]


def change(old, new, errors=()):
    """Each side is the program's messages."""
    urn = "urn:pulumi:dev::p::eks-platform:a:A$a:b:C::a"
    steps = [Resource(urn, "a:b:C", "a", "update", {})]
    outcome = Outcome(0, steps=steps, messages=new, errors=list(errors))
    return Report("dev", "main", outcome, base_config={}, base_outcome=Outcome(0, steps=steps, messages=old))


KEPT, GONE = Access("route", "a", "b"), Access("grant", "c", "d")
NEW = [KEPT, Access("trust", "e", "f"), Access("opening", "g", "allow.h: true")]


def test_the_access_that_the_program_describes_is_compared():
    assert [f"{each.who} {each.verb} {each.what}" for each in change([KEPT, GONE], NEW).access] == [
        "e gains trust as an identity provider for f",
        "g gains the admission policy exception allow.h: true",
        "c loses d",
    ]


def test_a_run_that_stopped_loses_nobody_their_access():
    assert change([KEPT, GONE], [KEPT], errors=["No."]).access == []


def test_a_base_that_describes_nothing_is_not_compared_and_that_is_said():
    report = change([], [*NEW, *EXPLANATIONS])
    assert (report.access, "were not compared" in "".join(report.remarks)) == ([], True)
    assert "not compared" not in "".join(change([KEPT], [*NEW, *EXPLANATIONS]).remarks)


def test_a_component_alone_may_have_had_nothing_to_describe():
    report = change([], [KEPT])
    assert (len(report.access), "not compared" in "".join(report.remarks)) == (1, False)


def test_a_rule_under_one_of_our_components_is_read_unless_the_program_describes_it():
    rule = {"securityGroupId": "sg-1", "cidrIpv4": "10.0.0.0/8", "ipProtocol": "-1"}
    plan = side("aws:vpc/securityGroupIngressRule:SecurityGroupIngressRule", rule, top="eks-platform:cluster")
    assert list(routes(plan)) == [("10.0.0.0/8", "every port of security group sg-1")]
    assert list(routes(PlanSnapshot(plan.resources, [Access("route", "a", "b", "web")]))) == [("a", "b")]
