"""The change guard on real state. Every refusal here is of `up --skip-preview`, the hardest case."""

import copy

import pytest

from eks_platform_core.messages import Consequence
from tests.support.engine import acknowledgements
from tests.support.stacks import DEPLOYER, minimal
from tests.support.verdict import edited, without_workers

CLUSTER = "::cluster-eksCluster"
SUCCESSOR = "arn:aws:iam::111122223333:role/successor"


def refused(stack, edit, *phrases, **options):
    """`up` with `edit` applied is refused and changes no resource. The config is then as before."""
    original, before = stack.config, resources(stack)
    stack.config = copy.deepcopy(original)
    edit(stack.config)
    run = stack.up(**options).refused("This change cannot be applied", *phrases)
    assert resources(stack) == before
    stack.config = original
    return run


def resources(stack):
    """Providers too: one that a refused run had replaced would take its resources with it in the next."""
    return [
        (r["urn"], r["id"], r.get("modified"))
        for r in sorted(stack.state(), key=lambda r: r["urn"])
        if r.get("custom")
    ]


def cluster(**changes):
    return lambda config: config["cluster"].update(changes)


@pytest.mark.slow
def test_authentication_mode_and_version_move_a_step_at_a_time(project):
    start = {
        "version": "1.35",
        "authenticationMode": "CONFIG_MAP",
        "bootstrapClusterCreatorAdminPermissions": True,
    }
    stack = project(config=minimal(**start))
    stack.up().succeeded()
    refused(
        stack,
        cluster(version="1.37", authenticationMode="API", bootstrapClusterCreatorAdminPermissions=False),
        'Deploy "1.36" first',
        "Deploy API_AND_CONFIG_MAP first",
        "applies only when the cluster is created",
    )
    refused(stack, cluster(deployerRoleArn=SUCCESSOR), "names the cluster's creator")

    cluster(version="1.36", authenticationMode="API_AND_CONFIG_MAP")(stack.config)
    upgrade = stack.up().succeeded()
    assert upgrade.one("aws:eks/cluster:Cluster").op == "update"
    assert {addon.inputs["addonVersion"] for addon in upgrade.of("Addon")} == {"v1.36.0-eksbuild.1"}
    refused(stack, cluster(**start), "would be a downgrade", "EKS never goes back")

    cluster(authenticationMode="API")(stack.config)
    stack.up().succeeded()
    cluster(authenticationMode="API_AND_CONFIG_MAP")(stack.config)
    stack.preview().refused("Set it to API.")


@pytest.mark.slow
def test_the_guard_is_right_after_a_failure_a_target_and_a_refresh(project):
    stack = project(config=minimal(version="1.33"))
    # The first `up` fails after the control plane, so the stack has state and no outputs.
    urn = stack.up(fail="NodeGroup::cluster-default", checkpoints=True).one("aws:eks/cluster:Cluster").urn
    refused(stack, cluster(version="1.35"), "from 1.33 to 1.35", checkpoints=True)
    stack.up(flags=["--replace=**NodeGroup::cluster-default"]).succeeded()

    cluster(version="1.34")(stack.config)
    stack.up(fail=CLUSTER).refused()
    refused(stack, cluster(version="1.35"), "from 1.33 to 1.35")

    stack.refresh(targets=[urn]).succeeded()
    stack.up(targets=[urn]).succeeded()
    refused(stack, cluster(version="1.35"), "from 1.34 to 1.35", "cluster-default are still older")

    stack.refresh(drift={CLUSTER: {"version": "1.35"}}).succeeded()
    refused(stack, cluster(), "from 1.35 to 1.34", 'Set it to "1.35"')


@pytest.mark.slow
def test_what_replaces_the_cluster_or_the_vpc(project):
    stack = project(config=minimal() | {"deletionProtection": False})
    stack.up().succeeded()
    refused(stack, lambda config: config.update({"aws:region": "us-east-2"}), "from eu-west-1 to us-east-2")

    def in_place(config):
        config["cluster"]["serviceCidr"] = "172.21.0.0/16"
        config["network"] = {"cidr": "10.7.0.0/16"}

    run = refused(stack, in_place, "cannot move to another VPC", "cannot change after the cluster is created")
    assert acknowledgements(run) == []

    in_place(stack.config)
    cluster(name="second")(stack.config)
    run = refused(stack, cluster(), "replaces the VPC", "replaces the cluster")
    stack.config["acknowledge"] = acknowledgements(run)
    refused(stack, cluster(name="third"), "from eks-platform-dev to third")
    done = stack.up().succeeded()
    assert done.one("aws:eks/cluster:Cluster").op == done.one("Vpc").op == "replace"
    # AWS would refuse to detach the one, and to give the other's address to a second gateway.
    assert done.one("InternetGateway").op == "replace"
    nat = done.one("NatGateway", "eu-west-1a").urn
    assert next(step.op for step in done.steps if step.urn == nat) == "delete-replaced"
    assert not any("is unused" in warning for warning in done.warnings)
    assert sum("is unused" in warning for warning in stack.preview().succeeded().warnings) == 2


