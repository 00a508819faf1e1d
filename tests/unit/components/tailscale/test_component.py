import json

import pytest

from components.base.problems import Refusal
from components.tailscale.component import Tailscale
from components.tailscale.install import install
from components.tailscale.settings import CLIENT_ID, CLIENT_SECRET, TailscaleSettings
from tests.support.install import install_context
from tests.support.mocks import register

EVERYTHING = {
    "loginServer": "https://login.example.com",
    "connectors": {"vpc": {"routes": ["10.0.0.0/16"], "replicas": 2}, "exit": {"exitNode": True}},
    "proxyGroups": {"out": {"type": "egress"}},
    "recorders": {"audit": {"bucket": "recordings"}},
}


def installed(section, secret="tskey-client-1"):
    components = []

    def program():
        context = install_context(
            {CLIENT_ID: "1234", CLIENT_SECRET: secret},
            "cn-north-1",
            cluster_name="prod",
            tailnet_tags=["tag:temporal"],
        )
        components.append(install(TailscaleSettings.parse(section), context).component)

    return register(program), components[0]


@pytest.fixture(scope="module")
def plan():
    return installed(EVERYTHING)[0]


def test_the_credentials_are_trimmed_and_only_in_a_secret():
    plan, _ = installed({}, secret="tskey-client-1\n")
    secret = plan.one("Secret")
    assert secret.inputs["stringData"] == {"client_id": "1234", "client_secret": "tskey-client-1"}
    assert "stringData" in secret.secret_inputs
    assert [r.urn for r in plan if "tskey" in json.dumps(r.inputs)] == [secret.urn]


def test_a_changed_secret_changes_the_operators_pod(plan):
    def annotations(plan):
        return plan.one("Release").inputs["values"]["operatorConfig"]["podAnnotations"]

    assert annotations(installed({})[0]) == annotations(plan)
    assert annotations(installed({}, secret="tskey-client-2")[0]) != annotations(plan)


def test_federation_stores_no_secret_and_names_its_subject():
    plan, component = installed({"federation": {"clientId": "abc", "audience": "cluster"}})
    assert not plan.of("Secret")
    assert plan.one("Release").inputs["values"]["oauth"] == {"clientId": "abc", "audience": "cluster"}
    assert component.outputs["federation"]["subject"] == "system:serviceaccount:tailscale:operator"


def test_exposed_services_get_an_owner_and_do_not_wait_for_connectors():
    _, component = installed(EVERYTHING)
    assert component.outputs["tagOwners"]["tag:temporal"] == ["tag:k8s-operator"]
    assert [r.pulumi_resource_type.split(":")[-1] for r in component.ready] == ["Release", "ProxyClass"]


def test_devices_go_before_all_that_their_finalizers_need(plan):
    needed = {plan.one(kind).urn for kind in ("ProxyClass", "Release", "Secret", "Namespace")}
    for device in [*plan.of("Connector"), plan.one("ProxyGroup"), plan.one("Recorder")]:
        assert needed | {plan.one("Helper", "nodes").urn} <= plan.waits_for(device)


def test_replicas_share_a_prefix_and_one_device_has_a_name(plan):
    assert plan.one("Connector", "vpc").inputs["spec"]["hostnamePrefix"] == "vpc-connector"
    assert plan.one("Connector", "exit").inputs["spec"]["hostname"] == "exit-connector"


def test_a_recorder_reaches_its_own_bucket_by_pod_identity(plan):
    association, recorder = plan.one("PodIdentityAssociation"), plan.one("Recorder")
    statements = json.loads(plan.one("RolePolicy").inputs["policy"])["Statement"]
    assert [s["Resource"] for s in statements] == [
        "arn:aws-cn:s3:::recordings",
        "arn:aws-cn:s3:::recordings/*",
    ]
    assert recorder.inputs["spec"]["storage"]["s3"]["endpoint"] == "s3.cn-north-1.amazonaws.com.cn"
    assert association.inputs["serviceAccount"] == recorder.inputs["metadata"]["name"]
    assert association.urn in recorder.dependencies
    assert plan.one("Helper", "cluster").urn in association.dependencies
    assert plan.one("Helper", "nodes").urn not in plan.waits_for(association)


def test_used_alone_it_names_the_missing_arguments():
    with pytest.raises(Refusal, match=r"(?s)client_secret: is required.*cluster_name: is required"):
        register(lambda: Tailscale("tailscale", TailscaleSettings.parse(EVERYTHING), client_id="1"))
