"""One stack's life, in order: two teams with `web`, and their Ingresses. test_controller.py runs this."""

import time

import pytest

from components.fence.web import SAFE_ANNOTATIONS
from tests.live.fence.attempts import ALB, ingress, service
from tests.live.fence.world import authorise_writers, wait_for_the_fence, writer
from tests.live.load_balancer.balancer import Balancer, inbound_rules, leftovers, tags_at_creation
from tests.live.load_balancer.pods import app_pod, pod_addresses, wait_for_its_gate
from tests.live.load_balancer.status import status_faults
from tests.live.load_balancer.world import TAGS, VPC, role_policy, world

SHOP, OFFICE, APP = "eks-platform-shop", "10.8.0.0/16", {"app": "web"}
# For each annotation that a team may set: a value, and where it must show in the target group.
SETTINGS = {
    "backend-protocol": ("HTTPS", "Protocol"),
    "backend-protocol-version": ("HTTP2", "ProtocolVersion"),
    "healthcheck-interval-seconds": ("20", "HealthCheckIntervalSeconds"),
    "healthcheck-path": ("/healthz", "HealthCheckPath"),
    "healthcheck-port": ("8081", "HealthCheckPort"),
    "healthcheck-protocol": ("HTTP", "HealthCheckProtocol"),
    "healthcheck-timeout-seconds": ("7", "HealthCheckTimeoutSeconds"),
    "healthy-threshold-count": ("3", "HealthyThresholdCount"),
    "unhealthy-threshold-count": ("4", "UnhealthyThresholdCount"),
    "success-codes": ("200-299", None),
    "target-group-attributes": ("deregistration_delay.timeout_seconds=30", None),
    "group.order": ("-10", None),
    "target-type": ("ip", "TargetType"),
}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with world(tmp_path_factory.mktemp("world")) as stack:
        shop = {"hosts": ["shop.example.com", "*.shop.example.com"], "hostedZoneId": "Z0123456789ABCDEFGHIJ"}
        blog = {
            "hosts": ["blog.example.com"],
            "scheme": "internet-facing",
            "certificateArn": stack.aws.acm.request_certificate(DomainName="blog.example.com")[
                "CertificateArn"
            ],
            "sourceRanges": ["0.0.0.0/0"],
            "webAclArn": new_web_acl(stack, "first"),
        }
        teams = {"shop": {"web": shop | {"sourceRanges": [VPC, OFFICE]}}, "blog": {"web": blog}}
        stack.up({"namespaces": teams})
        authorise_writers(stack.cluster)
        wait_for_the_fence(stack.cluster, "shop")
        backend = service(selector=APP, ports=[{"port": 80, "targetPort": 8080}])
        assert writer(stack.cluster, "team").create(backend, "shop", "web", stored=True) == ""
        yield stack


def new_web_acl(stack, name):
    metrics = {"SampledRequestsEnabled": False, "CloudWatchMetricsEnabled": False, "MetricName": name}
    return stack.aws.waf.create_web_acl(
        Name=name, Scope="REGIONAL", DefaultAction={"Allow": {}}, VisibilityConfig=metrics
    )["Summary"]["ARN"]


def balancer_of(stack, team):
    return Balancer(stack.aws, stack.address(stack.plan.one("Ingress", team).manifest))


def publish(stack, name, manifest):
    """As the team. An Ingress gets its address only once the controller has built its whole group."""
    assert writer(stack.cluster, "team").create(manifest, "shop", name, stored=True) == ""
    return stack.address({"kind": "Ingress", "metadata": {"namespace": "shop", "name": name}})


def withdraw(stack, name, *flags):
    stack.cluster.kubectl("delete", "ingress", name, "--namespace=shop", "--timeout=60s", *flags)


def with_backend(name, port, **more):
    manifest = ingress(SHOP, **more)
    manifest["spec"]["rules"][0]["http"]["paths"][0]["backend"] = {
        "service": {"name": name, "port": {"number": port}}
    }
    return manifest


def rule_for(balancer, host):
    [rule] = (each for each in balancer.rules(443) if [host] in [c["Values"] for c in each["Conditions"]])
    return rule


def exposure(balancer):
    """All that decides who gets in."""
    listeners = {
        port: (each["Protocol"], each.get("SslPolicy"), each["DefaultActions"], balancer.certificates(port))
        for port, each in balancer.listeners.items()
    }
    return listeners, len(balancer.rules(80)), balancer.subnets, balancer.admitted, balancer.web_acl


def on_both_ports(*ranges):
    return {(cidr, "tcp", port, port) for cidr in ranges for port in (80, 443)}


# From our objects alone


