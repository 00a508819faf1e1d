import json

from tests.support.stacks import plan


def test_nodes_are_private_encrypted_and_hide_their_role_from_pods():
    registered = plan("everything")
    for group in registered.of("NodeGroup"):
        template = registered.one("LaunchTemplate", group.name).inputs
        assert template["metadataOptions"]["httpTokens"] == "required"
        assert template["metadataOptions"]["httpPutResponseHopLimit"] == 1
        assert template["blockDeviceMappings"][0]["ebs"]["encrypted"] == "true"
        assert all("private" in subnet for subnet in group.inputs["subnetIds"])
        assert (group.inputs["version"], group.inputs["launchTemplate"]["version"]) == ("1.36", "1")


def test_spot_arm_taints_and_sizes():
    batch = plan("everything").one("NodeGroup", "batch").inputs
    assert (batch["amiType"], batch["capacityType"]) == ("AL2023_ARM_64_STANDARD", "SPOT")
    assert batch["scalingConfig"] == {"minSize": 0, "desiredSize": 0, "maxSize": 10}
    assert batch["taints"] == [
        {"key": "example.com/batch", "value": "true", "effect": "NO_SCHEDULE"},
        {"key": "drain", "value": None, "effect": "NO_EXECUTE"},
    ]


def test_add_ons_come_in_an_order_that_works_on_a_new_cluster():
    registered = plan("dev")
    nodes = registered.one("NodeGroup")
    for name in "vpc-cni", "kube-proxy", "eks-pod-identity-agent":
        assert registered.one("Addon", name).urn in nodes.dependencies
    for name in "coredns", "aws-ebs-csi-driver":
        assert nodes.urn in registered.one("Addon", name).dependencies
    assert registered.one("PodIdentityAssociation", "ebs").urn in registered.one("Addon", "ebs").dependencies
    assert json.loads(registered.one("Addon", "vpc-cni").inputs["configurationValues"]) == {
        "enableNetworkPolicy": "true"
    }


def test_a_pinned_add_on_gets_its_pin():
    assert plan("everything").one("Addon", "vpc-cni").inputs["addonVersion"] == "v1.20.4-eksbuild.2"


def test_private_access_opens_only_the_endpoint():
    rules = plan("everything").of("SecurityGroupIngressRule", "endpoint")
    sources = {rule.inputs.get("cidrIpv4") or rule.inputs["referencedSecurityGroupId"] for rule in rules}
    assert sources == {"10.9.0.0/16", "sg-0123456789abcdef0"}
    assert {(r.inputs["securityGroupId"], r.inputs["fromPort"], r.inputs["toPort"]) for r in rules} == {
        ("cluster-endpoint-id", 443, 443)
    }


def test_the_kubeconfig_names_no_role_and_the_provider_a_stable_cluster():
    provider = plan("dev").one("providers:kubernetes").inputs
    assert "--role" not in provider["kubeconfig"]
    assert "profile" not in provider["kubeconfig"].lower()
    assert provider["clusterIdentifier"] == "111122223333/eu-west-1/eks-platform-test"
