from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pulumi
import pulumi_aws as aws
import pulumi_kubernetes as k8s
from pydantic.alias_generators import to_camel

from eks_platform_core.keys import at
from eks_platform_core.messages import Summary

from ...alarms import lookups as alarms
from ...backups import lookups as backups
from ...base.aws.lookup import LookupFailure, try_lookup
from ...base.checks.context import NetworkInfo
from ...base.checks.deployed import Deployed
from ...base.kubernetes.api_server import ApiServer
from ...base.messages import send
from ...base.problems import NOT_SHOWN, THIS_CHANGE, Problem, only_errors, raise_or_warn, refusal
from ...base.resources.sdk_packages import import_on_demand
from ...cluster.deployed_values import DeployedValues
from ...cluster.lookups import cluster_problems
from ...cluster.nodes.update import deployed_values
from ...network.egress import egress_problems
from ...network.lookups import describe_network
from ...teams.secret_lookups import secret_problems
from ..capacity.check import capacity_problems
from ..capacity.utilization import utilization
from ..company.lookups import boundary_problems
from ..context import StackContext
from ..existing.changes import other_cluster_problems
from ..existing.info import ExistingClusterInfo, find_cluster
from ..guard.guard import relocation_problems
from ..guard.live import read_live_state
from ..guard.state import read_state
from ..loading.stack import Stack
from ..settings.stack_file import PlatformSettings
from ..systems import installer
from .caller import caller_problems
from .deferred import DeferredChecks, controller_values_problems
from .web import web_problems

LARGE_PACKAGES = (
    aws.cloudwatch,
    aws.ec2,
    aws.iam,
    aws.rds,
    aws.s3,
    k8s.apps.v1,
    k8s.core.v1,
    k8s.helm.v3,
    k8s.storage.v1,
)


@dataclass(frozen=True)
class PreflightResult:
    deferred: DeferredChecks
    zones: tuple[str, ...] | None = None
    subnet_zones: tuple[str, ...] = ()
    """The zone of each private subnet, in the network's order."""
    existing: ExistingClusterInfo | None = None
    deployed: Deployed = field(default_factory=Deployed)
    deployed_values: DeployedValues = field(default_factory=DeployedValues)
    range_of: Mapping[str, str] = field(default_factory=dict)
    """The range of each subnet of an existing VPC."""


async def preflight(stack: Stack) -> PreflightResult:
    """Raises a Refusal if the stack file cannot be applied."""
    settings = stack.settings
    import_on_demand(*LARGE_PACKAGES)
    state = await read_state(stack.always_refreshes, meanwhile=lambda: _load_largest_modules(settings))
    deployed = Deployed(state.outputs, list(settings.systems), state.inputs)
    # Before any call to AWS: the first one records a provider for the new region in the state, even in a
    # run that is then refused, and setting the region back can replace every resource.
    problems = [
        *relocation_problems(deployed, stack.account),
        *other_cluster_problems(deployed, settings.cluster),
    ]
    raise_or_warn(problems, THIS_CHANGE)

    cluster_name = settings.cluster.name_in(pulumi.get_project(), pulumi.get_stack())
    creating = at(deployed.cluster, "name") != cluster_name
    caller, previewing = _caller(), pulumi.runtime.is_dry_run()
    # First, since with another account's credentials, the lookups below would fail or mislead.
    raise_or_warn(caller_problems(settings, caller, previewing=previewing, creating=creating))

    existing = find_cluster(stack, settings.cluster.existing, deployed) if settings.cluster.existing else None
    server = None if creating else _api_server(deployed.cluster, stack.account.region)
    if existing:
        settings, server = existing.settings, existing.api.server
        stack = replace(stack, settings=settings)
    network = describe_network(settings.network, for_our_nodes=not existing)
    live = read_live_state(deployed, stack.account.region, state.failed)
    context = StackContext.of(
        stack,
        live.deployed,
        cluster_name,
        caller,
        network=network,
        caller_is_admitted=bool(
            existing and deployed.has_kubernetes_objects and existing.api.server.admits_caller
        ),
        live_groups=live.groups,
        server=server,
    )
    cluster_checks = existing.problems(context) if existing else _our_cluster_problems(context, creating)
    raise_or_warn([*_lookup_problems(context), *cluster_checks, *web_problems(context, existing)])
    deferred = DeferredChecks(context, stack.other_credentials, existing, live.failed_creations)
    deferred.run_guard(live.problems)
    if creating and previewing and not existing and (summary := utilization(settings, network.zones)):
        pulumi.log.info(summary)
        send([Summary("Nodes", summary)])
    subnet_zones = tuple(network.zone_of[id] for id in sorted(set(settings.network.private_subnet_ids)))
    return PreflightResult(
        deferred,
        network.zones,
        subnet_zones or network.zones,
        existing,
        live.deployed,
        deployed_values(settings.cluster, context),
        network.range_of,
    )


