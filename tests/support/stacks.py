"""The whole platform under Pulumi's mocks: for the two committed stacks, and one with every option on."""

import functools
import json
from pathlib import Path
from unittest.mock import create_autospec

import pulumi
import yaml

from components.platform.loading.stack import read_stack
from components.platform.platform import Platform
from components.platform.preflight.deferred import DeferredChecks
from components.platform.preflight.preflight import PreflightResult
from components.platform.settings.sections import SECRET_KEYS
from eks_platform_core.keys import NAMESPACE

from .mocks import register

STACK_FILES = {
    "dev": Path(__file__).parents[2] / "Pulumi.dev.yaml",
    "prod": Path(__file__).parents[2] / "Pulumi.prod.yaml",
    "everything": Path(__file__).with_name("Pulumi.everything.yaml"),
}
DEPLOYER = "arn:aws:iam::111122223333:role/deployer"
SECRETS = {key: f"{key}-hunter2" for key in SECRET_KEYS if not key.startswith("consul")}


def _challenges(args):
    names = [args.inputs["domainName"], *args.inputs.get("subjectAlternativeNames", [])]
    return [
        {
            "domainName": name,
            "resourceRecordName": f"_a.{name.removeprefix('*.')}.",
            "resourceRecordType": "CNAME",
            "resourceRecordValue": "_b.",
        }
        for name in reversed(names)
    ]


def _address(hostname):
    return {"status": {"loadBalancer": {"ingress": [{"hostname": hostname}]}}}


OUTPUTS = {
    "aws:acm/certificate:Certificate": lambda args: {"domainValidationOptions": _challenges(args)},
    "aws:ec2/launchTemplate:LaunchTemplate": {"latestVersion": 1},
    "aws:rds/instance:Instance": lambda args: {
        "address": f"{args.inputs['identifier']}.abc.eu-west-1.rds.amazonaws.com"
    },
    "aws:route53/record:Record": lambda args: {"fqdn": args.inputs["name"]},
    "aws:s3/bucket:Bucket": {"bucket": "consul-snapshots-0123"},
    "kubernetes:core/v1:Service": _address("nlb.example.com"),
    "kubernetes:networking.k8s.io/v1:Ingress": _address("alb.example.com"),
}
INVOKES = {
    "aws:eks/getAddonVersion:getAddonVersion": {"version": "v1.0.0-eksbuild.1"},
    "aws:index/getAvailabilityZones:getAvailabilityZones": {"names": [f"eu-west-1{z}" for z in "abc"]},
    "aws:ssm/getParameter:getParameter": {"insecureValue": "1.36.0-20261201"},
    "aws:lb/getHostedZoneId:getHostedZoneId": {"id": "Z2IFOLAFXWLO4F"},
}


def config_of(name):
    """A stack file's config, less the `eks-platform:` before its keys."""
    config = yaml.safe_load(STACK_FILES[name].read_text())["config"]
    return {key.removeprefix(NAMESPACE): value for key, value in config.items()}


def minimal(**cluster):
    """The config of a cluster with no workloads, and `cluster` laid over its section."""
    section = {"version": "1.36", "deployerRoleArn": DEPLOYER, **cluster}
    return {"aws:region": "eu-west-1", "accountId": "111122223333", "cluster": section}


def with_teams(teams, node_groups):
    """The dev stack with more node groups, and more teams that each have a worker and a ScaledObject."""
    config = config_of("dev")
    config["cluster"]["nodeGroups"] = {f"group-{number}": {} for number in range(node_groups)}
    for name in (f"team-{number}" for number in range(teams)):
        config["namespaces"][name] = {"serviceAccounts": {"worker": {"temporal": {name: "write"}}}}
        config["temporal"]["namespaces"][name] = {"retention": "7d"}
        trigger = {"type": "temporal", "metadata": {"namespace": name, "taskQueue": "tasks"}}
        config["keda"]["scaledObjects"].append(
            {"namespace": name, "name": "worker", "triggers": {"tasks": trigger}}
        )
    return config


def stack_of(config, secrets=SECRETS):
    """Read `config` as the program would get it from Pulumi."""
    passed = {
        key if ":" in key else NAMESPACE + key: value if isinstance(value, str) else json.dumps(value)
        for key, value in {**config, **secrets}.items()
    }
    return read_stack(passed, [NAMESPACE + key for key in secrets], "eks-platform")


def plan_of(config, invokes=None, then=lambda platform: None, range_of=None):
    """What the platform and `then` register for `config`, with `.platform` and its outputs, `.exported`."""
    stack, exported, built = stack_of(config), {}, []

    def program():
        platform = Platform(
            stack,
            PreflightResult(
                create_autospec(DeferredChecks, instance=True),
                subnet_zones=stack.settings.network.zones or (),
                range_of=range_of or {},
            ),
        )
        built.append(platform)
        then(platform)
        pulumi.Output.from_input(platform.outputs).apply(exported.update)

    registered = register(program, OUTPUTS, INVOKES | (invokes or {}))
    registered.exported, registered.platform = exported, built[0]
    return registered


@functools.cache
def plan(name):
    """The Plan of a stack in STACK_FILES. It is shared, so do not change it."""
    return plan_of(config_of(name))
