"""ScaledObjects and ScaledJobs."""

from collections.abc import Mapping
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from eks_platform_core.keys import merged

from ..base.kubernetes.objects import without_nulls
from ..base.problems import Problem, Refusal
from ..base.resources.component import KubernetesComponent, KubernetesTarget
from .admission import MANAGED_BY
from .built_in import RESOURCE_TYPES, TEMPORAL
from .isolation import isolate, labels
from .pods import pod
from .scaled_settings import ScaledJobSettings, ScaledObjectSettings, ScaledSettings
from .scaler import ExternalScaler


class ScaledWorkload(KubernetesComponent):
    """A ScaledObject or a ScaledJob. Each scaler must have `settings.client(trigger)` among its clients.

    A trigger that the platform wires needs a `Keda` whose settings list this workload.
    """

    def __init__(
        self,
        name: str,
        settings: ScaledObjectSettings | ScaledJobSettings,
        *,
        scalers: Mapping[str, ExternalScaler],
        target: KubernetesTarget | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        triggers = [_trigger(settings, trigger, scalers) for trigger in sorted(settings.triggers)]
        super().__init__("eks-platform:keda:ScaledWorkload", name, target, opts)
        after: list[pulumi.Resource] = []
        for key, trigger in settings.triggers.items():
            after += scalers[trigger.scaler].ready_for(settings.client(key)) if trigger.scaler else ()
        if isinstance(settings, ScaledJobSettings):
            pod_labels = labels(settings.name, "job")
            after.append(isolate(self, f"keda-job-{settings.name}", settings.namespace, pod_labels))
            kind, spec = "ScaledJob", _job_spec(settings, pod_labels)
        else:
            kind, spec = "ScaledObject", _object_spec(settings)
        spec |= {
            "minReplicaCount": settings.min_replicas,
            "maxReplicaCount": settings.max_replica_count,
            "pollingInterval": settings.polling_interval,
            "triggers": triggers,
        }
        # There is no wait for Ready: on a first `up` the team has not deployed the workload yet.
        k8s.apiextensions.CustomResource(
            name,
            api_version="keda.sh/v1alpha1",
            kind=kind,
            metadata={
                "name": settings.name,
                "namespace": settings.namespace,
                "labels": dict([MANAGED_BY]),
                # KEDA writes the object back to add its finalizer, and so owns the fields that it normalises.
                "annotations": {"pulumi.com/patchForce": "true"},
            },
            spec=merged(without_nulls(spec), settings.rest_of_spec),
            opts=self.child(*after),
        )
        self.register_outputs({})


def _trigger(settings: ScaledSettings, name: str, scalers: Mapping[str, ExternalScaler]) -> dict[str, Any]:
    trigger, client = settings.triggers[name], settings.client(name)
    metadata, authentication = trigger.as_applied()
    if trigger.scaler:
        scaler = scalers.get(trigger.scaler)
        if scaler is None or client not in scaler.settings.clients:
            fix = f"does not admit {client.identity}. Pass it, with client({name!r}) among its clients."
            raise Refusal([Problem(("triggers", name, "scaler"), trigger.scaler, fix)])
        # Without enableTLS, a missing Secret means plaintext.
        metadata = metadata | {"scalerAddress": scaler.address, "enableTLS": "true"}
        authentication = scaler.authentication(client)
    metric_type = trigger.metric_type or ("Utilization" if trigger.type in RESOURCE_TYPES else None)
    return {
        "name": name,
        "type": trigger.type,
        "metadata": metadata,
        **({"authenticationRef": {"name": authentication}} if authentication else {}),
        **({"metricType": metric_type} if metric_type else {}),
        **({"useCachedMetrics": True} if trigger.use_cached_metrics else {}),
    }


def _object_spec(settings: ScaledObjectSettings) -> dict[str, Any]:
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": settings.kind, "name": settings.name},
        "cooldownPeriod": settings.cooldown_period,
    }
    if TEMPORAL not in settings.types:
        return spec
    # Workers that keep up have no backlog, and so look idle.
    behavior = {"scaleDown": {"stabilizationWindowSeconds": 900}}
    return spec | {"advanced": {"horizontalPodAutoscalerConfig": {"behavior": behavior}}}


def _job_spec(settings: ScaledJobSettings, pod_labels: Mapping[str, str]) -> dict[str, Any]:
    job = settings.job
    spec = pod("job", job) | {"restartPolicy": "Never"}
    if job.service_account:
        del spec["automountServiceAccountToken"]
        spec["serviceAccountName"] = job.service_account
    job_spec = {
        "backoffLimit": job.backoff_limit,
        "activeDeadlineSeconds": job.active_deadline_seconds,
        "ttlSecondsAfterFinished": job.ttl_seconds_after_finished,
        "parallelism": job.parallelism,
        "completions": job.completions,
        "template": {"metadata": {"labels": pod_labels}, "spec": spec},
    }
    return {
        "jobTargetRef": without_nulls(job_spec),
        # By default an edit kills the running Jobs.
        "rollout": {"strategy": "gradual"},
    }
