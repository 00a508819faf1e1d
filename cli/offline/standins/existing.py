"""A cluster that no stack made: it has what the workloads need, meets every rule, and has no entry yet."""

import base64

from eks_platform_core.aws import LOG_TYPES

from .failures import Failure
from .gaps import Gap
from .scenario import Scenario
from .values import Properties, values_at

_CLUSTER, _NODES = "aws:eks/getCluster:getCluster", "aws:eks/getNodeGroup:getNodeGroup"
_SUBNETS = [f"subnet-0ff1{digit}" for digit in "abc"]
_ADDONS = ("vpc-cni", "kube-proxy", "coredns", "eks-pod-identity-agent", "aws-ebs-csi-driver")
_SECRETS_STORE = "aws-secrets-store-csi-driver-provider"
_NOT_FOUND = "couldn't find resource"

CERTIFICATE = base64.b64encode(b"offline placeholder").decode()
COMMANDS: dict[str, object] = {
    "eks describe-cluster": {"cluster": {"encryptionConfig": [{"resources": ["secrets"]}]}},
    "eks list-associated-access-policies": {"associatedAccessPolicies": []},
}


def vpc_id(scenario: Scenario) -> str:
    return str(values_at(scenario.invokes.get(_CLUSTER), "vpcConfig.vpcId") or scenario.vpc_id)


def subnet_lists(scenario: Scenario) -> list[list[str]]:
    """The subnets of one list are in different zones."""
    given = (
        values_at(scenario.invokes.get(_NODES), "subnetIds"),
        values_at(scenario.invokes.get(_CLUSTER), "vpcConfig.subnetIds"),
    )
    return [*scenario.subnet_lists, *filter(None, given), _SUBNETS]


def answer(scenario: Scenario, token: str, args: Properties, filters: Properties) -> Properties | None:
    name = scenario.existing_cluster
    if name is None or args.get("clusterName", args.get("name", name)) != name:
        return None
    given = scenario.invokes.get(token)
    match token:
        case "aws:eks/getCluster:getCluster":
            scenario.gaps.add((Gap.CLUSTER, name))
            return _cluster(scenario, name)
        case "aws:eks/getNodeGroups:getNodeGroups":
            return {"names": ["offline"]}
        case "aws:eks/getNodeGroup:getNodeGroup":
            return args | {
                "nodeRoleArn": scenario.arn("iam", "role/offline-nodes"),
                "subnetIds": values_at(scenario.invokes.get(_CLUSTER), "vpcConfig.subnetIds") or _SUBNETS,
                "scalingConfigs": [dict.fromkeys(("minSize", "desiredSize", "maxSize"), 100)],
                "launchTemplates": [{"name": "offline"}],
                **{key: [] for key in ("instanceTypes", "taints", "remoteAccesses")},
            }
        case "aws:eks/getAddon:getAddon":
            if args.get("addonName") == _SECRETS_STORE:
                return args | {
                    "configurationValues": "secrets-store-csi-driver: {enableSecretRotation: true}"
                }
            if args.get("addonName") not in (*_ADDONS, values_at(given, "addonName")):
                raise Failure(_NOT_FOUND)
            return args | {"configurationValues": '{"enableNetworkPolicy": "true"}'}
        case "aws:eks/getAccessEntry:getAccessEntry":
            # An answer in offline.yaml is for the principal that it names, or else for all.
            if given is None or given.get("principalArn") not in (None, args.get("principalArn")):
                raise Failure(_NOT_FOUND)
            return args | {"type": "STANDARD", "kubernetesGroups": [], "userName": args.get("principalArn")}
        case "aws:ec2/getSecurityGroups:getSecurityGroups" if "group-id" in filters:
            return {"ids": filters["group-id"]}
        case "aws:ec2/getInstances:getInstances" if "tag-key" in filters:
            return {"ids": ["i-0ff1"]}
    return None


def _cluster(scenario: Scenario, name: str) -> Properties:
    domain = f"{scenario.region}.eks.{scenario.dns_suffix}"
    return {
        "name": name,
        "arn": scenario.arn("eks", f"cluster/{name}"),
        "status": "ACTIVE",
        "version": "1.36",
        "endpoint": f"https://offline.gr7.{domain}",
        "certificateAuthorities": [{"data": CERTIFICATE}],
        "identities": [{"oidcs": [{"issuer": f"https://oidc.{domain}/id/OFFLINE"}]}],
        "accessConfigs": [{"authenticationMode": "API"}],
        "kubernetesNetworkConfigs": [{"ipFamily": "ipv4", "serviceIpv4Cidr": scenario.service_cidr}],
        "computeConfigs": [],
        "enabledClusterLogTypes": list(LOG_TYPES),
        "deletionProtection": True,
        "tags": {"Name": name},
        "vpcConfig": {
            "vpcId": scenario.vpc_id,
            "subnetIds": _SUBNETS,
            "clusterSecurityGroupId": "sg-0ff1",
            "endpointPrivateAccess": True,
            "endpointPublicAccess": False,
            "publicAccessCidrs": [],
        },
    }
