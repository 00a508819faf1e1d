"""Each rule against all that the stack with every option registers."""

import functools
import importlib
import inspect
import json
import re

import pulumi
import pulumi_aws as aws
import pytest

from components import PodRole, versions
from components.platform.company.mirror import mirrored
from tests.support.deployed import redeployed
from tests.support.existing import Cleared
from tests.support.stacks import config_of, minimal, plan, plan_of
from tests.support.verdict import check, edited, verdict

TAGS = {"CostCenter": "42", "example.com/owner": "Platform Team"}
BOUNDARY = "arn:aws:iam::111122223333:policy/boundary"
NGINX = f"nginx:{versions.NGINX}"
MIRROR = "registry.example.com/mirror"


def takes_tags(type_):
    module, _, kind = type_.removeprefix("aws:").rpartition(":")
    arguments = getattr(importlib.import_module(f"pulumi_aws.{module.partition('/')[0]}"), f"{kind}Args")
    return "tags" in inspect.signature(arguments.__init__).parameters


def test_every_aws_resource_that_takes_tags_has_them():
    tagged = [each for each in plan("everything") if each.type.startswith("aws:") and takes_tags(each.type)]
    tagged.append(plan("everything").one("eks:index:Cluster"))
    assert len({each.type for each in tagged}) > 20
    assert [each.urn for each in tagged if not TAGS.items() <= each.inputs.get("tags", {}).items()] == []
    assert plan("everything").one("Vpc").inputs["tags"]["Name"] == "everything-vpc"


def test_so_have_instances_volumes_claims_and_load_balancers():
    registered = plan("everything")
    for template in registered.of("LaunchTemplate"):
        by_kind = {each["resourceType"]: each["tags"] for each in template.inputs["tagSpecifications"]}
        assert by_kind == dict.fromkeys(("instance", "volume", "network-interface"), TAGS)
    driver = json.loads(registered.one("Addon", "ebs").inputs["configurationValues"])
    assert driver["controller"]["extraVolumeTags"] == TAGS
    assert registered.one("Release", "load-balancer").inputs["values"]["defaultTags"] == TAGS
    key = "service.beta.kubernetes.io/aws-load-balancer-additional-resource-tags"
    balanced = [
        each for each in registered.of("Service") if each.inputs["spec"].get("type") == "LoadBalancer"
    ]
    assert sorted(each.inputs["metadata"]["annotations"][key] for each in balanced) == [
        "CostCenter=42,example.com/owner=Platform Team",
        "CostCenter=42,example.com/owner=Platform Team,Team=platform",
    ]


def test_every_role_has_the_boundary():
    roles = plan("everything").of("aws:iam/role:Role")
    assert len(roles) > 10
    assert {each.inputs.get("permissionsBoundary") for each in roles} == {BOUNDARY}


def test_the_rules_reach_our_components_in_the_users_code_and_not_the_users_resources():
    def then(platform):
        aws.iam.Role("theirs", assume_role_policy="{}")
        parent = pulumi.ComponentResource("acme:app:App", "app")
        opts = pulumi.ResourceOptions(parent=parent)
        PodRole("api", cluster_name="c", namespace="orders", service_account="api", opts=opts)

    registered = plan_of(minimal() | {"tags": TAGS, "permissionsBoundaryArn": BOUNDARY}, then=then)
    ours, theirs = (registered.one("aws:iam/role:Role", name).inputs for name in ("api", "theirs"))
    assert (ours["tags"], ours["permissionsBoundary"]) == (TAGS, BOUNDARY)
    assert not {"tags", "permissionsBoundary"} & theirs.keys()


@functools.cache
def with_mirror(charts):
    return plan_of(config_of("everything") | {"mirror": {"images": f"{MIRROR}/", "charts": charts}})


def images(registered):
    """By their form, under whatever key."""
    text = json.dumps([each.inputs for each in registered if each.type.startswith("kubernetes:")])
    named = re.findall(r'"image\w*": "([^"]+)"', text)
    return {*named, *re.findall(r'"([a-z][\w./-]*:v?\d+\.\d+\.\d+[\w.-]*)"', text)}


