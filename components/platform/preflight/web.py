"""Checks the subnets and the controller that the teams' load balancers get."""

from collections.abc import Iterator

from eks_platform_core.keys import at

from ...base.problems import Problem
from ...base.settings.fields import within
from ...load_balancer.settings import POD_LABEL
from ...network.settings import LONGEST_ALB_PREFIX
from ...web.changes import deployed_webs
from ...web.lookups import lookups
from ...web.names import PARAMETERS
from ...web.objects import parameters_spec
from ..context import StackContext
from ..existing.info import ExistingClusterInfo


def web_problems(context: StackContext, existing: ExistingClusterInfo | None) -> Iterator[Problem]:
    settings = context.settings
    for name, web in settings.webs.items():
        yield from (problem.under("namespaces", name, "web") for problem in lookups(name, web, context))
    if settings.network.vpc_id and not context.network.problems:
        for key in sorted(
            {settings.network.key_of_web_subnets(web.is_public) for web in settings.webs.values()}
        ):
            yield from _subnet_problems(key, context, existing)
    if settings.webs and not settings.load_balancer_controller.install:
        yield from _own_controller_problems(context)


def _subnet_problems(
    key: str, context: StackContext, existing: ExistingClusterInfo | None
) -> Iterator[Problem]:
    network, ids = context.network, context.settings.network.subnet_ids[key]
    # A target in a zone that the load balancer lacks gets no request, and its pod never becomes ready.
    zones = {network.zone_of[subnet] for subnet in ids}
    if missing := sorted(set(network.zones) - zones):
        message = f"has no subnet in {', '.join(missing)}, where a team's pods can run. Add one there."
        yield Problem(("network", key), ids, message)
    elif len(zones) < 2:
        yield Problem(("network", key), ids, "is in one zone, and a team's load balancer needs two. Add one.")
    groups = existing.cluster.node_groups.values() if existing else ()
    with_nodes = {subnet for group in groups for subnet in group.subnet_ids or ()}
    with_nodes |= set(context.settings.network.private_subnet_ids)
    parameters = deployed_webs(context).all(PARAMETERS).values()
    is_new = set(ids) - {subnet for each in parameters for subnet in at(each, "spec.subnets.ids") or ()}
    pods = context.server.list("v1", "Pod") if existing and context.server and is_new else None
    addresses = [ip for pod in pods or () if (ip := at(pod, "status.podIP")) and ":" not in ip]
    for index, subnet in enumerate(ids):
        cidr = network.range_of[subnet]
        if subnet in with_nodes or any(within(f"{address}/32", cidr) for address in addresses):
            message = (
                "holds pods, and a team's NetworkPolicy would admit them all with its load balancer. List a "
                "subnet that has no nodes or pods."
            )
            yield Problem(("network", key, index), subnet, message)
        elif int(cidr.partition("/")[2]) > LONGEST_ALB_PREFIX:
            message = (
                f"is {cidr}, too small for a team's load balancer. List a /{LONGEST_ALB_PREFIX} or larger."
            )
            yield Problem(("network", key, index), subnet, message)


def _own_controller_problems(context: StackContext) -> Iterator[Problem]:
    if (server := context.server) is None:
        return
    name = "ingressclassparams.elbv2.k8s.aws"
    definition = server.get("apiextensions.k8s.io/v1", "CustomResourceDefinition", name=name)
    versions = at(definition, "spec.versions") or ()
    schema = "schema.openAPIV3Schema.properties.spec.properties"
    known = {field for version in versions for field in at(version, schema) or ()}
    used = {
        field for team, web in context.settings.webs.items() for field in parameters_spec(team, web, "", ())
    }
    if known and (unknown := sorted(used - known)):
        message = (
            f"your controller's {PARAMETERS} has no {', '.join(unknown)}, which a team's web needs. Upgrade "
            "the controller, and apply its CRDs, which `helm upgrade` leaves as they were."
        )
        yield Problem("loadBalancerController.install", False, message)
    pods = server.list("v1", "Pod", label_selector=POD_LABEL) if context.settings.web_acl_arns else None
    containers = (container for pod in pods or () for container in at(pod, "spec.containers"))
    if any("--enable-wafv2=false" in container.get("args", ()) for container in containers):
        message = (
            "your controller runs with --enable-wafv2=false, and would ignore the teams' webAclArn. Turn "
            "that on, and give its role the rights for WAF."
        )
        yield Problem("loadBalancerController.install", False, message)
