import json

import pytest

from components import versions
from components.base.kubernetes.pod_specs import SAFE_TO_EVICT_VOLUMES
from eks_platform_core.aws import STANDARD_SUPPORT_ENDS
from tests.support.deployed import redeployed
from tests.support.stacks import minimal, plan
from tests.support.verdict import check

GROUP = "cluster.nodeGroups.default"
SCALING = minimal(
    publicAccessCidrs=["203.0.113.0/24"], autoscaler={}, nodeGroups={"default": {"minSize": 2, "maxSize": 10}}
)
ON = {"cluster.autoscaler": {}, GROUP: {"minSize": 3, "maxSize": 6, "instanceTypes": ["m6i.xlarge"]}}


def sent(run):
    group = run.accepted().plan.one("NodeGroup")
    return group.inputs["scalingConfig"], "scalingConfig.desiredSize" in group.request.ignoreChanges


def test_it_is_off_until_asked_for():
    assert not plan("dev").of("Release", "autoscaler")
    assert "scalingConfig.desiredSize" not in plan("dev").one("NodeGroup").request.ignoreChanges
    assert SAFE_TO_EVICT_VOLUMES not in json.dumps([each.inputs for each in plan("dev")])


def test_it_runs_at_the_clusters_minor_after_its_role_and_before_the_workloads():
    registered = plan("prod")
    release = registered.one("Release", "autoscaler")
    assert release.inputs["values"]["image"]["tag"].startswith("v1.36.")
    association = registered.one("PodIdentityAssociation", "autoscaler")
    assert association.urn in registered.waits_for(release)
    assert association.inputs["serviceAccount"] == release.inputs["values"]["rbac"]["serviceAccount"]["name"]
    assert all(release.urn in registered.waits_for(each) for each in registered.of("Deployment"))


def test_each_supported_version_has_an_image():
    assert {f"1.{minor}" for minor in STANDARD_SUPPORT_ENDS} <= versions.AUTOSCALER_IMAGES.keys()


def test_it_writes_only_to_this_clusters_groups():
    policy = json.loads(plan("everything").one("RolePolicy", "autoscaler").inputs["policy"])
    writes = [each for each in policy["Statement"] if "Describe" not in str(each["Action"])]
    owned = {"StringEquals": {"aws:ResourceTag/k8s.io/cluster-autoscaler/everything": "owned"}}
    assert [each["Condition"] for each in writes] == [owned]


def test_no_deployment_of_ours_pins_its_node():
    templates = [each.inputs["spec"]["template"] for each in plan("everything").of("Deployment")]
    pinning = [each for each in templates if "emptyDir" in json.dumps(each)]
    assert len(pinning) > 5
    for each in pinning:
        scratch = [volume["name"] for volume in each["spec"]["volumes"] if "emptyDir" in volume]
        assert each["metadata"]["annotations"][SAFE_TO_EVICT_VOLUMES].split(",") == scratch


@pytest.mark.parametrize(
    ("edits", "size", "sizes", "ignored"),
    [
        ({}, 7, (2, 7, 10), True),
        ({f"{GROUP}.desiredSize": 3}, 7, (2, 7, 10), True),
        ({f"{GROUP}.maxSize": 20}, 7, (2, 7, 20), False),
        ({f"{GROUP}.maxSize": 7}, 7, (2, 7, 7), False),
        ({f"{GROUP}.minSize": 9}, 7, (9, 9, 10), False),
        # The replacement starts as large as the group that it replaces.
        ({f"{GROUP}.instanceTypes": ["m7i.large"]}, 7, (2, 7, 10), False),
    ],
)
def test_a_run_sends_the_size_that_the_group_has(edits, size, sizes, ignored):
    expected = dict(zip(("minSize", "desiredSize", "maxSize"), sizes, strict=True))
    assert sent(redeployed(SCALING, edits, size=size)) == (expected, ignored)


