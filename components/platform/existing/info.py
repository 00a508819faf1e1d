"""An existing cluster as a run finds it, and every check of it."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...base.aws.account import Account
from ...base.aws.lookup import LookupFailure
from ...base.checks.deployed import Deployed
from ...base.kubernetes.api_server import ApiServer
from ...base.kubernetes.namespaces import is_kubernetes_own
from ...base.problems import THIS_CHANGE, ConfigWarning, Problem, raise_or_warn
from ...cert_manager.settings import CERT_MANAGER_NAMESPACE
from ...cluster.lookups import principal_problems
from ...cluster.settings.cluster import ExistingSettings
from ...keda.scaler_settings import KEDA_NAMESPACE, OPERATOR
from ...load_balancer.settings import NAMESPACE as CONTROLLER_NAMESPACE
from ...network.settings import NetworkSettings
from ..context import StackContext
from ..loading.stack import Stack
from ..settings.stack_file import PlatformSettings
from . import needs
from .adoption import Adoption
from .advisories import advisories
from .api_probe import Helper, KubeApiProbe
from .changes import created_again, recorded
from .description import ClusterDescription, look_up
from .nodes import node_problems
from .subnets import missing_subnets, private_subnets, stated_subnet_problems

_NAMED = "app.kubernetes.io/name="
_CERT_MANAGER = Helper("certManager", CERT_MANAGER_NAMESPACE, f"{_NAMED}cert-manager", "cert-manager.io")
_CONTROLLER = Helper(
    "loadBalancerController", CONTROLLER_NAMESPACE, f"{_NAMED}aws-load-balancer-controller", "elbv2.k8s.aws"
)
_KEDA = Helper("keda", KEDA_NAMESPACE, f"app={OPERATOR}", "keda.sh")


@dataclass(frozen=True)
class ExistingClusterInfo:
    settings: PlatformSettings
    """With what AWS says in the place of the keys that would create a cluster and a network."""
    stated: ExistingSettings
    account: Account
    facts: ClusterDescription
    adoption: Adoption
    inside: KubeApiProbe

    def problems(self, context: StackContext) -> Iterator[Problem]:
        settings = self.settings
        yield from advisories(self.facts)
        in_iam = principal_problems(settings.cluster, settings.account_id, context.deployed.principals)
        yield from (problem.under("cluster") for problem in in_iam)
        yield from self.adoption.problems()
        if settings.aws_only:
            return
        if settings.uses_kubernetes:
            yield from self.inside.route_problems()
            yield from self._namespace_problems()
        yield from self._need_problems()
        if settings.systems:
            yield from needs.workload_problems(self.facts)
            yield from missing_subnets(settings, self.facts.region)
            yield from node_problems(self.facts, settings, judged=not self.stated.enough_nodes)
            # Those that need nothing but the VPC's ranges were refused already.
            conflicts = settings.conflicts(self.account, context.network.cidrs)
            yield from (each for each in conflicts if isinstance(each, ConfigWarning))
        if settings.uses_cert_manager:
            yield from self.cert_manager_problems()
        if settings.uses_load_balancers:
            yield from self.controller_problems()

    def cert_manager_problems(self) -> Iterator[Problem]:
        section, keda = self.settings.cert_manager, self.settings.keda
        ours = CERT_MANAGER_NAMESPACE in self.inside.deployed.namespaces
        if section.install and not ours and not isinstance(self.facts.addon("cert-manager"), LookupFailure):
            message = "the cluster has it as an add-on already. Set it to false, to use that."
            yield Problem("certManager.install", True, message)
        else:
            namespace = section.namespace if keda and keda.scalers else None
            yield from self.inside.helper_problems(_CERT_MANAGER, section.install, namespace)

    def controller_problems(self) -> Iterator[Problem]:
        install = self.settings.load_balancer_controller.install
        if install:
            user = "the load balancer controller"
            yield from needs.addon_problems(self.facts, self.stated, needs.POD_IDENTITY, user)
        yield from self.inside.helper_problems(_CONTROLLER, install, None)

    def _need_problems(self) -> Iterator[Problem]:
        settings, facts, stated = self.settings, self.facts, self.stated
        for name, need in settings.needs.items():
            if need.pod_identity:
                yield from needs.addon_problems(facts, stated, needs.POD_IDENTITY, name)
            if need.storage:
                yield from needs.addon_problems(facts, stated, needs.EBS_DRIVER, name)
                yield from self.inside.storage_problems(settings.cluster.storage_class)
            if need.database:
                yield from needs.security_group_problems(facts, stated)

    def _namespace_problems(self) -> Iterator[Problem]:
        settings, keda = self.settings, self.settings.keda
        if keda:
            yield from self.inside.helper_problems(
                _KEDA, keda.install, keda.namespace if keda.scalers else None
            )
        named = {name for need in settings.needs.values() for name in need.namespaces}
        named |= {name for role in settings.cluster.groups.values() for name in role.namespaces or ()}
        for name in sorted(named):
            if not is_kubernetes_own(name):
                yield from self.inside.level_problems(
                    name, settings.cluster.pod_security.get(name, "baseline")
                )


def find(stack: Stack, stated: ExistingSettings, deployed: Deployed) -> ExistingClusterInfo:
    """Raises a Refusal if the cluster is not one that the other checks can be made on."""
    settings, before = stack.settings, recorded(deployed)
    facts = look_up(stated.name, stack.account.region)
    raise_or_warn(created_again(deployed, facts), THIS_CHANGE)
    raise_or_warn(
        [*needs.mode_problems(facts, first_run=not before), *_network_problems(settings.network, facts)]
    )

    network = settings.network
    if not network.vpc_id:
        # The first answer is kept, so that a new node group moves no database or load balancer.
        subnets = tuple(before.get("privateSubnetIds") or private_subnets(facts))
        network = network.model_copy(
            update={"vpc_id": facts.cluster.vpc_config.vpc_id, "private_subnet_ids": subnets}
        )
    known = {"version": facts.cluster.version, "authentication_mode": facts.mode, "node_groups": {}}
    known |= {"service_cidr": facts.service_cidr} if facts.service_cidr else {}
    cluster = settings.cluster.model_copy(update=known)
    return ExistingClusterInfo(
        settings.model_copy(update={"cluster": cluster, "network": network}),
        stated,
        stack.account,
        facts,
        Adoption(facts, cluster, deployed.of("cluster"), has_fence=bool(settings.namespaces)),
        KubeApiProbe(
            facts, deployed, ApiServer(facts.name, facts.region, facts.cluster.endpoint, facts.authority)
        ),
    )


def _network_problems(stated: NetworkSettings, facts: ClusterDescription) -> Iterator[Problem]:
    vpc_id = facts.cluster.vpc_config.vpc_id
    if stated.vpc_id not in (None, vpc_id):
        message = f"is not the cluster's. Set it to {vpc_id}, or remove the network section."
        yield Problem("network.vpcId", stated.vpc_id, message)
    else:
        yield from stated_subnet_problems(stated, vpc_id)
