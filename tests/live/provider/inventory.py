"""What an account holds, by AWS's own lists and not by Pulumi's state."""

import jmespath

# By the call that creates one: the service, its call that lists them, and the way to their ids.
LISTS = {
    "AllocateAddress": ("ec2", "describe_addresses", "Addresses[].AllocationId"),
    "CreateCluster": ("eks", "list_clusters", "clusters"),
    "CreateDBInstance": ("rds", "describe_db_instances", "DBInstances[].DBInstanceIdentifier"),
    "CreateDBParameterGroup": (
        "rds",
        "describe_db_parameter_groups",
        "DBParameterGroups[].DBParameterGroupName",
    ),
    "CreateDBSnapshot": ("rds", "describe_db_snapshots", "DBSnapshots[].DBSnapshotIdentifier"),
    "CreateDBSubnetGroup": ("rds", "describe_db_subnet_groups", "DBSubnetGroups[].DBSubnetGroupName"),
    "CreateFlowLogs": ("ec2", "describe_flow_logs", "FlowLogs[].FlowLogId"),
    "CreateInternetGateway": ("ec2", "describe_internet_gateways", "InternetGateways[].InternetGatewayId"),
    "CreateKey": ("kms", "list_keys", "Keys[].KeyArn"),
    "CreateLaunchTemplate": ("ec2", "describe_launch_templates", "LaunchTemplates[].LaunchTemplateId"),
    "CreateLogGroup": ("logs", "describe_log_groups", "logGroups[].logGroupName"),
    "CreateNatGateway": ("ec2", "describe_nat_gateways", "NatGateways[?State != 'deleted'].NatGatewayId"),
    "CreateRole": ("iam", "list_roles", "Roles[].RoleName"),
    "CreateRouteTable": ("ec2", "describe_route_tables", "RouteTables[].RouteTableId"),
    "CreateSecurityGroup": ("ec2", "describe_security_groups", "SecurityGroups[].GroupId"),
    "CreateSubnet": ("ec2", "describe_subnets", "Subnets[].SubnetId"),
    "CreateVpc": ("ec2", "describe_vpcs", "Vpcs[].VpcId"),
}
# These cannot outlast their cluster or their route table.
PARTS = {"CreateAccessEntry", "CreateAddon", "CreateNodegroup", "CreatePodIdentityAssociation", "CreateRoute"}


def inventory(aws):
    """Pairs of a key of `LISTS` and an id. A key that waits for its deletion counts as gone."""
    clients = {service: aws.client(service) for service in {service for service, _, _ in LISTS.values()}}
    found = {
        (kind, each)
        for kind, (service, call, path) in LISTS.items()
        for each in jmespath.search(path, getattr(clients[service], call)())
    }
    keys = (
        clients["kms"].describe_key(KeyId=each)["KeyMetadata"] for kind, each in found if kind == "CreateKey"
    )
    return found - {("CreateKey", key["Arn"]) for key in keys if key["KeyState"] == "PendingDeletion"}