def test_each_team_has_one_load_balancer_before_it_has_an_ingress(stack):
    created = [(each["Type"], each["Scheme"]) for each in stack.aws.sent("CreateLoadBalancer")]
    assert sorted(created) == [("application", "internal"), ("application", "internet-facing")]
    assert balancer_of(stack, "shop").request["Scheme"] == "internal"
    assert balancer_of(stack, "blog").request["Scheme"] == "internet-facing"
    assert stack.aws.sent("CreateRule") == stack.aws.sent("CreateTargetGroup") == []


@pytest.mark.parametrize(("team", "tier"), [("shop", "load-balancer"), ("blog", "public")])
def test_its_subnets_are_those_that_the_network_policy_admits_and_hold_no_pod(stack, team, tier):
    ids = [each["SubnetId"] for each in balancer_of(stack, team).request["SubnetMappings"]]
    assert set(ids) == {each.outputs["id"] for each in stack.plan.of("Subnet", tier)}
    assert not set(ids) & set(stack.plan.one("NodeGroup").inputs["subnetIds"])
    ranges = {each["CidrBlock"] for each in stack.aws.ec2.describe_subnets(SubnetIds=ids)["Subnets"]}
    [rule] = stack.cluster.get("networkpolicy", "eks-platform", team)["spec"]["ingress"]
    assert {peer["ipBlock"]["cidr"] for peer in rule["from"] if "ipBlock" in peer} == ranges


@pytest.mark.parametrize("team", ["shop", "blog"])
def test_port_80_redirects_and_443_has_the_teams_certificate_and_a_current_policy(stack, team):
    balancer = balancer_of(stack, team)
    listeners = balancer.listeners
    assert {port: each["Protocol"] for port, each in listeners.items()} == {80: "HTTP", 443: "HTTPS"}
    [redirect], [fallback] = (listeners[port]["DefaultActions"] for port in (80, 443))
    assert redirect["RedirectConfig"] == {"Protocol": "HTTPS", "Port": "443", "StatusCode": "HTTP_301"}
    assert fallback["FixedResponseConfig"]["StatusCode"] == "404"
    assert listeners[443]["SslPolicy"] == "ELBSecurityPolicy-TLS13-1-2-Res-2021-06"
    [arn] = balancer.certificates(443)
    assert (
        stack.aws.acm.describe_certificate(CertificateArn=arn)["Certificate"]["DomainName"]
        == f"{team}.example.com"
    )
    assert balancer.attributes == {"routing.http.drop_invalid_header_fields.enabled": "true"}


def test_the_security_groups_admit_the_source_ranges_alone(stack):
    assert balancer_of(stack, "shop").admitted == on_both_ports(VPC, OFFICE)
    assert balancer_of(stack, "blog").admitted == on_both_ports("0.0.0.0/0")
    assert inbound_rules(stack.aws, stack.account.node_group) == set()


def test_the_web_acl_is_on_its_teams_load_balancer_alone(stack):
    assert balancer_of(stack, "blog").web_acl == stack.config["namespaces"]["blog"]["web"]["webAclArn"]
    assert balancer_of(stack, "shop").web_acl is None


def test_status_finds_a_web_acl_that_was_detached_by_hand(stack):
    blog = balancer_of(stack, "blog")
    web_acl = blog.web_acl
    stack.aws.waf.disassociate_web_acl(ResourceArn=blog.arn)
    assert status_faults(stack, "blog") == [f"lacks its web ACL, {web_acl}."]
    stack.aws.waf.associate_web_acl(WebACLArn=web_acl, ResourceArn=blog.arn)


# A team's Ingresses


def test_an_ordinary_ingress_reaches_the_pods_port_over_https_alone(stack):
    shop, before = balancer_of(stack, "shop"), exposure(balancer_of(stack, "shop"))
    assert publish(stack, "web", ingress(SHOP)) == shop.address
    stack.cluster.apply([app_pod("shop", "web", APP)])
    wait_for_its_gate(stack, "shop", "web")
    group = shop.target_group(rule_for(shop, "shop.example.com")["Actions"])
    assert (group["TargetType"], group["Protocol"], group["Port"]) == ("ip", "HTTP", "8080")
    check = group["HealthCheckProtocol"], group["HealthCheckPort"], group["HealthCheckPath"]
    assert check == ("HTTP", "traffic-port", "/")
    assert shop.targets(group) == {(each, 8080) for each in pod_addresses(stack.cluster, "shop", APP)}
    [(source, *ports)] = inbound_rules(stack.aws, stack.account.node_group)
    assert (source in shop.security_groups, *ports) == (True, "tcp", 8080, 8080)
    assert exposure(shop) == before
    assert len(stack.aws.sent("CreateLoadBalancer")) == 2


