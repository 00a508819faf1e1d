"""Looks up an existing cluster, and checks it."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...base.aws.account import Account
from ...base.aws.lookup import LookupFailure
from ...base.checks.deployed import Deployed
from ...base.kubernetes.api_server import ApiServer
from ...base.kubernetes.namespaces import is_kubernetes_namespace
from ...base.problems import THIS_CHANGE, ConfigWarning, Problem, raise_or_warn
from ...cert_manager.settings import CERT_MANAGER_NAMESPACE
from ...cluster.lookups import principal_problems
from ...cluster.settings.existing import ExistingSettings
from ...keda.scaler_settings import KEDA_NAMESPACE, OPERATOR
from ...load_balancer.settings import NAMESPACE as LB_NAMESPACE
from ...load_balancer.settings import POD_LABEL
from ..context import StackContext
from ..loading.stack import Stack
from ..settings.cross_section_secrets import has_secrets
from ..settings.stack_file import PlatformSettings
from ..systems import with_heartbeats
from . import needs
from .adoption import Adoption
from .advisories import advisories
from .api_probe import Controller, KubeApiProbe
from .changes import cluster_record, recreation_problems
from .description import ClusterDescription, look_up
from .nodes import node_problems
from .secrets_store import secrets_store_problems
from .subnets import missing_subnet_problems, network_problems, private_subnets

_CERT_MANAGER = Controller(
    "certManager", CERT_MANAGER_NAMESPACE, "app.kubernetes.io/name=cert-manager", "cert-manager.io"
)
_LB_CONTROLLER = Controller("loadBalancerController", LB_NAMESPACE, POD_LABEL, "elbv2.k8s.aws")
_KEDA = Controller("keda", KEDA_NAMESPACE, f"app={OPERATOR}", "keda.sh")


@dataclass(frozen=True)
class ExistingClusterInfo:
    settings: PlatformSettings
    """The keys that would create a cluster and a network hold the values from AWS."""
    section: ExistingSettings
    account: Account
    cluster: ClusterDescription
    adoption: Adoption
    api: KubeApiProbe

    def problems(self, context: StackContext) -> Iterator[Problem]:
        settings, cluster, section = self.settings, self.cluster, self.section
        yield from advisories(cluster)
        iam_problems = principal_problems(settings.cluster, settings.account_id, context.deployed.principals)
        yield from (problem.under("cluster") for problem in iam_problems)
        yield from self.adoption.problems()
        if settings.aws_only:
            return
        if settings.uses_kubernetes:
            yield from self.api.route_problems()
            yield from self._namespace_problems()
        for name, need in settings.needs.items():
            if need.pod_identity:
                yield from needs.addon_problems(cluster, section, needs.POD_IDENTITY, name)
            if need.storage:
                yield from needs.addon_problems(cluster, section, needs.EBS_DRIVER, name)
                yield from self.api.storage_problems(settings.cluster.storage_class)
            if need.database:
                yield from needs.security_group_problems(cluster, section)
        if has_secrets(settings):
            yield from secrets_store_problems(cluster, section, self.api.server)
        if with_heartbeats(settings):
            needed_by = "alarms.heartbeats (true by default)"
            yield from needs.addon_problems(cluster, section, needs.POD_IDENTITY, needed_by)
        if settings.systems or settings.webs:
            yield from needs.workload_problems(cluster)
        if settings.systems:
            yield from missing_subnet_problems(settings, cluster.region)
            yield from node_problems(cluster, settings, check_fit=not section.enough_nodes)
            # The errors, which need only the VPC's ranges, were reported already.
            conflicts = settings.conflicts(self.account, context.network.cidrs)
            yield from (problem for problem in conflicts if isinstance(problem, ConfigWarning))
        if settings.uses_cert_manager:
            yield from self.cert_manager_problems()
        if settings.uses_load_balancers:
            yield from self.controller_problems()

    def cert_manager_problems(self) -> Iterator[Problem]:
        section, keda = self.settings.cert_manager, self.settings.keda
        is_new = section.install and CERT_MANAGER_NAMESPACE not in self.api.deployed.namespaces
        if is_new and not isinstance(self.cluster.addon("cert-manager"), LookupFailure):
            message = "the cluster has it as an add-on already. Set it to false, to use that."
            yield Problem("certManager.install", True, message)
        else:
            namespace = section.namespace if keda and keda.scalers else None
            yield from self.api.controller_problems(_CERT_MANAGER, section.install, namespace)

    def controller_problems(self) -> Iterator[Problem]:
        install = self.settings.load_balancer_controller.install
        if install:
            needed_by = "the load balancer controller"
            yield from needs.addon_problems(self.cluster, self.section, needs.POD_IDENTITY, needed_by)
        yield from self.api.controller_problems(_LB_CONTROLLER, install, None)

    def _namespace_problems(self) -> Iterator[Problem]:
        settings, keda = self.settings, self.settings.keda
        if keda:
            namespace = keda.namespace if keda.scalers else None
            yield from self.api.controller_problems(_KEDA, keda.install, namespace)
        namespaces = {name for need in settings.needs.values() for name in need.namespaces}
        namespaces |= {name for role in settings.cluster.groups.values() for name in role.namespaces or ()}
        for name in sorted(namespaces):
            if not is_kubernetes_namespace(name):
                level = settings.cluster.pod_security.get(name, "baseline")
                yield from self.api.pod_security_problems(name, level)


def find_cluster(stack: Stack, section: ExistingSettings, deployed: Deployed) -> ExistingClusterInfo:
    """Raises a Refusal if the other checks cannot run on the cluster."""
    settings, network, record = stack.settings, stack.settings.network, cluster_record(deployed)
    cluster = look_up(section.name, stack.account.region)
    raise_or_warn(recreation_problems(deployed, cluster), THIS_CHANGE)
    vpc_id = cluster.vpc.vpc_id
    raise_or_warn([*needs.mode_problems(cluster, first_run=not record), *network_problems(network, vpc_id)])

    if not network.vpc_id:
        # The first run's subnets are kept, so that a new node group moves no database or load balancer.
        subnets = tuple(record.get("privateSubnetIds") or private_subnets(cluster))
        network = network.model_copy(update={"vpc_id": vpc_id, "private_subnet_ids": subnets})
    from_aws = {"version": cluster.details.version, "authentication_mode": cluster.mode, "node_groups": {}}
    from_aws |= {"service_cidr": cluster.service_cidr} if cluster.service_cidr else {}
    settings = settings.model_copy(
        update={"cluster": settings.cluster.model_copy(update=from_aws), "network": network}
    )
    adoption = Adoption(cluster, settings.cluster, deployed.of("cluster"), bool(settings.namespaces))
    server = ApiServer(cluster.name, cluster.region, cluster.details.endpoint, cluster.authority)
    api = KubeApiProbe(cluster, deployed, server)
    return ExistingClusterInfo(settings, section, stack.account, cluster, adoption, api)
