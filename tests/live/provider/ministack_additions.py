"""Starts ministack with what it lacks. It runs in ministack's environment, and relies on that version.

An addition keeps a field that ministack forgets, just as it was sent, or answers a call that ministack lacks.
"""

import json
import re
import sys
import time
import uuid

from ministack import app
from ministack.core.responses import get_region
from ministack.services import cloudwatch, ec2, eks, rds

from tests.live.ministack_patching import around, xml

VCPU_QUOTA = 1000
# Long enough that a step which does not wait for an update is seen to overtake it.
UPDATE_SECONDS = 1
CLUSTER_ENDPOINT, CLUSTER_AUTHORITY = sys.argv[1:]


def picked(fields, *names):
    return {name: fields[name] for name in names if name in fields}


def zones():
    return [f"{get_region()}{letter}" for letter in "abc"]


# EKS


@around(eks, "_create_cluster")
def create_cluster(original, body, creator_arn=None):
    response = original(body, creator_arn)
    if response[0] == 200:
        cluster = eks._clusters[body["name"]]
        cluster |= picked(body, "deletionProtection", "upgradePolicy")
        cluster["endpoint"] = CLUSTER_ENDPOINT
        cluster["certificateAuthority"]["data"] = CLUSTER_AUTHORITY
        network = cluster["resourcesVpcConfig"]
        network["vpcId"] = ec2._subnets[network["subnetIds"][0]]["VpcId"]
    return response


@around(eks, "_create_nodegroup")
def create_nodegroup(original, cluster_name, body):
    response = original(cluster_name, body)
    if response[0] == 200:
        group = eks._nodegroups[f"{cluster_name}/{body['nodegroupName']}"]
        group |= picked(body, "launchTemplate", "updateConfig", "nodeRepairConfig")
    return response


@around(eks, "_handle_request_sync")
def route_eks(original, method, path, headers, body, query):
    match method, path.strip("/").split("/"):
        case "GET", ["addons", "supported-versions"]:
            return describe_addon_versions(eks._qp(query, "addonName"), eks._qp(query, "kubernetesVersion"))
        case "POST", ["clusters", name, "updates"]:
            return update_version(eks._clusters[name], json.loads(body))
        case "POST", ["clusters", name, "node-groups", group, "update-version"]:
            return update_version(eks._nodegroups[f"{name}/{group}"], json.loads(body))
        case "GET", ["clusters", _, "fargate-profiles"]:
            return eks._json_resp(200, {"fargateProfileNames": []})
        case "GET", ["clusters", _, "updates", update_id]:
            return describe_update(update_id)
    return original(method, path, headers, body, query)


def describe_addon_versions(name, kubernetes):
    """Made up: each add-on's default has the minor of Kubernetes, and there is a newer version beside it."""
    versions = [
        {
            "addonVersion": f"v{kubernetes}.{patch}-eksbuild.1",
            "compatibilities": [{"clusterVersion": kubernetes, "defaultVersion": patch == 0}],
        }
        for patch in (1, 0)
    ]
    return eks._json_resp(200, {"addons": [{"addonName": name, "addonVersions": versions}]})


first_asked = {}


def describe_update(update_id):
    seconds = time.monotonic() - first_asked.setdefault(update_id, time.monotonic())
    status = "InProgress" if seconds < UPDATE_SECONDS else "Successful"
    return eks._json_resp(200, {"update": {"id": update_id, "status": status}})


def update_version(record, body):
    record |= picked(body, "version", "releaseVersion", "launchTemplate")
    return eks._json_resp(200, {"update": {"id": str(uuid.uuid4()), "status": "InProgress"}})


# EC2


def describe_instance_type_offerings(parameters):
    items = "".join(
        xml(item=xml(instanceType=name, locationType="availability-zone", location=zone))
        for name in ec2._parse_filters(parameters)["instance-type"]
        for zone in zones()
    )
    return ec2._xml(200, "DescribeInstanceTypeOfferingsResponse", xml(instanceTypeOfferingSet=items))


