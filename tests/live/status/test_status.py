"""`eks-platform status` on a deployed stack: healthy, and then with one fault after another.

Each test mends its fault, where it can by the command that the report prints.
"""

import contextlib
import json
import re
import shlex
import signal
import socket
import subprocess
import time
from datetime import UTC, datetime, timedelta
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit

import pytest

from cli.commands.aws import Aws
from cli.commands.status.findings import GRACE, age
from eks_platform_core.keys import at
from eks_platform_core.status_checks import Attempt, checks_in
from tests.live.ministack import REGION
from tests.live.processes import wait_until
from tests.live.provider.iam import denied, preview_role_statements
from tests.support import manual

from .authenticator import signed_url
from .node import ago, condition, crashing, unschedulable, waiting
from .world import deployed, workload

SYSTEMS = {"cluster", "network", "backups", "alarms", "cert-manager", "load-balancer"} | {
    *("tailscale", "temporal", "consul", "keda", "teams")
}
SERVERS = [f"temporal/temporal-{role}-" for role in ("frontend", "internal", "history", "matching", "worker")]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with deployed(tmp_path_factory.mktemp("status")) as world:
        yield world


def only_fault(world, *flags, **options):
    report = world.status(*flags, **options)
    assert (report.exit_code, report.faults[1:], report.unknown) == (1, [], [])
    return report


def assert_healthy(world):
    report = world.status()
    assert (report.exit_code, report.faults, report.unknown, report.warnings) == (0, [], [], [])
    return report


@contextlib.contextmanager
def with_status(world, kind, name, status, namespace=None):
    before = world.cluster.get(kind, name, namespace)["status"]
    world.set_status(kind, name, status, namespace)
    try:
        yield
    finally:
        world.set_status(kind, name, dict.fromkeys(status) | before, namespace)


@contextlib.contextmanager
def with_objects(world, *manifests):
    world.cluster.send("create", manifests)
    try:
        yield
    finally:
        names = [{key: each[key] for key in ("apiVersion", "kind", "metadata")} for each in manifests]
        world.cluster.kubectl("delete", "-f", "-", "--wait=false", stdin="".join(map(json.dumps, names)))
        world.settle()


def stop_the_database(world):
    name = world.outputs["temporal"]["database"]["identifier"]
    world.aws.client("rds").stop_db_instance(DBInstanceIdentifier=name)
    return name


# A healthy stack


def test_a_healthy_stack_has_one_line_for_each_system(world):
    assert assert_healthy(world).health == dict.fromkeys(SYSTEMS, "ok")
    text = world.status(format="text").output
    assert re.search(r"(?m)^temporal +ok +.*1 database.* 5 Deployments", text)
    assert re.search(r"(?m)^consul +ok +.*1 backup.*1 load balancer", text)


def test_the_preview_role_allows_each_call_and_nothing_is_written(world):
    def versions():
        kinds = "jobs,pods,roles,rolebindings,services,secrets,deployments"
        return {
            each["metadata"]["uid"]: each["metadata"]["resourceVersion"] for each in world.cluster.get(kinds)
        }

    account, before = world.stack.config["accountId"], versions()
    world.aws.calls.clear()
    assert world.status(role="deployer").exit_code == 0
    assert {"DescribeTargetHealth", "ListObjectsV2"} <= {call.operation for call in world.aws.calls}
    assert denied(preview_role_statements(account, REGION), world.aws.calls, account) == set()
    assert versions() == before


def test_its_token_is_the_one_that_the_aws_cli_makes(world):
    def parts(token):
        url = urlsplit(signed_url(token))
        return url.netloc, url.path, parse_qs(url.query)

    theirs = json.loads(world.run(f"aws eks get-token --cluster-name c --region {REGION}"))["status"]["token"]
    moment = datetime.strptime(parts(theirs)[2]["X-Amz-Date"][0], "%Y%m%dT%H%M%SZ")
    with patch.dict("os.environ", world.environment("deployer"), clear=True):
        aws = Aws(REGION)
        with patch("botocore.auth.get_current_datetime", return_value=moment):
            assert parts(aws.cluster_token("c")) == parts(theirs)
            assert parts(aws.cluster_token("other")) != parts(theirs)


