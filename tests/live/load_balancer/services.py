"""One stack's life, in order: Consul's UI and Temporal's frontend. test_controller.py runs this."""

import copy
import json

import pytest

from components.consul.names import SERVER_LABELS
from components.load_balancer.service import PREFIX
from tests.live.load_balancer.balancer import Balancer, inbound_rules, leftovers, tags_at_creation
from tests.live.load_balancer.pods import app_pod, pod_addresses, wait_for_its_gate
from tests.live.load_balancer.world import TAGS, VPC, role_policy, world
from tests.live.provider.iam import allows

OFFICE, PARTNER = "198.51.100.0/24", "203.0.113.0/24"
UI = {"hostname": "consul.example.com", "hostedZoneId": "Z0123456789ABCDEFGHIJ", "sourceRanges": [OFFICE]}
STACK = {
    "consul": {"ui": UI | {"tags": {"Owner": "platform"}}},
    "temporal": {
        "historyShards": 4,
        "frontend": {
            "jwt": {"jwksUrls": ["https://id.example.com/keys"], "audience": "temporal"},
            "loadBalancer": {"hostname": "temporal.example.com", "sourceRanges": [VPC, PARTNER]},
        },
    },
}
LEADER_CHECK = {
    "HealthCheckPort": "traffic-port",
    "HealthCheckPath": "/v1/status/leader",
    "Matcher": {"HttpCode": "200"},
}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with world(tmp_path_factory.mktemp("world")) as stack:
        stack.up(STACK)
        # Consul's chart is not installed, so this stands for its servers.
        stack.cluster.apply([app_pod("consul", "server", SERVER_LABELS)])
        yield stack


def balancer_of(stack, service):
    return Balancer(stack.aws, stack.address(stack.plan.one("Service", service).manifest))


def subnets(stack, kind):
    return {each.outputs["id"] for each in stack.plan.of("Subnet", kind)}


def served_group(stack, balancer, port, **expected):
    """The target group behind a listener, once it has those values and some target."""

    def group():
        found = balancer.target_group(balancer.listeners[port]["DefaultActions"])
        assert {key: found.get(key) for key in expected} == expected
        return balancer.targets(found) and found

    return stack.wait_until(group, "the targets")


def assert_nodes_admit(stack, balancer, first, last):
    """The controller's one shared group is on every load balancer, and it writes one range for it."""

    def has_the_rule():
        [(source, *rest)] = inbound_rules(stack.aws, stack.account.node_group)
        assert (source in balancer.security_groups, *rest) == (True, "tcp", first, last)
        return True

    stack.wait_until(has_the_rule, "the nodes' rule")


def test_consuls_ui_has_one_internal_tls_listener_for_its_source_ranges(stack):
    ui = balancer_of(stack, "consul-ui")
    assert (ui.request["Type"], ui.request["Scheme"]) == ("network", "internal")
    assert {each["SubnetId"] for each in ui.request["SubnetMappings"]} == subnets(stack, "private")
    [(port, listener)] = ui.listeners.items()
    assert (port, listener["Protocol"]) == (443, "TLS")
    assert listener["SslPolicy"] == "ELBSecurityPolicy-TLS13-1-2-Res-2021-06"
    assert ui.certificates(443) == {stack.plan.one("acm/certificate:Certificate").outputs["arn"]}
    assert ui.admitted == {(OFFICE, "tcp", 443, 443)}
    assert ui.attributes == {"load_balancing.cross_zone.enabled": "true"}


def test_reencrypt_sends_tls_to_consuls_tls_port(stack):
    ui = balancer_of(stack, "consul-ui")
    expected = {"Protocol": "TLS", "Port": "8501", "TargetType": "ip", "HealthCheckProtocol": "HTTPS"}
    group = served_group(stack, ui, 443, **expected, **LEADER_CHECK)
    assert ui.targets(group) == {
        (each, 8501) for each in pod_addresses(stack.cluster, "consul", SERVER_LABELS)
    }


def test_temporals_frontend_passes_tls_through_to_its_grpc_port_alone(stack):
    frontend = balancer_of(stack, "temporal-frontend-nlb")
    assert (frontend.request["Type"], frontend.request["Scheme"]) == ("network", "internal")
    assert {each["SubnetId"] for each in frontend.request["SubnetMappings"]} == subnets(stack, "private")
    [(port, listener)] = frontend.listeners.items()
    assert (port, listener["Protocol"]) == (7233, "TCP")
    assert not listener.keys() & {"Certificates", "SslPolicy"}
    assert frontend.admitted == {(VPC, "tcp", 7233, 7233), (PARTNER, "tcp", 7233, 7233)}
    assert frontend.attributes == {"load_balancing.cross_zone.enabled": "true"}
    check = {"HealthCheckProtocol": "TCP", "HealthCheckPort": "traffic-port"}
    group = served_group(stack, frontend, 7233, Protocol="TCP", Port="7233", TargetType="ip", **check)
    pods = pod_addresses(stack.cluster, "temporal", {"app.kubernetes.io/component": "frontend"})
    stack.wait_until(lambda: frontend.targets(group) == {(each, 7233) for each in pods}, "every frontend")


def test_no_target_gets_a_proxy_header(stack):
    changes = [each["Attributes"] for each in stack.aws.sent("ModifyTargetGroupAttributes")]
    assert changes == [[{"Key": "proxy_protocol_v2.enabled", "Value": "false"}]] * 2


def test_the_nodes_admit_the_load_balancers_and_nobody_else(stack):
    assert_nodes_admit(stack, balancer_of(stack, "consul-ui"), 7233, 8501)


