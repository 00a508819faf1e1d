"""A stack on a cluster that exists: adoption, revocation and teardown, on the real engine."""

import copy
import json

import pytest
import yaml

from cli.offline.standins.server import STAND_INS
from tests.support import manual
from tests.support.command import preview
from tests.support.engine import acknowledgements
from tests.support.existing import CLUSTER, access_only, eks_with, mode, role, with_workloads
from tests.support.stacks import DEPLOYER, minimal

ADMIN, EDIT, VIEW = (f"AmazonEKS{name}Policy" for name in ("ClusterAdmin", "Edit", "View"))
CREATOR, TEAM, NODES = role("creator"), role("team"), role("karpenter")
MIXED = mode("API_AND_CONFIG_MAP")


@pytest.fixture
def entries(monkeypatch):
    """What the cluster holds. It starts with the entry that EKS gives a creator."""
    made_by_eks = {"userName": "creator", "kubernetesGroups": ["old"], "tags": {"owner": "terraform"}}
    held = {CREATOR: made_by_eks | {"policies": {ADMIN: None}}}
    monkeypatch.setitem(STAND_INS, "aws", eks_with(held))
    return held


def edit_in(*namespaces):
    return {"name": EDIT, "namespaces": list(namespaces)}


@pytest.mark.slow
def test_an_entry_is_adopted_and_destroy_leaves_what_the_cluster_needs(project, entries):
    access = [
        {"principalArn": CREATOR, "grant": "admin", "kubernetesGroups": ["new"], "username": "founder"},
        {"principalArn": TEAM, "policies": [edit_in("orders")]},
        {"principalArn": NODES, "type": "EC2_LINUX"},
    ]
    stack = project(config=access_only(access=access))
    first = stack.up().succeeded()
    assert {r.name.rpartition("-")[2]: r.op for r in first.of("AccessEntry")} == {
        "creator": "import",
        **dict.fromkeys(("deployer", "team", "karpenter"), "create"),
    }
    assert "A second `up` changes its groups from [old] to [new]" in "".join(first.warnings)
    assert not first.of("aws:eks/cluster:Cluster")

    assert [step.op for step in stack.up().succeeded().changes] == ["update"]
    adopted = entries[CREATOR]
    assert (adopted["kubernetesGroups"], adopted["userName"]) == (["new"], "founder")
    assert adopted["tags"] == {"owner": "terraform"}
    del access[0]["username"]
    stack.preview().refused("EKS keeps that username")

    stack.destroy().succeeded()
    assert stack.state() == []
    left = {arn: entry["policies"] for arn, entry in entries.items()}
    assert left == {CREATOR: {ADMIN: None}, DEPLOYER: {ADMIN: None}, NODES: {}}


@pytest.mark.slow
def test_a_grant_that_outlives_the_stack_leaves_it_only_with_an_acknowledgement(project, entries):
    creator = {"principalArn": CREATOR, "policies": [edit_in("a"), {"name": VIEW}]}
    team = {"principalArn": TEAM, "policies": [{"name": VIEW}]}
    stack = project(config=access_only(access=[creator, team]))
    stack.up().succeeded()

    creator["policies"] = [edit_in("b")]
    refused = stack.preview().refused(f"--principal-arn {CREATOR} --policy-arn", "disassociate-access-policy")
    stack.config["acknowledge"] = acknowledgements(refused)
    (warning,) = stack.up().succeeded().warnings
    assert '["b"]: can be written in with no fence' in warning
    assert entries[CREATOR]["policies"] == {ADMIN: None, VIEW: None, EDIT: ["b"]}

    stack.config["cluster"]["access"] = []
    before = copy.deepcopy(entries)
    command = (
        f"aws eks delete-access-entry --region eu-west-1 --cluster-name legacy --principal-arn {CREATOR}"
    )
    refused = stack.up(invokes=MIXED).refused(command)
    assert entries == before
    assert refused.changes == []
    stack.config["acknowledge"] = acknowledgements(refused)
    revived = stack.preview(invokes=MIXED).refused(f"from {TEAM} to left to aws-auth", "(1 problem)")
    stack.config["acknowledge"] += acknowledgements(revived)
    stack.up(invokes=MIXED).succeeded()
    assert entries == {arn: before[arn] for arn in (CREATOR, DEPLOYER)}


