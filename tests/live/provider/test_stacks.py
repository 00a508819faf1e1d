"""Dev and prod on terraform-provider-aws, behind Pulumi's bridge, against a local AWS.

The emulator refuses little, so most of these tests read the requests that reached it.
"""

import itertools
import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.live.aws.translation import as_list
from tests.live.ministack import REGION

from .deployment import deployment
from .iam import action, denied, preview_role_statements
from .inventory import PARTS
from .journeys import dev_journey, prod_journey

# The provider waits for most of an hour on a resource that never gets ready.
PATIENCE_SECONDS = 1200
SECOND_REGION = "eu-central-1"


@pytest.fixture(scope="module")
def journeys(tmp_path_factory):
    """Side by side, since the provider sleeps for much of each. Ending the servers ends a journey too."""
    with ThreadPoolExecutor() as pool, ExitStack() as servers:
        yield {
            name: pool.submit(journey, servers.enter_context(deployment(tmp_path_factory.mktemp(name), name)))
            for name, journey in (("dev", dev_journey), ("prod", prod_journey))
        }


@pytest.fixture(scope="module")
def dev(journeys):
    return journeys["dev"].result(PATIENCE_SECONDS)


@pytest.fixture(scope="module")
def prod(journeys):
    return journeys["prod"].result(PATIENCE_SECONDS)


@pytest.fixture(params=["dev", "prod"])
def stack(request):
    return request.getfixturevalue(request.param)


# Previews and the drift check


def test_the_second_preview_is_empty(dev):
    [preview] = dev.previews
    assert preview.result.changes == []
    assert {each.urn for each in preview.result.resources} == {each.urn for each in dev.up.result.resources}


def test_the_drift_check_passes(stack):
    for done in stack.drift.result[:-1]:
        assert done.returncode == 0, done.stdout + done.stderr
    assert {"GetRolePolicy", "ListAccessEntries"} <= {call.operation for call in stack.drift.calls}


def test_status_finds_no_fault_in_aws_and_says_that_this_cluster_has_no_api_server(stack):
    done = stack.drift.result[-1]
    assert done.returncode == 2, done.stdout + done.stderr
    unknown = done.stdout.partition("### Unknown")[2].partition("###")[0]
    assert re.findall(r"(?m)^- `([\w ]+)", unknown) == ["The API server did not respond "]


def test_control_the_drift_check_fails_on_what_was_changed_by_hand(prod):
    [done] = prod.drift_after_meddling.result
    assert done.returncode != 0
    assert set(re.findall(r"(\w+): \((create|update|replace|delete)\)", done.stdout)) == {
        ("NodeGroup", "create"),
        ("Addon", "create"),
        ("LogGroup", "update"),
    }


def test_the_guard_tells_a_deleted_node_group_or_add_on_from_a_denial(prod):
    [done] = prod.drift_after_meddling.result
    assert "the node group cluster-default is missing" in done.stdout + done.stderr
    assert "the add-on cluster-coredns is missing" in done.stdout + done.stderr


# The preview role


def calls_of_the_preview_role(stack):
    return [call for step in (*stack.previews, stack.drift) for call in step.calls]


def test_the_preview_role_allows_every_call_of_a_preview_and_a_drift_check(stack):
    account, calls = stack.config["accountId"], calls_of_the_preview_role(stack)
    # The provider, the program's look-ups through the AWS CLI, and the access audit and `status`.
    assert {call.client for call in calls} == {"APN", "aws-cli", "Botocore"}
    assert denied(preview_role_statements(account, REGION), calls, account) == set()


def test_control_a_policy_that_lacks_an_action_is_caught(prod):
    account, lacking = prod.config["accountId"], "iam:GetRolePolicy"
    statements = [
        statement | {"Action": [name for name in as_list(statement["Action"]) if name != lacking]}
        for statement in preview_role_statements(account, REGION)
    ]
    assert denied(statements, calls_of_the_preview_role(prod), account) == {(lacking, "*")}


