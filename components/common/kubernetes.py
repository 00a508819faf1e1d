"""The base of components that register Kubernetes objects, and the objects they all need."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pulumi
import pulumi_kubernetes as k8s

from eks_platform_core.namespaces import ENFORCE
from eks_platform_core.wire import RELEASE

from ..versions import Chart
from .component import Component

PodSecurity = Literal["privileged", "baseline", "restricted"]
PROTECTION = "eks-platform/deletion-protection"
"""An annotation that repeats Pulumi's `protect`, which the change guard cannot read from the state."""
SAFE_TO_EVICT_VOLUMES = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
"""The autoscaler removes no node that has a pod with an emptyDir, unless this annotation lists it."""


@dataclass(frozen=True)
class KubernetesTarget:
    """A cluster to register objects in, and what must be there before them and outlive them.

    This is an argument and not a resource option, because `provider` or `depends_on` on a component
    would hold back its AWS children too. With no provider, the component's options decide.
    """

    provider: pulumi.ProviderResource | None = None
    ready: Sequence[pulumi.Resource] = ()

    def after(self, *resources: pulumi.Resource) -> KubernetesTarget:
        return KubernetesTarget(self.provider, (*self.ready, *resources))

    def options(
        self, parent: pulumi.Resource, *after: pulumi.Resource, **more: Any
    ) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions(
            parent=parent, provider=self.provider, depends_on=[*self.ready, *after], **more
        )


class KubernetesComponent(Component):
    def __init__(
        self, type_: str, name: str, target: KubernetesTarget | None, opts: pulumi.ResourceOptions | None
    ) -> None:
        super().__init__(type_, name, None, opts)
        self.target = target or KubernetesTarget()

    def child(self, *after: pulumi.Resource, **options: Any) -> pulumi.ResourceOptions:
        """Options for a Kubernetes child that comes after the target is ready, and after `after`."""
        return self.target.options(self, *after, **options)


def namespace(
    resource_name: str, name: str, pod_security: PodSecurity, opts: pulumi.ResourceOptions
) -> k8s.core.v1.Namespace:
    labels = {ENFORCE: pod_security}
    return k8s.core.v1.Namespace(resource_name, metadata={"name": name, "labels": labels}, opts=opts)


def data_namespace(
    resource_name: str, name: str, labels: Mapping[str, str], protect: bool, opts: pulumi.ResourceOptions
) -> k8s.core.v1.Namespace:
    """A namespace whose deletion loses data."""
    return k8s.core.v1.Namespace(
        resource_name,
        metadata={"name": name, "labels": labels, "annotations": {PROTECTION: str(protect).lower()}},
        # None and not False, so that `protect` on the component is still inherited.
        opts=opts.merge(pulumi.ResourceOptions(protect=protect or None)),
    )


def without_nulls(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Pulumi sends a None as null. A custom resource with one is created, and fails every later run."""
    return {key: value for key, value in fields.items() if value is not None}


def helm_release(
    resource_name: str,
    chart: Chart,
    *,
    namespace: str,
    values: Mapping[str, Any],
    opts: pulumi.ResourceOptions,
    wait_for_jobs: bool = False,
    extra_seconds: int = 0,
) -> k8s.helm.v3.Release:
    return k8s.helm.v3.Release(
        resource_name,
        # A fixed name, because charts put it into the labels that selectors match.
        name=chart.name,
        chart=chart.name,
        version=chart.version,
        repository_opts={"repo": chart.repository},
        namespace=namespace,
        values=values,
        wait_for_jobs=wait_for_jobs,
        # Helm's own 300 s is too short for new nodes that pull images and attach volumes.
        timeout=900 + extra_seconds,
        max_history=10,
        opts=opts,
    )


def chart_of(type_: str, props: Mapping[str, Any]) -> str | None:
    """The chart's name, if these are the arguments of a `helm_release`."""
    is_ours = (
        type_ == RELEASE and isinstance(props.get("values"), dict) and isinstance(props.get("name"), str)
    )
    return props["name"] if is_ours else None


def restricted_pod(user: int) -> dict[str, Any]:
    """A pod security context that meets the `restricted` Pod Security Standard."""
    return {
        "runAsNonRoot": True,
        "runAsUser": user,
        "runAsGroup": user,
        "fsGroup": user,
        "seccompProfile": {"type": "RuntimeDefault"},
    }


def restricted_container() -> dict[str, Any]:
    return {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }


def literal(text: str) -> str:
    """Keep Kubernetes from expanding $(NAME) in a container's env value, command or argument."""
    return text.replace("$", "$$")
