"""The stand-in for pulumi-aws: identifiers of the right form, and answers from the scenario."""

import re
import uuid
from typing import Any

from pulumi.runtime.proto import provider_pb2

from eks_platform_core.wire import UNKNOWN, Urn

from . import lookups
from .existing import CERTIFICATE
from .failures import Failure, PartialFailure
from .provider import ResourceSpec, StandIn
from .scenario import Scenario
from .values import Properties, decode, encode, overlaid

# Types that the provider names when the program does not, and the input that holds the name.
_NAME_INPUTS = {
    "aws:cloudwatch/eventRule:EventRule": "name",
    "aws:cloudwatch/logGroup:LogGroup": "name",
    "aws:cloudwatch/metricAlarm:MetricAlarm": "name",
    "aws:ec2/launchTemplate:LaunchTemplate": "name",
    "aws:ec2/securityGroup:SecurityGroup": "name",
    "aws:eks/cluster:Cluster": "name",
    "aws:eks/nodeGroup:NodeGroup": "nodeGroupName",
    "aws:iam/policy:Policy": "name",
    "aws:iam/role:Role": "name",
    "aws:iam/rolePolicy:RolePolicy": "name",
    "aws:kms/alias:Alias": "name",
    "aws:rds/instance:Instance": "identifier",
    "aws:rds/parameterGroup:ParameterGroup": "name",
    "aws:rds/subnetGroup:SubnetGroup": "name",
    "aws:s3/bucket:Bucket": "bucket",
    "aws:sns/topic:Topic": "name",
    "aws:sqs/queue:Queue": "name",
}
_ID_PREFIXES = {
    "DefaultSecurityGroup": "sg",
    "Eip": "eipalloc",
    "FlowLog": "fl",
    "InternetGateway": "igw",
    "LaunchTemplate": "lt",
    "NatGateway": "nat",
    "RouteTable": "rtb",
    "SecurityGroup": "sg",
    "Subnet": "subnet",
    "Vpc": "vpc",
    "VpcEndpoint": "vpce",
}
_ENTRY = "aws:eks/accessEntry:AccessEntry"
_SLOW_TO_FAIL = ("aws:eks/addon:Addon", "aws:eks/nodeGroup:NodeGroup")


