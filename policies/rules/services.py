"""Services and load balancers"""

import re

from ..field import Field
from ..models.addresses import too_wide
from ..models.ingresses import CLASS, INGRESS, PARAMETERS, Alb
from ..models.load_balancers import SERVICE, LoadBalancer, aws_load_balancer, port_names
from ..resource import Resource, Stack, with_patches
from ..rule import Findings, rule, stack_rule

# Policies with a floor of TLS 1.2. TLS13-1-0 and TLS13-1-1 allow older versions, despite their names.
_MODERN_POLICY = re.compile(r"ELBSecurityPolicy-(TLS13-1-[23]|TLS-1-2|FS-1-2)(-[A-Za-z]+\d?)*-\d{4}-\d\d")
_CONTROLLER = "chart/aws-load-balancer-controller"
_OPEN = "admits the internet. List your own ranges, or make it internal."
_NO_GROUP = "leaves no security group to hold the source ranges. Remove it."
_TRUE = ("1", "t", "true")  # Go reads these as true.
_CERTIFICATE = re.compile(r"arn:aws[a-z-]*:acm:(?P<region>[a-z0-9-]+):\d{12}:certificate/[^,]+")


@rule(*with_patches(SERVICE), unknown="refuse")
def load_balancer_not_open(service: Resource) -> Findings:
    """An internet-facing load balancer limits its source ranges, and together they are no larger than a
    /8."""
    balancer = aws_load_balancer(service)
    if balancer and balancer.is_partial_patch:
        yield from _opened_by_patch(balancer)
    if not balancer or balancer.is_partial_patch or not balancer.internet_facing:
        return
    filtered = balancer.annotation("security-groups") or balancer.annotation("security-group-prefix-lists")
    if too_wide(balancer.ranges) or not (balancer.source_ranges or filtered):
        yield balancer.source_ranges.problem(_OPEN)


def _opened_by_patch(balancer: LoadBalancer) -> Findings:
    """The rest of the Service may restrict it, so only a public scheme with wide ranges is certain."""
    ranges = balancer.source_ranges
    has_scheme = balancer.annotation("scheme") or balancer.annotation("internal")
    if balancer.internet_facing and too_wide(balancer.ranges):
        yield ranges.problem(_OPEN)
    elif balancer.internet_facing and not ranges:
        yield ranges.warning(
            "is not in this patch, which makes the Service internet-facing. State the source ranges here."
        )
    elif not has_scheme and too_wide(balancer.ranges):
        yield ranges.warning("admits the internet, unless the Service is internal. List your own ranges.")


@rule(SERVICE, _CONTROLLER, patches=True)
def load_balancer_ranges_hold(resource: Resource) -> Findings:
    """No annotation of a Service, and no value of the AWS Load Balancer Controller's chart, disables a load
    balancer's source ranges."""
    if resource.whole_kind != SERVICE:
        yield from _controller_values(resource["values"])
    elif (balancer := aws_load_balancer(resource)) and (balancer.source_ranges or balancer.internet_facing):
        if (no_group := balancer.annotation("disable-nlb-sg")).text().lower() in _TRUE:
            yield no_group.problem(_NO_GROUP)
        if (linked := balancer.annotation("inbound-sg-rules-on-private-link-traffic")).text() == "off":
            yield linked.problem(
                "turns the source ranges off for PrivateLink. Remove it, and list the callers."
            )
        if balancer.source_ranges and (lists := balancer.annotation("security-group-prefix-lists")):
            yield lists.warning("admits callers beyond the source ranges. Check what the lists hold.")


def _controller_values(values: Field) -> Findings:
    gate, tag = values["controllerConfig.featureGates.NLBSecurityGroup"], values["image.tag"]
    if gate.text("true").lower() not in _TRUE:
        yield gate.problem(_NO_GROUP)
    if re.match(r"v?(1|2\.[0-5])\.", tag.text()):
        yield tag.problem("is older than 2.6, and makes no security group for the source ranges. Upgrade it.")
    if (scheme := values["defaultLoadBalancerScheme"]).text() == "internet-facing":
        yield scheme.problem("puts every Service that names no scheme on the internet. Remove it.")
    if group := values["backendSecurityGroup"]:
        yield group.warning(
            "is attached to every load balancer, so each admits what it admits. Give it no inbound rule."
        )
    if (unrestricted := values["disableRestrictedSecurityGroupRules"]).flag():
        yield unrestricted.warning("opens every port of the nodes to the load balancers. Remove it.")


