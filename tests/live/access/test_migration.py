"""Both access commands, through AWS's own client, from mode CONFIG_MAP to the last step."""

import json
import os
import re
import shlex
import subprocess
import time
from fnmatch import fnmatch

import pytest
import yaml

from components.base.aws.account import Account
from components.bootstrap.permissions import configuration_reads
from tests.live.ministack import ACCOUNT, REGION
from tests.live.tools import tool
from tests.support.command import command, preview
from tests.unit.cli.commands.access.world import FARGATE, NODE, OTHER, config_map, line, role, user

from .local_aws import local_aws

SSO = "AWSReservedSSO_Owners_00ff00ff00ff00ff"
SSO_PATH = f"aws-reserved/sso.amazonaws.com/{REGION}"
TEAMS = [f"team-{number:03}" for number in range(105)]
AWS_AUTH = config_map(
    *(line(role(name), name, username=f"{name}:{{{{SessionName}}}}") for name in TEAMS),
    line(role(SSO), "system:masters", "y", "1e3"),
    line(role("guest", OTHER), "system:masters"),
    line(role("deleted"), "system:masters"),
    {"rolearn": role("own-nodes"), **NODE},
    {"rolearn": role("managed-nodes"), **NODE},
    {"rolearn": role("fargate"), **FARGATE},
    line(user("bot"), username="bot"),
)
ROUTE = "publicAccessCidrs: [203.0.113.0/24]"  # The program's grants write, and so are fenced.
PROGRAM = """
import json, pulumi, pulumi_aws as aws
from eks_platform.components import AccessPolicy
from eks_platform.components.program import build

CALLER = {"AWS": "arn:aws:iam::111122223333:role/deployer"}
TRUST = {"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": CALLER}]}

async def main():
    platform = await build()
    for name, naming in {"auto": {}, "prefixed": {"name_prefix": "job-"}, "fixed": {"name": "fixed"}}.items():
        role = aws.iam.Role(name, assume_role_policy=json.dumps(TRUST), path="/made/", **naming)
        policies = [AccessPolicy(name=f"AmazonEKS{p}Policy", namespaces=[name]) for p in ("Edit", "View")]
        platform.cluster.grant(role, policies=policies[: 1 + (name == "auto")])
    return platform.outputs

pulumi.run(main)
"""
REAL_NAMES = {"auto": "auto-0a1b2c3", "job": "job-20260101000000000000000001", "fixed": "fixed"}
KEY = {"clusterName": "main"}


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with local_aws(tmp_path_factory.mktemp("aws")) as started:
            nodes = ("own-nodes", "managed-nodes", "fargate")
            made = (f"made/{name}" for name in REAL_NAMES.values())
            for name in (
                "deployer",
                "eks",
                *(f"teams/{t}" for t in TEAMS),
                f"{SSO_PATH}/{SSO}",
                *nodes,
                *made,
            ):
                create_role(started, name)
            started.iam.create_user(UserName="bot")
            yield started


def create_role(aws, name):
    path, _, name = f"/{name}".rpartition("/")
    aws.iam.create_role(RoleName=name, Path=f"{path}/", AssumeRolePolicyDocument="{}")


def create_cluster(aws, mode):
    config = {"authenticationMode": mode, "bootstrapClusterCreatorAdminPermissions": False}
    aws.eks.create_cluster(name="main", roleArn=role("eks"), resourcesVpcConfig={}, accessConfig=config)
    aws.eks.create_nodegroup(**KEY, nodegroupName="old", subnets=["subnet-1"], nodeRole=role("managed-nodes"))


@pytest.fixture(scope="module")
def project(aws, tmp_path_factory):
    """A new project with what `import` printed."""
    folder = tmp_path_factory.mktemp("project")
    assert command(folder, "init", ".").returncode == 0
    (folder / "__main__.py").write_text(PROGRAM)
    (folder / "aws-auth.yaml").write_text(yaml.safe_dump(AWS_AUTH))
    done = command(folder, "access", "import", "aws-auth.yaml", **aws.environment)
    assert done.returncode == 0, done.stderr

    access = done.stdout.replace(f"  - principalArn: {role('managed-nodes')}\n    type: EC2_LINUX\n", "")
    cluster = f'name: main\nversion: "1.36"\ndeployerRoleArn: {role("deployer")}\n{access}'
    cluster += ROUTE
    (folder / "Pulumi.dev.yaml").write_text(
        f'config:\n  aws:region: {REGION}\n  eks-platform:accountId: "{ACCOUNT}"\n  eks-platform:cluster:\n'
        + "".join(f"    {text}\n" for text in cluster.splitlines())
    )
    (folder / "policies/exemptions/dev.yaml").write_text(re.search(r"exemptions:\n(  .*\n)+", done.stderr)[0])
    return folder


@pytest.fixture(scope="module")
def plan(project):
    status, report = preview(project)
    assert status == 0, (report["errors"], report["violations"])
    return report


def deploy(aws, plan):
    """The calls that the provider would make, with the random names that it would choose."""
    for each in sorted(plan["resources"], key=lambda each: each["type"]):
        inputs = {key.replace("userName", "username"): value for key, value in each["inputs"].items()}
        if made := re.search(r"(.*/made/)([a-z]+)", inputs.get("principalArn", "")):
            inputs["principalArn"] = made[1] + REAL_NAMES[made[2]]
        if each["type"].endswith(":AccessEntry"):
            aws.eks.create_access_entry(**inputs)
        elif each["type"].endswith(":AccessPolicyAssociation"):
            aws.eks.associate_access_policy(**inputs)


def audit(aws, project, *arguments, **variables):
    return command(project, "access", "audit", *arguments, **(aws.environment | variables))