def test_a_maximum_under_the_live_size_needs_an_acknowledgement():
    redeployed(SCALING, {f"{GROUP}.maxSize": 5}, size=7).refused(
        "is below the 7 nodes that run", f'{{key: {GROUP}.maxSize, old: "10", new: "5"}}'
    )
    consent = {"acknowledge": [{"key": f"{GROUP}.maxSize", "old": "10", "new": "5"}]}
    assert sent(redeployed(SCALING, {f"{GROUP}.maxSize": 5} | consent, size=7))[0]["desiredSize"] == 5


@pytest.mark.parametrize(
    "roll", [{"cluster.version": "1.37"}, {f"{GROUP}.diskSizeGib": 90}, {f"{GROUP}.releaseGeneration": 1}]
)
def test_bounds_and_a_roll_go_in_separate_runs(roll):
    redeployed(SCALING, roll, size=7).accepted()
    redeployed(SCALING, roll | {f"{GROUP}.maxSize": 20}, size=7).refused("in a run of their own")


def test_with_no_answer_from_aws_only_a_run_that_would_send_a_size_is_refused():
    redeployed(SCALING, {}, size="denied").accepted()
    redeployed(SCALING, {f"{GROUP}.maxSize": 20}, size="denied").refused("eks:DescribeNodegroup")


def test_a_new_name_does_not_shrink_a_group_unasked():
    def renamed(**sizes):
        return redeployed(
            SCALING, {"cluster.nodeGroups": {"main": {"minSize": 2, "maxSize": 10} | sizes}}, size=8
        )

    renamed().refused("it has scaled to 8 nodes, and its successors start with 2")
    renamed(desiredSize=8).accepted()


def test_turning_it_off_does_not_shrink_a_group_unasked():
    redeployed(SCALING, {"cluster.autoscaler": None}, size=7).refused("set desiredSize: 7")
    redeployed(SCALING, {"cluster.autoscaler": None}, size="denied").refused("eks:DescribeNodegroup")
    redeployed(SCALING, {"cluster.autoscaler": None, f"{GROUP}.desiredSize": 7}, size=7).accepted()


@pytest.mark.parametrize(
    ("edits", "expected", "phrase"),
    [
        ({}, "accepted", ""),
        ({f"{GROUP}.instanceTypes": ["m6i.xlarge", "m5.xlarge"]}, "accepted", ""),
        ({f"{GROUP}.instanceTypes": ["m6i.xlarge", "m6i.2xlarge"]}, "refused", "differ in size"),
        ({f"{GROUP}.instanceTypes": ["m6i.xlarge", "r6i.xlarge"]}, "refused", "differ in size"),
        ({f"{GROUP}.maxSize": 3}, "warned", "has no effect"),
        ({f"{GROUP}.minSize": 2, "consul.servers": 3}, "refused", "Raise a minSize by 1"),
        ({"temporal.history": {"replicas": 4, "memory": "10Gi"}}, "accepted", ""),
        (
            {"temporal.history": {"replicas": 5, "memory": "10Gi"}, f"{GROUP}.maxSize": 4},
            "refused",
            "A maxSize of",
        ),
        ({"cluster.autoscaler.values.image.tag": "v1.35.2"}, "warned", "Use a v1.36 tag"),
        ({"cluster.autoscaler.values.autoDiscovery.clusterName": "x"}, "refused", "is set for you"),
        ({"cluster.autoscaler.values.awsSecretAccessKey": "x"}, "refused", "takes the place of the role"),
        ({"cluster.autoscaler.values.extraArg": {}}, "warned", "Did you mean extraArgs?"),
        ({"cluster.autoscaler.values.extraArgs.--v": 4}, "refused", "Write v."),
        ({"cluster.autoscaler": "false"}, "refused", "is a section, and not a switch. Remove it."),
    ],
)
def test_the_stack_file(edits, expected, phrase):
    check(json.loads(json.dumps(ON)) | edits, expected, phrase)
