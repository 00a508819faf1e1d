"""The registered CronJob saves from a real Consul, and the manual's steps restore from it."""

import base64
import copy
import json
import os
import re
import subprocess
from types import SimpleNamespace

import pytest

from components.alarms.events import snapshot_arrived
from tests.live.access.local_aws import local_aws
from tests.live.consul.servers import HTTPS, Server, request, trusting_anyone
from tests.live.processes import Processes, wait_until
from tests.live.tools import tool
from tests.support import manual, stacks
from tests.unit.components.consul.stack import BUCKET, installed

SECTION = {"servers": 1, "datacenter": "eu1", "backup": {}}
COPY = "consul-snapshots-copy-0123"
OTHER_TOKEN = "7c1d2e3f-4a5b-4c6d-8e7f-9a0b1c2d3e4f"
LISTING = manual.block("guides/restore.md", "sh", "list-object-versions")
RESTORE = manual.block("guides/restore.md", "sh", "consul snapshot restore")


def secrets_of(server):
    """The two that the Job and the steps read. The chart makes the second."""
    return {
        "consul-bootstrap-token": {"token": server.token},
        "consul-ca-cert": {"tls.crt": (server.files / "ca.crt").read_text()},
    }


def run(aws, folder, command, env):
    path = os.pathsep.join([str(folder), str(tool("consul").parent), str(tool("aws").parent), os.defpath])
    env = aws.direct | {"PATH": path, "HOME": str(folder)} | env
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=120)


def run_job(pod, server, aws, folder, secrets=None):
    """As the kubelet would, but for the paths and the address. Returns the last container that ran."""
    volumes = {each["name"]: each for each in pod["volumes"]}
    for container in (*pod["initContainers"], *pod["containers"]):
        root, places = folder / container["name"], {}
        root.mkdir()
        for mount in container["volumeMounts"]:
            place = places[mount["mountPath"]] = folder / "volumes" / mount["name"]
            place.mkdir(parents=True, exist_ok=True)
            source = volumes[mount["name"]].get("secret", {})
            for item in source.get("items", []):
                data = (secrets_of(server) | (secrets or {}))[source["secretName"]]
                (place / item["path"]).write_text(data[item["key"]])

        def local(text, places=places):
            text = text.replace(f"consul-server.consul.svc:{HTTPS}", f"127.0.0.1:{server.ports[HTTPS]}")
            return re.sub(f"^({'|'.join(places)})", lambda found: str(places[found[0]]), text)

        env = {each["name"]: local(each["value"]) for each in container["env"]}
        done = run(aws, root, [local(word) for word in container["command"]], env)
        if done.returncode:
            break
    return done


def restore(server, aws, folder, version, bucket=BUCKET, region="eu-west-1"):
    """With no cluster here, `kubectl get secret` reads files, and the server's port is the forwarded one."""
    for name, data in secrets_of(server).items():
        for key, value in data.items():
            path = key.replace(".", r"\.")
            (folder / f"-n consul get secret {name} -o jsonpath={{.data.{path}}}").write_bytes(
                base64.b64encode(value.encode())
            )
    (folder / "kubectl").write_text('#!/bin/sh\ncat "./$*"\n')
    (folder / "kubectl").chmod(0o755)
    steps = RESTORE.replace(f"127.0.0.1:{HTTPS}", f"127.0.0.1:{server.ports[HTTPS]}")
    env = {"BUCKET": bucket, "VERSION": version, "AWS_REGION": region}
    return run(aws, folder, ["bash", "-euo", "pipefail", "-c", steps], env)


def versions(aws, bucket=BUCKET):
    return aws.client("s3").list_object_versions(Bucket=bucket).get("Versions", [])


