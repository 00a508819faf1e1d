"""Builds what a stack file describes."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import pulumi

from .cluster.cluster import STORAGE_CLASS, Cluster
from .common.cert_manager import CertManager
from .common.site import Site
from .consul.install import install as install_consul
from .keda.install import install as install_keda
from .load_balancer.controller import LoadBalancerController
from .network.network import Network
from .stack import Stack
from .tailscale.install import install as install_tailscale
from .temporal.install import install as install_temporal


def build_platform(stack: Stack, zones: Sequence[str] | None = None) -> dict[str, Any]:
    """Register everything, and return the stack's outputs."""
    settings = stack.settings
    cluster_name = settings.cluster.name_in(pulumi.get_project(), pulumi.get_stack())
    network = Network(
        "network",
        settings.network,
        account=stack.account,
        cluster_name=cluster_name,
        zones=zones,
        deletion_protection=settings.deletion_protection,
    )
    cluster = Cluster(
        "cluster",
        settings.cluster,
        account=stack.account,
        vpc_id=network.vpc_id,
        private_subnet_ids=network.private_subnet_ids,
        egress=network.egress,
        deletion_protection=settings.deletion_protection,
    )
    outputs = {
        "clusterName": cluster_name,
        "clusterEndpoint": cluster.endpoint,
        "kubeconfig": cluster.kubeconfig,
        "vpcId": network.vpc_id,
        "access": cluster.access,
    }
    if not settings.workloads:
        return outputs

    site = _site(stack, network, cluster)
    if settings.tailscale:
        tags = sorted({tag for needs in settings.needs.values() for tag in needs.tailnet_tags})
        tailscale = install_tailscale(settings.tailscale, site, tags)
        outputs["tailscale"] = tailscale.outputs
        site = dataclasses.replace(site, tailscale=tailscale.ready)
    if settings.temporal:
        outputs["temporal"] = install_temporal(settings.temporal, site)
    if settings.consul:
        outputs["consul"] = install_consul(settings.consul, site)
    if settings.keda:
        outputs["keda"] = install_keda(settings.keda, site)
    return outputs


def _site(stack: Stack, network: Network, cluster: Cluster) -> Site:
    """Installs the helpers that some workload needs, and no others."""
    settings, needs = stack.settings, stack.settings.needs.values()
    cert_manager, controller = [], []
    if any(need.cert_manager for need in needs):
        cert_manager.append(
            CertManager("cert-manager", values=settings.cert_manager.values, target=cluster.target)
        )
    if settings.uses_load_balancers:
        controller.append(
            LoadBalancerController(
                "load-balancer-controller",
                account=stack.account,
                cluster_name=cluster.cluster_name,
                vpc_id=network.vpc_id,
                values=settings.load_balancer_controller.values,
                target=cluster.target,
            )
        )
    namespaces = sorted({name for need in needs for name in need.namespaces})
    return Site(
        account=stack.account,
        cluster_name=cluster.cluster_name,
        cluster=cluster.control_plane,
        oidc_issuer=cluster.oidc_issuer,
        vpc_id=network.vpc_id,
        private_subnet_ids=network.private_subnet_ids,
        public_subnet_ids=network.public_subnet_ids,
        node_security_group_id=cluster.node_security_group_id,
        deletion_protection=settings.deletion_protection,
        secrets={key: pulumi.Output.secret(value) for key, value in stack.secrets.items()},
        target=cluster.target,
        storage_class=STORAGE_CLASS,
        storage=cluster.storage if any(need.storage for need in needs) else (),
        cert_manager=cert_manager,
        load_balancer_controller=controller,
        namespaces=[resource for name in namespaces for resource in cluster.namespace(name)],
    )
