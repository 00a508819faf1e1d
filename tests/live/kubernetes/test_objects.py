"""The API server takes every object of each stack, in the order in which Pulumi would send them."""

import copy
import itertools
import json

import pytest

from tests.live.apiserver import apiserver
from tests.support import stacks

from .manifests import DEFINED_BY, manifests, pods
from .secrets_store import define_secrets_store


def first_request(resource):
    """As the provider makes it, from 4.29 on."""
    return "helm" if not resource.is_object else "apply" if resource.type.endswith("Patch") else "create"


@pytest.fixture(scope="module", params=stacks.STACK_FILES)
def deployed(request, tmp_path_factory):
    """A new server, the stack's objects, and what the server said of them."""
    plan, said = stacks.plan(request.param), ""
    wanted = [r for r in plan if r.type.startswith("kubernetes:")]
    with apiserver(tmp_path_factory.mktemp(request.param), controllers=False) as server:
        define_secrets_store(server)
        # A resource is registered only once its dependencies are done.
        for way, group in itertools.groupby(wanted, first_request):
            if way == "create":
                said += server.send("create", manifests(group), check=False).stderr
            elif way == "apply":
                said += server.apply(manifests(group), check=False).stderr
            elif charts := {release.inputs["chart"] for release in group} & {*DEFINED_BY.values()}:
                server.install_crds(*charts)
        yield server, manifests(plan), said


def admit(server, pod_list):
    """Pod Security only warns of a workload, and does not look into a ScaledJob. It refuses pods."""
    accounts = [
        {
            "apiVersion": "v1",
            "kind": "ServiceAccount",
            "metadata": {"name": "default", "namespace": namespace},
        }
        for namespace in {pod["metadata"]["namespace"] for pod in pod_list}
    ]
    server.apply(accounts)
    return server.apply(pod_list, "--dry-run=server", check=False).stderr


def first(objects, kind):
    return copy.deepcopy(next(manifest for manifest in objects if manifest["kind"] == kind))


def test_every_object_is_taken_with_no_warning(deployed):
    server, objects, said = deployed
    assert said == ""
    assert len(server.get("deployments")) == sum(o["kind"] == "Deployment" for o in objects) > 0


def stored(server, objects):
    """Less the record of who wrote them."""
    listed = server.kubectl("get", "-f", "-", "-o", "json", stdin="\n".join(map(json.dumps, objects)))
    found = json.loads(listed.stdout)["items"]
    for each in found:
        del each["metadata"]["resourceVersion"]
    return found


def test_every_object_can_be_applied_again_and_stays_as_it_is(deployed):
    server, objects, _ = deployed
    before = stored(server, objects)
    # The provider takes over the fields of its own create before it applies.
    assert server.apply(objects, "--force-conflicts", check=False).stderr == ""
    assert stored(server, objects) == before
    assert len(before) == len(objects)


def test_control_a_null_can_be_created_and_not_applied_again(deployed):
    server, objects, _ = deployed
    wrong = first(objects, "Certificate")
    wrong["metadata"]["name"], wrong["spec"]["dnsNames"] = "with-a-null", None
    server.send("create", [wrong])
    assert 'Invalid value: "null"' in server.apply([wrong], "--force-conflicts", check=False).stderr
    assert "already exists" in server.send("create", [wrong], check=False).stderr


def test_every_pod_is_admitted_to_a_namespace_that_enforces_a_standard(deployed):
    server, objects, _ = deployed
    labels = {each["metadata"]["name"]: each["metadata"]["labels"] for each in server.get("namespaces")}
    levels = {labels[p["metadata"]["namespace"]]["pod-security.kubernetes.io/enforce"] for p in pods(objects)}
    assert "restricted" in levels <= {"baseline", "restricted"}
    assert admit(server, list(pods(objects))) == ""


@pytest.mark.parametrize("kind", ["Deployment", "Certificate"])
def test_control_an_unknown_field_is_refused(deployed, kind):
    server, objects, _ = deployed
    wrong = first(objects, kind)
    wrong["spec"]["replica"] = 1
    assert "field not declared in schema" in server.apply([wrong], "--dry-run=server", check=False).stderr


def test_control_a_privileged_workload_draws_a_warning_and_its_pod_a_refusal(deployed):
    server, objects, _ = deployed
    wrong = first(objects, "Deployment")
    wrong["spec"]["template"]["spec"]["hostPID"] = True
    assert "would violate PodSecurity" in server.apply([wrong], "--dry-run=server").stderr
    assert "is forbidden: violates PodSecurity" in admit(server, list(pods([wrong])))
