"""The checks that need AWS or the stack's state."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pulumi
import pulumi_aws as aws

from eks_platform_core.keys import at

from .alarms import preflight as alarms
from .caller import admin_problems, caller_problems
from .capacity.check import capacity_problems
from .capacity.fullness import fullness
from .cluster.access_settings import AccessEntry
from .cluster.group_edit import running
from .cluster.preflight import cluster_problems
from .cluster.running import Running
from .common.api_server import ApiServer
from .common.look_up import Unanswered, ask
from .common.problems import NOT_SHOWN, Problem, certain
from .company.preflight import boundary_problems
from .existing.changes import other_cluster
from .existing.found import Found, find
from .fence.scope import Levels
from .guard.change import Run
from .guard.deployed import Deployed
from .guard.enforcer import Enforcer
from .guard.guard import Verdict, judge, judge_grants, moved
from .guard.live import Unfinished, observe
from .guard.new_objects import NewObjects
from .guard.state import read_state
from .network.egress import egress_problems
from .network.survey import Survey, survey
from .routes import tailnet_problems
from .settings import PlatformSettings
from .stack import Stack, credential_problems, refusal, settle
from .systems import SYSTEMS


@dataclass(frozen=True)
class Clearance:
    """Where to build, and the checks that wait until the user's code asks for more than the stack file."""

    zones: tuple[str, ...] | None = None
    kubernetes: Callable[[], None] = lambda: None
    load_balancer_controller: Callable[[], None] = lambda: None
    unfinished: Mapping[str, Unfinished] = dataclasses.field(default_factory=dict)
    cert_manager: Callable[[], None] = lambda: None
    grants: Callable[[Mapping[str, AccessEntry], Levels], None] = lambda grants, levels: None
    found: Found | None = None
    """The cluster, if it exists outside the stack."""
    running: Running = dataclasses.field(default_factory=Running)
    subnet_zones: tuple[str, ...] = ()
    """The zone of each private subnet, in the network's order."""
    new_objects: NewObjects | None = None

    def stop_if_objects_exist(self) -> None:
        settle(self.new_objects.problems() if self.new_objects else (), "This change")

    def stop_unless_replaced(self, *resources: aws.eks.NodeGroup | aws.eks.Addon) -> None:
        """The program cannot see `--replace`, so only the resource's new ARN tells that it was given."""

        def check(known: list[Any]) -> None:
            urn, arn = known
            if urn in self.unfinished and arn in (None, "", self.unfinished[urn].arn):
                raise refusal([self.unfinished[urn].problem], "This change")

        if self.unfinished and not pulumi.runtime.is_dry_run():
            for resource in resources:
                pulumi.Output.all(resource.urn, resource.arn).apply(check)


async def preflight(stack: Stack) -> Clearance:
    """Raises a Refusal if the stack file cannot be applied."""
    settings = stack.settings
    # The largest SDK module loads on first use.
    state = await read_state(stack.always_refreshes, meanwhile=lambda: aws.ec2.Vpc)
    deployed = Deployed(state.outputs, list(settings.workloads), state.inputs)
    # Before any call to AWS: the first one records a provider for the new region in the state, even in a
    # run that is then refused, and setting the region back can replace every resource.
    settle([*moved(deployed, stack.account), *other_cluster(deployed, settings.cluster)], "This change")

    cluster_name = settings.cluster.name_in(pulumi.get_project(), pulumi.get_stack())
    creating = at(deployed.cluster, "name") != cluster_name
    caller, previewing = _caller(), pulumi.runtime.is_dry_run()
    # Alone: with another account's credentials, the look-ups below would fail or mislead.
    settle(caller_problems(settings, caller, previewing=previewing, creating=creating))

    existing = settings.cluster.existing
    found = find(stack, existing, deployed) if existing else None
    if found:
        stack, settings = dataclasses.replace(stack, settings=found.settings), found.settings
    network = survey(settings.network, for_our_nodes=not existing)
    live = observe(deployed, stack.account.region, state.failed)
    gets_in = bool(found and deployed.has_kubernetes_objects and found.inside.server.lets_in)
    own = None if creating else _api_server(deployed.cluster, stack.account.region)
    server = found.inside.server if found else own
    run = Run(
        stack,
        live.deployed,
        cluster_name,
        network.zones,
        caller,
        network,
        caller_gets_in=gets_in,
        live_groups=live.groups,
        server=server,
    )
    settle([*_look_ups(run), *(found.problems(run) if found else _own_cluster(run, creating))])

    said, with_objects = judge(run), judge(dataclasses.replace(run, own_objects=True))
    enforce = Enforcer().enforce
    # It is not known yet whether the user's code will need an acknowledgement of the route, or of a grant.
    enforce(
        said._replace(unused=with_objects.unused),
        judge_grants(run, None)._replace(unused=[]),
        Verdict(live.problems, [], []),
    )
    if creating and previewing and not found and (summary := fullness(settings, network.zones)):
        pulumi.log.info(summary)

    def kubernetes() -> None:
        if settings.uses_kubernetes:
            return
        problems = [
            *settings.unstated_route(),
            *credential_problems(stack.other_credentials),
            *admin_problems(settings, caller, previewing=previewing),
        ]
        if not problems:
            problems += [problem for problem in with_objects.problems if problem not in said.problems]
            problems += found.inside.route_problems() if found else ()
        enforce(
            Verdict(problems, [], with_objects.acknowledged), source="The program's own Kubernetes objects"
        )

    def cert_manager() -> None:
        if found and not settings.uses_cert_manager:
            settle(found.cert_manager_problems())

    def controller() -> None:
        if not settings.uses_load_balancers:
            settle([*_misplaced_controller(run), *(found.controller_problems() if found else ())])

    return Clearance(
        network.zones,
        kubernetes,
        controller,
        live.unfinished,
        cert_manager,
        lambda grants, levels: enforce(judge_grants(run, grants, levels)),
        found,
        running(run),
        tuple(network.zone_of[id] for id in sorted(set(settings.network.private_subnet_ids)))
        or network.zones,
        NewObjects(deployed, server) if previewing else None,
    )


