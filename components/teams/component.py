"""The objects in a team's namespace."""

from collections.abc import Sequence
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from ..base.messages import send
from ..base.resources.component import KubernetesComponent, KubernetesTarget
from ..keda.scaler_settings import ISOLATED_COMPONENTS
from .accounts import create_accounts
from .report import describe
from .settings import IngressFrom, TeamSettings

OBJECT_NAME = "eks-platform"


class TeamNamespace(KubernetesComponent):
    """The quota, the NetworkPolicy and the accounts of the namespace `name`, which `target` must wait for."""

    role_arns: dict[str, pulumi.Output[str]]
    """The Pod Identity roles, by ServiceAccount."""

    def __init__(
        self,
        name: str,
        settings: TeamSettings,
        *,
        cluster_name: str,
        cluster: Sequence[pulumi.Resource],
        load_balancer_ranges: Sequence[str],
        target: KubernetesTarget,
    ) -> None:
        super().__init__("eks-platform:teams:Team", name, target, None)
        send(describe(name, settings))
        metadata: Any = {"name": OBJECT_NAME, "namespace": name}
        spec = _ingress_spec(settings.ingress_from, load_balancer_ranges)
        allow_policy = k8s.networking.v1.NetworkPolicy(name, metadata=metadata, spec=spec, opts=self.child())
        # The policy above skips pods with certain labels, which any pod can take.
        k8s.networking.v1.NetworkPolicy(
            f"{name}_default-deny",
            metadata={"name": f"{OBJECT_NAME}-default-deny", "namespace": name},
            spec={"pod_selector": {}, "policy_types": ["Ingress"]},
            opts=self.child(allow_policy),
        )
        if quota := settings.quota:
            requests = {"cpu": quota.default_cpu, "memory": quota.default_memory}
            limits: Any = {"limits": [{"type": "Container", "defaultRequest": requests}]}
            defaults = k8s.core.v1.LimitRange(name, metadata=metadata, spec=limits, opts=self.child())
            bounds = {"requests.cpu": quota.cpu, "requests.memory": quota.memory, "pods": quota.pods}
            hard = {key: str(value) for key, value in bounds.items() if value is not None}
            k8s.core.v1.ResourceQuota(name, metadata=metadata, spec={"hard": hard}, opts=self.child(defaults))

        self.role_arns = create_accounts(
            self, name, settings.service_accounts, cluster_name=cluster_name, cluster=cluster
        )
        self.register_outputs({"roleArns": self.role_arns})


def _ingress_spec(sources: IngressFrom, load_balancer_ranges: Sequence[str]) -> Any:
    peers: list[dict[str, Any]] = [{"podSelector": {}}]
    peers += [
        {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}
        for name in sorted(set(sources.namespaces))
    ]
    peers += [{"ipBlock": {"cidr": cidr}} for cidr in sorted({*sources.cidrs, *load_balancer_ranges})]
    # Policies add up, so this one must skip the pods that have a stricter one.
    others = {"key": "app.kubernetes.io/component", "operator": "NotIn", "values": list(ISOLATED_COMPONENTS)}
    return {
        "podSelector": {"matchExpressions": [others]},
        "policyTypes": ["Ingress"],
        "ingress": [{"from": peers}],
    }
