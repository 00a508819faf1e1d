"""The way by which this run, and the next, reach the cluster."""

from collections.abc import Iterator

from ..common.fields import PRIVATE_RANGES, overlap, within
from ..common.paths import at
from ..routes import reach_endpoint
from ..tailscale.changes import OTHER_ROUTE, deployed_connectors
from .change import Change, Destructive, Impossible, Run


def tailnet(run: Run) -> Iterator[Change]:
    only_route = run.settings.cluster.only_on_the_tailnet
    if only_route and not deployed_connectors(run):
        message = f"is the only route, but a Connector cannot install itself. {OTHER_ROUTE}"
        yield Impossible("cluster.privateAccess.tailnet", "no Connector", "true", message)
    elif only_route and not _connectors_carry_on(run):
        message = (
            f"is the only route, but no running Connector routes {', '.join(run.network.cidrs)} and goes on "
            "doing so. Deploy the new Connector or route first, and take the old way in away in a later run."
        )
        yield Impossible("cluster.privateAccess.tailnet", "the running Connectors", "others", message)


def _connectors_carry_on(run: Run) -> bool:
    """The endpoint closes before a Connector changes, and a new one waits for its route's approval."""
    wanted = run.settings.tailscale.connectors if run.settings.tailscale else {}
    running = {
        name: routes
        for name, routes in deployed_connectors(run).items()
        if name in wanted and any(overlap(route, cidr) for route in routes for cidr in run.network.cidrs)
    }
    before = [route for routes in running.values() for route in routes]
    after = [route for name in running for route in wanted[name].routes]
    return reach_endpoint(before, run.network) and reach_endpoint(after, run.network)


def outside_routes(run: Run) -> Iterator[Change]:
    cluster = run.settings.cluster
    access = cluster.private_access
    if run.deployed.has_kubernetes_objects and not (cluster.has_outside_route or access.tailnet):
        message = (
            "leaves no route by which to delete the objects in the cluster. Keep the route for this run, "
            "and remove it in the next."
        )
        yield Impossible("cluster.publicAccessCidrs", "a route", "none", message)
    elif not _rests_on_an_untried_route(run):
        return
    elif not access.cidrs:
        message = (
            "is the only route, but no security group can be in a VPC that this run makes. First deploy "
            "with cluster.publicAccessCidrs, or with only the network and cluster sections."
        )
        yield Impossible(
            "cluster.privateAccess.securityGroupIds", "none", ",".join(access.security_group_ids), message
        )
    elif all(reasons := [_why_unused(cidr, run) for cidr in access.cidrs]):
        message = f"is the only route, but {reasons[0]}"
        yield Destructive("cluster.privateAccess.cidrs", "untried", ",".join(sorted(access.cidrs)), message)


def doubts(run: Run) -> Iterator[str]:
    """What only the user's own network can settle."""
    access = run.settings.cluster.private_access
    if _rests_on_an_untried_route(run) and not all(_why_unused(cidr, run) for cidr in access.cidrs):
        yield (
            f"eks-platform:cluster.privateAccess.cidrs: is the only route, and lies outside the VPC's "
            f"{', '.join(run.network.cidrs)}. Unless a peering, a transit gateway or a VPN joins the two, "
            "the run stops at the first Kubernetes object. Keep another route until this one works."
        )
    if access.security_group_ids and not _vpc_exists(run):
        yield (
            "eks-platform:cluster.privateAccess.securityGroupIds: no security group can be in a VPC that "
            "this run makes, and AWS refuses a rule for one elsewhere. Add them once the VPC exists."
        )


def _why_unused(cidr: str, run: Run) -> str | None:
    """Why no call is likely to come from a range that lies in none of the VPC's subnets, with the fix."""
    if within(cidr, *run.network.cidrs):
        subnets = ", ".join(_inhabited(run))
        return f"{cidr} is in none of the VPC's subnets. List one of {subnets}, unless you made one there."
    if within(cidr, run.settings.cluster.service_cidr):
        return f"{cidr} holds the addresses of Services, which call nothing. List your deployer's network."
    if not within(cidr, *PRIVATE_RANGES):
        return (
            "the private endpoint never sees a caller from the internet. Move the ranges to "
            "cluster.publicAccessCidrs, unless your own network routes them to the VPC."
        )
    return None


def _inhabited(run: Run) -> tuple[str, ...]:
    """Where in the VPC a caller can be. An existing one may have subnets anywhere."""
    if run.settings.network.vpc_id:
        return run.network.cidrs
    _, public = run.settings.network.subnet_ranges
    return (*run.network.private_ranges, *public[: len(run.network.private_ranges)])


def _vpc_exists(run: Run) -> bool:
    return bool(run.settings.network.vpc_id or run.deployed.of("network").one("aws:ec2/vpc:Vpc"))


def _rests_on_an_untried_route(run: Run) -> bool:
    """Whether every stated route comes from outside the VPC's subnets, and no earlier run had only those."""
    cluster = run.settings.cluster
    access = cluster.private_access
    if (
        not (run.uses_kubernetes and cluster.has_outside_route)
        or cluster.existing
        or cluster.public_access_cidrs
        or any(overlap(cidr, own) for cidr in access.cidrs for own in _inhabited(run))
        or (access.security_group_ids and _vpc_exists(run))
        or (access.tailnet and _connectors_carry_on(run))
    ):
        return False
    rules = run.deployed.of("cluster").all("SecurityGroupIngressRule").values()
    sources = {each.get("cidrIpv4") or each.get("referencedSecurityGroupId") for each in rules}
    was_public = at(run.deployed.cluster, "vpcConfig.endpointPublicAccess")
    return bool(
        was_public or not run.deployed.has_kubernetes_objects or not sources or sources - set(access.cidrs)
    )