ec2._ACTION_MAP["DescribeInstanceTypeOfferings"] = describe_instance_type_offerings


@around(ec2, "_rules_match")
def rules_match(original, *rules):
    """A rule for every protocol has no ports, and the provider revokes the default one with 0 to 0."""
    ports = {"FromPort": -1, "ToPort": -1}
    return original(*(rule | ports if rule["IpProtocol"] == "-1" else rule for rule in rules))


@around(ec2, "_create_flow_logs")
def create_flow_logs(original, parameters):
    response = original(parameters)
    for flow_log_id in re.findall(r"fl-\w+", response[2].decode()):
        ec2._flow_logs[flow_log_id]["forgotten"] = xml(
            deliverLogsPermissionArn=ec2._p(parameters, "DeliverLogsPermissionArn"),
            maxAggregationInterval=ec2._p(parameters, "MaxAggregationInterval", "600"),
        )
    return response


@around(ec2, "_describe_flow_logs")
def describe_flow_logs(original, parameters):
    status, headers, body = original(parameters)
    for flow_log_id, flow_log in ec2._flow_logs.items():
        start = xml(flowLogId=flow_log_id)
        body = body.replace(start.encode(), (start + flow_log["forgotten"]).encode())
    return status, headers, body


# RDS


@around(rds, "_create_db_instance")
def create_db_instance(original, parameters):
    response = original(parameters)
    if response[0] == 200:
        instance = rds._instances[rds._p(parameters, "DBInstanceIdentifier")]
        instance["EngineVersion"] = full_version(instance["EngineVersion"])
        instance["EnabledCloudwatchLogsExports"] = rds._parse_member_list(
            parameters, "EnableCloudwatchLogsExports"
        )
    return response


@around(rds, "_restore_from_snapshot")
def restore_from_snapshot(_, parameters):
    """ministack forgets most of a restore's arguments, and remembers those of a new instance."""
    snapshot = rds._snapshots[rds._p(parameters, "DBSnapshotIdentifier")]
    inherited = picked(
        snapshot, "EngineVersion", "AllocatedStorage", "MasterUsername", "StorageEncrypted", "KmsKeyId"
    )
    rds._create_db_instance(parameters | {name: [str(value).lower()] for name, value in inherited.items()})
    instance = rds._instances[rds._p(parameters, "DBInstanceIdentifier")]
    # In RDS an address starts with the identifier.
    instance["Endpoint"]["Address"] = f"{instance['DBInstanceIdentifier']}.localhost"
    action = "RestoreDBInstanceFromDBSnapshot"
    return rds._single_instance_response(f"{action}Response", f"{action}Result", instance)


@around(rds, "_apply_instance_filters")
def filter_instances(original, instances, filters):
    ids = filters.get("dbi-resource-id")
    return [each for each in original(instances, filters) if ids is None or each["DbiResourceId"] in ids]


@around(rds, "_instance_xml")
def instance_xml(original, instance):
    logs = "".join(xml(member=name) for name in instance["EnabledCloudwatchLogsExports"])
    return original(instance).replace(
        "<EnabledCloudwatchLogsExports/>", xml(EnabledCloudwatchLogsExports=logs)
    )


@around(rds, "_describe_engine_versions")
def describe_engine_versions(original, parameters):
    """ministack has one version of each major, but not as its default."""
    return original(
        {"Engine": parameters["Engine"], "EngineVersion": [full_version(rds._p(parameters, "EngineVersion"))]}
    )


def full_version(version):
    """RDS takes a major version alone for its default minor one."""
    return {"17": "17.5", "18": "18.3"}.get(version, version)


@around(rds, "_describe_orderable_options")
def describe_orderable_options(_, parameters):
    """Whatever is asked for is offered."""
    asked = {name: rds._p(parameters, name) for name in ("Engine", "EngineVersion", "DBInstanceClass")}
    places = "".join(xml(AvailabilityZone=xml(Name=zone)) for zone in zones())
    option = xml(**asked, StorageType="gp3", MultiAZCapable="true", AvailabilityZones=places)
    options = xml(OrderableDBInstanceOptions=xml(OrderableDBInstanceOption=option))
    result = xml(DescribeOrderableDBInstanceOptionsResult=options)
    return rds._xml(200, "DescribeOrderableDBInstanceOptionsResponse", result)


