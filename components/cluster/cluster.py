"""The cluster component."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import pulumi
import pulumi_aws as aws
import pulumi_kubernetes as k8s

from ..common import iam
from ..common.fields import DnsLabel, checked
from ..common.kubernetes import ENFORCE, KubernetesTarget
from ..common.problems import Doubt, Problem, Refusal, nearest
from ..common.workload import Account
from .access import Entries, Grant, Grantee
from .access_settings import CLUSTER_ADMIN, GroupRole
from .addons import addon
from .control_plane import control_plane, endpoint_security_group
from .grants import Granting
from .kubeconfig import kubeconfig
from .nodes import node_group, node_role
from .principals import identity
from .rbac import bind_group
from .settings import AddonName, ClusterSettings

STORAGE_CLASS = "gp3-encrypted"


class Cluster(Granting):
    """An EKS cluster with nodes, add-ons and access entries.

    It registers no Kubernetes object until `target`, `storage`, `namespace` or a grant with RBAC is used.
    """

    def __init__(
        self,
        name: str,
        settings: ClusterSettings,
        *,
        account: Account,
        vpc_id: pulumi.Input[str],
        private_subnet_ids: Sequence[pulumi.Input[str]],
        egress: Sequence[pulumi.Resource] = (),
        deletion_protection: bool = True,
        reserved_namespaces: Collection[str] = (),
        before_objects: Callable[[], None] = lambda: None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`egress` is the route to the internet, which nodes wait for and the control plane does not.

        `namespace` refuses the `reserved_namespaces`. `before_objects` runs when `target` is first used.
        """
        if problems := list(settings.conflicts(account)):
            raise Refusal(problems)
        super().__init__("eks-platform:cluster:Cluster", name, None, opts)
        self._prefix, self._settings, self._account = name, settings, account
        self._deletion_protection = deletion_protection
        self._reserved_namespaces, self._before_objects = reserved_namespaces, before_objects
        self._namespaces: dict[str, list[pulumi.Resource]] = {}
        self.cluster_name = settings.name_in(pulumi.get_project(), pulumi.get_stack())

        endpoint_group, endpoint_rules = endpoint_security_group(name, self, settings.private_access, vpc_id)
        self.control_plane = control_plane(
            name,
            self,
            settings,
            account=account,
            cluster_name=self.cluster_name,
            vpc_id=vpc_id,
            subnet_ids=private_subnet_ids,
            endpoint_group=endpoint_group,
            deletion_protection=deletion_protection,
        )
        created = self.control_plane.eks_cluster
        self.name: pulumi.Output[str] = created.apply(lambda cluster: cluster.name)
        """Whatever uses it waits for the cluster. `cluster_name` is the same text, and waits for nothing."""
        self.endpoint: pulumi.Output[str] = created.apply(lambda cluster: cluster.endpoint)
        self.oidc_issuer: pulumi.Output[str] = created.apply(
            lambda cluster: cluster.identities[0].oidcs[0].issuer
        )
        self.node_security_group_id: pulumi.Output[str] = created.apply(
            lambda cluster: cluster.vpc_config.cluster_security_group_id
        )
        authority = created.apply(lambda cluster: cluster.certificate_authority.data)
        self.kubeconfig = pulumi.Output.all(self.endpoint, authority).apply(
            lambda known: json.dumps(kubeconfig(self.cluster_name, account.region, *known))
        )

        self.addons: dict[AddonName, aws.eks.Addon] = {}
        daemons = [
            self._addon("vpc-cni", configuration={"enableNetworkPolicy": "true"}),
            self._addon("kube-proxy"),
            self._addon("eks-pod-identity-agent"),
        ]
        role, role_grants = node_role(name, self, account)
        self.node_groups = [
            node_group(
                f"{name}-{group_name}",
                self,
                group,
                cluster_name=self.name,
                version=settings.version,
                role=role,
                subnet_ids=private_subnet_ids,
                after=[*daemons, *role_grants, *egress],
            )
            for group_name, group in sorted(settings.node_groups.items())
        ]
        # CoreDNS stays degraded, and its creation times out, until there is a node.
        dns = self._addon("coredns", after=self.node_groups)
        self._running: list[pulumi.Resource] = [*self.node_groups, dns, *egress, *endpoint_rules]

        self._entries, self._groups = Entries(name, self, self.name, account), {}
        self._declare(settings.entries, settings.groups)
        creator = settings.deployer_role_arn if settings.bootstrap_cluster_creator_admin_permissions else None
        self.register_outputs(
            {"clusterName": self.cluster_name, "endpoint": self.endpoint, "creator": creator}
        )

    @property
    def access(self) -> list[dict[str, Any]]:
        """Who can do what."""
        summaries = super().access
        if self._settings.bootstrap_cluster_creator_admin_permissions:
            creator = self._settings.deployer_role_arn or "whoever created the cluster"
            summaries.append(
                {"principalArn": creator, "type": "creator", "policies": {CLUSTER_ADMIN: "cluster"}}
            )
        return summaries

    @functools.cached_property
    def target(self) -> KubernetesTarget:
        """Where Kubernetes objects go. They come after the admins' access, the nodes and the route out."""
        self._before_objects()
        admins = self._entries.admins
        deployer = self._entries.grants.get(identity(self._settings.deployer_role_arn or ""))
        provider = k8s.Provider(
            self._prefix,
            kubeconfig=self.kubeconfig,
            # With this, no edit of the kubeconfig replaces the provider, and every object with it.
            cluster_identifier=f"{self._account.id}/{self._account.region}/{self.cluster_name}",
            opts=pulumi.ResourceOptions(parent=self, depends_on=[*admins, *self._running]),
        )
        return KubernetesTarget(provider, [*(deployer.resources if deployer else admins), *self._running])

    @functools.cached_property
    def storage(self) -> list[pulumi.Resource]:
        """The EBS driver, and the encrypted StorageClass called `STORAGE_CLASS`."""
        _, association = iam.pod_identity(
            f"{self._prefix}-ebs-csi",
            self,
            cluster_name=self.name,
            namespace="kube-system",
            service_account="ebs-csi-controller-sa",
            policy_arns=[self._account.managed_policy("service-role/AmazonEBSCSIDriverPolicy")],
        )
        driver = self._addon("aws-ebs-csi-driver", after=[association, *self._running])
        storage_class = k8s.storage.v1.StorageClass(
            f"{self._prefix}-{STORAGE_CLASS}",
            metadata={"name": STORAGE_CLASS},
            provisioner="ebs.csi.aws.com",
            parameters={"type": "gp3", "encrypted": "true"},
            reclaim_policy="Retain" if self._deletion_protection else "Delete",
            volume_binding_mode="WaitForFirstConsumer",
            allow_volume_expansion=True,
            # The API server holds the policy immutable, which the provider does not know.
            opts=self.target.options(self, replace_on_changes=["reclaimPolicy"], delete_before_replace=True),
        )
        return [driver, storage_class]

    def namespace(self, name: str) -> list[pulumi.Resource]:
        """Make sure that an application namespace exists, and return what to depend on."""
        name = checked("namespace", name, DnsLabel)
        if name in self._reserved_namespaces:
            raise Refusal([Problem("namespace", name, "belongs to the platform. Name one for applications.")])
        if name not in self._namespaces and name != "default" and not name.startswith("kube-"):
            level = self._settings.pod_security.get(name, "baseline")
            # A patch adopts a namespace that exists, and never deletes what a team has put in it.
            self._namespaces[name] = [
                k8s.core.v1.NamespacePatch(
                    f"{self._prefix}-{name}",
                    metadata={"name": name, "labels": {ENFORCE: level}},
                    opts=self.target.options(self),
                )
            ]
        return self._namespaces.get(name, [])

    def unused_settings(self) -> Iterator[Problem]:
        """What has had no effect so far."""
        made = [name for name, resources in self._namespaces.items() if resources]
        for name, level in sorted(self._settings.pod_security.items()):
            if name in self._reserved_namespaces:
                yield Doubt(("podSecurity", name), level, "has no effect on the platform's own. Remove it.")
            elif name not in made:
                meant = nearest(name, made)
                fix = f"Did you mean {meant}?" if meant else "Name it in cluster.groups or keda.namespaces."
                message = f"has no effect, as this stack does not make that namespace. {fix}"
                yield Doubt(("podSecurity", name), level, message)
        for addon_name, pin in sorted(self._settings.addon_versions.items()):
            if addon_name not in self.addons:
                message = "has no effect, as nothing needs that add-on. Remove it."
                yield Doubt(("addonVersions", addon_name), pin, message)

    @property
    def namespaces(self) -> list[pulumi.Resource]:
        """What makes the application namespaces that were asked for so far."""
        return [resource for made in self._namespaces.values() for resource in made]

    def _addon(self, name: AddonName, **more: Any) -> aws.eks.Addon:
        self.addons[name] = addon(self._prefix, self, name, self._settings, cluster_name=self.name, **more)
        return self.addons[name]

    def _grant(
        self, principal: Grantee, name: str | None, roles: Mapping[str, GroupRole], **fields: Any
    ) -> Grant:
        if self._settings.authentication_mode == "CONFIG_MAP":
            message = "ignores access entries. Set API_AND_CONFIG_MAP before granting."
            raise Refusal([Problem("authenticationMode", "CONFIG_MAP", message)])
        return super()._grant(principal, name, roles, **fields)

    def _bind(self, group: str, role: GroupRole, namespace: str | None) -> None:
        opts = self.target.options(self, *(self.namespace(namespace) if namespace else ()))
        bind_group(self._prefix, "group", group, role.rules, namespace, opts)