def test_control_a_policy_on_other_resources_is_caught(prod):
    account = prod.config["accountId"]
    text = json.dumps(preview_role_statements("999999999999", REGION)).replace("s3:::", "s3:::other-")
    refused = denied(json.loads(text), calls_of_the_preview_role(prod), account)
    assert {name.partition(":")[0] for name, _ in refused} == {"kms", "s3", "sns", "sqs"}


def test_the_preview_role_allows_no_write_of_an_up(stack):
    account, writes = stack.config["accountId"], stack.up.writes
    refused = {name for name, _ in denied(preview_role_statements(account, REGION), writes, account)}
    assert "eks:CreateCluster" in refused
    assert refused == set(map(action, writes))


# What `up` asks of AWS


def test_the_cluster_is_encrypted_logged_and_gives_its_creator_nothing(stack):
    cluster = stack.up.one("CreateCluster")
    [encryption] = cluster["encryptionConfig"]
    [logged] = [each["types"] for each in cluster["logging"]["clusterLogging"] if each["enabled"]]
    assert encryption["resources"] == ["secrets"]
    assert is_a_rotated_key(encryption["provider"]["keyArn"], stack.up)
    assert set(logged) == {"api", "audit", "authenticator", "controllerManager", "scheduler"}
    assert cluster["accessConfig"] == {
        "authenticationMode": "API",
        "bootstrapClusterCreatorAdminPermissions": False,
    }


def is_a_rotated_key(arn, up):
    return arn.rpartition("/")[2] in {each["KeyId"] for each in up.sent("EnableKeyRotation")}


def test_the_endpoint_is_public_only_to_the_listed_ranges(dev, prod):
    public, private = (each.up.one("CreateCluster")["resourcesVpcConfig"] for each in (dev, prod))
    assert public["publicAccessCidrs"] == dev.config["cluster"]["publicAccessCidrs"]
    assert (public["endpointPublicAccess"], public["endpointPrivateAccess"]) == (True, True)
    assert (private["endpointPublicAccess"], private["endpointPrivateAccess"]) == (False, True)


def test_the_only_range_in_a_security_group_is_the_private_endpoints(stack):
    endpoint = stack.up.one("CreateCluster")["resourcesVpcConfig"]["securityGroupIds"]
    opened = {
        (rule["GroupId"], rule["IpPermissions.1.FromPort"], rule["IpPermissions.1.ToPort"], value)
        for rule in stack.up.sent("AuthorizeSecurityGroupIngress")
        for key, value in rule.items()
        if "CidrIp" in key
    }
    ranges = stack.config["cluster"].get("privateAccess", {}).get("cidrs", [])
    assert opened == {(group, "443", "443", cidr) for group in endpoint for cidr in ranges}


def test_nodes_need_a_token_for_metadata_and_have_encrypted_disks(stack):
    sent = stack.up.one("CreateLaunchTemplate")
    assert sent["LaunchTemplateData.MetadataOptions.HttpTokens"] == "required"
    assert sent["LaunchTemplateData.MetadataOptions.HttpPutResponseHopLimit"] == "1"
    assert sent["LaunchTemplateData.BlockDeviceMapping.1.Ebs.Encrypted"] == "true"
    template = stack.up.result.one("ec2/launchTemplate:LaunchTemplate").outputs["arn"].rpartition("/")[2]
    assert stack.up.one("CreateNodegroup")["launchTemplate"] == {"id": template, "version": "1"}


def test_the_cni_enforces_network_policies(stack):
    [cni] = [each for each in stack.up.sent("CreateAddon") if each["addonName"] == "vpc-cni"]
    assert json.loads(cni["configurationValues"])["enableNetworkPolicy"] == "true"


def test_the_database_is_private_encrypted_and_wants_tls(stack):
    database, parameters = stack.up.one("CreateDBInstance"), stack.up.one("ModifyDBParameterGroup")
    assert (database["PubliclyAccessible"], database["StorageEncrypted"]) == ("false", "true")
    assert is_a_rotated_key(database["KmsKeyId"], stack.up)
    assert database["DBParameterGroupName"] == parameters["DBParameterGroupName"]
    assert parameters["Parameters.Parameter.1.ParameterName"] == "rds.force_ssl"
    assert parameters["Parameters.Parameter.1.ParameterValue"] == "1"


