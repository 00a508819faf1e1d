"""What waits for what, and that the dependencies grow no faster than the stack."""

import functools
import re

import pytest

from tests.support.mocks import Plan
from tests.support.stacks import STACK_FILES, plan, plan_of, with_teams

KEEP_PODS_RUNNING = ("Release", "Deployment", "CronJob", "PodDisruptionBudget")


@functools.cache
def grown(size):
    """As many node groups as teams, and each team has all that a team can have."""
    config = with_teams(size, size)
    cluster, queue = config["cluster"], "https://sqs.eu-west-1.amazonaws.com/111122223333/jobs"
    for scaled in config["keda"]["scaledObjects"][1:]:
        name = scaled["namespace"]
        team = config["namespaces"][name]
        team["quota"] = {"cpu": "2"}
        team["web"] = {"hosts": [f"{name}.example.com"], "hostedZoneId": "Z0123456789ABCDEFGHIJ"}
        secret = f"arn:aws:secretsmanager:eu-west-1:111122223333:secret:{name}-AbCdEf"
        team["serviceAccounts"]["worker"]["secrets"] = {"key": secret}
        cluster["groups"][name] = cluster["groups"]["orders"] | {"namespaces": [name]}
        cluster["access"].append(
            {
                "principalArn": f"arn:aws:iam::111122223333:role/{name}",
                "policies": [{"name": "AmazonEKSEditPolicy", "namespaces": [name]}],
                "kubernetesGroups": [name],
            }
        )
        scaled["triggers"] |= {
            "backlog": {"scaler": "queue-depth", "metadata": {"queue": name}},
            "jobs": {"type": "aws-sqs-queue", "metadata": {"queueURL": queue}},
        }
    return plan_of(config)


def teams_in(text):
    return set(re.findall(r"team-\d+", text))


def urns(resources):
    assert resources
    return {resource.urn for resource in resources}


def test_each_further_team_and_node_group_adds_as_many_dependencies_as_the_last():
    two, three, four = (sum(len(resource.dependencies) for resource in grown(size)) for size in (2, 3, 4))
    assert four - three == three - two > 0


def test_a_teams_resources_name_no_other_teams_and_no_node_group():
    registered = grown(3)
    own = [resource for resource in registered if teams_in(resource.name) == {"team-1"}]
    assert len(own) > 30
    for resource in own:
        assert teams_in(" ".join(resource.dependencies)) <= {"team-1"}, resource.urn
        assert resource.dependencies.isdisjoint(urns(registered.of("NodeGroup"))), resource.urn


def test_a_teams_object_comes_after_its_namespace_by_a_path_that_leaves_with_the_team():
    """When Pulumi orders deletions, it follows only the resources that it deletes."""
    leaving = Plan(resource for resource in grown(3) if "team-1" in resource.name)
    objects = [each for each in leaving if each.inputs.get("metadata", {}).get("namespace") == "team-1"]
    assert {"Certificate", "RoleBinding", "ScaledObject", "Ingress"} <= {o.inputs["kind"] for o in objects}
    for resource in objects:
        assert leaving.one("NamespacePatch").urn in leaving.waits_for(resource), resource.urn


def test_a_scaled_object_names_the_operator_and_all_that_its_triggers_use():
    registered = grown(3)
    authentications = registered.of("TriggerAuthentication", "team-1")
    assert len(authentications) == 3
    needed = [registered.one("Release", "keda"), registered.one("Service", "queue-depth"), *authentications]
    assert urns(needed) <= registered.one("ScaledObject", "team-1").dependencies
    for authentication in authentications:  # Only the operator drops their finalizers.
        assert registered.one("Release", "keda").urn in authentication.dependencies


def test_kedas_chart_and_the_fence_name_every_teams_namespace():
    registered = grown(3)
    namespaces = urns(registered.of("NamespacePatch", "team-"))
    for resource in (
        registered.one("Release", "keda"),
        *registered.of("ValidatingAdmissionPolicyBinding", "fence"),
    ):
        assert namespaces <= resource.dependencies, resource.urn


def test_a_teams_access_and_rbac_name_the_fence():
    registered = grown(3)
    fence = urns(registered.of("ValidatingAdmissionPolicyBinding", "fence"))
    for kind, name in (
        ("AccessEntry", "team-1"),
        ("AccessPolicyAssociation", "team-1"),
        ("RoleBinding", "1/team-1"),
    ):
        assert fence <= registered.one(kind, name).dependencies, kind


@pytest.mark.parametrize("name", STACK_FILES)
def test_what_keeps_pods_running_names_every_node_group(name):
    """So a run that removes a system and its node group stops the pods first."""
    registered = plan(name)
    for resource in (each for kind in KEEP_PODS_RUNNING for each in registered.of(kind)):
        assert urns(registered.of("NodeGroup")) <= resource.dependencies, resource.urn