# Root causes


def test_a_stopped_database_is_named_and_not_five_deployments(world):
    name = stop_the_database(world)
    with world.pods_that(crashing(), *SERVERS):
        report, text = only_fault(world), world.status(format="text").output
        world.run(report.faults[0]["command"])
    assert report.first == f"temporal: Database {name} is stopped."
    assert len(report.faults[0]["effects"]) == 5
    assert text.splitlines()[3] == f"  {report.first}"
    assert "Deployment temporal" not in text
    [sample] = manual.blocks("guides/monitor.md", "text")
    assert set(sample.splitlines()) - {"..."} <= set(text.replace(name[-8:], "1173d459").splitlines())
    assert_healthy(world)


def test_servers_that_crash_alike_are_one_fault_and_their_log_chooses_the_advice(world):
    log = (
        "password=hunter2 sql schema version compatibility check failed: no usable database connection found"
    )
    with world.pods_that(crashing(log), *SERVERS):
        report = only_fault(world)
    assert report.first == "temporal: Deployment temporal/temporal-frontend keeps crashing, with exit code 1."
    assert len(report.faults[0]["alike"]) == 4
    assert "cannot connect to its database" in report.faults[0]["advice"]
    assert "hunter2" not in report.output
    assert "compatibility" not in report.output


def test_a_deleted_rule_of_the_databases_group_explains_the_crashes(world):
    rule = world.one("SecurityGroupIngressRule", "temporal-database")["outputs"]
    ec2, peer = world.aws.client("ec2"), [{"GroupId": rule["referencedSecurityGroupId"]}]
    permission = {"IpProtocol": "tcp", "FromPort": 5432, "ToPort": 5432, "UserIdGroupPairs": peer}
    ec2.revoke_security_group_ingress(
        GroupId=rule["securityGroupId"], SecurityGroupRuleIds=[rule["securityGroupRuleId"]]
    )
    with world.pods_that(crashing(), SERVERS[2]):
        report = only_fault(world)
    ec2.authorize_security_group_ingress(GroupId=rule["securityGroupId"], IpPermissions=[permission])
    assert re.fullmatch(r"temporal: The rule of sg-\w+ for tcp 5432 from sg-\S+ was deleted.*", report.first)


def test_a_degraded_node_group_explains_pods_that_fit_nowhere(world):
    issue = '"issues": [{"code": "AsgInstanceLaunchFailures", "message": "No capacity"}]'
    with (
        world.aws.reporting("DescribeNodegroup", r'"issues": ?\[\]', issue),
        world.pods_that(unschedulable("0/1 nodes are available"), SERVERS[2], "keda/", "orders/"),
    ):
        report = only_fault(world)
    assert re.fullmatch(
        r"cluster: Node group \S+ is ACTIVE. AsgInstanceLaunchFailures: No capacity.", report.first
    )
    assert {name: report.health[name] for name in ("temporal", "keda", "teams", "consul")} == {
        **{"temporal": "fault", "keda": "fault", "teams": "warning", "consul": "ok"}
    }


def test_a_node_that_is_not_ready(world):
    status = {"conditions": [condition("Ready", "Unknown", "Kubelet stopped posting node status.")]}
    with with_objects(
        world, {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "lost"}, "status": status}
    ):
        report = only_fault(world)
    assert (
        report.first
        == "cluster: Node lost has not been ready for 30 minutes: Kubelet stopped posting node status."
    )


def test_coredns_explains_the_other_crashes_but_not_a_missing_image(world):
    with world.pods_that(crashing(), "kube-system/coredns", "keda/", SERVERS[0]):
        report = only_fault(world)
    assert report.first == "cluster: Deployment kube-system/coredns keeps crashing, with exit code 1."
    assert len(report.faults[0]["effects"]) == 2

    with (
        world.aws.reporting("DescribeAddon", r'(?s)("coredns".*?)"ACTIVE"', r'\1"DEGRADED"'),
        world.pods_that(waiting("ImagePullBackOff", "not found"), "keda/"),
    ):
        report = world.status()
    assert [fault["subject"] for fault in report.faults] == [
        "Add-on coredns",
        "Deployment keda/keda-operator",
    ]
    assert report.faults[1]["text"] == "cannot pull example.com/keda-operator:1: not found."