@pytest.mark.slow
def test_changes_to_the_workloads(project):
    key = "QUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUE="
    token = "0b6f3c1e-7d0a-4b58-9c55-2f1f3a9d6e42"
    stack = project(config=without_workers())
    stack.up().succeeded()

    def impossible(config):
        config["temporal"].update(historyShards=1024, version="1.33.0", internalCa={"generation": 2})
        config["temporal"]["database"]["postgresVersion"] = "16"
        config["consul"].update(datacenter="eu", storage="20Gi")
        config["network"]["zones"] = ["eu-west-1a", "eu-west-1b", "eu-west-1d"]
        config["keda"] = {}
        config["cluster"]["name"] = "second"

    run = refused(
        stack,
        impossible,
        "historyShards: from 512 to 1024",
        "Deploy the last 1.32 first",
        "Deploy alsoTrust: 2 first",
        "RDS cannot downgrade",
        "consul.datacenter: from dc1 to eu",
        "consul.storage: from 10Gi to 20Gi",
        "keeps the zones",
        "hang deleting objects in orders",
        "would fail to delete the objects in it",
    )
    assert acknowledgements(run) == []
    refused(
        stack,
        lambda config: [config.pop("temporal"), config.pop("consul")],
        "deletes the database",
        "deletes the servers",
    )

    stack.secrets = {"consulGossipKey": key, "consulBootstrapToken": token}
    stack.config["temporal"]["version"] = "1.30.4"
    stack.config["temporal"]["database"]["restoreFrom"] = "last-night"
    stack.config["consul"]["ui"].update(scheme="internet-facing", sourceRanges=["203.0.113.0/24"])
    stack.config["tailscale"]["loginServer"] = "https://other.example.com"
    run = refused(stack, cluster())
    assert key not in run.output
    assert token not in run.output
    stack.config["acknowledge"] = acknowledgements(run)
    assert [each["key"] for each in stack.config["acknowledge"]] == [
        "consul.ui.scheme",
        "tailscale.loginServer",
        "temporal.database.restoreFrom",
        "consulGossipKey",
        "consulBootstrapToken",
    ]
    assert stack.up().succeeded().one("rds/instance:Instance", "restored").op == "create"

    stack.config["temporal"]["version"] = "1.31.4"
    stack.config["acknowledge"] = [{"key": "consul", "old": "installed", "new": "removed"}]
    del stack.config["consul"]
    assert stack.preview().succeeded().one("Release", "consul").op == "delete"


@pytest.mark.slow
def test_a_run_cannot_remove_its_own_way_in(project):
    tailscale = {
        "loginServer": "https://login.example.com",
        "connectors": {"vpc": {"routes": ["10.0.0.0/16"]}},
    }
    stack = project(config=minimal(privateAccess={"tailnet": True}) | {"tailscale": tailscale})
    stack.up().refused("a Connector cannot install itself")
    cluster(publicAccessCidrs=["203.0.113.0/24"])(stack.config)
    stack.up().succeeded()

    def moved(config):
        config["cluster"]["publicAccessCidrs"] = []
        config["tailscale"]["loginServer"] = "https://other.example.com"

    assert acknowledgements(refused(stack, moved, "would cut the route that this run uses")) == []

    refused(stack, cluster(deployerRoleArn=SUCCESSOR), "is not yet an admin")
    cluster(deployerRoleArn=SUCCESSOR)(stack.config)
    stack.up(caller=DEPLOYER).refused("would not be a cluster admin")
    cluster(deployerRoleArn=DEPLOYER, access=[{"principalArn": SUCCESSOR, "grant": "admin"}])(stack.config)
    stack.up().succeeded()
    cluster(deployerRoleArn=SUCCESSOR, access=[], publicAccessCidrs=[])(stack.config)
    changes = stack.preview().succeeded().changes
    assert {r.op for r in changes if ":eks/access" in r.type} == {"delete"}