def _api_server(cluster: Mapping[str, Any] | None, region: str) -> ApiServer | None:
    """A cluster whose creation failed may have no endpoint."""
    name, endpoint, authority = (
        at(cluster, key) for key in ("name", "endpoint", "certificateAuthority.data")
    )
    return ApiServer(name, region, endpoint, authority) if endpoint and authority else None


def _look_ups(run: Run) -> Iterator[Problem]:
    settings, network = run.settings, run.network
    yield from (problem.under("network") for problem in network.problems)
    if settings.network.vpc_id:
        yield from certain(settings.conflicts(run.stack.account, network.cidrs))
        yield from _crowded_zones(settings, network)
    yield from boundary_problems(run)
    if settings.uses_load_balancers:
        yield from _misplaced_controller(run)
    if settings.alarms:
        yield from (problem.under("alarms") for problem in alarms.look_ups(settings.alarms, run))
    for system in SYSTEMS:
        if section := settings.workloads.get(system.key):
            yield from (problem.under(system.key) for problem in system.look_ups(section, run))


def _own_cluster(run: Run, creating: bool) -> Iterator[Problem]:
    settings, network = run.settings, run.network
    used = at(run.deployed.cluster, "vpcConfig.subnetIds") or ()
    if not network.problems and set(settings.network.private_subnet_ids) - set(used):
        yield from (problem.under("network") for problem in egress_problems(settings.network))
    yield from tailnet_problems(settings, network)
    yield from capacity_problems(settings, network)
    yield from (problem.under("cluster") for problem in cluster_problems(run, creating))


def _misplaced_controller(run: Run) -> Iterator[Problem]:
    vpc_id = run.settings.network.vpc_id or at(run.deployed.cluster, "vpcConfig.vpcId")
    region = run.stack.account.region
    for problem in run.settings.load_balancer_controller.misplaced(run.cluster_name, region, vpc_id):
        yield problem.under("loadBalancerController")


def _caller() -> str:
    caller = ask(aws.get_caller_identity)
    if isinstance(caller, Unanswered):
        message = (
            f"AWS did not say who the caller is ({caller.reason}). Log in to this account, as with "
            "`export AWS_PROFILE=NAME` and `aws sso login`, or plan offline with `eks-platform preview`."
        )
        raise refusal([Problem("accountId", NOT_SHOWN, message)])
    return caller.arn


def _crowded_zones(settings: PlatformSettings, network: Survey) -> Iterator[Problem]:
    if not settings.uses_load_balancers:
        return
    for key, subnets in (
        ("privateSubnetIds", settings.network.private_subnet_ids),
        ("publicSubnetIds", settings.network.public_subnet_ids),
    ):
        if len({network.zone_of.get(subnet, subnet) for subnet in subnets}) < len(set(subnets)):
            yield Problem(
                ("network", key), subnets, "a load balancer takes one subnet per zone. List one each."
            )