def test_the_annotations_that_a_team_may_set_take_effect_and_let_nobody_else_in(stack):
    assert set(SAFE_ANNOTATIONS) == SETTINGS.keys()
    shop, before = balancer_of(stack, "shop"), exposure(balancer_of(stack, "shop"))
    annotations = {ALB + name: value for name, (value, _) in SETTINGS.items()}
    publish(stack, "tuned", ingress(SHOP, annotations, host="tuned.shop.example.com"))
    group = shop.target_group(rule_for(shop, "tuned.shop.example.com")["Actions"])
    for value, field in SETTINGS.values():
        assert field is None or group[field] == value
    assert group["Matcher"] == {"HttpCode": "200-299"}
    [change] = stack.aws.sent("ModifyTargetGroupAttributes", TargetGroupArn=group["TargetGroupArn"])
    assert change["Attributes"] == [{"Key": "deregistration_delay.timeout_seconds", "Value": "30"}]
    assert rule_for(shop, "tuned.shop.example.com")["Priority"] == "1"
    assert exposure(shop) == before
    withdraw(stack, "tuned")


ODD = {
    "no-paths": ingress(SHOP) | {"spec": {"ingressClassName": SHOP, "rules": [{"host": "shop.example.com"}]}},
    "missing-service": with_backend("absent", 80, host="absent.shop.example.com"),
    "secret": ingress(SHOP, tls=[{"hosts": ["shop.example.com"], "secretName": "absent"}]),
    "wildcard": ingress(SHOP, host="*.shop.example.com"),
}


@pytest.mark.parametrize("name", ODD)
def test_an_odd_ingress_changes_no_listener_and_leaves_the_others_served(stack, name):
    shop, before = balancer_of(stack, "shop"), exposure(balancer_of(stack, "shop"))
    served = [each["Actions"] for each in shop.rules(443)]
    assert publish(stack, name, ODD[name]) == shop.address
    assert exposure(shop) == before
    assert all(actions in [each["Actions"] for each in shop.rules(443)] for actions in served)
    absent = ["has no target group for the Service absent."] if name == "missing-service" else []
    assert status_faults(stack, "shop") == absent
    withdraw(stack, name)


def test_an_ingress_with_no_rules_is_refused(stack):
    team, backend = writer(stack.cluster, "team"), {"service": {"name": "web", "port": {"number": 80}}}
    bare = {"ingressClassName": SHOP}
    assert "rules" in team.create(ingress() | {"spec": bare}, "shop")
    assert "web.hosts" in team.create(ingress() | {"spec": bare | {"defaultBackend": backend}}, "shop")


def test_control_an_annotation_that_only_an_admin_may_set_opens_a_port(stack):
    shop, before = balancer_of(stack, "shop"), exposure(balancer_of(stack, "shop"))
    manifest = ingress(SHOP, {f"{ALB}listen-ports": '[{"HTTPS": 8443}]'})
    assert "only these annotations" in writer(stack.cluster, "team").create(manifest, "shop")
    assert (
        writer(stack.cluster, "admin", "system:masters").create(manifest, "shop", "port", stored=True) == ""
    )
    stack.wait_until(lambda: 8443 in shop.listeners, "the listener")
    assert exposure(shop) != before
    withdraw(stack, "port")
    assert exposure(shop) == before


def test_an_ingress_in_another_namespace_does_not_join_even_if_an_admin_writes_it(stack):
    stranger, admin = ingress(SHOP, host="blog.example.com"), writer(stack.cluster, "admin", "system:masters")
    assert "needs a class that is allowed here" in writer(stack.cluster, "team").create(stranger, "blog")
    shop = balancer_of(stack, "shop")
    assert admin.create(stranger, "blog", "stranger", stored=True) == ""
    publish(stack, "later", ingress(SHOP, host="later.shop.example.com"))
    hosts = {
        c["Values"][0] for each in shop.rules(443) for c in each["Conditions"] if c["Field"] == "host-header"
    }
    assert hosts == {"shop.example.com", "later.shop.example.com"}
    assert stack.cluster.get("ingress", "stranger", "blog")["status"] == {"loadBalancer": {}}
    stack.cluster.kubectl("delete", "ingress", "stranger", "--namespace=blog", "--timeout=60s")
    withdraw(stack, "later")


# Edits of the stack file


def test_new_hosts_and_ranges_reach_the_same_load_balancer_and_free_the_old_certificate(stack):
    shop = balancer_of(stack, "shop")
    old = shop.certificates(443)
    stack.up(
        {"namespaces.shop.web.hosts": ["shop.example.com"], "namespaces.shop.web.sourceRanges": [OFFICE]}
    )
    new = {stack.plan.one("acm/certificate:Certificate").outputs["arn"]}
    assert shop.certificates(443) == new != old
    assert shop.admitted == on_both_ports(OFFICE)
    assert balancer_of(stack, "shop").arn == shop.arn


