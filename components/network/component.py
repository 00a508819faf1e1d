"""The VPC that the cluster runs in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pulumi
import pulumi_aws as aws

from ..base.aws import iam
from ..base.aws.account import Account
from ..base.aws.documents import policy_document
from ..base.problems import Refusal
from ..base.resources.outputs import unknown_if_skipped
from .lookups import describe_network
from .settings import NetworkSettings

# By these, the controller finds the subnets of a load balancer that names none.
_ROLE_TAGS = {"public": {"kubernetes.io/role/elb": "1"}, "private": {"kubernetes.io/role/internal-elb": "1"}}


class Network(pulumi.ComponentResource):
    vpc_id: pulumi.Input[str]
    private_subnet_ids: list[pulumi.Input[str]]
    public_subnet_ids: list[pulumi.Input[str]]
    load_balancer_subnet_ids: list[pulumi.Input[str]]
    """Private subnets that hold no pods. A new VPC has them only with `load_balancer_subnets`."""
    egress: list[pulumi.Resource]
    """The route out of the private subnets. Whatever needs the internet depends on it."""
    nat_gateway_ids: dict[str, pulumi.Output[str]]
    """The NAT gateways by zone. An existing VPC has none here."""

    def __init__(
        self,
        name: str,
        settings: NetworkSettings,
        *,
        account: Account,
        cluster_name: str,
        zones: Sequence[str] | None = None,
        deletion_protection: bool = True,
        load_balancer_subnets: bool = False,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """Pass `zones` if you have run `describe_network` already, to save asking AWS again."""
        super().__init__("eks-platform:network:Network", name, None, opts)
        self._prefix, self._cluster_name = name, cluster_name
        self.egress, self.nat_gateway_ids = [], {}
        if zones is None:
            network = describe_network(settings, pulumi.InvokeOptions(parent=self))
            if network.problems:
                raise Refusal(network.problems)
            zones = network.zones
        if settings.vpc_id:
            self.vpc_id = settings.vpc_id
            self.private_subnet_ids = [*sorted(set(settings.private_subnet_ids))]
            self.public_subnet_ids = [*sorted(set(settings.public_subnet_ids))]
            self.load_balancer_subnet_ids = [*sorted(set(settings.load_balancer_subnet_ids))]
        else:
            self._create(settings, zones, settings.load_balancer_ranges if load_balancer_subnets else ())
            self._create_flow_logs(account, settings.flow_log_retention_days, deletion_protection)
        self.register_outputs({"vpcId": self.vpc_id})

    def _child(self, *after: pulumi.Resource, **options: Any) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions(parent=self, depends_on=after, **options)

    def _tags(self, part: str) -> dict[str, str]:
        return {"Name": f"{self._cluster_name}-{part}"}

    def _create(
        self, settings: NetworkSettings, zones: Sequence[str], load_balancer_ranges: Sequence[str]
    ) -> None:
        name = self._prefix
        self.vpc_id = aws.ec2.Vpc(
            name,
            cidr_block=settings.cidr,
            enable_dns_support=True,
            enable_dns_hostnames=True,
            tags=self._tags("vpc"),
            opts=self._child(),
        ).id
        aws.ec2.DefaultSecurityGroup(name, vpc_id=self.vpc_id, ingress=[], egress=[], opts=self._child())
        # The provider would move it to a new VPC, but AWS refuses to detach it while a NAT gateway uses it.
        gateway = aws.ec2.InternetGateway(
            name, vpc_id=self.vpc_id, tags=self._tags("out"), opts=self._child(replace_on_changes=["vpcId"])
        )
        public_table = self._route_table("public")
        public_route = aws.ec2.Route(
            f"{name}-public",
            route_table_id=public_table.id,
            destination_cidr_block="0.0.0.0/0",
            gateway_id=gateway.id,
            opts=self._child(),
        )

        private_ranges, public_ranges = settings.subnet_ranges
        self.private_subnet_ids, self.public_subnet_ids, self.load_balancer_subnet_ids = [], [], []
        nat_gateways: list[aws.ec2.NatGateway] = []
        for index, zone in enumerate(zones):
            public, public_link = self._subnet("public", zone, public_ranges[index], public_table)
            self.public_subnet_ids.append(public.id)
            if index < (settings.nat_gateways or len(zones)):
                nat_gateways.append(self._nat_gateway(zone, public, public_route, public_link))
                self.nat_gateway_ids[zone] = unknown_if_skipped(nat_gateways[-1].id)

            table = self._route_table(f"private-{zone}")
            private, private_link = self._subnet("private", zone, private_ranges[index], table)
            self.private_subnet_ids.append(private.id)
            route = aws.ec2.Route(
                f"{name}-private-{zone}",
                route_table_id=table.id,
                destination_cidr_block="0.0.0.0/0",
                nat_gateway_id=nat_gateways[index % len(nat_gateways)].id,
                opts=self._child(private_link),
            )
            self.egress.append(route)
            if load_balancer_ranges:
                subnet, _ = self._subnet("load-balancer", zone, load_balancer_ranges[index], table)
                self.load_balancer_subnet_ids.append(subnet.id)

    def _route_table(self, part: str) -> aws.ec2.RouteTable:
        return aws.ec2.RouteTable(
            f"{self._prefix}-{part}", vpc_id=self.vpc_id, tags=self._tags(part), opts=self._child()
        )

    def _subnet(
        self, tier: str, zone: str, cidr: str, table: aws.ec2.RouteTable
    ) -> tuple[aws.ec2.Subnet, aws.ec2.RouteTableAssociation]:
        name = f"{self._prefix}-{tier}-{zone}"
        subnet = aws.ec2.Subnet(
            name,
            vpc_id=self.vpc_id,
            availability_zone=zone,
            cidr_block=cidr,
            map_public_ip_on_launch=False,
            tags={**self._tags(f"{tier}-{zone}"), **_ROLE_TAGS.get(tier, {})},
            opts=self._child(),
        )
        association = aws.ec2.RouteTableAssociation(
            name, subnet_id=subnet.id, route_table_id=table.id, opts=self._child()
        )
        return subnet, association

    def _nat_gateway(
        self, zone: str, subnet: aws.ec2.Subnet, *route_out: pulumi.Resource
    ) -> aws.ec2.NatGateway:
        name, tags = f"{self._prefix}-{zone}", self._tags(zone)
        address = aws.ec2.Eip(name, domain="vpc", tags=tags, opts=self._child())
        # A replacement takes over the address, which only one gateway can hold.
        opts = self._child(*route_out, delete_before_replace=True)
        return aws.ec2.NatGateway(name, allocation_id=address.id, subnet_id=subnet.id, tags=tags, opts=opts)

    def _create_flow_logs(self, account: Account, retention_days: int, protect: bool) -> None:
        name, group_name = f"{self._prefix}-flow-logs", f"/eks-platform/{self._cluster_name}/flow-logs"
        # `destroy --skip-preview` deletes whatever no protected resource depends on.
        group = aws.cloudwatch.LogGroup(
            name, name=group_name, retention_in_days=retention_days, opts=self._child(protect=protect)
        )
        # No logs:CreateLogGroup: the service would recreate the group during `destroy`.
        statement = {
            "Action": [
                "logs:CreateLogStream",
                "logs:DescribeLogGroups",
                "logs:DescribeLogStreams",
                "logs:PutLogEvents",
            ],
            "Resource": account.arn("logs", f"log-group:{group_name}:*"),
        }
        trust = iam.service_trust("vpc-flow-logs.amazonaws.com", {"aws:SourceAccount": account.id})
        role, grants = iam.role(name, trust, self, policy=policy_document(statement))
        aws.ec2.FlowLog(
            name,
            vpc_id=self.vpc_id,
            traffic_type="ALL",
            log_destination=group.arn,
            iam_role_arn=role.arn,
            opts=self._child(*grants),
        )
