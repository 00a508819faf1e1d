"""The checks that need AWS or the stack's state."""

from collections.abc import Iterator

import pulumi
import pulumi_aws as aws

from .caller import caller_problems
from .cluster.preflight import principal_problems, version_problems
from .common.look_up import Unanswered, ask
from .common.problems import NOT_SHOWN, Problem
from .consul.preflight import preflight as consul_problems
from .guard.change import Run
from .guard.deployed import at, read_deployed
from .guard.guard import judge, moved
from .guard.routes import doubts
from .network.survey import Survey, survey
from .routes import tailnet_problems
from .settings import PlatformSettings
from .stack import Stack, refusal
from .temporal.preflight import preflight as snapshot_problems


async def preflight(stack: Stack) -> tuple[str, ...]:
    """Raise a Refusal, or return the zones to build in."""
    settings, deployed = stack.settings, await read_deployed()
    # Before any call to AWS: the first one records a provider for the new region in the state, even in a
    # run that is then refused, and setting the region back can replace every resource.
    if problems := list(moved(deployed, stack.account)):
        raise refusal(problems, "This change")

    cluster_name = settings.cluster.name_in(pulumi.get_project(), pulumi.get_stack())
    creating = at(deployed.cluster, "name") != cluster_name
    caller, previewing = _caller(), pulumi.runtime.is_dry_run()
    # Alone: with another account's credentials, the look-ups below would fail or mislead.
    if problems := list(caller_problems(settings, caller, previewing=previewing, creating=creating)):
        raise refusal(problems)

    network = survey(settings.network)
    problems = [problem.under("network") for problem in network.problems]
    if settings.network.vpc_id:
        problems += settings.conflicts(stack.account, network.cidrs)
        problems += _crowded_zones(settings, network)
    problems += tailnet_problems(settings, network)
    if settings.uses_load_balancers:
        vpc_id = settings.network.vpc_id or at(deployed.cluster, "vpcConfig.vpcId")
        misplaced = settings.load_balancer_controller.misplaced(cluster_name, stack.account.region, vpc_id)
        problems += (problem.under("loadBalancerController") for problem in misplaced)
    for problem in (
        *version_problems(settings.cluster, None if creating else at(deployed.cluster, "version")),
        *principal_problems(settings.cluster, settings.account_id, [] if creating else deployed.principals),
    ):
        problems.append(problem.under("cluster"))
    if settings.temporal:
        unfit = snapshot_problems(settings.temporal.database, at(deployed.database, "snapshotIdentifier"))
        problems += (problem.under("temporal", "database") for problem in unfit)
    if settings.consul:
        problems += (problem.under("consul") for problem in consul_problems(settings.consul, stack.secrets))
    if problems:
        raise refusal(problems)

    run = Run(stack, deployed, cluster_name, network.zones, caller, network)
    problems, unused = judge(run)
    for doubt in doubts(run):
        pulumi.log.warn(doubt)
    for each in unused:
        pulumi.log.warn(
            f"eks-platform:acknowledge: {each.key} from {each.old} to {each.new} is unused, as this run "
            "makes no such change. Remove it."
        )
    if problems:
        raise refusal(problems, "This change")
    return network.zones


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
