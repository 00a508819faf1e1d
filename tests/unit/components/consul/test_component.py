import base64
import uuid

import pytest

from .stack import ARN, BALANCER, CHALLENGE, NAMED, PREFIX, installed, secret_behind

EVERYTHING = {"ui": {**NAMED, "tailnet": {"hostname": "consul", "tags": ["tag:consul"]}}}


def values_of(section, **options):
    return installed(section, **options).plan.one("Release").inputs["values"]


def ui_service(**ui):
    return installed({"ui": {"certificateArn": ARN, **ui}}).plan.one("Service").inputs


@pytest.fixture(scope="module")
def everything():
    return installed(EVERYTHING)


def test_an_empty_section_is_secure_and_has_nothing_else_on():
    plan = installed({}).plan
    values = plan.one("Release").inputs["values"]
    tls = values["global"]["tls"]
    assert [tls["enabled"], tls["verify"], tls["httpsOnly"]] == [True] * 3
    assert values["global"]["acls"]["manageSystemACLs"] is True
    assert (values["server"]["replicas"], values["server"]["storageClass"]) == (3, "encrypted")
    for part in ("connectInject", "dns", "syncCatalog", "tests", "ui"):
        assert values[part]["enabled"] is False
    assert not plan.of("Service")


@pytest.mark.parametrize(
    ("mode", "port", "backend", "check", "https_only"),
    [("reencrypt", 8501, "ssl", "https", True), ("stepdown", 8500, "tcp", "http", False)],
)
def test_a_mode_decides_both_ends(mode, port, backend, check, https_only):
    plan = installed({"ui": {"certificateArn": ARN, "mode": mode}}).plan
    service, values = plan.one("Service").inputs, plan.one("Release").inputs["values"]
    annotations = service["metadata"]["annotations"]
    assert service["spec"]["ports"] == [{"name": "https", "protocol": "TCP", "port": 443, "targetPort": port}]
    assert annotations[f"{PREFIX}ssl-ports"] == "443"
    assert annotations[f"{PREFIX}backend-protocol"] == backend
    assert annotations[f"{PREFIX}healthcheck-protocol"] == check
    assert values["global"]["tls"]["httpsOnly"] is https_only
    assert values["ui"] == {"enabled": True, "service": {"enabled": False}}


def test_the_load_balancer_is_internal_and_private_by_default():
    service = ui_service()
    assert service["metadata"]["annotations"][f"{PREFIX}scheme"] == "internal"
    assert service["metadata"]["annotations"][f"{PREFIX}subnets"] == "subnet-a1,subnet-a2"
    private = ["10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16"]
    assert service["spec"]["loadBalancerSourceRanges"] == private
    assert service["spec"]["loadBalancerClass"] == "service.k8s.aws/nlb"
    assert service["spec"]["allocateLoadBalancerNodePorts"] is False


def test_another_scheme_is_another_service_in_the_public_subnets():
    service = ui_service(scheme="internet-facing", sourceRanges=["203.0.113.0/24"])
    assert service["metadata"]["name"] != ui_service()["metadata"]["name"]
    assert service["metadata"]["annotations"][f"{PREFIX}subnets"] == "subnet-b1,subnet-b2"
    assert service["spec"]["loadBalancerSourceRanges"] == ["203.0.113.0/24"]


def test_extras_reach_the_service():
    annotations = ui_service(
        tags={"Team": "core", "Cost centre": 42},
        attributes={"zonal_shift.config.enabled": True},
        annotations={"external-dns.alpha.kubernetes.io/ttl": 30},
        subnetIds=["subnet-c2", "subnet-c1"],
    )["metadata"]["annotations"]
    assert annotations[f"{PREFIX}additional-resource-tags"] == "Cost centre=42,Team=core"
    assert (
        annotations[f"{PREFIX}attributes"]
        == "load_balancing.cross_zone.enabled=true,zonal_shift.config.enabled=true"
    )
    assert annotations[f"{PREFIX}subnets"] == "subnet-c1,subnet-c2"
    assert annotations["external-dns.alpha.kubernetes.io/ttl"] == "30"


def test_a_certificate_of_the_users_own_creates_nothing_in_aws():
    stack = installed({"ui": {"certificateArn": ARN}})
    assert stack.plan.one("Service").inputs["metadata"]["annotations"][f"{PREFIX}ssl-cert"] == ARN
    assert not [r for r in stack.plan if r.type.startswith("aws:")]
    assert stack.output["loadBalancerHostname"] == BALANCER


def test_a_host_name_gets_a_validated_certificate_and_a_record(everything):
    plan = everything.plan
    proof = plan.one("Record", "validation").inputs
    assert [proof["name"], proof["type"], *proof["records"]] == list(CHALLENGE.values())[1:]
    assert plan.one("Certificate").inputs["domainName"] == "consul.example.com"
    assert plan.one("CertificateValidation").urn in plan.waits_for(plan.one("Service", "consul-ui"))
    record = plan.one("Record", "consul-ui").inputs
    assert (record["name"], record["type"], record["zoneId"]) == ("consul.example.com", "A", "Z0123456789")
    assert record["aliases"] == [{"name": BALANCER, "zoneId": "Z-network", "evaluateTargetHealth": False}]
    assert everything.output["uiUrl"] == "https://consul.example.com"