def test_no_image_of_ours_escapes_the_mirror():
    users = {"example.com/queue-depth:1.0.0", "example.com/native:2.0.0", "example.com/invoices:3.1.0"}
    found, plain = images(with_mirror("https://charts.example.com")), images(plan("everything"))
    assert {each for each in found if not each.startswith(f"{MIRROR}/")} == users
    assert len(plain - users) >= 7
    assert {mirrored(each, MIRROR) for each in plain - users} <= found


@pytest.mark.parametrize(
    ("image", "path"),
    [
        ("nginx:1.31.1", "docker.io/library/nginx:1.31.1"),
        ("temporalio/ui:2.52.0", "docker.io/temporalio/ui:2.52.0"),
        ("registry.k8s.io/kubectl:v1.35.0", "registry.k8s.io/kubectl:v1.35.0"),
        ("quay.io", "quay.io"),
    ],
)
def test_an_images_place_in_the_mirror(image, path):
    assert mirrored(image, MIRROR) == f"{MIRROR}/{path}"


def test_every_chart_comes_from_the_mirror():
    over_https, in_oci = (
        [each.inputs for each in with_mirror(charts).of("Release")]
        for charts in ("https://charts.example.com", "oci://registry.example.com/charts")
    )
    assert len(in_oci) == sum(isinstance(pin, versions.Chart) for pin in vars(versions).values())
    assert {each["repositoryOpts"]["repo"] for each in over_https} == {"https://charts.example.com"}
    for each in in_oci:
        assert each["chart"] == f"oci://registry.example.com/charts/{each['name']}"
        assert "repositoryOpts" not in each


def test_an_image_that_the_user_names_stays_theirs():
    edits = {"mirror.images": MIRROR, "consul.values.global.image": "example.com/consul:2.0.4"}
    registered = plan_of(edited(edits | {"temporal.imageRepository": "example.com/temporal"}))
    assert {"example.com/consul:2.0.4", f"example.com/temporal/server:{versions.TEMPORAL}"} <= images(
        registered
    )


@pytest.mark.parametrize(
    "image",
    ["temporalio/admin-tools:1.29.1", NGINX, versions.KUBECTL_IMAGE, versions.AWS_CLI_IMAGE],
)
def test_the_users_image_stays_theirs_though_it_has_the_name_of_one_of_ours(image):
    edits = {"mirror.images": MIRROR, "keda.scalers.queue-depth.image": str(image)}
    edits["keda.scalers.queue-depth.sidecarImage"] = NGINX
    edits["consul.values.server.extraContainers"] = [{"name": "own", "image": str(image)}]
    registered = plan_of(edited(edits))
    scaler = registered.one("Deployment", "queue-depth").inputs["spec"]["template"]["spec"]
    assert [each["image"] for each in scaler["containers"]] == [image, NGINX]
    assert (
        registered.one("Release", "consul").inputs["values"]["server"]["extraContainers"][0]["image"] == image
    )


def test_a_value_that_names_an_image_keeps_it_from_the_mirror():
    edits = {"mirror.images": MIRROR, "consul.values.global.image": str(versions.CONSUL_IMAGE)}
    registered = plan_of(edited(edits | {"keda.values.image.keda.repository": "acme/keda"}))
    assert registered.one("Release", "consul").inputs["values"]["global"]["image"] == versions.CONSUL_IMAGE
    of_keda = registered.one("Release", "keda").inputs["values"]["image"]
    assert (of_keda["keda"], of_keda["webhooks"]) == (
        {"repository": "acme/keda"},
        {"registry": f"{MIRROR}/ghcr.io"},
    )