@pytest.mark.slow
def test_consuls_dns_and_a_temporal_with_no_instance(project):
    temporal = {"frontend": {"enabled": False}, "database": {"external": {"host": "db.example.com"}}}
    config = minimal(publicAccessCidrs=["203.0.113.0/24"])
    stack = project(config=config | {"consul": {"dns": {"clusterIp": "172.20.0.53"}}, "temporal": temporal})
    assert stack.up().succeeded().one("Namespace", "temporal").protect

    def moved(config):
        config["consul"]["dns"]["clusterIp"] = "172.20.0.54"
        del config["temporal"]["database"]

    refused(stack, moved, "cannot change its address", "from external to rds")

    def removed(config):
        del config["consul"]["dns"], config["temporal"]

    refused(stack, removed, "anonymous-token-policy", "deletes the CAs", "deletionProtection: false")


@pytest.mark.slow
def test_what_loses_data_or_a_majority(project):
    stack = project()
    balancer = {"hostname": "temporal.example.com", "sourceRanges": ["10.0.0.0/16"]}
    start = {
        "temporal.frontend.loadBalancer": balancer,
        "consul.servers": 7,
        "cluster.nodeGroups.default.minSize": 9,
    }
    stack.config = deployed = edited(start, without_workers())
    release = stack.up().succeeded().one("Release", "consul")
    assert (
        release.inputs["values"]["server"]["persistentVolumeClaimRetentionPolicy"]["whenScaled"] == "Retain"
    )

    stack.config = edited({"consul.servers": 3}, deployed)
    assert acknowledgements(refused(stack, cluster(), "fewer than the 4", "Deploy 5 first")) == []

    harmless = {"consul.servers": 5, "temporal.namespaces.orders.retention": "168h"}
    stack.config = edited(harmless | {"temporal.database.backupRetentionDays": 30}, deployed)
    stack.preview().succeeded()

    stack.config = edited({"temporal.namespaces": None, "temporal.database.storageGb": 20}, deployed)
    warnings = " ".join(stack.preview().succeeded().warnings)
    assert "orders: has left the list" in warnings
    assert "the disk has 50 GiB" in warnings

    losses = {
        "network.flowLogRetentionDays": 30,
        "cluster.logRetentionDays": 30,
        "tailscale": None,
        "temporal.namespaces.orders.retention": "6d",
        "temporal.database.backupRetentionDays": 7,
        "temporal.database.logRetentionDays": 30,
        "temporal.frontend.loadBalancer": None,
        "keda": None,
    }
    stack.config = edited(losses, deployed)
    stack.config["acknowledge"] = acknowledgements(refused(stack, cluster()))
    assert sorted(each["key"] for each in stack.config["acknowledge"]) == sorted(losses)
    assert sorted(each.key for each in stack.up().succeeded().sent(Consequence)) == sorted(losses)


@pytest.mark.slow
def test_alarms_and_consuls_backup_come_and_go(project):
    start = minimal(publicAccessCidrs=["203.0.113.0/24"], nodeGroups={"default": {"minSize": 3}})
    stack = project(config=start | {"consul": {}})
    stack.up().succeeded()

    stack.config = deployed = start | {"consul": {"backup": {}}, "alarms": {"emails": ["ops@example.com"]}}
    assert stack.up(targets=[f"**{CLUSTER}"]).succeeded().changes == []
    planned = stack.preview(pack=True, unknown=True).succeeded()
    assert {each.op for each in planned.changes} == {"create"}
    assert not [each for each in planned.warnings if "alarms" in each]
    stack.up().succeeded()
    assert stack.preview().succeeded().changes == []
    own = stack.outputs()["alarms"]["topicArn"]
    assert own.startswith("arn:aws:sns:eu-west-1:111122223333:eks-platform-alarms-")

    stack.config = edited({"alarms.topicArn": own, "consul.backup.retentionDays": 7}, deployed)
    refused(stack, cluster(), "and would now delete", "permanently deletes snapshots older than")

    stack.config = edited({"alarms.topicArn": "arn:aws:sns:eu-west-1:111122223333:pager"}, deployed)
    managed = {"sns get-topic-attributes": {"Attributes": {"KmsMasterKeyId": "alias/aws/sns"}}}
    stack.preview(commands=managed).refused("alarms.topicArn", "AWS's own key")
    stack.config["acknowledge"] = acknowledgements(refused(stack, cluster(), "deletes the stack's topic"))
    assert stack.preview().succeeded().one("sns/topic:Topic").op == "delete"

    stack.config = start | {"consul": {}}
    lines = acknowledgements(refused(stack, cluster(), "with every snapshot", "deletionProtection: false"))
    assert [each["key"] for each in lines] == ["consul.backup", "alarms"]
    stack.config["acknowledge"] = lines
    refused(stack, cluster(), "deletionProtection: false")
    stack.config = deployed | {"deletionProtection": False}
    stack.up().succeeded()
    stack.config = start | {"consul": {}, "deletionProtection": False, "acknowledge": lines}
    assert stack.up().succeeded().one("s3/bucket:Bucket").op == "delete"
