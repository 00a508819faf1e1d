"""Rules that relate the teams' load balancers to one another, to the network and to the controller."""

from collections.abc import Iterator

from eks_platform_core.keys import Key

from ...base.helm.values import require_value
from ...base.problems import Problem
from .sections import Sections

SET_THE_VPC = "Set network.vpcId and network.privateSubnetIds beside them."


def _covers(host: str, other: str) -> bool:
    """In DNS and in a listener rule, a wildcard stands for any number of labels."""
    return host == other or (host.startswith("*.") and other.endswith(host[1:]))


def _shared_hosts(settings: Sections) -> Iterator[Problem]:
    # Each entry is a host, its owner, and whether we make its certificate.
    taken: list[tuple[str, str, bool]] = []
    consul = settings.get_if_valid("consul")
    if consul and consul.ui and consul.ui.hostname:
        taken.append((consul.ui.hostname, "Consul's UI", True))
    for team, web in settings.webs.items():
        issued = bool(web.hosted_zone_id)
        for key, host in web.hosts_by_key.items():
            yield from _host_problems(("namespaces", team, "web", *key), host, issued, taken)
        taken += [(host, f"the team {team}", issued) for host in web.hosts]


def _host_problems(
    key: Key, host: str, issued: bool, taken: list[tuple[str, str, bool]]
) -> Iterator[Problem]:
    for other, owner, other_issued in taken:
        if _covers(host, other) or _covers(other, host):
            yield Problem(key, host, f"overlaps {other}, which {owner} has. Give each names of its own.")
            return
        if issued and other_issued and host.removeprefix("*.") == other.removeprefix("*."):
            message = (
                f"has the same validation record as {other}, which {owner} has, so removing one would stop "
                "the other's renewal. Give both names to one owner, or set certificateArn."
            )
            yield Problem(key, host, message)
            return


def _subnets_are_listed(settings: Sections) -> Iterator[Problem]:
    network = settings.network
    if not (network.vpc_id or settings.cluster.existing) or network.public_subnet_ids:
        return
    internal = [team for team, web in settings.webs.items() if not web.is_public]
    if internal and not network.load_balancer_subnet_ids:
        also = "" if network.vpc_id else f" {SET_THE_VPC}"
        message = (
            f"is required for the load balancer of {', '.join(internal)}. A team's NetworkPolicy admits its "
            f"subnets, so list some that hold no pods: one in each zone, /27 or larger.{also}"
        )
        yield Problem("network.loadBalancerSubnetIds", [], message)


def _controller_attaches_web_acls(settings: Sections) -> Iterator[Problem]:
    controller = settings.load_balancer_controller
    if controller.install and settings.web_acl_arns:
        message = "makes the controller ignore the teams' webAclArn. Remove it."
        for problem in require_value(controller.values, "enableWafv2", True, message):
            yield problem.under("loadBalancerController")


CHECKS = (_shared_hosts, _subnets_are_listed, _controller_attaches_web_acls)