def test_the_vpc_logs_its_flows_and_no_log_is_kept_for_ever(stack):
    assert stack.up.one("CreateFlowLogs")["TrafficType"] == "ALL"
    created, expiring = (
        {each["logGroupName"] for each in stack.up.sent(name)}
        for name in ("CreateLogGroup", "PutRetentionPolicy")
    )
    assert stack.up.one("CreateFlowLogs")["LogDestination"].partition(":log-group:")[2] in created
    assert created == expiring


def test_prod_is_protected_from_deletion(prod):
    assert prod.up.one("CreateCluster")["deletionProtection"] is True
    assert prod.up.one("CreateDBInstance")["DeletionProtection"] == "true"


@pytest.mark.parametrize("region", [REGION, SECOND_REGION])
def test_the_bucket_of_snapshots_is_private_encrypted_and_versioned(prod, region):
    up = prod.up.within(region)
    block, encryption = up.one("PutPublicAccessBlock"), up.one("PutBucketEncryption")
    switches = "BlockPublicAcls", "BlockPublicPolicy", "IgnorePublicAcls", "RestrictPublicBuckets"
    assert {block[name] for name in switches} == {"true"}
    assert encryption["SSEAlgorithm"] == "aws:kms"
    assert is_a_rotated_key(encryption["KMSMasterKeyID"], up)
    assert up.one("PutBucketVersioning")["Status"] == "Enabled"


# A team's load balancer


def test_a_teams_load_balancer_has_private_subnets_of_its_own(prod):
    spec = prod.up.result.one("IngressClassParams").inputs["spec"]
    subnets = {each.outputs["arn"].rpartition("/")[2] for each in prod.up.result.of("ec2/subnet:Subnet")}
    ids, group = set(spec["subnets"]["ids"]), prod.up.one("CreateNodegroup")
    assert len(ids) == 3
    assert ids <= subnets - set(group["subnets"])
    tables = {each["SubnetId"]: each["RouteTableId"] for each in prod.up.sent("AssociateRouteTable")}
    public = {each["RouteTableId"] for each in prod.up.sent("CreateRoute") if "GatewayId" in each}
    assert public
    assert not public & {tables[each] for each in ids}
    assert (spec["scheme"], spec["inboundCIDRs"]) == ("internal", ["10.1.0.0/16"])


def test_a_teams_hosts_have_one_certificate_one_validation_record_and_an_alias_each(prod):
    hosts = prod.config["namespaces"]["orders"]["web"]["hosts"]
    [asked] = [each for each in prod.up.sent("RequestCertificate") if each["DomainName"] in hosts]
    assert {asked["DomainName"], *asked["SubjectAlternativeNames"]} == set(hosts)
    assert asked["ValidationMethod"] == "DNS"
    certificate = prod.up.result.one("acm/certificate:Certificate", "orders").outputs["arn"]
    assert prod.up.result.one("IngressClassParams").inputs["spec"]["certificateArn"] == [certificate]
    records = [each for each in prod.up.sent("ChangeResourceRecordSets") if "orders" in each["Name"]]
    assert sorted(each["Type"] for each in records) == ["A", "A", "CNAME"]
    # Unlike UPSERT, CREATE takes over no record that exists.
    aliases = {(each["Action"], each["Name"].rstrip(".")) for each in records if each["Type"] == "A"}
    assert aliases == {("CREATE", host.replace("*", "\\052")) for host in hosts}


# The second region


def test_the_databases_backups_are_copied_under_a_key_of_the_second_region(prod):
    there, database = prod.up.within(SECOND_REGION), prod.up.one("CreateDBInstance")
    started = there.one("StartDBInstanceAutomatedBackupsReplication")
    source = f"arn:aws:rds:{REGION}:{prod.config['accountId']}:db:{database['DBInstanceIdentifier']}"
    assert started["SourceDBInstanceArn"] == source
    assert started["BackupRetentionPeriod"] == database["BackupRetentionPeriod"]
    assert is_a_rotated_key(started["KmsKeyId"], there)


