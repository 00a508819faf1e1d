"""KEDA itself, and the rules for every trigger in the cluster."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from .. import versions
from ..base.aws.account import Account
from ..base.aws.iam import pod_identity
from ..base.helm.release import helm_release
from ..base.kubernetes.admission import enforce
from ..base.kubernetes.objects import namespace
from ..base.problems import NOT_SHOWN, Problem, Refusal
from ..base.resources.component import KubernetesComponent, KubernetesTarget
from ..temporal.connection import Connections
from .admission import temporal_policies, trigger_policy
from .built_in import AWS_AUTHENTICATION
from .isolation import isolate, isolate_operator, labels
from .pods import kubectl_pod
from .scaler_settings import KEDA_NAMESPACE, OPERATOR
from .settings import KedaSettings
from .values import CA_CONFIG_MAP, helm_values


class Keda(KubernetesComponent):
    """The chart and the admission policy. The served namespaces must exist first.

    Its Temporal triggers need `temporal`. Its SQS triggers need `account` and `cluster_name`, and their role
    is associated once `cluster` exists.
    """

    release: k8s.helm.v3.Release
    """Absent with `install=False`."""
    ready: list[pulumi.Resource]
    """What an object of KEDA's kinds depends on."""
    role_arn: pulumi.Output[str] | None = None
    """The operator's, if it reads queues."""

    def __init__(
        self,
        name: str,
        settings: KedaSettings,
        *,
        temporal: Connections | None = None,
        account: Account | None = None,
        cluster_name: pulumi.Input[str] | None = None,
        cluster: Sequence[pulumi.Resource] = (),
        target: KubernetesTarget | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        required: dict[str, object] = {"temporal": temporal} if any(settings.temporal_accounts()) else {}
        required |= {"account": account, "cluster_name": cluster_name} if settings.queues else {}
        if missing := [key for key, value in required.items() if value is None]:
            raise Refusal(
                Problem(key, NOT_SHOWN, "is required by these triggers. Pass it.") for key in missing
            )
        super().__init__("eks-platform:keda:Keda", name, target, opts)
        # Before the chart, so that KEDA never runs without it.
        policy = trigger_policy(settings.namespaces, settings.scaler_addresses, everywhere=settings.install)
        self.ready = [enforce(self, f"{name}-triggers", policy)]
        if settings.install:
            home = namespace(name, KEDA_NAMESPACE, "restricted", self.child())
            before = [home, *self.ready, isolate_operator(self, f"{name}-operator", settings.values, home)]
            if temporal and "temporal" in required:
                before += [
                    enforce(self, f"{name}-temporal-{key}", each) for key, each in temporal_policies().items()
                ]
                before.append(temporal.give(KEDA_NAMESPACE, CA_CONFIG_MAP, self.target.after(home)))
            if account and cluster_name is not None and settings.queues:
                role, association = pod_identity(
                    f"{name}-operator",
                    self,
                    cluster_name=cluster_name,
                    namespace=KEDA_NAMESPACE,
                    service_account=settings.operator_account,
                    policy=settings.queue_policy(account.partition),
                    after=cluster,
                )
                self.role_arn = role.arn
                before.append(association)
            self.release = helm_release(
                name,
                versions.KEDA_CHART,
                namespace=KEDA_NAMESPACE,
                values=helm_values(settings, temporal.revision if temporal else ""),
                opts=self.child(*before),
            )
            self.ready = [self.release, *self._authentications(name, settings)]
            if settings.scalers:
                self._restart_weekly(f"{name}-restart")
        self.register_outputs({})

    def _authentications(self, prefix: str, settings: KedaSettings) -> list[pulumi.Resource]:
        """For the triggers that we wire."""
        specs: dict[tuple[str, str], tuple[dict[str, Any], list[pulumi.Resource]]] = {
            (home, AWS_AUTHENTICATION): ({"podIdentity": {"provider": "aws"}}, [])
            for home, _ in settings.queues
        }
        for each in sorted({account for _, account in settings.temporal_accounts()}):
            account = k8s.core.v1.ServiceAccount(
                f"{prefix}-{each.namespace}/{each.name}",
                metadata={"name": each.name, "namespace": each.namespace},
                automount_service_account_token=False,
                opts=self.child(),
            )
            token = {"parameter": "apiKey", "serviceAccountName": each.name}
            specs[each.namespace, each.name] = {"boundServiceAccountToken": [token]}, [account]
        return [
            k8s.apiextensions.CustomResource(
                f"{prefix}-{home}/{name}",
                api_version="keda.sh/v1alpha1",
                kind="TriggerAuthentication",
                metadata={"name": name, "namespace": home},
                spec=spec,
                opts=self.child(self.release, *after),
            )
            for (home, name), (spec, after) in sorted(specs.items())
        ]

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
