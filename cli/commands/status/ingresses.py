"""The teams' own load balancers: whether AWS has what the stack asked for, and whether it leads anywhere."""

from collections.abc import Callable, Iterator
from functools import cache, partial

from eks_platform_core.keys import at, walk

from ..aws import Aws
from .api_server import ApiServer, Object, full_name, path_of
from .findings import TEAMS, Check, Fault, Finding, Layer, Seen, sentence
from .load_balancers import BINDINGS, CONTROLLER, certificate
from .pods import kubectl
from .state import Resource, State

WEB = "web"
"""The platform answers for these, unlike for what the teams put behind them."""
_INGRESSES = "networking.k8s.io/v1", "ingresses"
_ADDRESS = "status.loadBalancer.ingress"


def in_kubernetes(state: State, api: ApiServer, aws: Aws) -> Iterator[Check]:
    ingresses = {item.parent: item for _, item in state.ours("kubernetes:networking.k8s.io/v1:Ingress")}
    # AWS cannot be asked for one by its address, so the teams share one list.
    balancers = cache(lambda: aws.every("elbv2", "describe_load_balancers", "LoadBalancers"))
    for _, parameters in state.ours("kubernetes:elbv2.k8s.aws/v1beta1:IngressClassParams"):
        if ingress := ingresses.get(parameters.parent):
            run = partial(_load_balancer, state, api, aws, balancers, ingress, parameters.inputs["spec"])
            yield Check(WEB, f"the load balancer of {ingress.id.partition('/')[0]}", run)


def _load_balancer(
    state: State,
    api: ApiServer,
    aws: Aws,
    balancers: Callable[[], list[Object]],
    ours: Resource,
    spec: Object,
) -> Iterator[Finding]:
    namespace, subject = ours.id.partition("/")[0], f"Ingress {ours.id}"
    listed = {full_name(item): item for item in api.list(path_of(*_INGRESSES, namespace))}
    yield Seen(WEB, "load balancer")
    if (ingress := listed.get(ours.id)) is None:
        yield state.gone(ours, Layer.LOAD_BALANCERS, subject)
        return
    fault = partial(
        Fault, WEB, Layer.LOAD_BALANCERS, subject, command=kubectl(ingress, "describe", "ingress")
    )
    if failure := _last_failure(api, ingress):
        advice = "No change reaches the load balancer until this is fixed. Check the team's Ingresses."
        yield fault(f"cannot be reconciled: {sentence(failure)}", advice, fails=False)
    address = _address(ingress)
    balancer = next((each for each in balancers() if each["DNSName"].lower() == address), None)
    if balancer is None:
        yield fault("has no load balancer.", needs=[CONTROLLER])
        return
    if address != _address(ours.outputs):
        text = f"has a new load balancer, {address}, but DNS still points to the old one."
        yield fault(
            text,
            "Deploy again, and update any DNS records that you manage yourself.",
            command=state.up("--refresh"),
        )
    if (web_acl := spec.get("wafv2AclArn", "")).startswith("arn:"):
        attached = aws.call("wafv2", "get_web_acl_for_resource", ResourceArn=balancer["LoadBalancerArn"])
        yield Seen(WEB, "web ACL")
        if at(attached, "WebACL.ARN") != web_acl:
            advice = (
                "The AWS Load Balancer Controller needs --enable-wafv2, and its IAM role needs WAF "
                "permissions."
            )
            yield fault(f"lacks its web ACL, {web_acl}.", advice, needs=[CONTROLLER])
    for arn in spec["certificateArn"]:
        yield from certificate(state, aws, WEB, arn)
    of_class = (
        item
        for item in listed.values()
        if at(item, "spec.ingressClassName") == at(ingress, "spec.ingressClassName")
    )
    yield from _without_targets(api, namespace, list(of_class))


def _address(ingress: Object) -> str | None:
    return next((entry.get("hostname") for entry in at(ingress, _ADDRESS) or ()), None)


def _last_failure(api: ApiServer, ingress: Object) -> str | None:
    """The controller reports each attempt on every Ingress of the load balancer."""
    listed = api.list(path_of("v1", "events", ingress["metadata"]["namespace"]))
    events = (event for event in listed if at(event, "involvedObject.uid") == ingress["metadata"]["uid"])
    last = max(
        events, key=lambda event: (event["lastTimestamp"] or "", event["type"] == "Normal"), default={}
    )
    return last["message"] if last.get("type") == "Warning" else None


def _without_targets(api: ApiServer, namespace: str, ingresses: list[Object]) -> Iterator[Fault]:
    """The health of the targets that there are is checked with the namespace's other load balancers."""
    bound = {at(item, "spec.serviceRef.name") for item in api.list(path_of(*BINDINGS, namespace))}
    for ingress in ingresses:
        services = {name for key, name in walk(ingress["spec"]) if key[-2:] == ("service", "name")}
        for name in sorted(services - bound):
            yield Fault(
                TEAMS,
                Layer.LOAD_BALANCERS,
                f"Ingress {full_name(ingress)}",
                f"has no target group for the Service {name}.",
                "Check that the Service exists, and has the port that the Ingress names.",
                kubectl(ingress, "describe", "ingress"),
                needs=[CONTROLLER],
            )
