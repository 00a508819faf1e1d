"""Networks"""

from collections.abc import Iterator
from typing import Literal

from ..field import Field
from ..models.addresses import too_wide
from ..resource import Resource, Stack
from ..rule import Findings, rule, stack_rule

VPC = "aws:ec2/vpc:Vpc"
SUBNET = "aws:ec2/subnet:Subnet"
GROUP = "aws:ec2/securityGroup:SecurityGroup"
DEFAULT_GROUP = "aws:ec2/defaultSecurityGroup:DefaultSecurityGroup"
RULE = "aws:ec2/securityGroupRule:SecurityGroupRule"
INGRESS_RULE = "aws:vpc/securityGroupIngressRule:SecurityGroupIngressRule"
EGRESS_RULE = "aws:vpc/securityGroupEgressRule:SecurityGroupEgressRule"
_RANGE_KEYS = ("cidrBlocks", "ipv6CidrBlocks", "cidrIpv4", "cidrIpv6")


@rule(GROUP, RULE, INGRESS_RULE)
def security_group_ingress(resource: Resource) -> Findings:
    """No security group allows inbound traffic from the whole internet. A rule for only port 80 or 443 gets a
    warning instead, since a public site needs it."""
    for permission in _permissions(resource, "ingress"):
        for ranges in _open_ranges(permission):
            if _may_be_web_port(permission):
                yield ranges.warning("admits the internet. Keep it only for a public site on port 80 or 443.")
            else:
                yield ranges.problem("admits the internet. List your own ranges, or name a security group.")


@rule(
    GROUP,
    RULE,
    EGRESS_RULE,
    advisory="Nodes must reach registries and APIs that have no fixed address range.",
)
def security_group_egress(resource: Resource) -> Findings:
    """No security group allows outbound traffic to the whole internet on every protocol."""
    for permission in _permissions(resource, "egress"):
        if (permission["protocol"] or permission["ipProtocol"]).text() in ("-1", "all"):
            for ranges in _open_ranges(permission):
                yield ranges.problem("lets everything out. Name the protocols and ports in use.")


@rule(GROUP, RULE, INGRESS_RULE, EGRESS_RULE, advisory="A missing description is not a security risk.")
def security_group_described(resource: Resource) -> Findings:
    """Security groups and their rules have descriptions."""
    for described in (resource.inputs, *resource["ingress"], *resource["egress"]):
        if described["description"].text() in ("", "Managed by Pulumi"):
            yield described["description"].problem("is not set. Say what it is for.")


@rule(DEFAULT_GROUP)
def vpc_default_group_closed(group: Resource) -> Findings:
    """A VPC's default security group has no rules."""
    for rules in filter(None, (group["ingress"], group["egress"])):
        yield rules.problem("has rules. Move them to a group of their own.")


@stack_rule()
def vpc_default_group_managed(stack: Stack) -> Findings:
    """Each VPC has a `DefaultSecurityGroup` resource, which removes the rules that AWS puts in the default
    security group."""
    for vpc in _vpcs_without(stack, DEFAULT_GROUP):
        yield vpc.inputs.problem("The VPC keeps its open default group. Add an empty DefaultSecurityGroup.")


@stack_rule()
def vpc_flow_logs(stack: Stack) -> Findings:
    """Each VPC has a flow log."""
    for vpc in _vpcs_without(stack, "aws:ec2/flowLog:FlowLog"):
        yield vpc.inputs.problem("No FlowLog has this VPC as its vpcId. Add one.")


@stack_rule()
def vpc_nat_per_zone(stack: Stack) -> Findings:
    """A VPC that uses NAT gateways has one in each of its zones."""
    gateways = stack.of("aws:ec2/natGateway:NatGateway")
    with_gateway = {subnet for gateway in gateways for subnet in stack.named_by(gateway["subnetId"], SUBNET)}
    for vpc in stack.of(VPC):
        subnets = {subnet for subnet in stack.of(SUBNET) if vpc in stack.named_by(subnet["vpcId"], VPC)}
        if not subnets & with_gateway:
            continue
        zones = {(s["availabilityZone"] or s["availabilityZoneId"]).text() for s in subnets} - {""}
        if len(subnets & with_gateway) < len(zones):
            yield vpc.inputs.problem(
                "The VPC has fewer NAT gateways than zones, so one zone's failure cuts off others. "
                "Add one per zone."
            )


def _permissions(resource: Resource, direction: Literal["ingress", "egress"]) -> list[Field]:
    if resource.kind == GROUP:
        return list(resource[direction])
    return [resource.inputs] if resource.kind != RULE or resource["type"].text(direction) == direction else []


def _may_be_web_port(permission: Field) -> bool:
    """An unknown value is left for `up` to check. UDP on 443 is HTTP/3."""
    protocol = permission["protocol"] or permission["ipProtocol"]
    name = protocol.text("tcp" if protocol.unknown else "").lower()
    web_ports = {"tcp": {80, 443}, "6": {80, 443}, "udp": {443}, "17": {443}}.get(name, set())
    ends = (permission["fromPort"], permission["toPort"])
    ports = {port for end in ends if (port := end.number()) or not end.unknown}
    return bool(web_ports) and len(ports) <= 1 and ports <= web_ports


def _open_ranges(permission: Field) -> Iterator[Field]:
    return (permission[key] for key in _RANGE_KEYS if too_wide(permission[key].texts()))


def _vpcs_without(stack: Stack, kind: str) -> list[Resource]:
    covered = {vpc for resource in stack.of(kind) for vpc in stack.named_by(resource["vpcId"], VPC)}
    return [vpc for vpc in stack.of(VPC) if vpc not in covered]
