"""Favourable answers to what the platform asks AWS, through the provider and through the AWS CLI."""

import ipaddress
import json
import re
import shlex
from collections.abc import Iterator
from datetime import date

from . import alarms, backups, existing
from .policy_document import policy_document
from .scenario import Scenario
from .values import Properties, values_at

_NO_LIMIT = 100_000
_AWS_POLICY = re.compile(r"(Amazon|AWS)[A-Z]|(Administrator|PowerUser|ReadOnly|IAMFull|CloudWatchFull)Access")
_ADDONS_WITH_NO_ROLE = (
    *("coredns", "kube-proxy", "eks-pod-identity-agent", "snapshot-controller", "eks-node-monitoring-agent"),
    *("cert-manager", "metrics-server", "kube-state-metrics", "prometheus-node-exporter"),
)
# The managed policies that the EKS guide gives for an add-on's account.
_ADVISED = {
    "aws-node": ["AmazonEKS_CNI_Policy"],
    "cloudwatch-agent": ["CloudWatchAgentServerPolicy"],
    "efs-csi-controller-sa": ["service-role/AmazonEFSCSIDriverPolicy"],
    "external-dns": ["AmazonRoute53FullAccess"],
}


def answer(scenario: Scenario, token: str, args: Properties) -> Properties | None:
    cloud = scenario.cloud
    zones = [f"{scenario.region}{letter}" for letter in "abcdef"]
    vpc_cidr = scenario.invokes.get("aws:ec2/getVpc:getVpc", {}).get("cidrBlock", scenario.vpc_cidr)
    filters = {item.get("name"): item.get("values") for item in args.get("filters", [])}
    if (response := existing.answer(scenario, token, args, filters)) is not None:
        return response
    match token:
        case "aws:index/getCallerIdentity:getCallerIdentity":
            arn = _caller(scenario)
            return {"accountId": arn.split(":")[4], "arn": arn, "userId": "OFFLINE", "id": "offline"}
        case "aws:index/getPartition:getPartition":
            return {"partition": scenario.partition, "dnsSuffix": scenario.dns_suffix}
        case "aws:index/getRegion:getRegion":
            return dict.fromkeys(("id", "name", "region"), scenario.region)
        case "aws:index/getAvailabilityZones:getAvailabilityZones":
            return {"names": zones, "zoneIds": [f"offline-az{n + 1}" for n in range(len(zones))]}
        case "aws:eks/getAddonVersion:getAddonVersion":
            version = _default_version(scenario, args["addonName"], args["kubernetesVersion"])
            return {**args, "version": version}
        case "aws:ec2/getVpc:getVpc":
            return {
                "id": args.get("id", scenario.vpc_id),
                "cidrBlock": vpc_cidr,
                "cidrBlockAssociations": [{"cidrBlock": vpc_cidr, "state": "associated"}],
                "enableDnsHostnames": True,
                "enableDnsSupport": True,
            }
        case "aws:ec2/getSubnet:getSubnet":
            id = values_at(args, "id")
            positions = (ids.index(id) for ids in existing.subnet_lists(scenario) if id in ids)
            index = next(positions, 0) % len(zones)
            ranges = list(ipaddress.IPv4Network(vpc_cidr).subnets(3))
            # The lists after the first hold no pods, and share the two eighths that no zone takes.
            for ids, spare in zip(scenario.subnet_lists[1:], ranges[len(zones) :], strict=False):
                ranges = list(spare.subnets(3)) if id in ids else ranges
            return {
                "id": id,
                "vpcId": existing.vpc_id(scenario),
                "availabilityZone": zones[index],
                "availabilityZoneId": f"offline-az{index + 1}",
                "cidrBlock": str(ranges[index]),
                "mapPublicIpOnLaunch": False,
                "tags": {"kubernetes.io/role/elb": "1", "kubernetes.io/role/internal-elb": "1"},
            }
        case "aws:iam/getPolicyDocument:getPolicyDocument":
            return policy_document(args)
        case "aws:iam/getPolicy:getPolicy" if args.get("arn") in scenario.boundaries:
            return {**args, "name": args["arn"].rpartition("/")[2]}
        case "aws:iam/getPolicy:getPolicy" if _AWS_POLICY.match(str(args.get("name"))):
            arn = f"arn:{scenario.partition}:iam::aws:policy/{args['name']}"
            return {**args, "arn": arn, "id": arn, "policy": "{}"}
        case "aws:ssm/getParameter:getParameter" if release := _image_parameter(str(args.get("name"))):
            return {**args, "type": "String", "value": release, "insecureValue": release}
        case "aws:iam/getRoles:getRoles":
            return {"arns": [arn for arn in scenario.principals if ":role/" in arn]}
        case "aws:iam/getUsers:getUsers":
            return {"arns": [arn for arn in scenario.principals if ":user/" in arn]}
        case "aws:rds/getSnapshot:getSnapshot":
            return {"engine": "postgres", "status": "available", "encrypted": True, "allocatedStorage": 20}
        case "aws:route53/getZone:getZone":
            return {"zoneId": "Z0OFFLINE", "privateZone": False, **args}
        case "aws:route53/getRecords:getRecords":
            return {**args, "resourceRecordSets": []}
        case "aws:lb/getHostedZoneId:getHostedZoneId":
            return {"id": "Z0OFFLINEBALANCERS"}
        case "aws:ec2/getInstanceTypeOfferings:getInstanceTypeOfferings" if "instance-type" in filters:
            types = filters["instance-type"]
            return {"instanceTypes": [name for name in types for _ in zones], "locations": zones * len(types)}
        case "aws:servicequotas/getServiceQuota:getServiceQuota":
            return {**args, "value": _NO_LIMIT}
        case "aws:ec2/getRouteTables:getRouteTables":
            if any(str(name).startswith("association.") for name in filters):
                return {"ids": ["rtb-offline"]}
        case "aws:ec2/getRouteTable:getRouteTable" if args.get("routeTableId") == "rtb-offline":
            return {"routes": [{"cidrBlock": "0.0.0.0/0", "natGatewayId": "nat-offline"}]}
        case "aws:cloudwatch/getLogGroups:getLogGroups":
            if args.get("logGroupNamePrefix", "").startswith("/aws/eks/"):
                return {"logGroupNames": []}
        case "aws:eks/getClusters:getClusters":
            return {"names": [cluster["name"] for cluster in cloud.of("aws:eks/cluster:Cluster")]}
        case "aws:rds/getEngineVersion:getEngineVersion":
            if args.get("engine") == "postgres" and "version" in args:
                major = int(args["version"].partition(".")[0])
                targets = [f"{target}.1" for target in range(major + 1, 100)]
                return {**args, "versionActual": f"{major}.1", "validMajorTargets": targets}
        case "aws:rds/getOrderableDbInstance:getOrderableDbInstance" if "instanceClass" in args:
            return {**args, "multiAzCapable": True, "availabilityZones": zones}
        case "aws:eks/getCluster:getCluster":
            for cluster in cloud.of("aws:eks/cluster:Cluster", name=args.get("name")):
                keys = ("name", "version", "arn", "endpoint", "vpcConfig", "deletionProtection")
                return _picked(cluster, *keys) | {"accessConfigs": [cluster.get("accessConfig") or {}]}
        case "aws:eks/getNodeGroup:getNodeGroup":
            for group in cloud.of("aws:eks/nodeGroup:NodeGroup", nodeGroupName=args.get("nodeGroupName")):
                blocks = {f"{key}s": [group.get(key) or {}] for key in ("scalingConfig", "launchTemplate")}
                copied = _picked(group, "version", "arn", "labels", "releaseVersion")
                return args | blocks | copied | {"status": _status(group)}
        case "aws:rds/getInstance:getInstance":
            for db in cloud.of("aws:rds/instance:Instance", identifier=args.get("dbInstanceIdentifier")):
                version = str(db.get("engineVersion"))
                return _picked(db, "multiAz", "backupRetentionPeriod", "maxAllocatedStorage") | {
                    "dbInstanceClass": db.get("instanceClass"),
                    "engineVersion": version if "." in version else f"{version}.1",
                }
    return None