def test_each_part_waits_for_what_it_needs_and_no_more(everything):
    plan = everything.plan

    def waits(kind, name=None):
        return {urn.rsplit("::", 1)[-1] for urn in plan.waits_for(plan.one(kind, name))}

    assert {"cluster", "storage"} <= waits("Namespace")
    assert {"consul-gossip-key", "consul-bootstrap-token"} <= waits("Release")
    assert not {"load-balancer-controller", "tailscale"} & waits("Release")
    assert "cluster" not in waits("CertificateValidation")
    assert "load-balancer-controller" in waits("Service", "consul-ui")
    assert "tailscale" in waits("Service", "consul-tailnet")
    assert all(plan.one("Release").urn in plan.waits_for(service) for service in plan.of("Service"))


def test_the_tailnet_reaches_only_the_tls_port_under_a_certified_name():
    plan = installed({"ui": {**EVERYTHING["ui"], "mode": "stepdown"}}).plan
    service = plan.one("Service", "consul-tailnet").inputs
    assert [port["targetPort"] for port in service["spec"]["ports"]] == [8501]
    assert service["metadata"]["annotations"]["tailscale.com/tags"] == "tag:consul"
    assert "consul" in plan.one("Release").inputs["values"]["global"]["tls"]["serverAdditionalDNSSANs"]


def test_the_tailnet_alone_needs_no_load_balancer():
    stack = installed({"ui": {"tailnet": {"hostname": "consul"}}})
    assert stack.plan.one("Service").inputs["spec"]["type"] == "ClusterIP"
    assert stack.output["tailnetUrl"] == "https://consul"


def credentials(plan):
    shared = plan.one("Release").inputs["values"]["global"]
    return [
        secret_behind(plan, ref) for ref in (shared["gossipEncryption"], shared["acls"]["bootstrapToken"])
    ]


def test_generated_credentials_have_consuls_forms_and_stay_in_their_secrets(everything):
    key, token = credentials(everything.plan)
    assert len(base64.b64decode(key, validate=True)) == 32
    assert str(uuid.UUID(token)) == token
    elsewhere = repr(
        [everything.output, [r.outputs for r in everything.plan if not r.type.endswith("Secret")]]
    )
    assert key not in elsewhere
    assert token not in elsewhere


def test_supplied_credentials_are_used_and_none_is_generated():
    plan = installed({}, secrets={"consulGossipKey": "key\n", "consulBootstrapToken": " token"}).plan
    assert credentials(plan) == ["key", "token"]
    assert not plan.of("RandomPassword")


@pytest.mark.parametrize(
    ("protection", "protected", "volumes"),
    [(True, {"Namespace", "Release"}, "Retain"), (False, set(), "Delete")],
)
def test_deletion_protection_covers_what_holds_data(protection, protected, volumes):
    plan = installed(EVERYTHING, deletion_protection=protection).plan
    assert {r.type.rsplit(":", 1)[-1] for r in plan if r.request.protect} == protected
    server = plan.one("Release").inputs["values"]["server"]
    assert server["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] == volumes


def test_a_new_certificate_restarts_the_servers_and_a_reordered_list_does_not():
    def labels(**section):
        return values_of(section)["server"]["extraLabels"]

    assert labels() != labels(certificateRevision=2)
    assert labels() != labels(extraSans=["a.example.com"])
    assert labels(extraSans=["a.example.com", "10.0.0.1"]) == labels(extraSans=["10.0.0.1", "a.example.com"])


def test_options_reach_the_chart():
    values = values_of(
        {
            "datacenter": "eu1",
            "extraSans": ["*.Example.com", "10.0.0.1"],
            "dns": {"clusterIp": "172.20.0.53"},
            "catalogSync": {"namespaces": ["orders"]},
        }
    )
    assert values["global"]["datacenter"] == "eu1"
    assert values["global"]["tls"]["serverAdditionalDNSSANs"] == ["*.example.com"]
    assert values["global"]["tls"]["serverAdditionalIPSANs"] == ["::1", "10.0.0.1"]
    assert values["dns"] == {"enabled": True, "clusterIP": "172.20.0.53"}
    assert values["syncCatalog"] == {
        "enabled": True,
        "toConsul": True,
        "toK8S": False,
        "k8sAllowNamespaces": ["orders"],
    }


def test_one_server_does_not_block_node_upgrades():
    assert values_of({"servers": 1})["server"]["disruptionBudget"] == {"enabled": False}
    assert values_of({})["server"]["disruptionBudget"] == {"enabled": True}


def test_values_are_merged_last():
    server = values_of({"values": {"server": {"resources": {"limits": {"memory": "2Gi"}}}}})["server"]
    assert server["resources"]["limits"] == {"cpu": "250m", "memory": "2Gi"}
    assert server["resources"]["requests"] == {"cpu": "250m", "memory": "512Mi"}


def test_helm_waits_for_each_server_and_its_load_balancer_in_turn():
    three, seven = (installed({"servers": n}).plan.one("Release").inputs["timeout"] for n in (3, 7))
    assert seven - three >= 4 * 300
    assert three >= 900 + 3 * 300


def test_a_server_can_take_the_place_of_other_pods_in_the_zone_of_its_volume():
    plan = installed({}).plan
    release, priority = plan.one("Release"), plan.one("PriorityClass")
    assert release.inputs["values"]["server"]["priorityClassName"] == priority.inputs["metadata"]["name"]
    assert priority.inputs["value"] > 0
    assert not priority.inputs.get("globalDefault")
    assert priority.urn in plan.waits_for(release)
