"""What a user's code can do with a `Platform`. The engine tests have the checks of `build`."""

import json

import pulumi
import pulumi_aws as aws
import pulumi_kubernetes as k8s
import pytest

from components import PodRole, Refusal
from tests.support.mocks import register
from tests.support.stacks import minimal, plan_of

CONFIG = minimal(publicAccessCidrs=["203.0.113.0/24"])
SUPPORT = "arn:aws:iam::111122223333:role/support"
MANAGED = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"


@pytest.fixture(scope="module")
def built():
    def more(platform):
        outputs = platform.outputs
        outputs["mine"] = "kept"
        platform.cluster.grant_read_only(SUPPORT)
        aws.eks.Addon("mine", cluster_name=platform.cluster.name, addon_name="metrics-server")
        platform.cluster.namespace("orders")
        helpers = [platform.cert_manager(), platform.load_balancer_controller()]
        assert helpers == [platform.cert_manager(), platform.load_balancer_controller()]
        queue = aws.sqs.Queue("mine")
        role = PodRole(
            "reader",
            cluster_name=platform.cluster.name,
            namespace="orders",
            service_account="reader",
            policy={"Statement": [{"Resource": queue.arn}]},
            policy_arns=[MANAGED, aws.iam.Policy("own", policy="{}")],
        )
        k8s.core.v1.ConfigMap("mine", opts=platform.options(role, helpers, protect=True, depends_on=[queue]))

    return plan_of(CONFIG | {"keda": {}}, then=more)


def test_an_own_object_has_the_provider_and_the_order_of_ours(built):
    mine, ours = built.one("ConfigMap", "mine"), built.one("Namespace", "keda")
    assert mine.request.provider == ours.request.provider
    assert mine.request.protect
    assert ours.dependencies < mine.dependencies
    asked_for = [
        built.one("NamespacePatch", "orders"),
        built.one("PodIdentityAssociation", "reader"),
        built.one("Release", "cert-manager"),
        built.one("Release", "load-balancer-controller"),
        built.one("Queue"),
    ]
    assert {each.urn for each in asked_for} <= mine.dependencies


def test_what_uses_the_clusters_name_waits_for_the_cluster(built):
    for each in built.one("Addon", "mine"), built.one("PodIdentityAssociation", "reader"):
        assert built.one("eks:index:Cluster").urn in built.waits_for(each)


def test_the_outputs_have_later_grants_and_the_users_own(built):
    assert SUPPORT in [each["principalArn"] for each in built.exported["access"]]
    assert built.exported["mine"] == "kept"
    assert (built.platform.consul, built.platform.keda.release._name) == (None, "keda")


def test_a_pod_role_is_for_one_service_account_and_is_whole_before_a_pod_gets_it(built):
    (trust,) = json.loads(built.one("iam/role:Role", "reader").inputs["assumeRolePolicy"])["Statement"]
    assert sorted(trust["Condition"]["StringEquals"].values()) == ["orders", "reader"]
    inline, attached = built.one("RolePolicy", "reader"), built.of("RolePolicyAttachment", "reader")
    assert json.loads(inline.inputs["policy"]) == {"Statement": [{"Resource": "arn:aws:mock:::mine"}]}
    assert {each.inputs["policyArn"] for each in attached} == {MANAGED, "arn:aws:mock:::own"}
    assert {each.urn for each in (inline, *attached)} <= built.one(
        "PodIdentityAssociation", "reader"
    ).dependencies


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda: {"namespace": "Orders"}, 'namespace = "Orders": is not a valid name'),
        (lambda: {"service_account": "*"}, "service_account.*is not a valid name"),
        (lambda: {"service_account": pulumi.Output.from_input("a")}, "service_account: must be plain text"),
        (lambda: {"policy_arns": MANAGED}, "Pass a list"),
        (lambda: {"policy_arns": [pulumi.Output.from_input(MANAGED)]}, "aws.iam.Policy"),
        (lambda: {"policy_arns": ["AmazonS3ReadOnlyAccess"]}, "is not an IAM policy ARN"),
    ],
)
def test_a_pod_role_that_could_not_work_is_refused(arguments, message):
    fine = {"cluster_name": "c", "namespace": "orders", "service_account": "reader"}
    with pytest.raises(Refusal, match=message):
        register(lambda: PodRole("reader", **fine | arguments()))


@pytest.mark.parametrize(("name", "message"), [("tailscale", "belongs to the platform"), ("My_App", "valid")])
def test_a_namespace_of_the_platform_or_with_a_bad_name_is_refused(name, message):
    with pytest.raises(Refusal, match=message):
        plan_of(CONFIG, then=lambda platform: platform.cluster.namespace(name))
