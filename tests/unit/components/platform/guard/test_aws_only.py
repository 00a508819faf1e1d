"""`awsOnly`, on a new cluster and on an existing one."""

import pulumi_kubernetes as k8s
import pytest

from eks_platform_core.messages import STATE_UNKNOWN
from tests.support.deployed import redeployed
from tests.support.existing import Cleared, role, with_workloads
from tests.support.stacks import DEPLOYER, config_of, minimal
from tests.support.verdict import edited

ONLY = {"awsOnly": True}
EVERYTHING = edited({"cluster.privateAccess.securityGroupIds": None}, config_of("everything"))
ADOT = minimal(addons={"adot": {}}, publicAccessCidrs=["203.0.113.0/24"])
ON_THE_TAILNET = {
    "cluster.publicAccessCidrs": [],
    "cluster.privateAccess.tailnet": True,
    "tailscale.connectors": {"vpc": {"routes": ["10.0.0.0/16"]}},
}
THEIRS = {"certManager.install": False, "loadBalancerController.install": False}


def of_kubernetes(plan):
    return [resource.urn for resource in plan if "kubernetes" in resource.type]


@pytest.mark.parametrize(
    "config", [config_of("dev"), EVERYTHING, ADOT, with_workloads()], ids=["dev", "all", "adot", "existing"]
)
def test_the_first_run_calls_no_cluster_and_the_second_changes_nothing_of_it(config):
    first, second = Cleared(config | ONLY).accepted(), Cleared(config).accepted()
    assert of_kubernetes(first.plan) == [] != of_kubernetes(second.plan)
    assert "awsOnly = true: this run leaves out" in first.warned
    assert "has no effect" not in first.warned

    later = {resource.urn: resource.inputs for resource in second.plan}
    # The alarms' topic comes to admit the database's events.
    kept = [resource for resource in first.plan if ":alarms:" not in resource.urn]
    assert [resource.urn for resource in kept if later.get(resource.urn) != resource.inputs] == []


def test_the_warning_names_what_is_left_out():
    said = Cleared(config_of("prod") | ONLY).accepted().warned
    assert (
        "tailscale, temporal, consul, keda, backups, namespaces, cluster.autoscaler, the RBAC of groups"
        in said
    )


def test_an_addon_stays_if_its_cert_manager_is_an_addon_too():
    plan = Cleared(minimal(addons={"adot": {}, "cert-manager": {}}) | ONLY).accepted().plan
    assert plan.one("Addon", "adot").inputs["addonName"] == "adot"
    assert Cleared(ADOT | ONLY).plan.of("Addon", "adot") == []


def test_the_sections_that_are_left_out_are_still_judged():
    Cleared(edited({"temporal.historyShards": 0}) | ONLY).refused("temporal.historyShards")


@pytest.mark.parametrize(
    ("edits", "key"),
    [
        ({"cluster.publicAccessCidrs": [], "cluster.privateAccess.cidrs": ["10.0.0.0/16"]}, "cidrs"),
        (ON_THE_TAILNET, "cannot install itself"),
        (THEIRS, "certManager.install"),
    ],
)
def test_it_is_the_way_out_of_a_first_run_that_cannot_reach_or_use_the_cluster(edits, key):
    Cleared(edited(edits)).refused(key)
    Cleared(edited(edits) | ONLY).accepted()


@pytest.mark.parametrize(
    ("config", "key"),
    [
        (config_of("prod"), "cluster.privateAccess.cidrs"),
        (edited(THEIRS), "loadBalancerController.install"),
        (edited({"consul.ui.subnetIds": ["subnet-0a", "subnet-0b"]}), "consul.ui.subnetIds"),
        (
            minimal(
                bootstrapClusterCreatorAdminPermissions=True,
                deployerRoleArn=None,
                access=[{"principalArn": DEPLOYER, "grant": "admin"}],
            ),
            "is the creator",
        ),
    ],
)
def test_a_fault_of_the_first_run_is_a_warning_if_the_stack_may_be_deployed(config, key, monkeypatch):
    caller = {"aws:index/getCallerIdentity:getCallerIdentity": {"arn": DEPLOYER}} if "creator" in key else {}
    Cleared(config, caller).refused(key)
    monkeypatch.setenv(STATE_UNKNOWN, "true")
    (warning,) = [text for text in Cleared(config, caller).accepted().warnings if key in text]
    assert "A first `up` refuses this" in warning


def test_it_is_refused_once_the_stack_has_kubernetes_objects():
    redeployed(config_of("dev"), ONLY).refused("awsOnly", "would now delete this stack's Kubernetes objects")


def test_it_is_refused_over_the_database_of_a_run_that_stopped_at_its_first_object():
    whole = Cleared(config_of("dev")).plan
    state = {
        resource.urn.replace("pulumi:pulumi:Stack$", ""): resource.outputs
        for resource in whole
        if ":temporal:" in resource.urn and resource.type.startswith(("eks-platform:", "aws:kms"))
    }
    Cleared(config_of("dev") | ONLY, state=state).refused("would now delete temporal")


def test_your_own_code_may_grant_and_is_told_to_keep_its_objects_back():
    def grants(platform):
        platform.cluster.grant_read_only(role("auditors"))
        assert platform.cluster.namespace("orders") == []

    plan = Cleared(minimal() | ONLY, then=grants).accepted().plan
    assert (len(plan.of("AccessEntry", "auditors")), of_kubernetes(plan)) == (1, [])

    def objects(platform):
        k8s.core.v1.ConfigMap("mine", opts=platform.options())

    Cleared(minimal() | ONLY, then=objects).refused("if not platform.settings.aws_only:")