def test_a_new_server_is_ready_only_once_it_is_a_healthy_target(stack):
    wait_for_its_gate(stack, "consul", "server")


def test_control_a_wrong_backend_protocol_sends_cleartext_to_the_tls_port(stack):
    service, ui = stack.plan.one("Service", "consul-ui"), balancer_of(stack, "consul-ui")
    wrong = copy.deepcopy(service.manifest)
    wrong["metadata"]["annotations"][f"{PREFIX}backend-protocol"] = "https"
    for manifest, protocol in ((wrong, "TCP"), (service.manifest, "TLS")):
        stack.cluster.apply([manifest])
        assert served_group(stack, ui, 443, Protocol=protocol)["Port"] == "8501"


def test_stepdown_sends_cleartext_to_consuls_http_port_from_the_same_listener(stack):
    ui = balancer_of(stack, "consul-ui")
    before = ui.listeners[443]
    stack.up({"consul.ui.mode": "stepdown"})
    expected = {"Protocol": "TCP", "Port": "8500", "TargetType": "ip", "HealthCheckProtocol": "HTTP"}
    group = served_group(stack, ui, 443, **expected, **LEADER_CHECK)
    assert ui.targets(group) == {
        (each, 8500) for each in pod_addresses(stack.cluster, "consul", SERVER_LABELS)
    }
    [after] = ui.listeners.values()
    for key in ("ListenerArn", "Protocol", "SslPolicy", "Certificates"):
        assert after[key] == before[key]
    assert ui.admitted == {(OFFICE, "tcp", 443, 443)}
    assert_nodes_admit(stack, ui, 7233, 8500)


def test_a_public_ui_is_up_in_the_public_subnets_before_the_internal_one_goes(stack):
    old, first = balancer_of(stack, "consul-ui"), len(stack.aws.calls)
    stack.up(
        {
            "consul.ui.mode": "reencrypt",
            "consul.ui.scheme": "internet-facing",
            "consul.ui.sourceRanges": [PARTNER],
        }
    )
    ui = balancer_of(stack, "consul-ui")
    assert ui.request["Scheme"] == "internet-facing"
    assert {each["SubnetId"] for each in ui.request["SubnetMappings"]} == subnets(stack, "public")
    assert ui.admitted == {(PARTNER, "tcp", 443, 443)}
    served_group(stack, ui, 443, Protocol="TLS", Port="8501")
    order = [call.operation for call in stack.aws.calls[first:]]
    assert order.index("CreateListener") < order.index("DeleteLoadBalancer")
    assert stack.aws.sent("DeleteLoadBalancer") == [{"LoadBalancerArn": old.arn, "Version": "2015-12-01"}]


def test_the_companys_tags_are_on_all_that_is_created_and_the_uis_on_its_own(stack):
    created = tags_at_creation(stack.aws)
    kinds = {"CreateLoadBalancer", "CreateListener", "CreateTargetGroup", "CreateSecurityGroup"}
    assert {operation for operation, _ in created} == kinds
    for _, tags in created:
        assert TAGS.items() <= tags.items()
        assert ("Owner" in tags) == tags.get("service.k8s.aws/stack", "").startswith("consul/")


def test_new_company_tags_replace_the_old_on_what_exists(stack):
    ui = balancer_of(stack, "consul-ui")
    group = ui.target_group(ui.listeners[443]["DefaultActions"])
    stack.up({"tags": {"Project": "atlas"}})

    def keys(resource):
        return stack.aws.tags(resource).keys() & {"Project", *TAGS}

    for each in (ui.arn, ui.listeners[443]["ListenerArn"], group["TargetGroupArn"], *ui.security_groups):
        stack.wait_until(lambda each=each: keys(each) == {"Project"}, f"the tags of {each}")


def test_destroy_leaves_nothing_in_aws(stack):
    assert len(leftovers(stack.aws)) >= 7
    stack.destroy()
    assert leftovers(stack.aws) == []
    assert inbound_rules(stack.aws, stack.account.node_group) == set()


def test_the_role_allowed_every_call(stack):
    assert {"DeleteSecurityGroup", "ModifyListener", "RegisterTargets"} <= {
        each.operation for each in stack.aws.calls
    }
    assert stack.aws.faults == []


@pytest.mark.parametrize(
    ("ours", "wrong", "denied"),
    [
        ("RegisterTargets", "Register", "RegisterTargets"),
        ("listener/net/", "listener/gwy/", "AddTags RemoveTags"),
        ("RequestTag/elbv2", "RequestTag/other", "CreateLoadBalancer CreateTargetGroup AddTags CreateTags"),
        (
            "ResourceTag/elbv2",
            "ResourceTag/other",
            "DeleteLoadBalancer DeleteTargetGroup DeleteSecurityGroup ModifyLoadBalancerAttributes "
            "ModifyTargetGroupAttributes AddTags RemoveTags CreateTags DeleteTags",
        ),
        ('CreateAction": "CreateSecurityGroup', 'CreateAction": "CreateVpc', "CreateTags"),
    ],
    ids=["action", "resource", "request's tag", "resource's tag", "creation"],
)
def test_control_one_changed_word_in_the_policy_denies_some_of_them(stack, ours, wrong, denied):
    statements = json.loads(json.dumps(role_policy(stack.plan)).replace(ours, wrong))
    refused = {each.action for each in stack.aws.asked if not allows(statements, *each)}
    assert {name.partition(":")[2] for name in refused} == set(denied.split())