def _default_version(scenario: Scenario, addon: str, kubernetes: str) -> str:
    """The version follows Kubernetes's, and the CNI's is at most one minor above the deployed one."""
    minor = int(kubernetes.partition(".")[2])
    for deployed in scenario.cloud.of("aws:eks/addon:Addon", addonName=addon) if addon == "vpc-cni" else ():
        minor = min(minor, int(deployed["addonVersion"].split(".")[1]) + 1)
    return f"v1.{minor}.0-eksbuild.1"


def _image_parameter(parameter: str) -> str | None:
    """Returns the value of a node image's SSM parameter, as if the image came out today."""
    if match := re.match(r"/aws/service/eks/optimized-ami/(1\.\d+)/amazon-linux-2023/.*/(.+)", parameter):
        return f"{match[1]}.0-{date.today():%Y%m%d}" if match[2] == "release_version" else "ami-offline"
    return "1.99.0-00000000" if re.match(r"/aws/service/bottlerocket/.*/image_version", parameter) else None


def aws_cli_script(scenario: Scenario) -> str:
    pins = [{"addonVersion": pin} for pin in scenario.addon_pins]
    answers: dict[str, object] = {
        **dict(_addon_configurations(scenario)),
        "acm describe-certificate": {"Certificate": {"Status": "ISSUED"}},
        "eks describe-addon-configuration": {"configurationSchema": "{}"},
        "eks describe-addon-versions": {"addons": [{"addonVersions": pins}]},
        "rds describe-db-snapshots": {"DBSnapshots": [{"MasterUsername": "temporal"}]},
        "secretsmanager describe-secret": {
            "KmsKeyId": "offline",
            "VersionIdsToStages": {"1": ["AWSCURRENT"]},
        },
        "sts get-caller-identity": {"Account": _caller(scenario).split(":")[4], "Arn": _caller(scenario)},
        "wafv2 get-web-acl": {},
    }
    answers |= alarms.COMMANDS | backups.commands(scenario)
    answers |= existing.COMMANDS if scenario.existing_cluster else {}
    for addon in scenario.cloud.of("aws:eks/addon:Addon"):
        cluster, name = addon.get("clusterName"), addon.get("addonName")
        fields = _picked(addon, "addonVersion") | {"addonArn": addon.get("arn"), "status": _status(addon)}
        answers[f"eks describe-addon --cluster-name {cluster} --addon-name {name}"] = {"addon": fields}
    lines = ["#!/bin/sh", 'case "$* " in']
    for words, given in (answers | scenario.commands).items():
        output = shlex.quote(given if isinstance(given, str) else json.dumps(given))
        failure = " >&2; exit 254" if isinstance(given, str) else ""
        lines.append(f"{shlex.quote(f'{words} ')}*) printf '%s\\n' {output}{failure} ;;")
    return "\n".join([*lines, "*) echo 'An offline preview does not call AWS.' >&2; exit 254 ;;", "esac", ""])


def _addon_configurations(scenario: Scenario) -> Iterator[tuple[str, Properties]]:
    """An add-on has the accounts that the stack file names, unless the EKS guide says that it has none."""
    for addon, accounts in scenario.addon_accounts.items():
        identities = [
            {
                "serviceAccount": account,
                "recommendedManagedPolicies": [
                    f"arn:{scenario.partition}:iam::aws:policy/{name}" for name in _ADVISED.get(account, ())
                ],
            }
            for account in accounts
            if addon not in _ADDONS_WITH_NO_ROLE
        ]
        answer = {"configurationSchema": "{}", "podIdentityConfiguration": identities}
        yield f"eks describe-addon-configuration --addon-name {addon}", answer


def _caller(scenario: Scenario) -> str:
    return scenario.caller_arn or scenario.arn("sts", "assumed-role/offline/offline")


def _picked(outputs: Properties, *keys: str) -> Properties:
    return {key: outputs.get(key) for key in keys}


def _status(outputs: Properties) -> str:
    return "CREATE_FAILED" if outputs.get("status") == "CREATE_FAILED" else "ACTIVE"