def test_a_port_that_its_service_lacks_holds_up_every_change_and_up_and_status_say_so(stack):
    shop, edits = balancer_of(stack, "shop"), {"namespaces.shop.web.sourceRanges": [VPC]}
    assert status_faults(stack, "shop") == status_faults(stack, "blog") == []
    assert writer(stack.cluster, "team").create(with_backend("web", 81), "shop", "typo", stored=True) == ""
    stuck = (
        "cannot be reconciled: Failed build model due to ingress: shop/typo: unable to find port 81 on "
        "service shop/web."
    )
    stack.wait_until(lambda: status_faults(stack, "shop") == [stuck], "the warning")
    with pytest.raises(AssertionError, match="the address of eks-platform-"):
        stack.up(edits, patience=5)
    assert shop.admitted == on_both_ports(OFFICE)
    assert status_faults(stack, "blog") == []

    withdraw(stack, "typo")
    stack.up(edits)
    assert shop.admitted == on_both_ports(VPC)
    stack.wait_until(lambda: status_faults(stack, "shop") == [], "the warning to end")


def test_a_new_scheme_moves_the_teams_rules_to_a_new_load_balancer_whose_address_we_read(stack):
    old, recorded = balancer_of(stack, "shop"), stack.cluster.get("ingress", "web", "shop")
    stack.up(
        {
            "namespaces.shop.web.scheme": "internet-facing",
            "namespaces.shop.web.sourceRanges": ["192.0.2.0/24"],
        }
    )
    new = balancer_of(stack, "shop")
    assert (new.request["Scheme"], new.subnets) == ("internet-facing", balancer_of(stack, "blog").subnets)
    assert new.admitted == on_both_ports("192.0.2.0/24")
    assert new.targets(new.target_group(rule_for(new, "shop.example.com")["Actions"]))
    assert [each["LoadBalancerArn"] for each in stack.aws.sent("DeleteLoadBalancer")] == [old.arn]
    assert "DNS still points to the old one" in status_faults(stack, "shop", recorded)[-1]


@pytest.mark.parametrize("name", ["second", None])
def test_a_web_acl_is_replaced_and_detached(stack, name):
    blog, arn = balancer_of(stack, "blog"), name and new_web_acl(stack, name)
    edits = {"namespaces.blog.web.webAclArn": arn or "none"}
    # The policy changes first. A new process stands for the ten minutes after which it asks WAF again.
    stack.aws.statements = role_policy(stack.preview(edits))
    stack.controller.stop()
    stack.controller.run()
    stack.up(edits)
    assert blog.web_acl == arn


def test_the_companys_tags_are_on_all_that_is_created(stack):
    created = tags_at_creation(stack.aws)
    kinds = {"LoadBalancer", "Listener", "Rule", "TargetGroup", "SecurityGroup"}
    assert {operation.removeprefix("Create") for operation, _ in created} == kinds
    assert [operation for operation, tags in created if not TAGS.items() <= tags.items()] == []


# Deletion


def test_removing_web_deletes_that_teams_load_balancer_alone(stack):
    blog, shop = balancer_of(stack, "blog"), balancer_of(stack, "shop")
    stack.up({"namespaces.blog.web": None})
    assert not [name for name in leftovers(stack.aws) if "blog" in name]
    assert stack.aws.sent("DeleteLoadBalancer")[-1]["LoadBalancerArn"] == blog.arn
    assert rule_for(shop, "shop.example.com")


def test_destroy_is_refused_while_a_teams_ingress_remains(stack):
    shop, before = balancer_of(stack, "shop"), exposure(balancer_of(stack, "shop"))
    with pytest.raises(AssertionError, match="kubectl -n shop delete ingress web"):
        stack.destroy()
    assert exposure(shop) == before
    assert rule_for(shop, "shop.example.com")


def test_destroy_is_refused_while_the_controller_has_yet_to_release_one(stack):
    stack.controller.stop()
    withdraw(stack, "web", "--wait=false")
    time.sleep(2)  # The policy reads its parameters from a cache.
    with pytest.raises(AssertionError, match="kubectl -n shop delete ingress web"):
        stack.destroy()
    stack.controller.run()
    stack.cluster.kubectl("wait", "--for=delete", "ingress/web", "--namespace=shop", "--timeout=60s")


def test_destroy_then_leaves_nothing_in_aws(stack):
    stack.destroy()
    assert leftovers(stack.aws) == []
    assert inbound_rules(stack.aws, stack.account.node_group) == set()


def test_the_role_allowed_every_call(stack):
    made = {each.operation for each in stack.aws.calls}
    assert {"AssociateWebACL", "DisassociateWebACL", "CreateRule", "RemoveListenerCertificates"} <= made
    assert stack.aws.faults == []