@rule(SERVICE)
def load_balancer_controller(service: Resource) -> Findings:
    """A Service of type LoadBalancer is handled by the AWS Load Balancer Controller, and has no settings that
    the controller would ignore or reject."""
    if not (balancer := aws_load_balancer(service)):
        return
    if not balancer.managed:
        yield service["spec.loadBalancerClass"].problem(
            "is not set, so the controller skips the Service. Set it to service.k8s.aws/nlb."
        )
    if balancer.source_ranges and (groups := balancer.annotation("security-groups")):
        yield groups.problem("makes the controller ignore the source ranges. Remove one of the two.")
    address_type = balancer.annotation("ip-address-type")
    if any(":" in cidr for cidr in balancer.ranges) and address_type.text() != "dualstack":
        yield address_type.problem("must be dualstack for IPv6 source ranges. Set it, or remove them.")


@rule(SERVICE, patches=True)
def load_balancer_tls(service: Resource) -> Findings:
    """A Service's load balancer that has a certificate uses TLS 1.2 or later on every port. An
    internet-facing one has no cleartext listener on port 80."""
    if not (balancer := aws_load_balancer(service)):
        return
    certificate, ports = balancer.annotation("ssl-cert"), list(service["spec.ports"])
    policy = balancer.annotation("ssl-negotiation-policy")
    if (certificate or service.is_patch) and not _MODERN_POLICY.fullmatch(policy.text()):
        yield policy.problem("allows TLS 1.0 or 1.1. Set it to ELBSecurityPolicy-TLS13-1-2-Res-2021-06.")
    if service.is_patch:  # A patch's ports and annotations are merged with the Service's.
        return
    for port in ports:
        public_http = port["port"].number() == 80 and balancer.internet_facing
        if (certificate or public_http) and not balancer.terminates_tls(port):
            yield port.problem("is a cleartext listener. Remove it, or cover it with ssl-cert and ssl-ports.")
    if not certificate:
        return
    if balancer.tls_ports.difference(*map(port_names, ports)):
        yield balancer.annotation("ssl-ports").problem("names a port that the Service lacks. Remove that.")
    if not all(_CERTIFICATE.match(arn.strip()) for arn in certificate.text().split(",")):
        yield certificate.problem("is not the ARN of an ACM certificate. Name one in the cluster's region.")


@stack_rule()
def ingress_tls(stack: Stack) -> Findings:
    """An internet-facing ALB has no HTTP listener, or redirects it to HTTPS."""
    balancers = [Alb(ingress, stack) for ingress in stack.with_charts(*with_patches(INGRESS))]
    if balancers:
        stack.kinds_read.update((CLASS, *PARAMETERS))  # A look-up in the index does not record them.
    for alb in (alb for alb in balancers if not alb.has_other_controller):
        group = [other for other in balancers if other is alb or (alb.group and other.group == alb.group)]
        if not (any(member.internet_facing for member in group) and alb.listens_on_http):
            continue
        if any(member.redirects_group for member in group) or alb.redirects_by_action:
            continue
        ports = alb.annotation("listen-ports")
        fix = "Name a certificate-arn, and listen on HTTPS alone or set ssl-redirect."
        if alb.ingress.is_patch or alb.group or not alb.has_known_class:
            yield ports.warning(f"leaves HTTP open to the internet, unless another stack redirects it. {fix}")
        else:
            yield ports.problem(f"leaves HTTP open to the internet. {fix}")


@stack_rule()
def ingress_web_acl(stack: Stack) -> Findings:
    """If an Ingress or its class names a WAF web ACL, the AWS Load Balancer Controller has WAFv2 on, so that
    it attaches the ACL."""
    switches = [controller["values.enableWafv2"] for controller in stack.of(_CONTROLLER)]
    if not switches or any(switch.known_text() != "false" for switch in switches):
        return
    for alb in (Alb(ingress, stack) for ingress in stack.with_charts(*with_patches(INGRESS))):
        web_acl = alb.web_acl
        if not alb.has_other_controller and (web_acl.unknown or web_acl.text() not in ("", "none")):
            yield web_acl.known().problem(  # Any ARN would be, so this need not wait for one.
                "is ignored, as the controller has enableWafv2: false. Use webAclArn in a team's web, or "
                "turn that on and give the controller's role the rights for WAF."
            )


@stack_rule()
def load_balancer_certificate_region(stack: Stack) -> Findings:
    """A load balancer's certificate is in the cluster's region."""
    clusters = stack.of("aws:eks/cluster:Cluster")
    regions = {(cluster["region"] or cluster.provider["region"]).known_text() for cluster in clusters} - {""}
    for balancer in filter(None, map(aws_load_balancer, stack.of(SERVICE) if regions else ())):
        certificate = balancer.annotation("ssl-cert")
        if {match["region"] for match in _CERTIFICATE.finditer(certificate.text())} - regions:
            yield certificate.problem(
                "is in another region, where the listener cannot use it. Request one here."
            )