@pytest.mark.parametrize(
    ("edits", "phrase"),
    [
        ({"tags": {"aws:team": "a"}}, "is AWS's or a controller's to set"),
        ({"tags": {"kubernetes.io/cluster/x": "owned"}}, "is AWS's or a controller's to set"),
        ({"tags": {"elbv2.k8s.aws/cluster": "x"}}, "is AWS's or a controller's to set"),
        ({"tags": {"Team": "a,b"}}, "Use up to 256 letters"),
        ({"tags": {"Team": "R&D"}}, "Use up to 256 letters"),
        ({"tags": {"Team": "a: b"}}, "would break a chart"),
        ({"tags": {"a=b": "c"}}, "with no ="),
        ({"tags": {"Team": "a", "team": "b"}}, "IAM takes for one key"),
        ({"tags": {"Env": "a"}, "aws:defaultTags": {"tags": {"env": "a"}}}, "Spell them alike"),
        ({"tags": {"Version": 1.10}}, "Put it in quotes"),
        ({"tags": {f"k{n}": "v" for n in range(41)}}, "at most 40"),
        ({"tags": {"a": "b"}, "consul.ui.tags": {f"k{n}": "v" for n in range(47)}}, "Keep 47 in all"),
        ({"permissionsBoundaryArn": "boundary"}, "is not an IAM policy ARN"),
        ({"permissionsBoundaryArn": "arn:aws:iam::999999999999:policy/b"}, "cannot be attached in account"),
        ({"mirror.images": "https://registry.example.com"}, "with no https://"),
        ({"mirror.images": "mirror"}, "is not a registry"),
        ({"mirror.charts": "charts.example.com"}, "is not a repository of charts"),
        ({"mirror.charts": "http://charts.example.com"}, "is not a repository of charts"),
    ],
)
def test_a_mistake_is_refused(edits, phrase):
    check(edits, "refused", phrase)


def test_what_companies_write_is_taken():
    tags = {
        "cost-center": 42,
        "acme:env": "prod",
        "Owner": "ops@example.com",
        "Équipe": "Données",
        "Flag": "",
    }
    mirror = {
        "images": "111122223333.dkr.ecr.eu-west-1.amazonaws.com",
        "charts": "https://a.example:8443/h/v_1/",
    }
    check({"tags": tags, "mirror": mirror}, "accepted")


def test_a_mirrors_password_is_refused_and_not_repeated():
    run = Cleared(minimal() | {"mirror": {"charts": "https://me:hunter2@charts.example.com"}})
    assert "hunter2" not in run.refused("with no credentials").refusal


@pytest.mark.parametrize(
    "edits",
    [
        {"mirror.images": "bob:hunter2@registry.example.com/x"},
        {"mirror.charts": "https://charts.example.com/x?token=hunter2"},
        {"cluster.addons.coredns.configuration": '{"key": "hunter2"}'},
        {"alarms.topicArn": "https://hooks.example.com/services/T01/B02/hunter2AbCdEfGhIjKlMnOp"},
    ],
)
def test_no_refusal_repeats_a_credential(edits):
    found, said = verdict(edits)
    assert (found, "hunter2" in said) == ("refused", False)


def test_a_boundary_that_iam_lacks_is_refused():
    config, token = minimal() | {"permissionsBoundaryArn": BOUNDARY}, "aws:iam/getPolicy:getPolicy"
    assert "oundary" not in Cleared(config).accepted().warned
    Cleared(config, {token: "NoSuchEntity"}).refused("IAM has no such policy")
    assert "iam:GetPolicy" in Cleared(config, {token: "AccessDenied"}).accepted().warned


def test_new_tags_on_a_deployed_stack_need_an_acknowledgement_that_says_that_the_nodes_roll():
    edits = {"tags": {"Team": "a"}}
    redeployed(minimal(), edits).refused(
        "rolls every node of default", '{key: tags, old: "none", new: "Team=a"}'
    )
    redeployed(
        minimal(), edits | {"acknowledge": [{"key": "tags", "old": "none", "new": "Team=a"}]}
    ).accepted()
    redeployed(minimal() | edits, {"permissionsBoundaryArn": BOUNDARY}).accepted()
