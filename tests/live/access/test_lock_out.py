"""The commands under "Locked out" in docs/guides/troubleshoot.md, on the real AWS and Pulumi CLIs."""

import os
import subprocess

import pytest
import yaml
from pulumi.runtime.proto import provider_pb2

from cli.offline.standins.aws import Aws
from cli.offline.standins.failures import Failure
from cli.offline.standins.server import STAND_INS
from cli.offline.standins.values import decode
from tests.live.ministack import REGION
from tests.live.tools import tool
from tests.support import manual
from tests.support.engine import Stack
from tests.support.existing import role
from tests.support.stacks import DEPLOYER, minimal

from .local_aws import local_aws

GET_IN, DELETE, RESTORE, READDRESS = manual.blocks("guides/troubleshoot.md", "sh")
ADMIN = "eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"
OWNERS, AUDITORS = role("owners"), role("auditors")


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    with local_aws(tmp_path_factory.mktemp("aws")) as started:
        yield started


def create_cluster(aws, name):
    config = {"authenticationMode": "API", "bootstrapClusterCreatorAdminPermissions": False}
    aws.eks.create_cluster(name=name, roleArn=role("eks"), resourcesVpcConfig={}, accessConfig=config)
    aws.eks.get_waiter("cluster_active").wait(name=name, WaiterConfig={"Delay": 1})


def run(aws, script, home, **variables):
    """With another default region than the cluster's."""
    environment = aws.direct | {"AWS_REGION": "us-east-1", "REGION": REGION, "HOME": str(home)}
    environment["PATH"] = f"{tool('aws').parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-euc", script], env=environment | variables, capture_output=True, text=True
    )


def succeeded(done):
    assert done.returncode == 0, done.stdout + done.stderr


def access(aws, cluster):
    """By principal, each policy and its scope."""
    return {
        arn: {
            each["policyArn"]: each["accessScope"]["type"]
            for each in aws.eks.list_associated_access_policies(clusterName=cluster, principalArn=arn)[
                "associatedAccessPolicies"
            ]
        }
        for arn in aws.eks.list_access_entries(clusterName=cluster)["accessEntries"]
    }


@pytest.mark.parametrize("partition", ["aws", "aws-us-gov"])
def test_an_administrator_gets_in_and_leaves_nothing_behind(aws, tmp_path, partition):
    create_cluster(aws, partition)
    rescuer = f"arn:{partition}:iam::111122223333:role/aws-reserved/sso.amazonaws.com/Rescue"
    names = {"CLUSTER": partition, "ROLE": rescuer}

    succeeded(run(aws, GET_IN, tmp_path, **names))
    assert access(aws, partition) == {rescuer: {f"arn:{partition}:{ADMIN}": "cluster"}}
    assert yaml.safe_load((tmp_path / ".kube/config").read_text())["current-context"].endswith(
        f"/{partition}"
    )

    succeeded(run(aws, DELETE, tmp_path, **names))
    assert access(aws, partition) == {}


def test_control_without_the_region_the_cluster_is_not_found(aws, tmp_path):
    create_cluster(aws, "elsewhere")
    done = run(aws, GET_IN.replace('--region "$REGION"', ""), tmp_path, CLUSTER="elsewhere", ROLE=OWNERS)
    assert "ResourceNotFoundException" in done.stderr
    assert access(aws, "elsewhere") == {}


def with_entries_in(aws):
    """A stand-in that keeps access entries and their policies in the emulator."""

    class Eks(Aws):
        def Create(self, request):
            calls = {
                "AccessEntry": "create_access_entry",
                "AccessPolicyAssociation": "associate_access_policy",
            }
            kind = request.urn.split("::")[2].rpartition(":")[2]
            if kind in calls and not request.preview:
                try:
                    getattr(aws.eks, calls[kind])(**decode(request.properties))
                except aws.eks.exceptions.ClientError as error:
                    raise Failure(str(error)) from None
            return super().Create(request)

        def Read(self, request):
            was = decode(request.properties)
            if ":eks/access" in request.urn and was["principalArn"] not in access(aws, was["clusterName"]):
                return provider_pb2.ReadResponse()
            return super().Read(request)

    return Eks


def test_pulumi_brings_back_the_entries_and_the_route(aws, tmp_path, monkeypatch):
    monkeypatch.setitem(STAND_INS, "aws", with_entries_in(aws))
    create_cluster(aws, "main")
    # The read-only grant has Kubernetes objects, so the guard asks whether the caller is an admin.
    entries = [{"principalArn": OWNERS, "grant": "admin"}, {"principalArn": AUDITORS, "grant": "readOnly"}]
    config = minimal(name="main", access=entries, publicAccessCidrs=["203.0.113.0/24"])
    variables = {"STACK": "plain", "PULUMI_SKIP_CONFIRMATIONS": "true"}
    stack = Stack(tmp_path, config=config, stack="plain", env=variables)
    stack.up().succeeded()
    before = access(aws, "main")
    assert before.keys() == {DEPLOYER, OWNERS, AUDITORS}

    def mend(script, **options):
        with monkeypatch.context() as patch:
            for call in ("Create", "Read", "Update", "Delete"):
                patch.setattr(STAND_INS["kubernetes"], call, unreachable)
            return stack.shell("bash", "-euc", script, **options)

    succeeded(run(aws, DELETE, tmp_path, CLUSTER="main", ROLE=DEPLOYER))
    assert "is not yet an admin" in mend(RESTORE).stdout
    succeeded(mend(RESTORE, caller=OWNERS))
    assert access(aws, "main") == before

    for arn in before:
        aws.eks.delete_access_entry(clusterName="main", principalArn=arn)
    succeeded(mend(RESTORE))
    assert access(aws, "main") == before

    stack.config["cluster"]["publicAccessCidrs"] = ["198.51.100.0/24"]
    succeeded(mend(READDRESS))
    [cluster] = [each for each in stack.state() if each["type"] == "aws:eks/cluster:Cluster"]
    assert cluster["outputs"]["vpcConfig"]["publicAccessCidrs"] == ["198.51.100.0/24"]
    assert stack.preview().succeeded().changes == []


def unreachable(*_):
    raise Failure("the Kubernetes API is out of reach")