def audited(aws, project):
    done = audit(aws, project, "--aws-auth", "aws-auth.yaml", "--format", "json")
    return done.returncode, json.loads(done.stdout)


def test_the_imported_list_has_iams_paths_and_passes_the_pack(plan):
    entries = {
        r["inputs"]["principalArn"]: r["inputs"] for r in plan["resources"] if r["type"].endswith("Entry")
    }
    assert {role(f"teams/{name}") for name in TEAMS} < entries.keys()
    assert entries[role(f"{SSO_PATH}/{SSO}")]["kubernetesGroups"] == ["1e3", "eks-platform:admins", "y"]
    assert role("deleted") not in entries
    assert [each["policy"] for each in plan["violations"]] == ["exemption-in-use"] * 2


def test_import_goes_on_without_iam_unless_told_to_insist(aws, project, monkeypatch):
    monkeypatch.setattr(aws, "denied", "ListRoles")
    for flags, status in ([], 1), (["--iam"], 2):
        done = command(project, "access", "import", "aws-auth.yaml", *flags, **aws.environment)
        assert (done.returncode, role(TEAMS[0]) in done.stdout) == (status, status == 1)
        assert "Allow the caller iam:ListRoles." in done.stderr


def test_a_wrong_account_and_a_missing_cluster_are_named(aws, project):
    done = audit(aws, project, AWS_ACCESS_KEY_ID=OTHER)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"credentials are for account {OTHER}, and stack dev is in {ACCOUNT}" in done.stderr
    done = audit(aws, project)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"has no cluster main in {REGION}" in done.stderr


def test_the_audit_follows_a_migration_and_then_sees_each_edit_by_hand(aws, project, plan, monkeypatch):
    create_cluster(aws, "CONFIG_MAP")
    aws.fargate_roles["jobs"] = role("fargate")
    status, report = audited(aws, project)
    assert (status, report["safeToSwitch"], [each["kind"] for each in report["differences"]]) == (
        1,
        False,
        ["mode"],
    )
    assert {each["kind"] for each in report["awsAuth"]} == {"pending", "mode"}

    aws.eks.delete_nodegroup(**KEY, nodegroupName="old")
    aws.eks.delete_cluster(name="main")  # ministack cannot change the mode.
    create_cluster(aws, "API_AND_CONFIG_MAP")
    aws.eks.create_access_entry(**KEY, principalArn=role("managed-nodes"), type="EC2_LINUX")
    aws.eks.create_access_entry(**KEY, principalArn=role("fargate"), type="FARGATE_LINUX")
    deploy(aws, plan)
    aws.calls.clear()
    aws.throttled.clear()
    done = audit(aws, project, "--aws-auth", "aws-auth.yaml")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "No differences. Safe to switch to API."), (
        done.stdout
    )
    assert len(aws.throttled) == 3  # The listings of entries, of one entry's policies, and of roles.
    assert aws.calls.count("GET /clusters/main/access-entries") == 3
    others = {call for call in aws.calls if not call.startswith("GET /clusters/main")}
    assert others == {"GetCallerIdentity", "ListRoles", "ListUsers"}
    allowed = json.loads(configuration_reads(Account(ACCOUNT, REGION)))["Statement"][0]["Action"]
    for action in ("iam:ListRoles", "iam:ListUsers", "eks:ListAccessEntries", "eks:DescribeAccessEntry"):
        assert any(fnmatch(action, each) for each in allowed)

    own = (project / "Pulumi.dev.yaml").read_text()
    existing = own.replace('name: main\n    version: "1.36"', "existing: {name: main}").replace(ROUTE, "")
    (project / "Pulumi.existing.yaml").write_text(existing)
    assert existing != own
    done = audit(aws, project, "--stack", "existing", "--aws-auth", "aws-auth.yaml", "--format", "json")
    assert (done.returncode, json.loads(done.stdout)["safeToSwitch"]) == (0, True), done.stdout

    first, second, last = (role(f"teams/{TEAMS[index]}") for index in (0, 1, -1))
    policy, everywhere = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy", {"type": "cluster"}
    aws.eks.create_access_entry(**KEY, principalArn=role("eks"), kubernetesGroups=["ops"])
    aws.eks.associate_access_policy(**KEY, principalArn=last, policyArn=policy, accessScope=everywhere)
    aws.eks.associate_access_policy(
        **KEY, principalArn=role("made/fixed"), policyArn=policy, accessScope=everywhere
    )
    aws.eks.delete_access_entry(**KEY, principalArn=first)
    aws.iam.delete_role(RoleName=TEAMS[1])
    time.sleep(1)  # IAM's times are in whole seconds.
    create_role(aws, f"teams/{TEAMS[1]}")
    status, report = audited(aws, project)
    assert (status, report["safeToSwitch"]) == (1, False)
    assert sorted((each["kind"], each["subject"]) for each in report["differences"]) == [
        ("changed", role("made/fixed")),
        ("extra", role("eks")),
        ("extra", last),
        ("missing", first),
        ("recreated", second),
    ]
    assert [each["subject"].split()[0] for each in report["awsAuth"]] == ["mapRoles[0]", "mapRoles[1]"]

    for each in (each for each in report["differences"] if each["command"]):
        subprocess.run([tool("aws"), *shlex.split(each["command"])[1:]], env=aws.environment, check=True)
    assert second not in aws.eks.list_access_entries(**KEY)["accessEntries"]
    assert aws.eks.list_associated_access_policies(**KEY, principalArn=last)["associatedAccessPolicies"] == []

    monkeypatch.setattr(aws, "denied", "/access-policies")
    done = audit(aws, project, "--aws-auth", "aws-auth.yaml", "--format", "markdown")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (2, "**Could not audit.**")
    assert "Allow the caller eks:ListAssociatedAccessPolicies." in done.stdout
