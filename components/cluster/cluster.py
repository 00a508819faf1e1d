"""The cluster component."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import pulumi
import pulumi_aws as aws
import pulumi_eks as eks
import pulumi_kubernetes as k8s

from ..common import iam
from ..common.problems import Problem, Refusal
from ..common.workload import Account
from .access import Entries, Grant, Grantee
from .access_settings import CLUSTER_ADMIN, GroupRole
from .addons import addon
from .base import AnyCluster
from .control_plane import control_plane, endpoint_security_group
from .kubeconfig import kubeconfig
from .nodes import node_group, node_role
from .settings import STORAGE_CLASS as STORAGE_CLASS  # Released under this module.
from .settings import AddonName, ClusterSettings


class Cluster(AnyCluster):
    """An EKS cluster with nodes, add-ons and access entries."""

    control_plane: eks.Cluster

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
        if settings.existing:
            message = "is for a stack file. In Python, ClusterAccess grants access to a cluster that exists."
            raise Refusal([Problem("existing", settings.existing.name, message)])
        if problems := list(settings.conflicts(account)):
            raise Refusal(problems)
        super().__init__(
            "eks-platform:cluster:Cluster",
            name,
            settings,
            account,
            reserved_namespaces,
            before_objects,
            None,
            opts,
        )
        self._deletion_protection = deletion_protection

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
        self.name = created.apply(lambda cluster: cluster.name)
        self.endpoint = created.apply(lambda cluster: cluster.endpoint)
        self.oidc_issuer = created.apply(lambda cluster: cluster.identities[0].oidcs[0].issuer)
        self.node_security_groups = self.node_security_group_id = created.apply(
            lambda cluster: cluster.vpc_config.cluster_security_group_id
        )
        authority = created.apply(lambda cluster: cluster.certificate_authority.data)
        self.kubeconfig = pulumi.Output.all(self.endpoint, authority).apply(
            lambda known: json.dumps(kubeconfig(self.cluster_name, account.region, *known))
        )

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
        self._running = [*self.node_groups, dns, *egress, *endpoint_rules]

        self._entries = Entries(name, self, self.name, account)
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