def test_a_node_group_that_was_never_created_gets_the_command_that_replaces_it(world):
    with world.aws.reporting("DescribeNodegroup", '"ACTIVE"', '"CREATE_FAILED"'):
        [fault] = only_fault(world).faults
    urn = world.one("NodeGroup", "cluster-default")["urn"]
    assert shlex.split(fault["command"]) == ["eks-platform", "up", "--stack", "prod", "--", "--replace", urn]


def test_a_consul_server_with_no_node_in_its_zone_gets_consuls_advice(world):
    message = "0/3 nodes: 1 Too many pods, 2 node(s) didn't match PersistentVolume's node affinity."
    with world.pods_that(unschedulable(message), "consul/consul-server-1"):
        report = only_fault(world)
    assert (
        report.first
        == f"consul: StatefulSet consul/consul-server has a pod that cannot be scheduled: {message}"
    )
    assert "multiple of the number of zones" in report.faults[0]["advice"]


def test_a_server_that_runs_out_of_memory(world):
    with world.pods_that(crashing(reason="OOMKilled", code=137), SERVERS[2]):
        report = only_fault(world)
    assert report.first == "temporal: Deployment temporal/temporal-history keeps running out of memory."


def test_a_deployment_that_was_scaled_to_zero_or_deleted(world):
    before = world.cluster.get("deployment", "temporal-matching", "temporal")
    world.cluster.kubectl("-n", "temporal", "scale", "deployment/temporal-matching", "--replicas=0")
    assert only_fault(world).first == "temporal: Deployment temporal/temporal-matching is scaled to zero."
    world.cluster.kubectl("-n", "temporal", "delete", "deployment/temporal-matching")
    assert only_fault(world).first.endswith("temporal-matching was deleted outside Pulumi.")
    world.apply(world.one("Deployment", before["metadata"]["name"])["inputs"])
    world.settle()


def test_a_charts_workload_or_a_service_that_was_deleted(world):
    world.cluster.kubectl("-n", "consul", "delete", "statefulset", "consul-server")
    world.cluster.kubectl("-n", "temporal", "delete", "service", "temporal-frontend")
    report = world.status()
    world.apply(world.one("Service", "temporal-frontend")["inputs"])
    assert [fault["subject"] for fault in report.faults] == [
        "StatefulSet consul/consul-server",
        "Service temporal/temporal-frontend",
    ]
    world.run(report.faults[0]["command"])
    world.settle()
    assert_healthy(world)


def test_an_expired_certificate_is_put_down_to_cert_manager_being_down(world):
    certificate = (
        "certificate",
        "temporal-internode-1",
        {"notAfter": ago(days=3), "renewalTime": ago(days=33)},
    )
    with with_status(world, *certificate, "temporal"):
        assert (
            only_fault(world).first
            == "temporal: Certificate temporal/temporal-internode-1 expired 3 days ago."
        )
        with world.pods_that(crashing(), "cert-manager/"):
            assert only_fault(world).first.startswith(
                "cert-manager: Deployment cert-manager/cert-manager keeps"
            )


def test_a_load_balancers_certificate_that_is_about_to_expire(world):
    soon = int(time.time()) + 5 * 86400
    with world.aws.reporting("DescribeCertificate", r'"NotAfter": ?[\d.]+', f'"NotAfter": {soon}'):
        assert re.fullmatch(r"consul: Certificate arn:\S+ expires on [\d-]+\.", only_fault(world).first)


def test_a_cluster_that_is_gone_explains_its_node_groups_and_add_ons(world):
    with contextlib.ExitStack() as stack:
        for operation in ("DescribeCluster", "DescribeNodegroup", "DescribeAddon"):
            stack.enter_context(world.aws.refusing(operation, "ResourceNotFoundException", 404))
        report = world.status()
    assert report.first == f"cluster: Cluster {world.outputs['clusterName']} does not exist."
    assert (len(report.faults), len(report.faults[0]["effects"])) == (1, 6)


