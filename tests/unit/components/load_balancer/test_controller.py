import json

import pulumi
import pytest

from components.base.aws.account import Account
from components.base.resources.component import KubernetesTarget
from components.load_balancer.component import LoadBalancerController
from tests.support.mocks import register


def plan_of(region="eu-west-1", values=None):
    def program():
        agent = pulumi.CustomResource("test:index:Agent", "agent")
        LoadBalancerController(
            "controller",
            account=Account("111122223333", region),
            cluster_name="dev",
            vpc_id=pulumi.Output.from_input("vpc-1"),
            values=values or {},
            target=KubernetesTarget(ready=[agent]),
        )

    return register(program)


def test_pods_start_after_their_credentials_and_outlive_none_of_them():
    plan = plan_of()
    association = plan.one("PodIdentityAssociation")
    needed = {association.urn, plan.one("RolePolicy").urn, plan.one("Namespace").urn}
    assert needed <= plan.waits_for(plan.one("Release"))
    assert plan.one("Agent").urn in plan.waits_for(association)
    assert plan.one("Agent").urn not in plan.waits_for(plan.one("Role"))


@pytest.mark.parametrize("values", [{}, {"serviceAccount": {"name": "renamed"}}])
def test_the_role_is_bound_to_the_charts_service_account(values):
    plan = plan_of(values=values)
    release, association = plan.one("Release").inputs, plan.one("PodIdentityAssociation").inputs
    assert association["serviceAccount"] == release["values"]["serviceAccount"]["name"]
    assert association["namespace"] == release["namespace"]


def test_the_controller_needs_no_instance_metadata():
    values = plan_of().one("Release").inputs["values"]
    assert (values["clusterName"], values["region"], values["vpcId"]) == ("dev", "eu-west-1", "vpc-1")


def test_the_users_values_are_merged_last():
    values = plan_of(values={"resources": {"limits": {"memory": "1Gi"}}}).one("Release").inputs["values"]
    assert values["resources"] == {"requests": {"cpu": "50m", "memory": "128Mi"}, "limits": {"memory": "1Gi"}}


@pytest.mark.parametrize(("region", "partition"), [("cn-north-1", "aws-cn"), ("us-gov-west-1", "aws-us-gov")])
def test_every_arn_is_in_the_accounts_partition(region, partition):
    statements = json.loads(plan_of(region).one("RolePolicy").inputs["policy"])["Statement"]
    arns = [arn for statement in statements if statement["Resource"] != "*" for arn in statement["Resource"]]
    assert {arn.split(":")[1] for arn in arns} == {partition}