def _load_largest_modules(settings: PlatformSettings) -> object:
    """An SDK imports a module when one of its names is first read."""
    return aws.ec2.LaunchTemplate, settings.uses_kubernetes and k8s.core.v1.Namespace


def _api_server(cluster: Mapping[str, Any] | None, region: str) -> ApiServer | None:
    """A cluster whose creation failed may have no endpoint."""
    endpoint, authority = at(cluster, "endpoint"), at(cluster, "certificateAuthority.data")
    return ApiServer(at(cluster, "name"), region, endpoint, authority) if endpoint and authority else None


def _lookup_problems(context: StackContext) -> Iterator[Problem]:
    settings, network = context.settings, context.network
    yield from (problem.under("network") for problem in network.problems)
    if settings.network.vpc_id:
        yield from only_errors(settings.conflicts(context.account, network.cidrs))
        if settings.uses_load_balancers:
            yield from _subnet_zone_problems(settings, network)
    yield from boundary_problems(context)
    yield from secret_problems({} if settings.aws_only else settings.namespaces, context)
    if settings.uses_load_balancers:
        yield from controller_values_problems(context)
    if settings.alarms:
        database = settings.temporal.database if settings.temporal else None
        for problem in alarms.lookups(settings.alarms, database, context):
            yield problem.under("alarms")
    if settings.backups:
        for problem in backups.lookups(settings.backups, context, has_database=bool(settings.rds_instance)):
            yield problem.under("backups")
    for key, section in settings.systems.items():
        if lookups := installer(key).lookups:
            yield from (problem.under(to_camel(key)) for problem in lookups(section, context))


def _our_cluster_problems(context: StackContext, creating: bool) -> Iterator[Problem]:
    settings, network = context.settings, context.network
    used = at(context.deployed.cluster, "vpcConfig.subnetIds") or ()
    if not network.problems and set(settings.network.private_subnet_ids) - set(used):
        yield from (problem.under("network") for problem in egress_problems(settings.network))
    yield from tailnet_problems(settings, network)
    yield from capacity_problems(settings, network)
    yield from (problem.under("cluster") for problem in cluster_problems(settings.cluster, context, creating))


def _caller() -> str:
    caller = try_lookup(aws.get_caller_identity)
    if isinstance(caller, LookupFailure):
        message = (
            f"AWS did not say who the caller is ({caller.reason}). Log in to this account, as with "
            "`export AWS_PROFILE=NAME` and `aws sso login`, or plan offline with `eks-platform preview`."
        )
        raise refusal([Problem("accountId", NOT_SHOWN, message)])
    return caller.arn


def _subnet_zone_problems(settings: PlatformSettings, network: NetworkInfo) -> Iterator[Problem]:
    for key, subnets in settings.network.subnet_ids.items():
        if len({network.zone_of.get(subnet, subnet) for subnet in subnets}) < len(set(subnets)):
            message = "a load balancer takes one subnet per zone. List one each."
            yield Problem(("network", key), subnets, message)


def tailnet_problems(settings: PlatformSettings, network: NetworkInfo) -> Iterator[Problem]:
    if not (settings.cluster.private_access.tailnet and settings.tailscale):
        return
    routes = [route for connector in settings.tailscale.connectors.values() for route in connector.routes]
    if not network.is_covered_by(routes):
        message = (
            f"no Connector routes all of {', '.join(network.private_ranges)}, where the endpoint is. "
            f"Add the VPC's {', '.join(network.cidrs)} to the routes of one in tailscale.connectors."
        )
        yield Problem("cluster.privateAccess.tailnet", True, message)