@pytest.mark.slow
def test_a_role_that_becomes_the_deployer_outlives_the_stack_from_then_on(project, entries):
    stack = project(config=access_only(access=[{"principalArn": TEAM, "grant": "admin"}]))
    stack.up().succeeded()
    stack.config["cluster"] |= {
        "deployerRoleArn": TEAM,
        "access": [{"principalArn": DEPLOYER, "grant": "admin"}],
    }
    stack.up(checkpoints=True).succeeded()
    stack.destroy().succeeded()
    assert entries[TEAM]["policies"] == entries[DEPLOYER]["policies"] == {ADMIN: None}


@pytest.mark.slow
def test_a_grant_in_python_is_adopted_and_guarded_too(project, entries):
    program = (
        "import pulumi\nfrom components import build\n"
        "async def main():\n    platform = await build()\n    {}\n    return platform.outputs\n"
        "pulumi.run(main)\n"
    )
    stack = project(program.format(f"platform.cluster.grant_admin({CREATOR!r})"), config=access_only())
    assert stack.up().succeeded().one("AccessEntry", "creator").op == "import"
    stack.write("__main__.py", program.format("pass"))
    stack.preview().refused("delete-access-entry", CREATOR)

    stack.config["cluster"]["access"] = [
        {"principalArn": CREATOR, "grant": "admin", "kubernetesGroups": ["old"]}
    ]
    assert stack.preview().succeeded().changes == []


@pytest.mark.slow
def test_a_deployed_stack_stays_on_its_cluster(project):
    theirs, ours = project(config=access_only()), project(config=minimal(name="legacy"))
    theirs.up().succeeded()
    theirs.preview(invokes={CLUSTER: {"endpoint": "https://later.example.com"}}).refused("a later one")
    theirs.config = access_only(existing={"name": "other"})
    theirs.preview().refused("cluster.existing.name: from legacy to other")
    theirs.config = minimal(name="legacy")
    theirs.preview().refused("cluster.existing: from legacy to none")

    ours.up().succeeded()
    ours.config = access_only()
    ours.preview().refused("would delete the cluster and the network")


@pytest.mark.slow
def test_all_four_workloads_run_on_it_under_the_pack_and_the_guard(project):
    stack = project(config=with_workloads())
    plan = stack.preview(pack=True, unknown=True).succeeded()
    assert plan.mandatory == []
    assert {release.name for release in plan.of("Release")} == {
        *("cert-manager", "load-balancer-controller", "tailscale", "consul", "keda")
    }
    made = {r.type for r in plan.resources if r.type.startswith("aws:e")}
    assert {kind.rpartition(":")[2] for kind in made} == {
        *("AccessEntry", "AccessPolicyAssociation", "PodIdentityAssociation", "SecurityGroup")
    }

    stack.up().succeeded()
    moved = {"aws:eks/getNodeGroup:getNodeGroup": {"subnetIds": ["subnet-01", "subnet-02"]}}
    assert stack.preview(invokes=moved).succeeded().changes == []
    stack.config["cluster"]["existing"]["storageClass"] = "io2"
    stack.config["network"] = {
        "vpcId": "vpc-0123456789abcdef0",
        "privateSubnetIds": ["subnet-01", "subnet-02"],
    }
    stack.config["certManager"] = {"install": False}
    stack.preview().refused("existing.storageClass: from gp3 to io2", "RDS cannot leave", "uninstalls ours")


@pytest.mark.slow
def test_the_offline_preview_says_what_it_assumed_and_the_pack_knows_the_account(tmp_path, project):
    foreign = {"principalArn": "arn:aws:iam::999988887777:role/vendor", "grant": "admin"}
    folder = project().folder
    config = {f"eks-platform:{key}": value for key, value in access_only(access=[foreign]).items()}
    config["aws:region"] = config.pop("eks-platform:aws:region")
    (folder / "Pulumi.old.yaml").write_text(json.dumps({"config": config}))
    exit_code, report = preview(folder, "--stack", "old")
    assert (exit_code, [each["policy"] for each in report["violations"]]) == (
        1,
        ["access-cluster-admin-origin"],
    )
    assert "The cluster legacy was taken to have" in "".join(report["notes"])

    config["eks-platform:cluster"].pop("access")
    (folder / "Pulumi.old.yaml").write_text(json.dumps({"config": config}))
    (folder / "offline.yaml").write_text(manual.block("guides/existing-cluster.md", "yaml", "invokes:"))
    exit_code, report = preview(folder, "--stack", "old")
    assert (exit_code, report["violations"]) == (0, [])
    assert "which this run adopts" in str(report)

    (folder / "offline.yaml").write_text(yaml.safe_dump({"invokes": mode("CONFIG_MAP")}))
    exit_code, report = preview(folder, "--stack", "old")
    assert exit_code == 1
    assert "authenticationMode=API_AND_CONFIG_MAP" in "".join(report["errors"])
