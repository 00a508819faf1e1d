"""Gives another namespace what it takes to reach the workers' frontend.

Pulumi would put a whole Secret into its state, so a Job copies the CA's certificate. It mounts no key.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from .. import versions
from ..base.kubernetes.objects import bound_role
from ..base.resources.component import KubernetesComponent, KubernetesTarget
from ..base.resources.outputs import unknown_if_skipped
from . import jobs
from .pods import JOB_SIZE, Pod, container
from .roles import NAMESPACE, WORKER_FRONTEND, labels
from .settings import TemporalSettings
from .trust import Trust

TEAM_CONFIG_MAP, CA_KEY = "temporal", "ca.crt"
ACCOUNT = "temporal-ca-copy"
_FOLDER = "/etc/temporal/patch"
# kubectl's image has no shell. PEM has no character that JSON would escape, but for its line ends.
_WRITE_PATCH = """\
name=$1; patch=$2; shift 2
pem=$(cat "$@")
printf '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "%s"}, "data": {"%s": "%s"}}' \\
  "$name" "$0" "$(printf '%s\\n' "$pem" | sed 's/$/\\\\n/' | tr -d '\\n')" > "$patch"
"""


@dataclass(frozen=True)
class Connections:
    owner: KubernetesComponent
    prefix: str
    settings: TemporalSettings
    account: pulumi.Resource
    certificates: Sequence[pulumi.Resource]

    @property
    def revision(self) -> str:
        """The revision changes when the CAs do."""
        return ",".join(map(str, sorted(self.settings.worker_frontend.ca.generations)))

    def give(self, home: str, name: str, target: KubernetesTarget) -> pulumi.Resource:
        """Creates the ConfigMap `name` in the namespace `home`. Returns the Job that adds the CA to it."""
        child, opts = f"{self.prefix}-connection-{home}", target.options(self.owner)
        data = {"address": WORKER_FRONTEND.address, "serverName": WORKER_FRONTEND.dns_names[0]}
        config_map = k8s.core.v1.ConfigMap(
            child, metadata={"name": name, "namespace": home}, data=data, opts=opts
        )
        metadata: Any = {"name": ACCOUNT, "namespace": home}
        rule = {
            "apiGroups": [""],
            "resources": ["configmaps"],
            "resourceNames": [name],
            "verbs": ["get", "patch"],
        }
        binding = bound_role(
            child, metadata, rule, account=self.account, account_namespace=NAMESPACE, opts=opts
        )
        pod = _copy_pod(self.settings, home, name)
        # A ConfigMap that was made again gets a new Job.
        pod.annotations["eks-platform/config-map"] = unknown_if_skipped(config_map.metadata).apply(
            lambda meta: meta.uid or ""
        )
        spec: Any = jobs.job(pod)
        return k8s.batch.v1.Job(
            _job_name(child),
            metadata={"namespace": NAMESPACE, "labels": labels(pod.component)},
            spec=spec,
            opts=self.owner.target.for_team(home).options(self.owner, binding, *self.certificates),
        )


def _job_name(name: str) -> str:
    """A Job's name goes into a label of 63 characters, and Pulumi adds nine."""
    return name if len(name) <= 54 else f"{name[:45]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _copy_pod(settings: TemporalSettings, namespace: str, name: str) -> Pod:
    ca_files, patch = sorted(Trust(settings).workers.ca_files), f"{_FOLDER}/patch.json"
    # Before an update, Pulumi's provider takes over and drops the fields of each manager called kubectl*.
    # Unlike a patch, an apply comes to own the key even where it has that value already.
    arguments = ["apply", "--server-side", f"--field-manager={ACCOUNT}", "--force-conflicts"]
    # Validation would download the cluster's whole schema.
    arguments += ["--validate=false", f"--namespace={namespace}", f"--filename={patch}"]
    pod = Pod("ca-copy", versions.KUBECTL_IMAGE, container={"args": arguments})
    pod.mount_certificates(ca_files)
    ca_mounts = pod.container.pop("volumeMounts")
    pod.mount("patch", _FOLDER, emptyDir={"sizeLimit": "1Mi"})
    write_patch = {
        "command": ["sh", "-euc", _WRITE_PATCH, CA_KEY, name, patch, *ca_files],
        "volumeMounts": [*ca_mounts, {"name": "patch", "mountPath": _FOLDER}],
    }
    pod.spec |= {
        "serviceAccountName": ACCOUNT,
        "automountServiceAccountToken": True,
        "restartPolicy": "OnFailure",
        "initContainers": [container("read", settings.image("admin-tools"), JOB_SIZE) | write_patch],
        **settings.placement.pod_fields,
    }
    return pod
