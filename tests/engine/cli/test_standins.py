"""The stand-ins, under the real engine."""

import json

import pytest

PROGRAM = """
import pulumi, pulumi_aws as aws, pulumi_eks as eks, pulumi_kubernetes as k8s, pulumi_random as random

config = pulumi.Config("eks-platform")

def no_creator_admin(args):
    if args.type_ == "aws:eks/cluster:Cluster":
        args.props["accessConfig"]["bootstrapClusterCreatorAdminPermissions"] = False
        return pulumi.ResourceTransformResult(args.props, args.opts)

role = aws.iam.Role("role", assume_role_policy="{}")
cluster = eks.Cluster(
    "main", name="main", version="1.36", authentication_mode=eks.AuthenticationMode.API, service_role=role,
    vpc_id="vpc-1", private_subnet_ids=["subnet-1"], skip_default_node_group=True,
    skip_default_security_groups=True, use_default_vpc_cni=True, kube_proxy_addon_options={"enabled": False},
    fargate=config.get_bool("fargate"), opts=pulumi.ResourceOptions(transforms=[no_creator_admin]),
)
password = random.RandomPassword("password", length=24)
k8s.core.v1.Secret("login", string_data={"password": password.result, "id": config.require_secret("id")})
settings = k8s.core.v1.ConfigMap(
    "settings", data={"endpoint": cluster.eks_cluster.endpoint, "colour": config.get("colour") or "red"}
)
k8s.core.v1.ServiceAccount("user", metadata={"name": "user", "labels": {"uses": settings.metadata.name}})
pulumi.export("caller", aws.get_caller_identity().arn)
pulumi.export("password", password.result)
"""
SECRETS = {"id": "a-secret-of-the-test"}


@pytest.mark.slow
def test_a_stack_lives_through_failure_edit_drift_and_destroy(project):
    stack = project(PROGRAM, secrets=SECRETS)
    stack.up(fail="::user").refused("user: ", "as the scenario asked")
    done = stack.up(caller="arn:aws:iam::999999999999:user/eve").succeeded()
    assert (done.one("ServiceAccount").op, done.one("ConfigMap").op) == ("create", "same")
    outputs = stack.outputs()
    assert outputs["caller"].endswith("user/eve")
    assert len(outputs["password"]) == 24
    for secret in (outputs["password"], SECRETS["id"]):
        assert secret not in json.dumps(stack.state()) + done.output

    cluster = done.one("aws:eks/cluster:Cluster")
    assert cluster.inputs["accessConfig"]["bootstrapClusterCreatorAdminPermissions"] is False
    assert cluster.inputs["roleArn"] == done.one("Role").outputs["arn"]
    assert cluster.dependencies == [done.one("Role").urn]

    stack.refresh(drift={"::main-eksCluster": {"version": "1.37"}}).succeeded()
    stack.config["colour"] = "blue"
    plan = stack.preview().succeeded()
    changes = {resource.name: resource.op for resource in plan.changes}
    assert changes == {"main-eksCluster": "update", "settings": "replace", "user": "update"}
    assert plan.one("ServiceAccount").dependencies == [plan.one("ConfigMap").urn]

    order = [step.name for step in stack.destroy().succeeded().steps]
    assert order.index("settings") < order.index("main-eksCluster") < order.index("role")


def test_outputs_can_be_unknown_while_inputs_and_generated_names_are_known(project):
    plan = project(PROGRAM, secrets=SECRETS).preview(unknown=True).succeeded()
    assert plan.one("ConfigMap").inputs["data"] == {"endpoint": "[unknown]", "colour": "red"}
    assert plan.one("aws:eks/cluster:Cluster").inputs["roleArn"] == "[unknown]"
    assert plan.one("ServiceAccount").inputs["metadata"]["labels"]["uses"].startswith("settings-")
    assert plan.one("Secret").inputs["stringData"] == "[secret]"


def test_the_platforms_own_cluster_cannot_drop_out_of_the_plan(project):
    parent = (
        "ResourceOptions(parent=pulumi.ComponentResource('eks-platform:cluster:Cluster', 'c'), transforms"
    )
    program = PROGRAM.replace("ResourceOptions(transforms", parent)
    plan = project(program, config={"fargate": True}, secrets=SECRETS).preview()
    assert plan.broken
    assert "do not model eks.Cluster with fargate" in plan.explanation
