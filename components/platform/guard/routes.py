"""Checks that this run and the next can reach the cluster."""

from collections.abc import Iterator

from eks_platform_core.aws import PRIVATE_RANGES
from eks_platform_core.keys import at

from ...base.checks.change import Change, Destructive, Impossible
from ...base.problems import ConfigWarning, Problem, first_run_problem
from ...base.settings.fields import overlap, within
from ...tailscale.changes import OTHER_ROUTE, deployed_connectors
from ..context import StackContext


def new_vpc(context: StackContext) -> Iterator[Problem]:
    cluster = context.settings.cluster
    access = cluster.private_access
    if context.vpc_exists:
        return
    if access.security_group_ids:
        message = (
            "no security group can be in a VPC that this run makes, and AWS refuses a rule for one "
            "elsewhere. First deploy without them, by another route or with awsOnly: true."
        )
        yield first_run_problem("cluster.privateAccess.securityGroupIds", access.security_group_ids, message)
    in_vpc = [cidr for cidr in access.cidrs if within(cidr, *context.network.cidrs)]
    if in_vpc and _relies_on_untried_route(context) and not _has_usable_range(context):
        message = (
            "is the only route, and lies in the VPC that this run makes, where nothing runs yet. First "
            "deploy with awsOnly: true. Then remove awsOnly, and deploy from a machine in that VPC."
        )
        yield first_run_problem("cluster.privateAccess.cidrs", in_vpc, message)


def tailnet(context: StackContext) -> Iterator[Change | Problem]:
    only_route = context.uses_kubernetes and context.settings.cluster.only_on_the_tailnet
    if only_route and not deployed_connectors(context):
        message = f"is the only route, but a Connector cannot install itself. {OTHER_ROUTE}"
        yield first_run_problem("cluster.privateAccess.tailnet", True, message)
    elif only_route and not _connectors_keep_routing(context):
        message = (
            f"is the only route, but no running Connector routes {', '.join(context.network.cidrs)} and "
            "goes on doing so. Deploy the new Connector or route first, and remove the old route later."
        )
        yield Impossible("cluster.privateAccess.tailnet", "the running Connectors", "others", message)


def _connectors_keep_routing(context: StackContext) -> bool:
    """The endpoint closes before a Connector changes, and a new one waits for its route's approval."""
    declared = context.settings.tailscale.connectors if context.settings.tailscale else {}
    cidrs = context.network.cidrs
    running = {
        name: routes
        for name, routes in deployed_connectors(context).items()
        if name in declared and any(overlap(route, cidr) for route in routes for cidr in cidrs)
    }
    before = [route for routes in running.values() for route in routes]
    after = [route for name in running for route in declared[name].routes]
    return context.network.is_covered_by(before) and context.network.is_covered_by(after)


def outside_routes(context: StackContext) -> Iterator[Change | Problem]:
    cluster = context.settings.cluster
    access = cluster.private_access
    if context.deployed.has_kubernetes_objects and not (cluster.has_outside_route or access.tailnet):
        message = (
            "leaves no route by which to delete the objects in the cluster. Keep the route for this run, "
            "and remove it in the next."
        )
        yield Impossible("cluster.publicAccessCidrs", "a route", "none", message)
    elif not (access.cidrs and _relies_on_untried_route(context)):
        return
    elif _has_usable_range(context):
        message = (
            f"is the only route, and the caller is outside the VPC's {', '.join(context.network.cidrs)}. "
            "Unless a peering, a transit gateway or a VPN joins them, the run stops at the first Kubernetes "
            "object. Keep another route until this one works, or first deploy with awsOnly: true."
        )
        yield ConfigWarning("cluster.privateAccess.cidrs", access.cidrs, message)
    elif all(reasons := [_why_unused(cidr, context) for cidr in access.cidrs]):
        message = f"is the only route, but {reasons[0]}"
        yield Destructive("cluster.privateAccess.cidrs", "untried", ",".join(sorted(access.cidrs)), message)


def _has_usable_range(context: StackContext) -> bool:
    """Only the user's network can tell whether calls come from such a range."""
    cidrs, vpc = context.settings.cluster.private_access.cidrs, context.network.cidrs
    return any(not (within(cidr, *vpc) or _why_unused(cidr, context)) for cidr in cidrs)


def _why_unused(cidr: str, context: StackContext) -> str | None:
    """Returns why no call is likely from the range, with the fix."""
    if _overlaps_a_subnet(cidr, context):
        return None
    if within(cidr, *context.network.cidrs):
        subnets = ", ".join(_subnet_ranges(context))
        return f"{cidr} is in none of the VPC's subnets. List one of {subnets}, unless you made one there."
    if within(cidr, context.settings.cluster.service_cidr):
        return f"{cidr} holds the addresses of Services, which call nothing. List your deployer's network."
    if not within(cidr, *PRIVATE_RANGES):
        return (
            "the private endpoint never sees a caller from the internet. Move the ranges to "
            "cluster.publicAccessCidrs, unless your own network routes them to the VPC."
        )
    return None


def _subnet_ranges(context: StackContext) -> tuple[str, ...]:
    """An existing VPC may have subnets anywhere."""
    if context.settings.network.vpc_id:
        return context.network.cidrs
    _, public = context.settings.network.subnet_ranges
    return (*context.network.private_ranges, *public[: len(context.network.private_ranges)])


def _overlaps_a_subnet(cidr: str, context: StackContext) -> bool:
    return any(overlap(cidr, subnet) for subnet in _subnet_ranges(context))


def _relies_on_untried_route(context: StackContext) -> bool:
    """Whether no declared route starts in an existing subnet, and no earlier run used only these routes."""
    cluster = context.settings.cluster
    access = cluster.private_access
    if (
        not (context.uses_kubernetes and cluster.has_outside_route)
        or cluster.existing
        or cluster.public_access_cidrs
        or (context.vpc_exists and any(_overlaps_a_subnet(cidr, context) for cidr in access.cidrs))
        or (context.vpc_exists and access.security_group_ids)
        or (access.tailnet and _connectors_keep_routing(context))
    ):
        return False
    rules = context.deployed.of("cluster").all("SecurityGroupIngressRule").values()
    sources = {rule.get("cidrIpv4") or rule.get("referencedSecurityGroupId") for rule in rules}
    was_public = at(context.deployed.cluster, "vpcConfig.endpointPublicAccess")
    was_used = context.deployed.has_kubernetes_objects and sources and sources <= set(access.cidrs)
    return bool(was_public or not was_used)