class Aws(StandIn):
    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        groups = scenario.cloud.of("aws:rds/parameterGroup:ParameterGroup")
        self._families = {group.get("name"): group.get("family") for group in groups}

    def added_inputs(self, subject: ResourceSpec, olds: Properties) -> Properties:
        key = _NAME_INPUTS.get(subject.type)
        if key is None and not subject.inputs:
            # The provider adds it too. The pack takes a resource with no inputs for one that --target omits.
            return {"region": self.scenario.region}
        if key is None or key in subject.inputs or f"{key}Prefix" in subject.inputs:
            return {}
        # The bridge keeps the same record of the names that it made up.
        name = olds[key] if key in olds.get("__defaults", []) else f"{subject.name}-{subject.seed[:7]}"
        return {key: name, "__defaults": [key]}

    def deletes_first(self, subject: ResourceSpec, old: ResourceSpec) -> bool:
        return _NAME_INPUTS.get(subject.type) in subject.inputs and "__defaults" not in subject.inputs

    def id(self, subject: ResourceSpec) -> str:
        kind = subject.type.rpartition(":")[2]
        if subject.existing_id:
            return subject.existing_id
        if kind in _ID_PREFIXES:
            return f"{_ID_PREFIXES[kind]}-{subject.seed[:17]}"
        if subject.type == "aws:kms/key:Key":
            return str(uuid.UUID(subject.seed[:32]))
        if kind == "InstanceAutomatedBackupsReplication":
            return self._arn(subject, "rds", f"auto-backup:ab-{subject.seed[:40]}")
        if subject.type == _ENTRY and UNKNOWN not in subject.inputs.values():
            return f"{subject.inputs.get('clusterName')}:{subject.inputs.get('principalArn')}"
        if key := _NAME_INPUTS.get(subject.type):
            name = subject.inputs.get(key) or f"{subject.inputs.get(f'{key}Prefix', '')}{subject.seed[:26]}"
            return str(name) if UNKNOWN not in name else subject.seed[:17]
        return subject.seed[:17]

    def computed(self, subject: ResourceSpec, olds: Properties) -> Properties:
        module, _, kind = subject.type.removeprefix("aws:").rpartition(":")
        service, inputs, id = module.partition("/")[0], subject.inputs, self.id(subject)
        region, suffix, digits = self.scenario.region, self.scenario.dns_suffix, subject.seed[:32]
        noun = re.sub(r"(?<=.)(?=[A-Z])", "-", kind).lower()
        outputs: Properties = {"id": id, "arn": self._arn(subject, service, f"{noun}/{id}")}
        if key := _NAME_INPUTS.get(subject.type):
            outputs[key] = id
        match service, kind:
            case "iam", "Role" | "Policy":
                outputs["arn"] = self.scenario.arn("iam", f"{noun}{inputs.get('path', '/')}{id}")
            case "iam", "OpenIdConnectProvider":
                host = inputs.get("url", id).removeprefix("https://")
                outputs["arn"] = self.scenario.arn("iam", f"oidc-provider/{host}")
            case "s3", "Bucket":
                outputs["arn"] = f"arn:{self.scenario.partition}:s3:::{id}"
            case ("sns", "Topic") | ("sqs", "Queue"):
                outputs["arn"] = self.scenario.arn(service, id)
            case ("sns", "TopicPolicy") | ("cloudwatch", "EventTarget"):
                del outputs["arn"]  # For these it is an input.
            case "cloudwatch", "EventRule":
                outputs["arn"] = self.scenario.arn("events", f"rule/{id}")
            case "kms", "Key":
                outputs["keyId"] = id
            case "cloudwatch", "LogGroup":
                outputs["arn"] = self.scenario.arn("logs", f"log-group:{id}")
            case "ec2", "Vpc":
                outputs["defaultSecurityGroupId"] = f"sg-{digits[:17]}"
                outputs["defaultRouteTableId"] = f"rtb-{digits[:17]}"
            case "ec2", "Eip":
                outputs |= {"allocationId": id, "publicIp": f"198.51.100.{int(digits[:2], 16)}"}
            case "ec2", "LaunchTemplate":
                outputs["latestVersion"] = olds.get("latestVersion", 0) + 1
            case "eks", "Cluster":
                issuer = f"https://oidc.eks.{region}.{suffix}/id/{digits.upper()}"
                outputs |= {
                    "endpoint": f"https://{digits.upper()}.gr7.{region}.eks.{suffix}",
                    "certificateAuthority": {"data": CERTIFICATE},
                    "identities": [{"oidcs": [{"issuer": issuer}]}],
                    "vpcConfig": {"clusterSecurityGroupId": f"sg-{digits[:17]}"},
                }
            case "rds", "Instance":
                address, port = f"{id}.{digits[:12]}.{region}.rds.{suffix}", int(inputs.get("port", 5432))
                outputs |= {"address": address, "port": port, "endpoint": f"{address}:{port}"}
                outputs["arn"] = self.scenario.arn("rds", f"db:{id}")
                # RDS restores a snapshot only with a parameter group for its version.
                if family := self._families.get(inputs.get("parameterGroupName")):
                    outputs["engineVersion"] = f"{family.removeprefix(inputs.get('engine', ''))}.1"
            case "rds", "ParameterGroup":
                self._families[id] = inputs.get("family")
            case "acm", "Certificate":
                outputs["arn"] = self.scenario.arn("acm", f"certificate/{uuid.UUID(digits)}")
                domains = [inputs.get("domainName", id), *inputs.get("subjectAlternativeNames", [])]
                outputs["domainValidationOptions"] = list(map(_validation_record, domains))
            case "route53", "Record":
                outputs["fqdn"] = inputs.get("name", id).rstrip(".")
        if id.startswith("arn:"):
            outputs["arn"] = id
        return outputs

    def _arn(self, subject: ResourceSpec, service: str, resource: str) -> str:
        """A resource may name a region of its own."""
        own, region = self.scenario.region, subject.inputs.get("region")
        return self.scenario.arn(service, resource).replace(f":{own}:", f":{region or own}:", 1)

    def answer(self, token: str, args: Properties) -> Properties | None:
        return lookups.answer(self.scenario, token, args)

    def Read(self, request: Any) -> provider_pb2.ReadResponse:
        if request.inputs or Urn.parse(request.urn).type != _ENTRY:
            return super().Read(request)
        # An import. The policies take their principal from the entry, so a placeholder would not do.
        cluster, _, arn = request.id.partition(":")
        given = self.scenario.invokes.get("aws:eks/getAccessEntry:getAccessEntry", {})
        entry = {"type": given.get("type", "STANDARD"), "kubernetesGroups": given.get("kubernetesGroups", [])}
        properties = encode({"clusterName": cluster, "principalArn": arn, **entry})
        return provider_pb2.ReadResponse(id=request.id, properties=properties, inputs=properties)

    def failed_to_create(self, request: Any, subject: ResourceSpec, echoed: Properties) -> Failure:
        """The provider has an id once AWS takes the request, and then waits in vain."""
        if subject.type not in _SLOW_TO_FAIL:
            return super().failed_to_create(request, subject, echoed)
        arn = self.scenario.arn("eks", f"failed/{subject.seed[:8]}")
        self.scenario.cloud.live_state[subject.urn] = {"status": "CREATE_FAILED", "arn": arn}
        return PartialFailure(self.id(subject), echoed, request.properties)

    def failed_to_update(self, request: Any, subject: ResourceSpec, echoed: Properties) -> Failure:
        """The provider records what was asked for."""
        return PartialFailure(request.id, overlaid(decode(request.olds), echoed), request.news)


def _validation_record(domain: str) -> Properties:
    """ACM asks for the same record for every certificate of a name, and for that name's wildcard."""
    return {
        "domainName": domain,
        "resourceRecordName": f"_offline.{domain.removeprefix('*.')}.",
        "resourceRecordType": "CNAME",
        "resourceRecordValue": "_offline.acm-validations.aws.",
    }
