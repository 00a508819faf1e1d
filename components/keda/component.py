"""KEDA itself, and the rules for every trigger in the cluster."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from eks_platform_core.status_checks import as_output

from .. import versions
from ..base.aws.account import Account
from ..base.aws.iam import pod_identity
from ..base.helm.release import helm_release
from ..base.kubernetes import objects
from ..base.kubernetes.admission import enforce
from ..base.problems import NOT_SHOWN, Problem, Refusal
from ..base.resources.component import KubernetesComponent, KubernetesTarget
from ..temporal.connection import Connections
from .admission import temporal_policies, trigger_policy
from .built_in import AWS_AUTHENTICATION
from .isolation import isolate, isolate_operator, labels
from .pods import kubectl_pod
from .scaler_settings import KEDA_NAMESPACE, OPERATOR
from .settings import KedaSettings
from .status_checks import CHECKS
from .values import CA_CONFIG_MAP, helm_values


class Keda(KubernetesComponent):
    """The chart and the admission policy. The served namespaces must exist first.

    Its Temporal triggers need `temporal`. Its SQS triggers need `account` and `cluster_name`, and their role
    is associated once `cluster` exists.
    """

    release: k8s.helm.v3.Release
    """This is unset with `install=False`."""
    operator: pulumi.Resource
    """The release, or with `install=False` the admission policy."""
    authentications: dict[str, list[pulumi.Resource]]
    """The TriggerAuthentications of the triggers that the platform wires, by namespace."""
    ready: list[pulumi.Resource]
    """KEDA's custom resources depend on these: `operator` and all the `authentications`."""
    role_arn: pulumi.Output[str] | None = None
    """The operator's role, if it reads SQS queues."""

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
            fix = "is required by these triggers. Pass it."
            raise Refusal(Problem(key, NOT_SHOWN, fix) for key in missing)
        super().__init__("eks-platform:keda:Keda", name, target, opts)
        # Before the chart, so that KEDA never runs without it.
        policy = trigger_policy(settings.namespaces, settings.scaler_addresses, everywhere=settings.install)
        self.operator, self.authentications = enforce(self, f"{name}-triggers", policy), {}
        if settings.install:
            keda_namespace = objects.namespace(name, KEDA_NAMESPACE, "restricted", self.child())
            isolation = isolate_operator(self, f"{name}-operator", settings.values, keda_namespace)
            before = [keda_namespace, self.operator, isolation]
            if temporal and "temporal" in required:
                for key, policy in temporal_policies().items():
                    before.append(enforce(self, f"{name}-temporal-{key}", policy))
                before.append(temporal.give(KEDA_NAMESPACE, CA_CONFIG_MAP, self.target.after(keda_namespace)))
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
            self.operator = self.release = helm_release(
                name,
                versions.KEDA_CHART,
                namespace=KEDA_NAMESPACE,
                values=helm_values(settings, temporal.revision if temporal else ""),
                opts=self.child(*before),
            )
            self._add_authentications(name, settings)
            if settings.scalers:
                self._restart_weekly(f"{name}-restart")
        self.ready = [self.operator, *(each for made in self.authentications.values() for each in made)]
        self.register_outputs(as_output(CHECKS))

    def _add_authentications(self, prefix: str, settings: KedaSettings) -> None:
        specs: dict[tuple[str, str], tuple[dict[str, Any], list[pulumi.Resource]]] = {}
        for namespace, _ in settings.queues:
            specs[namespace, AWS_AUTHENTICATION] = {"podIdentity": {"provider": "aws"}}, []
        for namespace, name in sorted({(a.namespace, a.name) for _, a in settings.temporal_accounts()}):
            account = k8s.core.v1.ServiceAccount(
                f"{prefix}-{namespace}/{name}",
                metadata={"name": name, "namespace": namespace},
                automount_service_account_token=False,
                opts=self.target.for_team(namespace).options(self),
            )
            token = {"parameter": "apiKey", "serviceAccountName": name}
            specs[namespace, name] = {"boundServiceAccountToken": [token]}, [account]
        for (namespace, name), (spec, after) in sorted(specs.items()):
            authentication = k8s.apiextensions.CustomResource(
                f"{prefix}-{namespace}/{name}",
                api_version="keda.sh/v1alpha1",
                kind="TriggerAuthentication",
                metadata={"name": name, "namespace": namespace},
                spec=spec,
                opts=self.target.for_team(namespace).options(self, self.release, *after),
            )
            self.authentications.setdefault(namespace, []).append(authentication)

    def _restart_weekly(self, name: str) -> None:
        """A push stream reconnects with the certificate that it started with, until the operator restarts.

        Certificates are renewed 30 days before they expire, so four restarts fall in between.
        """
        metadata: Any = {"name": name, "namespace": KEDA_NAMESPACE}
        account = k8s.core.v1.ServiceAccount(
            name, metadata=metadata, automount_service_account_token=False, opts=self.child(self.release)
        )
        rule = {
            "api_groups": ["apps"],
            "resources": ["deployments"],
            "resource_names": [OPERATOR],
            "verbs": ["get", "patch"],
        }
        binding = objects.bound_role(
            name,
            metadata,
            rule,
            account=account,
            account_namespace=KEDA_NAMESPACE,
            opts=self.child(self.release),
        )
        pod = kubectl_pod(
            name, "rollout", "restart", f"deployment/{OPERATOR}", f"--namespace={KEDA_NAMESPACE}"
        )
        pod_labels = labels(name, "restart")
        isolation = isolate(self, name, KEDA_NAMESPACE, pod_labels, self.release)
        spec: Any = {
            "schedule": "0 3 * * 2",
            "timeZone": "Etc/UTC",
            "concurrencyPolicy": "Replace",
            "jobTemplate": {"spec": {"template": {"metadata": {"labels": pod_labels}, "spec": pod}}},
        }
        k8s.batch.v1.CronJob(name, metadata=metadata, spec=spec, opts=self.child(binding, isolation))
