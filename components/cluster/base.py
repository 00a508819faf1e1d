"""The base class of the clusters that a stack creates or looks up."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import pulumi
import pulumi_aws as aws
import pulumi_kubernetes as k8s

from eks_platform_core.aws import identity
from eks_platform_core.keys import nearest
from eks_platform_core.namespaces import ENFORCE, addon_namespaces

from ..base.aws.account import Account
from ..base.kubernetes.namespaces import is_kubernetes_namespace
from ..base.messages import send
from ..base.problems import ConfigWarning, Problem, Refusal
from ..base.resources.component import KubernetesTarget
from ..base.settings.fields import DnsLabel, checked
from ..fence.component import Fence
from ..fence.scope import FenceScope, PodSecurityLevels, Tenancy, namespaces_to_label, unfenced_part
from ..load_balancer.service import READINESS_GATE
from .access.grants import AccessComponent
from .access.rbac import bind_group
from .report import describe
from .settings.access import AccessEntry, GroupRole
from .settings.cluster import ClusterSettings


class AnyCluster(AccessComponent):
    """Makes no Kubernetes object until `target`, `storage`, `namespace` or a grant with RBAC is used."""

    cluster_name: str
    name: pulumi.Output[str]
    """Using this waits for the cluster. `cluster_name` is the same text, and does not."""
    control_plane: pulumi.Resource
    """Depend on this to wait for the cluster but not for its nodes."""
    endpoint: pulumi.Output[str]
    oidc_issuer: pulumi.Output[str]
    kubeconfig: pulumi.Output[str]
    node_security_group_id: pulumi.Output[str]
    node_security_groups: pulumi.Output[str] | Sequence[str]
    """The groups that together cover every node, as `Database` takes them."""

    def __init__(
        self,
        type_: str,
        name: str,
        settings: ClusterSettings,
        account: Account,
        reserved_namespaces: Collection[str],
        before_objects: Callable[[], None],
        aws_only: bool,
        tenancy: Tenancy,
        inputs: pulumi.Inputs | None,
        opts: pulumi.ResourceOptions | None,
    ) -> None:
        super().__init__(type_, name, inputs, opts)
        self._prefix, self._settings, self._account = name, settings, account
        self._reserved_namespaces = {*reserved_namespaces, *addon_namespaces(settings.addons)}
        self._before_objects, self._aws_only, self._tenancy = before_objects, aws_only, tenancy
        self._fences: list[Fence] = []
        self._namespaces: dict[str, list[pulumi.Resource]] = {}
        self._ready: list[pulumi.Resource] = []
        self._groups = {}
        self.cluster_name = settings.name_in(pulumi.get_project(), pulumi.get_stack())
        send(describe(settings, self.cluster_name, account))
        self.storage_class = settings.storage_class
        self.node_groups: list[aws.eks.NodeGroup] = []
        self.addons: dict[str, aws.eks.Addon] = {}

    @property
    def grants(self) -> Mapping[str, AccessEntry]:
        """The grants made so far, by the name of the entry's resource."""
        return {f"{self._prefix}-{name}": grant.settings for name, grant in self._entries.grants.items()}

    @property
    def levels(self) -> PodSecurityLevels:
        needed = {namespace for fence in self._fences for namespace in fence.scope.need_a_level}
        return PodSecurityLevels(needed, set(self._namespaces))

    @property
    def allows_load_balancers(self) -> bool:
        opened = (openings for fence in self._fences for openings in fence.scope.opened.values())
        return any(opening.startswith("loadBalancers ") for openings in opened for opening in openings)

    @functools.cached_property
    def storage(self) -> list[pulumi.Resource]:
        """Depend on these to use `storage_class`."""
        return []

    @functools.cached_property
    def target(self) -> KubernetesTarget:
        """Where Kubernetes objects go. They wait for the admins' access, the nodes and the egress route."""
        if self._aws_only:
            message = (
                "leaves out all that calls the Kubernetes API, and your code asks for the cluster's "
                "provider. Put that code under `if not platform.settings.aws_only:`."
            )
            raise Refusal([Problem(("eks-platform:awsOnly",), True, message)], "The program")
        self._before_objects()
        admins = self._entries.admins
        deployer = self._entries.grants.get(identity(self._settings.deployer_role_arn or ""))
        provider = k8s.Provider(
            self._prefix,
            kubeconfig=self._provider_kubeconfig(),
            # With this, no edit of the kubeconfig replaces the provider, and every object with it.
            cluster_identifier=f"{self._account.id}/{self._account.region}/{self.cluster_name}",
            opts=pulumi.ResourceOptions(parent=self, depends_on=[*admins, *self._ready]),
        )
        ready = [*(deployer.resources if deployer else admins), *self._ready]
        return KubernetesTarget(provider, ready, self.node_groups, self._namespaces)

    def namespace(self, name: str) -> list[pulumi.Resource]:
        """Makes sure that an application namespace exists, and returns what to depend on."""
        name = checked("namespace", name, DnsLabel)
        if name in self._reserved_namespaces:
            raise Refusal([Problem("namespace", name, "belongs to the platform. Name one for applications.")])
        return (
            self._namespaces.get(name, []) if is_kubernetes_namespace(name) else self._label_namespace(name)
        )

    def _label_namespace(self, name: str) -> list[pulumi.Resource]:
        if not (name in self._namespaces or self._aws_only):
            level = self._settings.pod_security.get(name, "baseline")
            labels = {ENFORCE: level, **(READINESS_GATE if name in self._tenancy.hosts else {})}
            # A patch adopts a namespace that exists, and never deletes what a team has put in it.
            self._namespaces[name] = [
                k8s.core.v1.NamespacePatch(
                    f"{self._prefix}-{name}",
                    metadata={"name": name, "labels": labels},
                    opts=self.target.for_team(name).options(self),
                )
            ]
        return self._namespaces.get(name, [])

    def unused_settings(self) -> Iterator[Problem]:
        made = [name for name, resources in self._namespaces.items() if resources]
        for name, level in sorted(self._settings.pod_security.items()):
            if name in self._reserved_namespaces:
                message = "has no effect on the platform's own. Remove it."
                yield ConfigWarning(("podSecurity", name), level, message)
            elif name not in made:
                meant = nearest(name, made)
                fix = f"Did you mean {meant}?" if meant else "Add it to the namespaces section."
                message = f"has no effect, as this stack does not make that namespace. {fix}"
                yield ConfigWarning(("podSecurity", name), level, message)
        for addon_name, pin in sorted(self._settings.addon_versions.items()):
            if addon_name not in self.addons:
                message = "has no effect, as nothing needs that add-on. Remove it."
                yield ConfigWarning(("addonVersions", addon_name), pin, message)

    @property
    def namespaces(self) -> list[pulumi.Resource]:
        """The resources of the application namespaces requested so far."""
        return [resource for patches in self._namespaces.values() for resource in patches]

    def _provider_kubeconfig(self) -> pulumi.Output[str]:
        return self.kubeconfig

    def _add_fence(self, suffix: str, owner: str, scope: FenceScope) -> None:
        """Fences the part of `scope` that has no fence yet."""
        earlier = [fence.scope for fence in self._fences]
        if self._aws_only or not (scope := unfenced_part(scope, earlier)):
            return
        names = namespaces_to_label(
            scope.need_a_level, self._settings.pod_security, self._reserved_namespaces
        )
        labels = [patch for name in sorted(names) for patch in self._label_namespace(name)]
        self._fences.append(
            Fence(
                self._prefix,
                suffix,
                scope,
                owner=owner,
                elsewhere={namespace for fenced in earlier for namespace in fenced.opened},
                tenancy=self._tenancy,
                deployer=self._settings.deployer_role_arn,
                reserved=self._reserved_namespaces,
                target=self.target.for_team(None).after(*labels),
                parent=self,
            )
        )

    @property
    def _fence_bindings(self) -> list[pulumi.Resource]:
        return [binding for fence in self._fences for binding in fence.bindings]

    def _bind(self, group: str, role: GroupRole, namespace: str | None) -> None:
        if self._aws_only:
            return
        patches = self.namespace(namespace) if namespace else []
        bindings = self._fence_bindings if role.writes else []
        opts = self.target.for_team(None).options(self, *patches, *bindings)
        bind_group(self._prefix, "group", group, role.rules, namespace, opts)
