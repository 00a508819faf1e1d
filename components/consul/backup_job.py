"""The CronJob that saves a snapshot and uploads it."""

from collections.abc import Mapping
from typing import Any

import pulumi

from eks_platform_core.keys import at, merged

from .. import versions
from ..base.kubernetes.pod_specs import literal, restricted_container, restricted_pod
from ..base.settings.placement import Placement
from .backup_settings import BackupSettings
from .names import BACKUP_NAME, BOOTSTRAP_TOKEN, CA_SECRET, SERVER_HOST, SNAPSHOT_KEY

CPU, MEMORY = "50m", "256Mi"
_USER = 100  # The Consul image's user, which the image gives only by name.
_WORK_DIR, _TOKEN_DIR, _CA_DIR = "/snapshot", "/consul/token", "/consul/ca"
_FILE = f"{_WORK_DIR}/{SNAPSHOT_KEY}"


def cron_job(
    settings: BackupSettings,
    placement: Placement,
    values: Mapping[str, Any],
    bucket: pulumi.Input[str],
    region: str,
) -> dict[str, Any]:
    """The release's `values` tell how to reach the servers and which image they run."""
    return {
        "schedule": f"17 */{settings.every_hours} * * *",
        "timeZone": "Etc/UTC",
        "concurrencyPolicy": "Forbid",
        "successfulJobsHistoryLimit": 1,
        "jobTemplate": {
            "spec": {
                "backoffLimit": 4,
                # This is under the shortest interval, since a hung Job blocks all later ones.
                "activeDeadlineSeconds": 3000,
                "template": merged(_pod(values, bucket, region), {"spec": placement.pod_fields}),
            }
        },
    }


def _pod(values: Mapping[str, Any], bucket: pulumi.Input[str], region: str) -> dict[str, Any]:
    # Saving needs `acl = "write"`, so a token of its own would be an administrator's too.
    secrets = {"token": (_TOKEN_DIR, BOOTSTRAP_TOKEN.secret_name, BOOTSTRAP_TOKEN.secret_key)}
    env = {"CONSUL_HTTP_ADDR": f"http://{SERVER_HOST}:8500", "CONSUL_HTTP_TOKEN_FILE": f"{_TOKEN_DIR}/token"}
    if at(values, "global.tls.enabled"):
        name, key = (at(values, f"global.tls.caCert.{field}") for field in ("secretName", "secretKey"))
        secrets["ca"] = _CA_DIR, name or CA_SECRET, key or "tls.crt"
        domain = at(values, "global.domain") or "consul"
        env |= {
            "CONSUL_HTTP_ADDR": f"https://{SERVER_HOST}:8501",
            "CONSUL_CACERT": f"{_CA_DIR}/ca",
            # Every server certificate must have this name, even the user's own.
            "CONSUL_TLS_SERVER_NAME": literal(f"server.{at(values, 'global.datacenter')}.{domain}"),
        }

    image = at(values, "server.image") or at(values, "global.image") or versions.CONSUL_IMAGE
    pull_secrets = at(values, "global.imagePullSecrets")
    save = _container("save", image, ["consul", "snapshot", "save", _FILE], env)
    save["volumeMounts"] += [
        {"name": name, "mountPath": folder, "readOnly": True} for name, (folder, _, _) in secrets.items()
    ]
    # Not `aws s3 cp`: it sends a large file in parts, for which KMS wants the right to decrypt.
    put = ["aws", "s3api", "put-object", "--bucket", bucket, "--key", SNAPSHOT_KEY, "--body", _FILE]
    upload = _container("upload", versions.AWS_CLI_IMAGE, put, {"AWS_REGION": region, "HOME": _WORK_DIR})
    volumes = [
        {
            "name": name,
            "secret": {"secretName": secret, "items": [{"key": key, "path": name}], "defaultMode": 0o440},
        }
        for name, (_, secret, key) in secrets.items()
    ]
    return {
        "metadata": {
            "labels": {"app.kubernetes.io/name": BACKUP_NAME},
            # A sidecar of the mesh would keep the Job from ever ending.
            "annotations": {"consul.hashicorp.com/connect-inject": "false"},
        },
        "spec": {
            "serviceAccountName": BACKUP_NAME,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            **({"imagePullSecrets": pull_secrets} if pull_secrets else {}),
            "restartPolicy": "Never",
            "securityContext": restricted_pod(_USER),
            "initContainers": [save],
            "containers": [upload],
            # The size is the most that S3 takes in one request.
            "volumes": [{"name": "snapshot", "emptyDir": {"sizeLimit": "5Gi"}}, *volumes],
        },
    }


def _container(
    name: str, image: str, command: list[pulumi.Input[str]], env: Mapping[str, str]
) -> dict[str, Any]:
    return {
        "name": name,
        "image": image,
        "command": command,
        "env": [{"name": key, "value": value} for key, value in env.items()],
        "volumeMounts": [{"name": "snapshot", "mountPath": _WORK_DIR}],
        "resources": {"requests": {"cpu": CPU, "memory": MEMORY}, "limits": {"memory": MEMORY}},
        "securityContext": restricted_container(),
    }
