"""KEDA itself, and the rules for every trigger in the cluster."""

from __future__ import annotations

from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from .. import versions
from ..common.kubernetes import KubernetesComponent, KubernetesTarget, helm_release, namespace
from .admission import enforce, trigger_policy
from .isolation import isolate, labels
from .pods import kubectl_pod
from .scaler_settings import KEDA_NAMESPACE, OPERATOR
from .settings import KedaSettings
from .values import helm_values


class Keda(KubernetesComponent):
    """The chart and the admission policy. The served namespaces must exist first."""

    release: k8s.helm.v3.Release
    """Absent with `install=False`."""
    ready: pulumi.Resource
    """What an object of KEDA's kinds depends on."""

    def __init__(
        self,
        name: str,
        settings: KedaSettings,
        *,
        target: KubernetesTarget | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("eks-platform:keda:Keda", name, target, opts)
        addresses = [scaler.address(scaler_name) for scaler_name, scaler in settings.scalers.items()]
        # Before the chart, so that KEDA never runs without it.
        policy = trigger_policy(settings.namespaces, addresses, everywhere=settings.install)
        self.ready = enforce(self, f"{name}-triggers", policy)
        if settings.install:
            home = namespace(name, KEDA_NAMESPACE, "restricted", self.child())
            self.ready = self.release = helm_release(
                name,
                versions.KEDA_CHART,
                namespace=KEDA_NAMESPACE,
                values=helm_values(settings),
                opts=self.child(home, self.ready),
            )
            if settings.scalers:
                self._restart_weekly(f"{name}-restart")
        self.register_outputs({})

    def _restart_weekly(self, name: str) -> None:
        """A push stream reconnects with the certificate that it started with, until the operator restarts.

        Certificates are renewed 30 days before they expire, so four restarts fall in between.
        """
        metadata: Any = {"name": name, "namespace": KEDA_NAMESPACE}
        account = k8s.core.v1.ServiceAccount(
            name, metadata=metadata, automount_service_account_token=False, opts=self.child(self.release)
        )
        role = k8s.rbac.v1.Role(
            name,
            metadata=metadata,
            rules=[
                {
                    "api_groups": ["apps"],
                    "resources": ["deployments"],
                    "resource_names": [OPERATOR],
                    "verbs": ["get", "patch"],
                }
            ],
            opts=self.child(self.release),
        )
        binding = k8s.rbac.v1.RoleBinding(
            name,
            metadata=metadata,
            role_ref={"api_group": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
            subjects=[{"kind": "ServiceAccount", "name": name, "namespace": KEDA_NAMESPACE}],
            opts=self.child(account, role),
        )
        pod = kubectl_pod(
            name, "rollout", "restart", f"deployment/{OPERATOR}", f"--namespace={KEDA_NAMESPACE}"
        )
        pods = labels(name, "restart")
        isolation = isolate(self, name, KEDA_NAMESPACE, pods, self.release)
        spec: Any = {
            "schedule": "0 3 * * 2",
            "timeZone": "Etc/UTC",
            "concurrencyPolicy": "Replace",
            "jobTemplate": {"spec": {"template": {"metadata": {"labels": pods}, "spec": pod}}},
        }
        k8s.batch.v1.CronJob(name, metadata=metadata, spec=spec, opts=self.child(binding, isolation))
