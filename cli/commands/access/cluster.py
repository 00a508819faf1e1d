"""The cluster as EKS describes it now."""

import contextlib
import shlex
from dataclasses import dataclass, field

from ...errors import SetupError
from .aws import Aws, NotFound
from .declared import scope_of
from .entry import Entry

CONFIG_MAP, MIXED, API = "CONFIG_MAP", "API_AND_CONFIG_MAP", "API"


@dataclass
class Cluster:
    name: str
    region: str
    mode: str
    status: str = "ACTIVE"
    entries: list[Entry] = field(default_factory=list)
    node_roles: dict[str, str] = field(default_factory=dict)
    """The ARNs of the roles whose entries EKS keeps, and what has each."""
    auto_mode_role: str = ""
    """The cluster's own role, if Auto Mode is on."""

    def command(self, verb: str, *arguments: str) -> str:
        name = "--name" if verb == "update-cluster-config" else "--cluster-name"
        return shlex.join(["aws", "eks", verb, "--region", self.region, name, self.name, *arguments])


def read_cluster(aws: Aws, name: str, region: str) -> Cluster:
    try:
        found = aws.call("eks", "describe_cluster", name=name)["cluster"]
    except NotFound:
        raise SetupError(
            f"Account {aws.account} has no cluster {name} in {region}. Deploy the stack, or check --stack."
        ) from None
    mode = found.get("accessConfig", {}).get("authenticationMode", CONFIG_MAP)
    cluster = Cluster(name, region, mode, found["status"])
    if (compute := found.get("computeConfig", {})).get("enabled"):
        cluster.auto_mode_role = found["roleArn"]
        if compute.get("nodeRoleArn"):
            cluster.node_roles[compute["nodeRoleArn"]] = "Auto Mode's nodes"

    # What is deleted between a listing and its description is no error.
    for group in aws.every("eks", "list_nodegroups", "nodegroups", clusterName=name):
        with contextlib.suppress(NotFound):
            described = aws.call("eks", "describe_nodegroup", clusterName=name, nodegroupName=group)
            cluster.node_roles[described["nodegroup"]["nodeRole"]] = f"node group {group}"
    for each in aws.every("eks", "list_fargate_profiles", "fargateProfileNames", clusterName=name):
        with contextlib.suppress(NotFound):
            described = aws.call("eks", "describe_fargate_profile", clusterName=name, fargateProfileName=each)
            cluster.node_roles[described["fargateProfile"]["podExecutionRoleArn"]] = f"Fargate profile {each}"
    if mode != CONFIG_MAP:
        for arn in aws.every("eks", "list_access_entries", "accessEntries", clusterName=name):
            with contextlib.suppress(NotFound):
                cluster.entries.append(_entry(aws, clusterName=name, principalArn=arn))
    return cluster


def _entry(aws: Aws, **key: str) -> Entry:
    found = aws.call("eks", "describe_access_entry", **key)["accessEntry"]
    policies = aws.every("eks", "list_associated_access_policies", "associatedAccessPolicies", **key)
    return Entry(
        found["principalArn"],
        found["type"],
        found.get("username", ""),
        frozenset(found.get("kubernetesGroups", ())),
        dict(map(scope_of, policies)),
        found["createdAt"],
    )
