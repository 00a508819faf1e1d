"""Privileges that were added by hand. A refresh only reads what the state has, and so misses them."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from eks_platform_core.keys import as_list, at

from ...offline import outcome
from ...offline.outcome import SECRET
from ..access.audit import compare
from ..access.cluster import API, read_cluster
from ..access.declared import from_plan
from ..access.iam import Iam
from ..aws import Aws, NotFound
from .findings import CLUSTER, Check, Fault, Finding, Layer, Seen
from .state import Resource, State

_REMOVE = "Add it to the stack, or remove it."
_INGRESS, _EGRESS = (
    f"aws:vpc/securityGroup{way}Rule:SecurityGroup{way}Rule" for way in ("Ingress", "Egress")
)
_ATTACHMENTS = (
    "aws:iam/rolePolicyAttachment:RolePolicyAttachment",
    "aws:iam/policyAttachment:PolicyAttachment",
)
_INLINE = ("aws:iam/rolePolicy:RolePolicy",)
# The load balancer controller opens its targets' ports on the nodes' group, with this description.
_OF_THE_CONTROLLER = "elbv2.k8s.aws/targetGroupBinding="


class _Rule(NamedTuple):
    is_egress: bool
    protocol: str
    ports: str
    peer: str

    def __str__(self) -> str:
        traffic = "all traffic" if self.protocol == "-1" else f"{self.protocol} {self.ports}"
        return f"{traffic} {'to' if self.is_egress else 'from'} {self.peer}"


def in_aws(state: State, aws: Aws) -> Iterator[Check]:
    yield Check(CLUSTER, "the access entries", partial(_access_entries, state, aws))
    for system, role in state.ours("aws:iam/role:Role"):
        yield Check(system, f"role {role.id}", partial(_role, state, aws, system, role))
    groups = state.ours(
        "aws:ec2/securityGroup:SecurityGroup", "aws:ec2/defaultSecurityGroup:DefaultSecurityGroup"
    )
    owners = {group.id: system for system, group in groups}
    if nodes_group := _nodes_group(state):
        owners[nodes_group] = CLUSTER
    for group_id, system in owners.items():
        yield Check(system, f"security group {group_id}", partial(_group, state, aws, system, group_id))


def _access_entries(state: State, aws: Aws) -> Iterator[Finding]:
    """This is `access audit`, against what is deployed and not what the stack file says."""
    steps = [
        outcome.Resource(
            item.urn, item.type, item.id, "same", item.inputs, outputs=item.outputs, custom=bool(item.id)
        )
        for item in state.resources
        if item.type != "aws:iam/role:Role"  # The state has their real names, so none needs a pattern.
    ]
    declared = from_plan(outcome.Outcome(0, steps=steps), state.account, state.region, state.cluster_name)
    cluster = read_cluster(aws, state.cluster_name, state.region)
    audit = compare(state.stack, declared, cluster, Iam(aws), None)
    yield from (Seen(CLUSTER, "access entry") for _ in cluster.entries)
    ours = {entry.arn for entry in declared.entries}
    # Others grant access to an existing cluster too, and an entry with a secret value cannot be compared.
    knows_all = state.owns_cluster and not declared.has_hidden_entries
    for finding in audit.differences:
        yield Fault(
            CLUSTER,
            Layer.PRIVILEGES,
            finding.subject,
            finding.message,
            command=finding.command or state.up("--refresh"),
            fails=knows_all or finding.subject in ours,
        )
    if cluster.mode != API:
        command = shlex.join(["eks-platform", "access", "audit", "--stack", state.stack, "--aws-auth", "-"])
        read = "kubectl -n kube-system get configmap aws-auth -o yaml"
        text = "can also grant access in this authentication mode, and was not checked."
        yield Fault(CLUSTER, Layer.PRIVILEGES, "aws-auth", text, command=f"{read} | {command}", fails=False)


def _role(state: State, aws: Aws, system: str, role: Resource) -> Iterator[Finding]:
    """The role's own `managedPolicyArns` will not do: a refresh writes there whatever it finds."""
    subject, name = f"Role {role.id}", role.id

    def compare_with(
        live: set[str], noun: str, key: str, types: Sequence[str], *remove: str
    ) -> Iterator[Fault]:
        declared = {
            item.outputs[key]: item
            for item in state.of(*types)
            if name in (item.outputs.get("role"), *as_list(item.outputs.get("roles")))
        }
        for policy in sorted(live - declared.keys()):
            text = f"has the {noun} {policy}, which is not in the stack."
            command = state.aws("iam", *remove, policy, "--role-name", name)
            yield Fault(
                system, Layer.PRIVILEGES, subject, text, _REMOVE, command, fails=SECRET not in declared
            )
        for policy in sorted(declared.keys() - live - {SECRET}):
            if declared[policy].system:
                yield state.gone(declared[policy], Layer.PRIVILEGES, f"The {noun} {policy} of role {name}")

    try:
        attached = aws.every("iam", "list_attached_role_policies", "AttachedPolicies", RoleName=name)
    except NotFound:
        yield state.gone(role, Layer.PRIVILEGES, subject)
        return
    arns = {policy["PolicyArn"] for policy in attached}
    yield from compare_with(arns, "policy", "policyArn", _ATTACHMENTS, "detach-role-policy", "--policy-arn")
    inline = set(aws.every("iam", "list_role_policies", "PolicyNames", RoleName=name))
    yield from compare_with(inline, "inline policy", "name", _INLINE, "delete-role-policy", "--policy-name")
    yield Seen(system, "role")