def test_a_device_that_has_not_joined(world):
    with with_status(world, "connector", "vpc", {"tailnetIPs": []}):
        report = only_fault(world)
    assert report.first == "tailscale: Connector vpc has not joined the tailnet."


def test_a_stuck_release_is_undone_by_the_printed_command(world):
    def revisions():
        return world.cluster.kubectl("-n", "keda", "get", "secrets", "-l", "status=pending-upgrade").stdout

    world.node.troubles = {"keda/": waiting("ContainerCreating", minutes=0)}
    world.cluster.kubectl("-n", "keda", "rollout", "restart", "deployment")
    upgrade = ["helm", "-n", "keda", "upgrade", "keda", world.folder / "charts/keda", "--wait"]
    with subprocess.Popen(upgrade, env=world.environment("deployer")) as helm:
        wait_until(revisions, "Helm's record")
        helm.kill()
    world.node.troubles = {}
    world.settle()
    report = only_fault(world)
    assert report.first.startswith("keda: Release keda/keda has been pending-upgrade for ")
    world.run(report.faults[0]["command"])
    world.settle()
    assert_healthy(world)


def test_a_failed_job_explains_the_age_of_the_backup_until_a_later_one_succeeds(world):
    def back_up(name, trouble):
        world.node.troubles = {"consul/backup": trouble} if trouble else {}
        world.cluster.kubectl("-n", "consul", "create", "job", name, "--from=cronjob/consul-backup")
        world.cluster.kubectl("-n", "consul", "patch", "job", name, "-p", '{"spec": {"backoffLimit": 0}}')
        ended = "Failed" if trouble else "Complete"
        world.cluster.kubectl(
            "-n", "consul", "wait", f"--for=condition={ended}", f"job/{name}", "--timeout=90s"
        )

    with world.aws.reporting("ListObjectsV2", r"(?<=<LastModified>)[^<]+", ago(days=4)):
        report = only_fault(world)
        assert re.fullmatch(r"consul: Backup s3://\S+/consul.snap is 4 days old, .*", report.first)
        world.set_status("cronjob", "consul-backup", {"lastSuccessfulTime": ago(days=4)}, "consul")
        back_up("backup-1", lambda _: {"phase": "Failed"})
        failed = only_fault(world)
        world.node.troubles = {}
    assert failed.first.startswith("consul: Job consul/backup-1 has failed: Job has reached the specified")
    assert [effect["subject"][:6] for effect in failed.faults[0]["effects"]] == [
        "Backup"
    ] * 2  # And its copy.
    world.run(report.faults[0]["command"])
    wait_until(lambda: world.status().exit_code == 0, "the later backup")
    world.cluster.kubectl("-n", "consul", "delete", "job", "backup-1")
    world.settle()


def test_a_database_whose_restore_point_is_old(world):
    with world.aws.reporting("DescribeDBInstances", r"(?<=<LatestRestorableTime>)[^<]+", ago(hours=9)):
        assert only_fault(world).first.endswith("can be restored only up to 9 hours ago.")


def test_an_alarm_that_is_on_or_silenced_and_one_that_only_waits_for_its_first_data(world):
    cloudwatch, cluster = world.aws.client("cloudwatch"), world.outputs["clusterName"]

    def turn(state):
        for name in ("database-storage", "consul-backup"):
            cloudwatch.set_alarm_state(AlarmName=f"{cluster}-{name}", StateValue=state, StateReason="test")

    turn("ALARM")
    report = only_fault(world)
    turn("OK")
    assert report.first.startswith(
        f"alarms: Alarm {cluster}-database-storage has been in the ALARM state for "
    )
    assert "Raise temporal.database.storageGb" in report.faults[0]["advice"]
    assert [each["subject"] for each in report.warnings] == [f"Alarm {cluster}-consul-backup"]

    cloudwatch.disable_alarm_actions(AlarmNames=[f"{cluster}-database-{name}" for name in ("cpu", "memory")])
    first, second = world.status().faults
    world.run(f"{first['command']} && {second['command']}")


# The second region


