"""Plays the AWS provider, for the few resources that the controller reads."""

import ipaddress
import json
from unittest.mock import patch

from tests.support.stacks import OUTPUTS, plan_of

CERTIFICATE, SUBNET = "aws:acm/certificate:Certificate", "aws:ec2/subnet:Subnet"


class Account:
    def __init__(self, aws):
        self.aws, self.created = aws, {}

    def plan(self, config):
        """Each of those resources is created as it is first registered, so the program gets its real id."""
        creators = {"aws:ec2/vpc:Vpc": self._vpc, SUBNET: self._subnet, CERTIFICATE: self._certificate}
        with patch.dict(OUTPUTS, {kind: self._once(kind, create) for kind, create in creators.items()}):
            return plan_of(config)

    def _once(self, kind, create):
        mocked = OUTPUTS.get(kind, lambda _: {})

        def outputs(args):
            # A change of anything but its tags replaces it.
            key = json.dumps([kind, args.name, args.inputs | {"tags": None}], sort_keys=True)
            if key not in self.created:
                self.created[key] = create(args.inputs)
            return mocked(args) | self.created[key]

        return outputs

    def _vpc(self, inputs):
        vpc = self.aws.ec2.create_vpc(CidrBlock=inputs["cidrBlock"], **_tagged("vpc", inputs["tags"]))
        return {"id": vpc["Vpc"]["VpcId"]}

    def _subnet(self, inputs):
        subnet = self.aws.ec2.create_subnet(
            VpcId=inputs["vpcId"],
            CidrBlock=inputs["cidrBlock"],
            AvailabilityZone=inputs["availabilityZone"],
            **_tagged("subnet", inputs["tags"]),
        )
        return {"id": subnet["Subnet"]["SubnetId"]}

    def _certificate(self, inputs):
        return {"arn": self.aws.acm.request_certificate(DomainName=inputs["domainName"])["CertificateArn"]}

    def delete_certificate(self, arn):
        self.aws.acm.delete_certificate(CertificateArn=arn)
        self.created = {key: outputs for key, outputs in self.created.items() if outputs != {"arn": arn}}

    def launch_node(self, plan):
        """As EKS does: in the cluster's security group, and with addresses for pods in a private subnet."""
        cluster = plan.one("eks:index:Cluster").inputs
        self.node_group = self.aws.ec2.create_security_group(
            GroupName="eks-cluster-sg",
            Description="EKS",
            VpcId=cluster["vpcId"],
            **_tagged("security-group", {f"kubernetes.io/cluster/{cluster['name']}": "owned"}),
        )["GroupId"]
        [subnet] = (each for each in plan.of(SUBNET) if each.outputs["id"] == cluster["privateSubnetIds"][0])
        addresses = [str(ipaddress.ip_network(subnet.inputs["cidrBlock"])[n]) for n in range(10, 60)]
        interface = {
            "SubnetId": subnet.outputs["id"],
            "Groups": [self.node_group],
            "PrivateIpAddresses": [{"PrivateIpAddress": each} for each in addresses],
        }
        launched = self.aws.ec2.run_instances(
            ImageId="ami-0123456789abcdef0", MinCount=1, MaxCount=1, NetworkInterfaces=[interface]
        )
        return (
            f"aws:///{subnet.inputs['availabilityZone']}/{launched['Instances'][0]['InstanceId']}",
            addresses,
        )


def _tagged(kind, tags):
    pairs = [{"Key": key, "Value": value} for key, value in tags.items()]
    return {"TagSpecifications": [{"ResourceType": kind, "Tags": pairs}]}
