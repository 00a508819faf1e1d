"""What is registered on an existing cluster."""

import pytest

from components import Account, Cluster, ClusterSettings, Refusal
from tests.support.existing import ADDON, Cleared, access_only, role, with_workloads
from tests.support.mocks import register
from tests.support.stacks import plan
from tests.support.verdict import edited, without_workers

THEIR_OWN = {
    "certManager": {"install": False, "namespace": "security"},
    "loadBalancerController.install": False,
    "keda.install": False,
    "keda.namespace": "scaling",
}


@pytest.fixture(scope="module")
def ours():
    return Cleared(with_workloads("everything") | {"network": network_of_everything()}).accepted()


def network_of_everything():
    subnets = {"privateSubnetIds": ["subnet-01", "subnet-02"], "publicSubnetIds": ["subnet-03", "subnet-04"]}
    return {"vpcId": "vpc-0123456789abcdef0", **subnets}


def test_the_workloads_are_those_of_a_cluster_of_ours(ours):
    def objects(registered):
        return {(r.type, r.name) for r in registered if r.type.startswith("kubernetes:")}

    own = plan("everything")
    assert objects(own) - objects(ours.plan) == {
        ("kubernetes:storage.k8s.io/v1:StorageClass", "cluster-gp3-encrypted"),
        ("kubernetes:helm.sh/v3:Release", "cluster-autoscaler"),
    }
    assert objects(ours.plan) <= objects(own)
    assert ours.plan.one("Release", "consul").inputs["values"]["server"]["storageClass"] == "gp3"
    assert set(ours.platform.outputs) == set(own.exported)


def test_the_platform_offers_the_same(ours):
    def offered(cluster):
        return {name for name in dir(cluster) if not name.startswith("_")}

    assert offered(ours.platform.cluster) >= offered(plan("everything").platform.cluster)
    assert ours.platform.settings.cluster.version == "1.36"


def test_every_object_waits_for_the_deployers_association(ours):
    association = ours.plan.one("AccessPolicyAssociation", "role-deployer/")
    objects = [each for each in ours.plan if each.type.startswith("kubernetes:")]
    assert all(association.urn in ours.plan.waits_for(each) for each in objects)
    assert len(objects) > 50


def test_the_database_is_in_the_nodes_subnets_and_admits_each_group():
    registered = Cleared(with_workloads()).accepted().plan
    rules = registered.of("SecurityGroupIngressRule")
    assert sorted(each.inputs["referencedSecurityGroupId"] for each in rules) == ["sg-0a", "sg-0b"]
    assert registered.one("SubnetGroup").inputs["subnetIds"] == [f"subnet-0ff1{each}" for each in "abc"]


def test_the_users_own_programs_are_used_where_they_are_and_left_alone():
    registered = Cleared(edited(THEIR_OWN, without_workers(with_workloads()))).accepted().plan
    assert sorted(each.name for each in registered.of("Release")) == ["consul", "tailscale"]
    homes = {each.inputs["metadata"].get("namespace") for each in registered if each.is_object}
    made = {each.inputs["metadata"]["name"] for each in registered.of("Namespace")}
    assert made == {"consul", "tailscale", "temporal"}
    assert homes == {None, *made, "orders", "keda-scalers", "security"}

    [source] = registered.one("NetworkPolicy", "queue-depth").inputs["spec"]["ingress"][0]["from"]
    assert source["namespaceSelector"]["matchLabels"] == {"kubernetes.io/metadata.name": "scaling"}
    assert "system:serviceaccount:security:" in str(
        registered.one("ValidatingAdmissionPolicy", "scaler").inputs
    )


def test_what_has_no_effect_on_the_users_own_is_said():
    edits = {"keda.values": {"priorityClassName": "high"}}
    config = edited(THEIR_OWN | edits, without_workers(with_workloads()))
    config["keda"]["scaledObjects"][0]["triggers"]["backlog"]["type"] = "external-push"
    warned = Cleared(config).accepted().warned
    assert "keda.values: has no effect with install: false" in warned
    assert "Restart its operator" in warned


def test_the_users_code_gets_the_checks_that_it_makes_necessary():
    def no_agent(args):
        return "couldn't find resource"

    said = Cleared(
        access_only(), {ADDON: no_agent}, then=lambda platform: platform.load_balancer_controller()
    )
    said.refused("lacks the add-on eks-pod-identity-agent")
    said = Cleared(access_only(), then=lambda platform: platform.cluster.grant_admin(role("offline-nodes")))
    said.refused("EKS keeps for its nodes")


def test_the_component_that_creates_a_cluster_refuses_an_existing_one():
    settings = ClusterSettings.parse(access_only()["cluster"])
    where = {"account": Account("111122223333", "eu-west-1"), "vpc_id": "vpc-1", "private_subnet_ids": []}
    with pytest.raises(Refusal, match="ClusterAccess"):
        register(lambda: Cluster("cluster", settings, **where))
