"""Favourable answers to what the platform asks AWS, through the provider and through the AWS CLI."""

import ipaddress
import json
import re
import shlex
from datetime import date

from . import alarms, existing
from .policy_document import policy_document
from .scenario import Scenario
from .values import Properties, values_at

_NO_LIMIT = 100_000
_AWS_POLICY = re.compile(r"(Amazon|AWS)[A-Z]|(Administrator|PowerUser|ReadOnly|IAMFull|CloudWatchFull)Access")


def answer(scenario: Scenario, token: str, args: Properties) -> Properties | None:
    zones = [f"{scenario.region}{letter}" for letter in "abcdef"]
    vpc_cidr = scenario.invokes.get("aws:ec2/getVpc:getVpc", {}).get("cidrBlock", scenario.vpc_cidr)
    filters = {each.get("name"): each.get("values") for each in args.get("filters", [])}
    if (found := existing.answer(scenario, token, args)) is not None:
        return found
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
            return {
                **args,
                "version": _default_version(scenario, args["addonName"], args["kubernetesVersion"]),
            }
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
            place = next((ids.index(id) for ids in existing.subnet_lists(scenario) if id in ids), 0) % len(
                zones
            )
            return {
                "id": id,
                "vpcId": existing.vpc_id(scenario),
                "availabilityZone": zones[place],
                "availabilityZoneId": f"offline-az{place + 1}",
                "cidrBlock": str(list(ipaddress.ip_network(vpc_cidr).subnets(3))[place]),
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
        case "aws:ssm/getParameter:getParameter" if release := _release(str(args.get("name"))):
            return {**args, "type": "String", "value": release, "insecureValue": release}
        case "aws:iam/getRoles:getRoles":
            return {"arns": [arn for arn in scenario.principals if ":role/" in arn]}
        case "aws:iam/getUsers:getUsers":
            return {"arns": [arn for arn in scenario.principals if ":user/" in arn]}
        case "aws:rds/getSnapshot:getSnapshot":
            return {
                "engine": "postgres",
                "status": "available",
                "encrypted": True,
                "allocatedStorage": 20,
            }
        case "aws:route53/getZone:getZone":
            return {"zoneId": "Z0OFFLINE", "privateZone": False, **args}
        case "aws:lb/getHostedZoneId:getHostedZoneId":
            return {"id": "Z0OFFLINEBALANCERS"}
        case "aws:ec2/getInstanceTypeOfferings:getInstanceTypeOfferings" if "instance-type" in filters:
            types = filters["instance-type"]
            return {"instanceTypes": [each for each in types for _ in zones], "locations": zones * len(types)}
        case "aws:servicequotas/getServiceQuota:getServiceQuota":
            return {**args, "value": _NO_LIMIT}
        case "aws:ec2/getRouteTables:getRouteTables" if any(
            str(name).startswith("association.") for name in filters
        ):
            return {"ids": ["rtb-offline"]}
        case "aws:ec2/getRouteTable:getRouteTable" if args.get("routeTableId") == "rtb-offline":
            return {"routes": [{"cidrBlock": "0.0.0.0/0", "natGatewayId": "nat-offline"}]}
        case "aws:cloudwatch/getLogGroups:getLogGroups" if args.get("logGroupNamePrefix", "").startswith(
            "/aws/eks/"
        ):
            return {"logGroupNames": []}
        case "aws:eks/getClusters:getClusters":
            return {"names": [each["name"] for each in scenario.cloud.of("aws:eks/cluster:Cluster")]}
        case "aws:rds/getEngineVersion:getEngineVersion" if (
            args.get("engine") == "postgres" and "version" in args
        ):
            major = int(args["version"].partition(".")[0])
            targets = [f"{each}.1" for each in range(major + 1, 100)]
            return {**args, "versionActual": f"{major}.1", "validMajorTargets": targets}
        case "aws:rds/getOrderableDbInstance:getOrderableDbInstance" if "instanceClass" in args:
            return {**args, "multiAzCapable": True, "availabilityZones": zones}
    return _deployed(scenario, token, args)


def _default_version(scenario: Scenario, addon: str, kubernetes: str) -> str:
    """Numbered as Kubernetes is, and for the CNI at most one minor above the deployed one."""
    minor = int(kubernetes.partition(".")[2])
    for deployed in scenario.cloud.of("aws:eks/addon:Addon", addonName=addon) if addon == "vpc-cni" else ():
        minor = min(minor, int(deployed["addonVersion"].split(".")[1]) + 1)
    return f"v1.{minor}.0-eksbuild.1"


def _release(parameter: str) -> str | None:
    """Of a node image, as if it came out today."""
    if found := re.match(r"/aws/service/eks/optimized-ami/(1\.\d+)/amazon-linux-2023/.*/(.+)", parameter):
        return f"{found[1]}.0-{date.today():%Y%m%d}" if found[2] == "release_version" else "ami-offline"
    return "1.99.0-00000000" if re.match(r"/aws/service/bottlerocket/.*/image_version", parameter) else None


def _deployed(scenario: Scenario, token: str, args: Properties) -> Properties | None:
    cloud = scenario.cloud
    match token:
        case "aws:eks/getCluster:getCluster":
            for each in cloud.of("aws:eks/cluster:Cluster", name=args.get("name")):
                same = _picked(each, "name", "version", "arn", "endpoint", "vpcConfig", "deletionProtection")
                return same | {"accessConfigs": [each.get("accessConfig") or {}]}
        case "aws:eks/getNodeGroup:getNodeGroup":
            for each in cloud.of("aws:eks/nodeGroup:NodeGroup", nodeGroupName=args.get("nodeGroupName")):
                blocks = {f"{key}s": [each.get(key) or {}] for key in ("scalingConfig", "launchTemplate")}
                return (
                    args
                    | blocks
                    | _picked(each, "version", "arn", "labels", "releaseVersion")
                    | {"status": _status(each)}
                )
        case "aws:rds/getInstance:getInstance":
            for each in cloud.of("aws:rds/instance:Instance", identifier=args.get("dbInstanceIdentifier")):
                version = str(each.get("engineVersion"))
                return _picked(each, "multiAz", "backupRetentionPeriod", "maxAllocatedStorage") | {
                    "dbInstanceClass": each.get("instanceClass"),
                    "engineVersion": version if "." in version else f"{version}.1",
                }
    return None


def aws_command(scenario: Scenario) -> str:
    """A shell script to put in the place of the AWS CLI."""
    pins = [{"addonVersion": pin} for pin in scenario.addon_pins]
    answers: dict[str, object] = {
        "acm describe-certificate": {"Certificate": {"Status": "ISSUED"}},
        "eks describe-addon-configuration": {"configurationSchema": "{}"},
        "eks describe-addon-versions": {"addons": [{"addonVersions": pins}]},
        "rds describe-db-snapshots": {"DBSnapshots": [{"MasterUsername": "temporal"}]},
        "sts get-caller-identity": {"Account": _caller(scenario).split(":")[4], "Arn": _caller(scenario)},
    }
    answers |= alarms.COMMANDS
    answers |= existing.COMMANDS if scenario.existing_cluster else {}
    for each in scenario.cloud.of("aws:eks/addon:Addon"):
        cluster, name = each.get("clusterName"), each.get("addonName")
        words = f"eks describe-addon --cluster-name {cluster} --addon-name {name}"
        addon = {
            "addonVersion": each.get("addonVersion"),
            "addonArn": each.get("arn"),
            "status": _status(each),
        }
        answers[words] = {"addon": addon}
    lines = ["#!/bin/sh", 'case "$* " in']
    for words, given in (answers | scenario.commands).items():
        said = shlex.quote(given if isinstance(given, str) else json.dumps(given))
        failure = " >&2; exit 254" * isinstance(given, str)
        lines.append(f"{shlex.quote(f'{words} ')}*) printf '%s\\n' {said}{failure} ;;")
    return "\n".join([*lines, "*) echo 'An offline preview does not call AWS.' >&2; exit 254 ;;", "esac", ""])


def _caller(scenario: Scenario) -> str:
    return scenario.caller_arn or scenario.arn("sts", "assumed-role/offline/offline")


def _picked(outputs: Properties, *keys: str) -> Properties:
    return {key: outputs.get(key) for key in keys}


def _status(outputs: Properties) -> str:
    return "CREATE_FAILED" if outputs.get("status") == "CREATE_FAILED" else "ACTIVE"