# RDS's replication of backups. Nothing is copied: a running one says that it is up to date.

copies = {}


def copy_xml(copy):
    latest = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(copy.get("stopped")))
    return xml(DBInstanceAutomatedBackup=xml(**copy["fields"], RestoreWindow=xml(LatestTime=latest)))


def rds_answer(action, result):
    return rds._xml(200, f"{action}Response", xml(**{f"{action}Result": result}))


def start_replication(parameters):
    source = rds._p(parameters, "SourceDBInstanceArn")
    _, _, _, region, account, _, identifier = source.split(":")
    arn = f"arn:aws:rds:{get_region()}:{account}:auto-backup:ab-{uuid.uuid4().hex}"
    fields = {
        "DBInstanceAutomatedBackupsArn": arn,
        "DBInstanceArn": source,
        "DBInstanceIdentifier": identifier,
        "Region": region,
        "Status": "replicating",
        **{name: rds._p(parameters, name) for name in ("KmsKeyId", "BackupRetentionPeriod")},
    }
    copy = copies[get_region(), source] = {"fields": fields}
    return rds_answer("StartDBInstanceAutomatedBackupsReplication", copy_xml(copy))


def stop_replication(parameters):
    copy = copies[get_region(), rds._p(parameters, "SourceDBInstanceArn")]
    copy["fields"]["Status"], copy["stopped"] = "retained", time.time()
    return rds_answer("StopDBInstanceAutomatedBackupsReplication", copy_xml(copy))


def describe_automated_backups(parameters):
    arn = rds._p(parameters, "DBInstanceAutomatedBackupsArn")
    found = [
        copy_xml(copy)
        for (region, _), copy in copies.items()
        if region == get_region() and arn in ("", copy["fields"]["DBInstanceAutomatedBackupsArn"])
    ]
    if arn and not found:
        return rds._error("DBInstanceAutomatedBackupNotFound", arn, 404)
    return rds_answer("DescribeDBInstanceAutomatedBackups", xml(DBInstanceAutomatedBackups="".join(found)))


def describe_source_regions(parameters):
    region = xml(
        RegionName=rds._p(parameters, "RegionName"), SupportsDBInstanceAutomatedBackupsReplication="true"
    )
    return rds_answer("DescribeSourceRegions", xml(SourceRegions=xml(SourceRegion=region)))


rds._ACTION_MAP |= {
    "StartDBInstanceAutomatedBackupsReplication": start_replication,
    "StopDBInstanceAutomatedBackupsReplication": stop_replication,
    "DescribeDBInstanceAutomatedBackups": describe_automated_backups,
    "DescribeSourceRegions": describe_source_regions,
}


# CloudWatch


@around(cloudwatch, "_put_metric_alarm")
def put_metric_alarm(original, parameters, fields, *protocol, **named):
    response = original(parameters, fields, *protocol, **named)
    if fields.get("Metrics"):  # An alarm on an expression has no period or statistic of its own.
        alarm = cloudwatch._alarms[fields["AlarmName"]]
        del alarm["Period"], alarm["Statistic"]
    return response


# Service Quotas, a service that ministack does not have.


@around(app, "app")
async def answer_quotas(original, scope, receive, send):
    if not dict(scope.get("headers", ())).get(b"x-amz-target", b"").startswith(b"ServiceQuotas"):
        return await original(scope, receive, send)
    asked = json.loads((await receive())["body"])
    quota = {**picked(asked, "ServiceCode", "QuotaCode"), "QuotaArn": "quota", "Value": VCPU_QUOTA}
    await send({"type": "http.response.start", "status": 200})
    return await send({"type": "http.response.body", "body": json.dumps({"Quota": quota}).encode()})


if __name__ == "__main__":
    del sys.argv[1:]
    app.main()
