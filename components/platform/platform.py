"""Builds what a stack file describes, and hands it to the user's code."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pulumi
from pydantic.alias_generators import to_camel

from ..base.checks.deployed import Deployed
from ..base.messages import send
from ..base.problems import NOT_SHOWN, ConfigWarning, Problem, raise_or_warn
from ..base.resources.component import KubernetesTarget, from_stack_file
from ..base.resources.transforms import ResourceTransform, transform_our_resources
from ..base.system.install import Heartbeat, InstallContext
from ..cert_manager.component import CertManager
from ..cluster.base import AnyCluster
from ..cluster.component import Cluster
from ..cluster.settings.addons import CERT_MANAGER
from ..consul.component import Consul
from ..keda.component import Keda
from ..load_balancer.component import LoadBalancerController
from ..network.component import Network
from ..tailscale.component import Tailscale
from ..teams.component import TeamNamespace
from ..temporal.component import Temporal
from ..web.component import Web
from .alarms import create_alarms
from .backups import create_backups
from .company.rules import CompanyRules
from .eviction import annotate_for_eviction
from .existing.component import ExistingCluster
from .loading.stack import Stack
from .preflight.preflight import PreflightResult
from .settings.cross_section_fence import tenancy
from .settings.stack_file import PlatformSettings
from .systems import SYSTEMS, installer, with_heartbeats
from .webs import Subnets, web_subnets


def _transforms(settings: PlatformSettings) -> Iterator[ResourceTransform]:
    if settings.tags or settings.permissions_boundary_arn or settings.mirror:
        yield CompanyRules(settings.tags, settings.permissions_boundary_arn, settings.mirror)
    if settings.cluster.autoscaler:
        yield annotate_for_eviction


class Platform:
    """The result of `build`. It is not a Pulumi component, so it appears in no URN."""

    # Every system is an attribute: its component, or None. These lines give their types.
    tailscale: Tailscale | None
    temporal: Temporal | None
    consul: Consul | None
    keda: Keda | None

    def __init__(self, stack: Stack, preflight: PreflightResult) -> None:
        existing = preflight.existing
        settings = existing.settings if existing else stack.settings
        self.settings, self.account = settings, stack.account
        self._checks = preflight.deferred
        self._cert_manager: CertManager | None = None
        self._controller: LoadBalancerController | None = None
        self._heartbeats: dict[str, Heartbeat] = {}
        self.namespaces: dict[str, TeamNamespace] = {}
        self.webs: dict[str, Web] = {}
        transform_our_resources([*_transforms(settings)])
        self.network = Network(
            "network",
            settings.network,
            account=stack.account,
            cluster_name=settings.cluster.name_in(pulumi.get_project(), pulumi.get_stack()),
            zones=preflight.zones,
            deletion_protection=settings.deletion_protection,
            load_balancer_subnets=any(not web.is_public for web in settings.webs.values()),
        )
        self.cluster: AnyCluster = (
            ExistingCluster("cluster", existing, before_objects=self._checks.check_kubernetes_access)
            if existing
            else Cluster(
                "cluster",
                settings.cluster,
                account=stack.account,
                vpc_id=self.network.vpc_id,
                private_subnet_ids=self.network.private_subnet_ids,
                egress=self.network.egress,
                deletion_protection=settings.deletion_protection,
                reserved_namespaces=settings.reserved_namespaces,
                before_objects=self._checks.check_kubernetes_access,
                aws_only=settings.aws_only,
                subnet_zones=preflight.subnet_zones,
                tags=settings.tags,
                running=preflight.deployed_values,
                cert_manager=self._cert_manager_for_an_addon,
                tenancy=tenancy(settings),
            )
        )
        self._outputs: dict[str, Any] = {
            "clusterName": self.cluster.cluster_name,
            "clusterEndpoint": self.cluster.endpoint,
            "kubeconfig": self.cluster.kubeconfig,
            "vpcId": self.network.vpc_id,
        }
        for key in SYSTEMS:
            setattr(self, key, None)
        with from_stack_file():
            for name in () if settings.aws_only else sorted(settings.namespaces):
                self._add_team(name, preflight.range_of)
            if (settings.systems or settings.uses_load_balancers) and not settings.aws_only:
                self._install(self._install_context(stack, preflight.deployed))
            backups = create_backups(
                settings, self.account, preflight.deployed, self._outputs, self.temporal, self.consul
            )
            copies = backups.copies if backups else ()
            self.alarms = create_alarms(
                settings, self.account, self.network, self._outputs, self._heartbeats, copies
            )
        if backups:
            self._outputs["backups"] = backups.outputs
        if self.alarms:
            self._outputs["alarms"] = self.alarms.outputs
        self._checks.check_replaced(*self.cluster.node_groups, *self.cluster.addons.values())
        self._checks.check_new_objects()

    @property
    def outputs(self) -> dict[str, Any]:
        """The stack's outputs, with the grants made so far. Add your own, and return it from `main`."""
        self._outputs["access"] = self.cluster.access
        # Checked this late because the user's code may have put a setting to use.
        raise_or_warn(() if self.settings.aws_only else self._unused_settings())
        self._checks.check_grants(self.cluster.grants, self.cluster.levels)
        self._checks.check_new_objects()
        return self._outputs

    def options(
        self, *after: pulumi.Resource | Sequence[pulumi.Resource], **more: Any
    ) -> pulumi.ResourceOptions:
        """Returns options for your own Kubernetes object or chart, with the cluster's provider.

        The object waits for all that ours wait for, for the application namespaces made so far with their
        load balancers, and for `after`. `more` are further arguments of `pulumi.ResourceOptions`.
        """
        target = self.cluster.target.after(
            *self.cluster.namespaces, *self.namespaces.values(), *self.webs.values()
        )
        for item in after:
            target = target.after(*item) if isinstance(item, Sequence) else target.after(item)
        defaults = pulumi.ResourceOptions(provider=target.provider, depends_on=list(target.ready))
        return pulumi.ResourceOptions.merge(defaults, pulumi.ResourceOptions(**more))

    def cert_manager(self) -> CertManager:
        """Installs the chart once, unless you run your own. Pass the result to `options`."""
        return self._cert_manager_on(self.cluster.target)

    def load_balancer_controller(self) -> LoadBalancerController:
        """Installs the chart once, unless you run your own. Pass the result to `options`."""
        if self._controller is None:
            self._checks.check_load_balancer_controller()
            section = self.settings.load_balancer_controller
            self._controller = LoadBalancerController(
                "load-balancer-controller",
                account=self.account,
                cluster_name=self.cluster.cluster_name,
                vpc_id=self.network.vpc_id,
                values=section.values,
                install=section.install,
                web_acl_arns=self.settings.web_acl_arns,
                cluster=[self.cluster.control_plane],
                target=self.cluster.target,
            )
        return self._controller

    def _cert_manager_on(self, target: KubernetesTarget) -> CertManager:
        if self._cert_manager is None:
            section = self.settings.cert_manager
            install = section.install and CERT_MANAGER not in self.settings.cluster.addons
            self._checks.check_cert_manager()
            self._cert_manager = CertManager(
                "cert-manager", values=section.values, install=install, target=target
            )
        return self._cert_manager

    def _cert_manager_for_an_addon(self, cluster: Cluster) -> list[pulumi.Resource]:
        settings = self.settings
        if not (settings.uses_kubernetes and settings.uses_cert_manager and settings.cert_manager.install):
            return []
        with from_stack_file():
            return [self._cert_manager_on(cluster.target)]

    def _unused_settings(self) -> Iterator[Problem]:
        yield from (warning.under("cluster") for warning in self.cluster.unused_settings())
        if self.cluster.allows_load_balancers and self._controller is None:
            message = (
                "is not installed, though your code allows load balancers. Call load_balancer_controller()."
            )
            yield ConfigWarning("loadBalancerController", NOT_SHOWN, message)
        for key, section, installed in (
            ("certManager", self.settings.cert_manager, self._cert_manager),
            ("loadBalancerController", self.settings.load_balancer_controller, self._controller),
        ):
            if section.install and section.values and installed is None:
                message = "has no effect, as nothing needs that chart. Remove it."
                yield ConfigWarning((key, "values"), NOT_SHOWN, message)

    def _add_team(self, name: str, range_of: Mapping[str, str]) -> None:
        settings = self.settings.namespaces[name]
        self.cluster.namespace(name)  # First, so that the target names it.
        target = self.cluster.target.for_team(name)
        web = settings.web
        subnets = web_subnets(web, self.settings.network, self.network, range_of) if web else Subnets((), ())
        self.namespaces[name] = team = TeamNamespace(
            name,
            settings,
            cluster_name=self.cluster.cluster_name,
            cluster=[self.cluster.control_plane],
            load_balancer_ranges=subnets.ranges,
            target=target,
        )
        outputs: dict[str, Any] = {"roleArns": team.role_arns}
        if web:
            controller = self.load_balancer_controller()
            self.webs[name] = Web(name, web, subnet_ids=subnets.ids, controller=controller, target=target)
            outputs["web"] = self.webs[name].outputs
        self._outputs.setdefault("namespaces", {})[name] = outputs

    def _install(self, context: InstallContext) -> None:
        for key, section in self.settings.systems.items():
            component, self._outputs[to_camel(key)], heartbeat = installer(key).install(section, context)
            if heartbeat and key in with_heartbeats(self.settings):
                self._heartbeats[key] = heartbeat
            setattr(self, key, component)
            context.installed.append(component)
            if describe := SYSTEMS[key].describe:
                send(describe(section))

    def _install_context(self, stack: Stack, deployed: Deployed) -> InstallContext:
        network, cluster, needs = self.network, self.cluster, self.settings.needs.values()
        namespaces = sorted({name for need in needs for name in need.namespaces})
        return InstallContext(
            account=self.account,
            deployed=deployed,
            cluster_name=cluster.cluster_name,
            cluster=cluster.control_plane,
            oidc_issuer=cluster.oidc_issuer,
            vpc_id=network.vpc_id,
            private_subnet_ids=network.private_subnet_ids,
            public_subnet_ids=network.public_subnet_ids,
            node_security_group_id=cluster.node_security_groups,
            deletion_protection=self.settings.deletion_protection,
            secrets={key: pulumi.Output.secret(value) for key, value in stack.secrets.items()},
            target=cluster.target,
            storage_class=cluster.storage_class,
            cert_manager_namespace=self.settings.cert_manager.namespace,
            tailnet_tags=sorted({tag for need in needs for tag in need.tailnet_tags}),
            cert_manager=[self.cert_manager()] if self.settings.uses_cert_manager else (),
            load_balancer_controller=[self.load_balancer_controller()]
            if self.settings.uses_load_balancers
            else (),
            storage=cluster.storage if any(need.storage for need in needs) else (),
            namespaces=[resource for name in namespaces for resource in cluster.namespace(name)],
        )