def _nodes_group(state: State) -> str | None:
    """EKS makes this group for a cluster, and puts it on the nodes."""
    return at(state.cluster.outputs, "vpcConfig.clusterSecurityGroupId") or None


def _group(state: State, aws: Aws, system: str, group_id: str) -> Iterator[Finding]:
    subject, filters = f"Security group {group_id}", [{"Name": "group-id", "Values": [group_id]}]
    listed = aws.every("ec2", "describe_security_group_rules", "SecurityGroupRules", Filters=filters)
    yield Seen(system, "security group")
    live, declared = {_live_rule(item): item for item in listed}, dict(_declared_rules(state, group_id))
    for rule, item in live.items():
        is_usual = (
            rule.is_egress or rule.peer == group_id or _OF_THE_CONTROLLER in item.get("Description", "")
        )
        if rule not in declared and not (is_usual and group_id == _nodes_group(state)):
            revoke = f"revoke-security-group-{'egress' if rule.is_egress else 'ingress'}"
            flags = "--group-id", group_id, "--security-group-rule-ids", item["SecurityGroupRuleId"]
            text = f"allows {rule}, which is not in the stack."
            command, may_be_ours = state.aws("ec2", revoke, *flags), rule._replace(peer=SECRET) in declared
            yield Fault(system, Layer.PRIVILEGES, subject, text, _REMOVE, command, fails=not may_be_ours)
    databases = state.ours("aws:rds/instance:Instance")
    guards_a_database = any(group_id in item.outputs["vpcSecurityGroupIds"] for _, item in databases)
    for rule, resource in declared.items():
        if rule not in live and resource.system:
            layer = Layer.DATABASE if guards_a_database else Layer.PRIVILEGES
            yield state.gone(resource, layer, f"The rule of {group_id} for {rule}", (system, layer))


def _live_rule(item: Mapping[str, Any]) -> _Rule:
    peers = (at(item, key) for key in ("CidrIpv4", "CidrIpv6", "PrefixListId", "ReferencedGroupInfo.GroupId"))
    peer = next(filter(None, peers), "")
    return _rule(item["IsEgress"], item["IpProtocol"], item.get("FromPort"), item.get("ToPort"), peer)


def _declared_rules(state: State, group_id: str) -> Iterator[tuple[_Rule, Resource]]:
    """The user's code may add rules to our groups, with either of the provider's two kinds of resource."""
    for resource in state.of(_INGRESS, _EGRESS, "aws:ec2/securityGroupRule:SecurityGroupRule"):
        fields = resource.outputs
        if fields.get("securityGroupId") != group_id:
            continue
        keys = ("cidrIpv4", "cidrIpv6", "prefixListId", "referencedSecurityGroupId")
        keys_of_the_older = ("cidrBlocks", "ipv6CidrBlocks", "prefixListIds", "sourceSecurityGroupId")
        peers = [peer for key in (*keys, *keys_of_the_older) for peer in as_list(fields.get(key))]
        is_egress = resource.type == _EGRESS or fields.get("type") == "egress"
        protocol = fields.get("ipProtocol") or fields["protocol"]
        for peer in [*peers, *([group_id] if fields.get("self") else [])]:
            yield _rule(is_egress, protocol, fields.get("fromPort"), fields.get("toPort"), peer), resource


def _rule(is_egress: bool, protocol: str, first: int | None, last: int | None, peer: str) -> _Rule:
    protocol = {"all": "-1", "1": "icmp", "6": "tcp", "17": "udp"}.get(protocol.lower(), protocol.lower())
    ports = "" if protocol not in ("tcp", "udp") else str(first) if first == last else f"{first}-{last}"
    # Another account's group is written ACCOUNT/GROUP.
    return _Rule(is_egress, protocol, ports, peer.rpartition("/")[2] if "/sg-" in peer else peer)