def has_data(world, system, trouble):
    """Runs the Job that watches a copy. Returns whether its alarm then has a data point to go by."""
    name, now = f"alarms-{system}-copy", datetime.now(UTC)
    [container] = at(world.one("CronJob", name), "inputs.spec.jobTemplate.spec.template.spec.containers")
    with trouble:
        world.run(shlex.join(container["command"]))
    alarm = world.one("MetricAlarm", name)["inputs"]
    points = world.aws.client("cloudwatch").get_metric_statistics(
        Namespace=alarm["namespace"],
        MetricName=alarm["metricName"],
        Statistics=[alarm["statistic"]],
        Period=alarm["period"],
        StartTime=now - timedelta(seconds=alarm["period"] * alarm["evaluationPeriods"]),
        EndTime=now + timedelta(minutes=1),
    )["Datapoints"]
    return any(point[alarm["statistic"]] >= alarm["threshold"] for point in points)


@pytest.mark.parametrize(
    ("system", "call", "field", "holder", "hours"),
    [
        ("temporal", "DescribeDBInstanceAutomatedBackups", "LatestTime", "RestoreWindow", 1),
        ("consul", "ListObjectsV2", "LastModified", "Contents", 8),
    ],
)
def test_only_a_copy_that_is_new_enough_keeps_its_alarm_quiet(world, system, call, field, holder, hours):
    def aged(minutes):
        return world.aws.reporting(call, rf"(?<=<{field}>)[^<]+", ago(hours=hours, minutes=minutes))

    world.aws.calls.clear()
    assert not has_data(world, system, world.aws.reporting(call, rf"(?s)<{holder}>.*</{holder}>", ""))
    assert not has_data(world, system, aged(5))
    assert has_data(world, system, aged(-5))
    reads = [each for each in world.aws.calls if each.operation != "PutMetricData"]
    assert {each.region for each in reads} == {world.outputs["backups"]["region"]}
    policy = json.loads(world.one("RolePolicy", f"alarms-{system}-copy")["inputs"]["policy"])
    assert denied(policy["Statement"][1:], reads, world.stack.config["accountId"]) == set()


def test_a_copy_of_the_database_that_is_behind_or_stopped(world):
    call, name = "DescribeDBInstanceAutomatedBackups", world.outputs["temporal"]["database"]["identifier"]
    subject = f"backups: The backup replication of {name} to eu-central-1"
    with world.aws.reporting(call, r"(?<=<LatestTime>)[^<]+", ago(hours=3)):
        assert only_fault(world).first == f"{subject} can be restored only up to 3 hours ago."
    with world.aws.reporting(call, "replicating", "retained"):
        assert only_fault(world).first == f"{subject} has been stopped."


def test_a_copy_of_consuls_snapshots_that_is_behind(world):
    bucket = world.outputs["backups"]["consulBucket"]
    with world.aws.reporting(
        "ListObjectsV2", rf"(?s)({bucket}.*<LastModified>)[^<]+", rf"\g<1>{ago(hours=9)}"
    ):
        report = only_fault(world)
    assert report.first.startswith(f"backups: Backup s3://{bucket}/consul.snap is 9 hours old")


def test_the_documented_commands_find_both_copies_in_the_second_region_alone(world):
    copies = world.outputs["backups"]
    commands = manual.block("guides/restore.md", "sh", "describe-db-instance-automated-backups")
    world.aws.calls.clear()
    found = world.run(f"export AWS_REGION={copies['region']}\n{commands}")
    assert copies["databaseArn"] in found
    assert (
        f"{copies['consulBucket']} Copies of the Consul snapshots of {world.outputs['clusterName']}" in found
    )
    assert {call.region for call in world.aws.calls} == {copies["region"]}


# Privileges