def test_the_snapshots_are_replicated_once_the_copys_bucket_is_versioned(prod):
    here, there = prod.up.within(REGION), prod.up.within(SECOND_REGION)
    replication, encryption = here.one("PutBucketReplication"), there.one("PutBucketEncryption")
    assert replication["Bucket"] == f"arn:aws:s3:::{encryption['Bucket']}"
    assert replication["ReplicaKmsKeyID"] == encryption["KMSMasterKeyID"]
    order = [call.operation for call in prod.up.writes]
    assert order[: order.index("PutBucketReplication")].count("PutBucketVersioning") == 2


def test_a_move_stops_the_old_replication_first_and_deletes_nothing(prod):
    writes = [(call.operation, call.region) for call in prod.move.writes]
    stop = "StopDBInstanceAutomatedBackupsReplication", SECOND_REGION
    assert writes.index(stop) < writes.index(("StartDBInstanceAutomatedBackupsReplication", "eu-north-1"))
    assert [call.operation for call in prod.move.within(SECOND_REGION).writes] == [stop[0]]
    copy = prod.move.within("eu-north-1").one("PutBucketVersioning")["Bucket"]
    assert prod.move.one("PutBucketReplication")["Bucket"] == f"arn:aws:s3:::{copy}"


def test_a_move_back_to_the_retained_copy_is_refused(prod):
    prod.move_back.result.refused("has an earlier copy", "delete-db-instance-automated-backup")


# The upgrade and the teardown


def test_an_upgrade_finishes_the_control_plane_then_the_network_then_the_nodes_then_the_rest(dev):
    def stage(call):
        if addon := call.parameters.get("addonName"):
            is_early = addon in ("vpc-cni", "kube-proxy", "eks-pod-identity-agent")
            return "network add-ons" if is_early else "other add-ons"
        return "nodes" if "nodegroupName" in call.parameters else "control plane"

    # An update lasts from its request to the last DescribeUpdate.
    stages = [stage(call) for call in dev.upgrade.calls if "Update" in call.operation]
    in_turn = [name for name, _ in itertools.groupby(stages)]
    assert in_turn == ["control plane", "network add-ons", "nodes", "other add-ons"]


def test_an_upgrade_sends_the_new_versions_and_nothing_else(dev):
    assert dev.upgrade.one("UpdateClusterVersion")["version"] == dev.next_version
    assert dev.upgrade.one("UpdateNodegroupVersion")["version"] == dev.next_version
    # The local AWS's default, and not its newest.
    assert {each["addonName"]: each["addonVersion"] for each in dev.upgrade.sent("UpdateAddon")} == {
        each["addonName"]: f"v{dev.next_version}.0-eksbuild.1" for each in dev.up.sent("CreateAddon")
    }
    sent = {call.operation for call in dev.upgrade.writes}
    assert sent == {"UpdateClusterVersion", "UpdateNodegroupVersion", "UpdateAddon"}


def test_destroy_leaves_only_the_final_snapshot_and_its_key(dev):
    database = dev.up.one("CreateDBInstance")
    assert dev.held_after == dev.held_before | {
        ("CreateDBSnapshot", f"{database['DBInstanceIdentifier']}-final"),
        ("CreateKey", database["KmsKeyId"]),
    }
    assert dev.destroy.one("DeleteDBInstance")["DeleteAutomatedBackups"] == "false"
    assert dev.destroy.one("ScheduleKeyDeletion")["PendingWindowInDays"] == 30


def test_control_the_inventory_sees_each_kind_that_up_creates(dev):
    created = {call.operation for call in dev.up.calls if re.match("Allocate|Create", call.operation)}
    assert {kind for kind, _ in dev.held_deployed - dev.held_before} == created - PARTS
