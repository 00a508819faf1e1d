"""Nodes"""

import base64
import gzip
import re
import zlib

from ..field import Field
from ..resource import Resource, Stack
from ..rule import Findings, rule, stack_rule

NODE_GROUP = "aws:eks/nodeGroup:NodeGroup"
TEMPLATE = "aws:ec2/launchTemplate:LaunchTemplate"
CONFIGURATION = "aws:ec2/launchConfiguration:LaunchConfiguration"
INSTANCE = "aws:ec2/instance:Instance"
ADDRESS = "aws:ec2/eip:Eip"
MACHINES = (TEMPLATE, CONFIGURATION, INSTANCE)
NODE_CLASSES = ("karpenter.k8s.aws/EC2NodeClass", "karpenter.k8s.aws/AWSNodeTemplate")
_CREDENTIAL = re.compile(
    r"\b(AKIA|ASIA)[A-Z0-9]{16}\b|-----BEGIN [A-Z ]*PRIVATE KEY|\btskey-\w"
    r"|(?i:(secret_access_key|password)[\"']?[ \t]*[=:][ \t]*[\"']?[\w+])"
)


@rule(NODE_GROUP, *MACHINES)
def node_no_ssh(machine: Resource) -> Findings:
    """Nodes have no SSH key."""
    if key := machine["remoteAccess.ec2SshKey" if machine.kind == NODE_GROUP else "keyName"]:
        yield key.problem("allows SSH. Remove it, and use Systems Manager.")


@rule(NODE_GROUP)
def node_launch_template(group: Resource) -> Findings:
    """A managed node group has its own launch template, which is the only way to secure its instance metadata
    and its disks."""
    if not (template := group["launchTemplate"]):
        yield template.problem("is not set. Name one with IMDSv2 at hop limit 1 and encrypted disks.")


@rule(*MACHINES, *NODE_CLASSES, patches=True)
def node_imdsv2(machine: Resource) -> Findings:
    """Instances require IMDSv2 with a hop limit of 1, so that pods cannot get the credentials of the node's
    role."""
    by_karpenter = machine.whole_kind in NODE_CLASSES  # Karpenter's defaults meet this rule.
    options = machine["spec.metadataOptions" if by_karpenter else "metadataOptions"]
    if options["httpEndpoint"].text() == "disabled":
        return
    if options["httpTokens"].text("required" if by_karpenter else "") != "required":
        yield options["httpTokens"].problem("allows IMDSv1. Set it to required.")
    if (hops := options["httpPutResponseHopLimit"]).number(default=1 if by_karpenter else 0) != 1:
        why = "so pods can take the node's role" if by_karpenter else "and Amazon Linux 2023 defaults to 2"
        yield hops.problem(f"is not 1, {why}. Set it to 1.")


@rule(*MACHINES, *NODE_CLASSES, "aws:ec2/subnet:Subnet", ADDRESS, patches=True)
def node_no_public_address(resource: Resource) -> Findings:
    """No subnet, launch template, instance or Karpenter node class assigns a public IP address. An Elastic IP
    on an instance gets a warning."""
    interfaces = (interface["associatePublicIpAddress"] for interface in resource["networkInterfaces"])
    keys = ("associatePublicIpAddress", "mapPublicIpOnLaunch", "spec.associatePublicIPAddress")
    for public in (*(resource[key] for key in keys), *interfaces):
        if public.flag():
            yield public.problem("is on. Turn it off, and go out through a NAT gateway.")
    if resource.kind == ADDRESS:
        for target in filter(None, (resource["instance"], resource["networkInterface"])):
            yield target.warning("gets a public address. Put a load balancer in front of it instead.")


@stack_rule()
def node_private_subnets(stack: Stack) -> Findings:
    """Node groups are in subnets with no route to an internet gateway."""
    table = "aws:ec2/routeTable:RouteTable"
    public_tables = {t for t in stack.of(table) if any(_to_internet(stack, route) for route in t["routes"])}
    for route in stack.of("aws:ec2/route:Route"):
        if _to_internet(stack, route.inputs):
            public_tables.update(stack.named_by(route["routeTableId"], table))
    public_subnets: set[Resource] = set()
    for link in stack.of("aws:ec2/routeTableAssociation:RouteTableAssociation"):
        if public_tables.intersection(stack.named_by(link["routeTableId"], table)):
            public_subnets.update(_subnets(stack, link["subnetId"]))
    for group in stack.of(NODE_GROUP):
        if public_subnets.intersection(_subnets(stack, group["subnetIds"])):
            yield group.inputs.problem("subnetIds holds a public subnet. List private subnets only.")


@rule(*MACHINES, *NODE_CLASSES, patches=True)
def node_disk_encrypted(machine: Resource) -> Findings:
    """Every EBS volume of an instance is declared as encrypted, whatever the account's default is."""
    if machine.kind == TEMPLATE:
        mappings = machine["blockDeviceMappings"]
        disks = [m["ebs"] for m in mappings if m["virtualName"].absent and m["noDevice"].absent]
        if not mappings:
            yield mappings.problem("is empty, so the image decides. Map the root disk with ebs.encrypted.")
    elif machine.whole_kind in NODE_CLASSES:  # With no mapping, Karpenter encrypts the root disk.
        disks = [m["ebs"] for m in machine["spec.blockDeviceMappings"] if m["ebs.snapshotID"].absent]
    else:
        disks = [machine["rootBlockDevice"], *machine["ebsBlockDevices"]]
    for disk in disks:
        if not disk["encrypted"].flag():
            yield disk["encrypted"].problem("is off. Set it to true.")


@rule("storage.k8s.io/StorageClass", in_charts="advisory")
def storage_class_encrypted(storage: Resource) -> Findings:
    """A StorageClass for EBS encrypts its volumes."""
    provisioners = ("ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com", "kubernetes.io/aws-ebs")
    if storage["provisioner"].text() in provisioners and not storage["parameters.encrypted"].flag():
        yield storage["parameters.encrypted"].problem('is off. Set it to "true".')


@rule(*MACHINES, *NODE_CLASSES, patches=True)
def node_user_data(machine: Resource) -> Findings:
    """User data holds no credentials, since anyone who can describe the instance can read it."""
    for data in (machine["userData"], machine["userDataBase64"], machine["spec.userData"]):
        if _CREDENTIAL.search(data.text()) or _CREDENTIAL.search(_decoded(data.text())):
            yield data.problem("holds a credential. Fetch it at boot with the machine's role.")


def _subnets(stack: Stack, ids: Field) -> list[Resource]:
    """Returns none if unknown ids depend on more subnets than there are ids. `up` checks those."""
    subnets = stack.named_by(ids, "aws:ec2/subnet:Subnet")
    if ids.partly_unknown and len(subnets) > (1 if ids.unknown else len(list(ids))):
        ids.texts()  # Records the unknown items.
        return []
    return subnets


def _to_internet(stack: Stack, route: Field) -> bool:
    gateway = route["gatewayId"]
    in_stack = stack.named_by(gateway, "aws:ec2/internetGateway:InternetGateway")
    return bool(in_stack) or gateway.text().startswith("igw-")


def _decoded(text: str) -> str:
    try:
        data = base64.b64decode(text)
        return (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode(errors="replace")
    except (ValueError, OSError, EOFError, zlib.error):
        return ""