def test_privileges_that_were_added_by_hand_go_with_the_printed_commands(world):
    iam, ec2, eks = map(world.aws.client, ("iam", "ec2", "eks"))
    role, group = (
        world.one("Role", "consul-backup")["id"],
        world.one("SecurityGroup", "temporal-database")["id"],
    )
    anything = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}
    iam.attach_role_policy(RoleName=role, PolicyArn="arn:aws:iam::aws:policy/AdministratorAccess")
    iam.put_role_policy(RoleName=role, PolicyName="just-for-today", PolicyDocument=json.dumps(anything))
    everyone = {"IpProtocol": "tcp", "FromPort": 5432, "ToPort": 5432, "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
    ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[everyone])
    visitor = iam.create_role(RoleName="visitor", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
    eks.create_access_entry(clusterName=world.outputs["clusterName"], principalArn=visitor)

    report = world.status()

    assert report.exit_code == 1
    assert [(fault["subject"], fault["text"].partition(",")[0]) for fault in report.faults] == [
        (visitor, "is not in the stack"),
        (f"Role {role}", "has the policy arn:aws:iam::aws:policy/AdministratorAccess"),
        (f"Role {role}", "has the inline policy just-for-today"),
        (f"Security group {group}", "allows tcp 5432 from 0.0.0.0/0"),
    ]
    for fault in report.faults:
        world.run(fault["command"])
    assert_healthy(world)


# Teams


def test_a_teams_faults_are_shown_and_fail_nothing(world):
    message = "cannot connect to amqp://app:hunter2@rabbit:5672 \x1b[2J\n[a](b)"
    not_ready = {"conditions": [{"type": "Ready", "status": "False", "message": message}]}
    proxy = workload("Deployment", "tailscale", "ts-web", **{"tailscale.com/parent-resource-ns": "orders"})
    with (
        with_objects(world, proxy),
        with_status(world, "scaledobject", "worker", not_ready, "orders"),
    ):
        world.settle()
        with world.pods_that(crashing(), "orders/", "tailscale/ts-web"):
            report, *others = (world.status(format=format) for format in ("json", "text", "markdown"))
    assert (report.exit_code, report.faults, report.health["teams"]) == (0, [], "warning")
    assert [each["subject"] for each in report.warnings] == [
        "Deployment orders/worker",
        "ScaledObject orders/worker",
    ]
    assert [each["subject"] for each in report.warnings[0]["alike"]] == ["Deployment tailscale/ts-web"]
    for each in (report, *others):
        assert (each.exit_code, re.search("hunter2|\x1b|the-secret|\n\\[a\\]", each.output)) == (0, None)


def test_a_roll_in_progress_is_no_fault(world):
    world.node.troubles = {SERVERS[2]: waiting("ContainerCreating", minutes=0)}
    world.cluster.kubectl("-n", "temporal", "rollout", "restart", "deployment/temporal-history")
    wait_until(
        lambda: any(pod["status"]["phase"] == "Pending" for pod in world.cluster.get("pods")), "a new pod"
    )
    assert_healthy(world)
    world.node.troubles = {}
    world.settle()


def test_it_reads_the_last_page_of_a_long_list(world):
    spec = world.cluster.get("scaledobject", "worker", "orders")["spec"]
    many = [
        {"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "spec": spec}
        | {"metadata": {"namespace": "orders", "name": f"many-{number}", "labels": {"many": "true"}}}
        for number in range(510)
    ]
    world.cluster.send("create", many)
    [warning] = world.status().warnings
    world.cluster.call("DELETE", "/apis/keda.sh/v1alpha1/namespaces/orders/scaledobjects?labelSelector=many")
    assert len(warning["alike"]) == 509


# What cannot be known


def test_what_is_denied_is_unknown_and_the_rest_is_shown(world):
    with world.aws.refusing("DescribeDBInstances", "AccessDenied"):
        report = world.status()
        with world.pods_that(crashing(), "keda/"):
            with_a_fault = world.status()
    assert report.exit_code == 2
    assert report.health == dict.fromkeys(SYSTEMS, "ok") | {"temporal": "unknown"}
    assert report.unknown[0]["reason"].endswith("Allow the caller rds:DescribeDBInstances.")
    assert (with_a_fault.exit_code, with_a_fault.health["temporal"]) == (1, "unknown")


def test_a_caller_with_no_access_entry_still_learns_of_the_database(world):
    name = stop_the_database(world)
    report = world.status(role="stranger")
    world.run(report.faults[0]["command"])
    assert report.first == f"temporal: Database {name} is stopped."
    assert {name for name, health in report.health.items() if health == "ok"} == {
        "network",
        "backups",
        "alarms",
    }
    assert {each["reason"][:44] for each in report.unknown} == {
        "The API server did not authenticate your cre"
    }


def test_it_survives_throttling(world):
    with world.aws.refusing("ListAttachedRolePolicies", "Throttling", 400, times=6):
        assert_healthy(world)


def test_it_ends_in_time_when_aws_and_the_api_server_never_answer(world):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = f"https://127.0.0.1:{silent.getsockname()[1]}"
        with (
            world.aws.reporting("DescribeCluster", re.escape(world.cluster.url), endpoint),
            world.aws.stalling("DescribeAlarms"),
        ):
            start = time.monotonic()
            report = world.status("--timeout", "12")
            seconds = time.monotonic() - start
    assert (report.exit_code, report.faults) == (2, [])
    assert seconds < 28  # Either wait alone would take longer.
    assert {name for name, health in report.health.items() if health == "ok"} == {"network", "backups"}


def test_credentials_for_another_account_stop_it(world):
    report = world.status(AWS_ACCESS_KEY_ID="999999999999", AWS_SESSION_TOKEN="")
    assert report.exit_code == 2
    assert "The credentials are for account 999999999999, and stack prod is in" in report.output


# The probe. Its containers' ends are played here; tests/live/temporal and consul run their commands.

REFUSALS = {
    "frontend-no-token": "Error: failed listing namespaces: Request unauthorized.",
    "internal-no-certificate": "Error: remote error: tls: certificate required",
    "outsider": "Error: failed reaching server: context deadline exceeded",
    "no-token": "curl: (22) The requested URL returned error: 403",
}


@pytest.fixture
def probing(world):
    """Every door is as it should be. Afterwards, nothing of the probe may be left."""
    checks = [check for each in world.resources for check in checks_in(each.get("outputs") or {})]
    attempts = [check for check in checks if isinstance(check, Attempt)]
    world.node.ends = {
        each.container: (1, REFUSALS[each.container]) if each.refusal else (0, "") for each in attempts
    }
    kinds = "jobs,pods,roles,rolebindings,services"
    before = {each["metadata"]["uid"] for each in world.cluster.get(kinds)}
    yield attempts
    world.node.troubles = {}
    wait_until(
        lambda: {each["metadata"]["uid"] for each in world.cluster.get(kinds)} <= before, "no trace", 30
    )


def test_the_probe_proves_each_claim(world, probing):
    report = world.status("--probe", role="deployer")
    assert (report.exit_code, report.verdict) == (0, "Healthy."), report.output
    claims = {each["claim"] for each in report.proved}
    assert claims == {
        "the admission policy rejects a team's Service with externalIPs, in orders",
        *(each.claim for each in probing),
    }
    assert len(claims) == 8


def test_the_probe_finds_an_open_port_and_a_missing_fence(world, probing):
    world.node.ends["outsider"] = 0, ""
    world.cluster.kubectl("delete", "validatingadmissionpolicybinding", "eks-platform-fence")
    try:
        report = wait_until(
            lambda: len((r := world.status("--probe", role="deployer")).faults) == 2 and r, "both"
        )
    finally:
        world.apply(world.one("ValidatingAdmissionPolicyBinding", "cluster-fence")["inputs"])
    # Such a Job fails by design, and is no fault.
    world.run(report.faults[1]["command"])
    world.cluster.kubectl("-n", "consul", "create", "job", "by-hand", "--from=cronjob/consul-probe")
    world.cluster.kubectl("-n", "consul", "wait", "--for=condition=Failed", "job/by-hand", "--timeout=90s")
    assert_healthy(world)
    world.cluster.kubectl("delete", "jobs", "--all-namespaces", "--selector=eks-platform/probe")
    assert [fault["text"] for fault in report.faults] == [
        "failed. Expected: the admission policy rejects a team's Service with externalIPs.",
        "failed. Expected: an ordinary pod cannot reach the internal frontend.",
    ]


def test_a_dead_server_is_not_taken_for_a_closed_door(world, probing):
    dead = dict.fromkeys(
        (each.container for each in probing if each.namespace == "temporal"), (1, REFUSALS["outsider"])
    )
    world.node.ends |= dead | {"outsider-dns": (0, "")}
    report = world.status("--probe", role="deployer")
    assert report.first.startswith("temporal: A probe failed. Expected: Temporal answers its administrator")
    assert [each["claim"] for each in report.proved if each["system"] == "temporal"] == [
        "an ordinary pod finds the internal frontend's address"
    ]
    assert len(report.unknown) == 3


def test_a_teams_full_quota_does_not_fail_the_probe(world, probing):
    metadata = {"namespace": "orders", "name": "full"}
    quota = {
        "apiVersion": "v1",
        "kind": "ResourceQuota",
        "metadata": metadata,
        "spec": {"hard": {"services": "0"}},
    }
    with with_objects(world, quota):
        wait_until(lambda: world.cluster.get("quota", "full", "orders")["status"]["used"], "the quota's use")
        report = world.status("--probe", role="deployer")
    assert (report.exit_code, len(report.unknown), len(report.proved)) == (0, 1, 7)


def test_a_role_that_only_reads_proves_nothing(world, probing):
    report = world.status("--probe")
    assert (report.exit_code, report.proved, len(report.unknown)) == (2, [], 8)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_probe_leaves_nothing(world, probing, number):
    world.node.troubles = {"consul/consul-probe": waiting("ContainerCreating", minutes=0)}
    with world.start("--probe", role="deployer") as process:
        wait_until(lambda: "Pending" in str(world.cluster.get("pods", namespace="consul")), "the probe's pod")
        process.send_signal(number)
        process.communicate(timeout=60)
    assert process.returncode not in (0, 1, 2)
    assert "probe" not in world.cluster.kubectl("get", "jobs,roles,rolebindings", "-A").stdout


def test_the_jobs_of_a_killed_probe_end_by_themselves(world, probing):
    world.node.troubles = {"consul/consul-probe": waiting("ContainerCreating", minutes=0)}
    with world.start("--probe", role="deployer") as process:
        wait_until(lambda: "Pending" in str(world.cluster.get("pods", namespace="consul")), "the probe's pod")
        wait_until(
            lambda: "probe" not in world.cluster.kubectl("get", "roles", "-A").stdout, "the dry run's end"
        )
        process.kill()
    assert_healthy(world)
    for job in world.cluster.get("jobs"):
        if "probe" in (name := job["metadata"]["name"]):
            limits = ["activeDeadlineSeconds", "ttlSecondsAfterFinished"]
            assert [job["spec"][key] for key in limits] == [180, 180]
            sooner = json.dumps({"spec": dict.fromkeys(limits, 1)})
            world.cluster.kubectl("-n", job["metadata"]["namespace"], "patch", "job", name, "-p", sooner)


# The end


def test_a_load_balancer_with_no_healthy_target_or_none_at_all(world):
    unhealthy = "<State>unhealthy</State><Description>Health checks failed</Description>"
    # A new binding only warns. This test comes late, so that little of that time is left.
    made = world.cluster.get("targetgroupbinding", "ui", "consul")["metadata"]["creationTimestamp"]
    time.sleep(max((GRACE - age(made)).total_seconds(), 0))
    with world.aws.reporting("DescribeTargetHealth", "<State>healthy</State>", unhealthy):
        assert only_fault(world).first.endswith("has 0 of 2 targets healthy. Health checks failed.")
    with world.aws.reporting("DescribeTargetHealth", "<State>healthy", "<State>initial"):
        report = world.status()
    assert (report.exit_code, report.health["consul"]) == (0, "warning")
    world.cluster.kubectl("-n", "consul", "delete", "targetgroupbinding", "ui")
    report = only_fault(world)
    world.cluster.apply([world.binding])
    assert report.first.endswith("has no load balancer.")
    assert report.faults[0]["command"] == "kubectl -n aws-load-balancer-controller rollout restart deployment"


def test_every_fault_has_been_mended(world):
    assert_healthy(world)