def replicate(aws, folder):
    """As tests/live/provider shows the provider to do."""
    run(aws, folder, ["aws", "s3", "mb", f"s3://{COPY}"], {"AWS_REGION": "eu-central-1"}).check_returncode()
    s3 = aws.client("s3")
    s3.put_bucket_versioning(Bucket=COPY, VersioningConfiguration={"Status": "Enabled"})
    [ours] = stacks.plan("prod").one("BucketReplicationConfig").inputs["rules"]
    rule = {
        "Status": ours["status"],
        "Filter": {"Prefix": ours["filter"]["prefix"]},
        "Destination": {"Bucket": f"arn:aws:s3:::{COPY}"},
    }
    role = "arn:aws:iam::111122223333:role/replication"
    s3.put_bucket_replication(Bucket=BUCKET, ReplicationConfiguration={"Role": role, "Rules": [rule]})


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Two snapshots, between which the key `colour` went from red to blue."""
    plan, new = installed(SECTION).plan, tmp_path_factory.mktemp
    pod = plan.one("CronJob", "backup").inputs["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    with local_aws(new("aws")) as aws, Processes(new("consul")) as processes:
        s3, events, sqs = map(aws.client, ("s3", "events", "sqs"))
        s3.create_bucket(Bucket=BUCKET, CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
        status = plan.one("BucketVersioning").inputs["versioningConfiguration"]["status"]
        s3.put_bucket_versioning(Bucket=BUCKET, VersioningConfiguration={"Status": status})
        replicate(aws, new("cli"))
        if plan.one("BucketNotification").inputs["eventbridge"]:
            announce = {"EventBridgeConfiguration": {}}
            s3.put_bucket_notification_configuration(Bucket=BUCKET, NotificationConfiguration=announce)
        queue = sqs.create_queue(QueueName="arrivals")["QueueUrl"]
        arn = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
        events.put_rule(Name="arrivals", EventPattern=snapshot_arrived(BUCKET))
        events.put_targets(Rule="arrivals", Targets=[{"Id": "queue", "Arn": arn}])
        s3.put_object(Bucket=BUCKET, Key="no-snapshot", Body=b"")

        server, saved = Server(processes, plan), {}
        for colour in ("red", "blue"):
            assert server.as_root("/v1/kv/colour", method="PUT", body=colour).status == 200
            done = run_job(pod, server, aws, new("job"))
            assert done.returncode == 0, done.stderr
            saved[colour] = json.loads(done.stdout)["VersionId"]
        yield SimpleNamespace(plan=plan, pod=pod, aws=aws, server=server, saved=saved, queue=queue)


def test_the_documented_listing_shows_each_snapshot(site, tmp_path):
    done = run(site.aws, tmp_path, ["bash", "-c", LISTING], {"BUCKET": BUCKET, "AWS_REGION": "eu-west-1"})
    assert len(set(site.saved.values())) == 2
    assert set(site.saved.values()) <= set(done.stdout.split()), done.stderr


def test_the_alarms_rule_counts_the_snapshots_and_no_other_object(site):
    sqs, keys = site.aws.client("sqs"), []

    def arrived():
        messages = sqs.receive_message(QueueUrl=site.queue, MaxNumberOfMessages=10).get("Messages", [])
        keys.extend(json.loads(each["Body"])["detail"]["object"]["key"] for each in messages)
        return len(keys) >= 2

    wait_until(arrived, "two events", 20)
    assert keys == ["consul.snap"] * 2


def test_an_older_snapshot_is_restored_into_new_servers(site, tmp_path):
    with Processes(tmp_path) as processes:
        server = Server(processes, site.plan)
        assert server.as_root("/v1/kv/colour?raw").status == 404
        assert restore(server, site.aws, tmp_path, "no-such-version").returncode != 0
        done = restore(server, site.aws, tmp_path, site.saved["red"])
        assert done.returncode == 0, done.stderr
        assert server.as_root("/v1/kv/colour?raw").text == "red"
        assert not (tmp_path / "consul.snap").exists()


def test_a_new_stack_keeps_its_own_token_and_gains_the_snapshots(site, tmp_path):
    with Processes(tmp_path) as processes:
        server = Server(processes, installed(SECTION, secrets={"consulBootstrapToken": OTHER_TOKEN}).plan)
        done = restore(server, site.aws, tmp_path, site.saved["blue"])
        assert done.returncode == 0, done.stderr
        # Read from the store, which the restore replaced, and not from a cache.
        wait_until(lambda: OTHER_TOKEN in server.as_root("/v1/acl/token/self").text, "its own token", 20)
        tokens = json.loads(server.as_root("/v1/acl/tokens").text)
        assert [each["Description"] for each in tokens].count("Master Token") == 2
        old = request(
            server.ports[HTTPS], "/v1/kv/colour?raw", tls=trusting_anyone(), token=site.server.token
        )
        assert old.text == "blue"


def test_a_stack_with_its_own_token_and_gossip_key_restores_from_the_second_region(site, tmp_path):
    secrets = {"consulBootstrapToken": OTHER_TOKEN, "consulGossipKey": base64.b64encode(b"k" * 32).decode()}
    newest, _ = versions(site.aws, COPY)
    with Processes(tmp_path) as processes:
        server = Server(processes, installed(SECTION, secrets=secrets).plan)
        done = restore(server, site.aws, tmp_path, newest["VersionId"], COPY, "eu-central-1")
        assert done.returncode == 0, done.stderr
        wait_until(lambda: server.as_root("/v1/kv/colour?raw").text == "blue", "the copy's data", 20)


def test_control_a_wrong_token_fails_the_job_before_any_upload(site, tmp_path):
    before = versions(site.aws)
    done = run_job(
        site.pod, site.server, site.aws, tmp_path, {"consul-bootstrap-token": {"token": OTHER_TOKEN}}
    )
    assert (done.returncode, versions(site.aws)) == (1, before)
    assert "403" in done.stderr
    assert OTHER_TOKEN not in done.stdout + done.stderr


def test_control_the_job_verifies_the_servers_name(site, tmp_path):
    pod = copy.deepcopy(site.pod)
    (name,) = (each for each in pod["initContainers"][0]["env"] if each["name"] == "CONSUL_TLS_SERVER_NAME")
    name["value"] = "server.other.consul"
    assert "x509" in run_job(pod, site.server, site.aws, tmp_path).stderr
