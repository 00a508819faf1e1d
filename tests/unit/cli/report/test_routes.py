"""The ways in that the user's own resources open. The platform's are in tests/engine/cli/test_report.py."""

import pytest

from cli.offline.outcome import Outcome, Resource
from cli.report.access import access_changes
from cli.report.overview import overview
from cli.report.report import Report
from cli.report.routes import PlanSnapshot, routes, signers

SERVICE, INGRESS = "kubernetes:core/v1:Service", "kubernetes:networking.k8s.io/v1:Ingress"
SCHEME = "service.beta.kubernetes.io/aws-load-balancer-scheme"


def side(type, inputs, name="web", top="a:b"):
    return PlanSnapshot.after(
        [Resource(f"urn:pulumi:dev::p::{top}:Top${type}::{name}", type, name, "create", inputs)], {}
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
        (SERVICE, service(type="NodePort"), [("whatever reaches a node", "shop/web:80")]),
        (
            SERVICE,
            service(type="LoadBalancer", loadBalancerClass="tailscale"),
            [("the tailnet", "shop/web:80")],
        ),
        (
            SERVICE,
            service({SCHEME: "internet-facing"}, type="LoadBalancer"),
            [("0.0.0.0/0", "shop/web:80, by an internet-facing load balancer")],
        ),
        (
            SERVICE,
            service("[secret]", type="LoadBalancer", loadBalancerSourceRanges="[secret]"),
            [("[secret]", "shop/web:80, by a load balancer")],
        ),
        (SERVICE, {"metadata": "[unknown]", "spec": "[unknown]"}, []),
        (
            INGRESS,
            service({"alb.ingress.kubernetes.io/inbound-cidrs": "10.0.0.0/8, 10.1.0.0/16"}),
            [(each, "Ingress shop/web, by a load balancer") for each in ("10.0.0.0/8", "10.1.0.0/16")],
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
        ("aws:eks/cluster:Cluster", {"name": "a"}, [("0.0.0.0/0", "the public endpoint")]),
    ],
)
def test_a_route(type, inputs, expected):
    assert list(routes(side(type, inputs))) == expected


def test_another_ca_in_the_same_file_is_another_signer():
    old, new = (
        set(
            signers(
                side(
                    "kubernetes:core/v1:ConfigMap",
                    {"data": {"ca.pem": each}},
                    "temporal-client-ca",
                    "eks-platform:temporal",
                )
            )
        )
        for each in "ab"
    )
    assert len(old | new) == 2


def test_a_signer_from_the_settings_is_named():
    temporal = {
        "frontend": {"clientCertificates": None},
        "ui": {"oidc": {"issuerUrl": "https://id.test"}},
    }
    assert [source for source, _ in signers(PlanSnapshot([], {"eks-platform:temporal": temporal}))] == [
        "its own CA for client certificates",
        "https://id.test",
    ]


def test_what_a_teams_account_gains_is_access():
    old, new = (
        PlanSnapshot([], {"eks-platform:namespaces": {"a": {"serviceAccounts": {"b": account}}, "c": None}})
        for account in ({"temporal": {"d": "read"}}, {"temporal": {"d": "write"}, "policyArns": ["arn:e"]})
    )
    assert [f"{each.who} {each.verb} {each.what}" for each in access_changes(old, new)] == [
        "ServiceAccount a/b gains the IAM policy arn:e",
        "ServiceAccount a/b gains write in Temporal's namespace d",
        "ServiceAccount a/b loses read in Temporal's namespace d",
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
