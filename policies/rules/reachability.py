"""Load balancers and NetworkPolicies"""

from collections.abc import Iterator
from dataclasses import dataclass

from ..field import Field
from ..models.explanations import explained
from ..models.ingresses import INGRESS, Alb, backends
from ..models.load_balancers import SERVICE, aws_load_balancer, port_names
from ..models.network_policies import (
    POLICY,
    Caller,
    Network,
    admits,
    from_addresses,
    from_pods,
    isolating,
    networks,
    port_behind,
)
from ..models.objects import NAMESPACE, Objects
from ..models.pods import pod_of
from ..models.selectors import labels_in
from ..models.suppliers import Suppliers
from ..resource import Resource, Stack
from ..rule import Findings, stack_rule

_TAILSCALE = "tailscale"
_SUBNETS = "Admit the ranges of the load balancer's subnets to that port, with an ipBlock."
_CLIENTS = "Admit the ranges of the clients and of the VPC to that port, with an ipBlock."
_PROXIES = "Admit the namespace of the controller's proxies to that port."
_FAILS_OPEN = "a load balancer still calls its targets when all of them fail the health check"
_BY_NODE_PORT = "a call through the port of the pod's own node is still admitted"


@dataclass(frozen=True)
class _Source:
    """Where a load balancer's calls come from, as a NetworkPolicy sees them."""

    caller: Caller
    fix: str
    doubt: str = ""


@stack_rule()
def load_balancer_reaches_pods(stack: Stack) -> Findings:
    """The NetworkPolicies of the pods behind a load balancer or an Ingress allow its traffic to the target
    port."""
    objects = stack.model(Objects)
    for field, service, port, source in (*_of_services(stack, objects), *_of_ingresses(stack, objects)):
        namespace, selector = objects.namespace_of(service), labels_in(service["spec.selector"])
        policies = objects.within(namespace, POLICY)
        if not (namespace and selector and policies) or port.report_unknowns():
            continue
        workloads: list[Resource | None] = [*objects.workloads_with(namespace, selector)]
        for workload in workloads or [None]:
            closing = isolating(policies, objects.pod_labels(workload) if workload else selector)
            # A pod from outside the stack has more labels than the Service selects, so any policy may be its.
            opening, target = closing if workload else policies, port_behind(port, workload)
            if not closing or any(admits(policy, target, source.caller) for policy in opening):
                continue
            on_host = workload and pod_of(workload).spec["hostNetwork"].flag()
            if not (on_host or any(policy["spec"].report_unknowns() for policy in policies)):
                doubt = source.doubt if workload else "the pods are not in this stack"
                doubt = doubt or _policy_doubt(stack, field.resource, namespace)
                fault = (
                    f"leads to pods that the NetworkPolicy of {closing[0].name} closes to the load balancer."
                )
                yield explained(field, f"{fault} {source.fix}", doubt)
                break


def _of_services(stack: Stack, objects: Objects) -> Iterator[tuple[Field, Resource, Field, _Source]]:
    for service in objects.of(SERVICE):
        if service["spec.type"].known_text() != "LoadBalancer":
            continue
        if not (balancer := aws_load_balancer(service)):
            source = _proxies(stack, service["spec.loadBalancerClass"])
        elif balancer.keeps_client_address:
            source = _Source(from_addresses([]), _CLIENTS, "" if balancer.targets_pods else _BY_NODE_PORT)
        else:
            source = _Source(from_addresses(stack.model(_vpc_ranges)), _SUBNETS)
        yield from ((port, service, port, source) for port in service["spec.ports"])
        if balancer and balancer.targets_pods:
            yield from _health_checks(stack, service, balancer.annotation("healthcheck-port"))


def _of_ingresses(stack: Stack, objects: Objects) -> Iterator[tuple[Field, Resource, Field, _Source]]:
    for ingress in objects.of(INGRESS):
        alb = Alb(ingress, stack)
        if alb.has_other_controller or not alb.has_known_class:
            source = _proxies(stack, ingress["spec.ingressClassName"])
        else:
            doubt = "" if alb.targets_pods else _BY_NODE_PORT
            source = _Source(from_addresses(stack.model(_vpc_ranges)), _SUBNETS, doubt)
        for backend in backends(ingress):
            wanted = {backend[key].known_text() for key in ("port.name", "port.number")} - {""}
            for service in objects.named(
                SERVICE, objects.namespace_of(ingress), backend["name"].known_text()
            ):
                ports = (port for port in service["spec.ports"] if wanted & port_names(port))
                yield from ((backend, service, port, source) for port in ports)
                if alb.targets_pods:
                    own = service["metadata.annotations"].key("alb.ingress.kubernetes.io/healthcheck-port")
                    yield from _health_checks(stack, service, own or alb.annotation("healthcheck-port"))


def _health_checks(
    stack: Stack, service: Resource, annotation: Field
) -> Iterator[tuple[Field, Resource, Field, _Source]]:
    """The controller takes a number as the pod's port, and a name as one of the Service's."""
    source = _Source(from_addresses(stack.model(_vpc_ranges)), _SUBNETS, _FAILS_OPEN)
    text = annotation.known_text()
    named = [port for port in service["spec.ports"] if text and port["name"].known_text() == text]
    for port in [annotation.holding({"port": text})] if text.isdecimal() else named:
        yield annotation, service, port, source


def _proxies(stack: Stack, class_name: Field) -> _Source:
    """Any controller but AWS's sends the traffic through pods. Only Tailscale's have a known namespace."""
    operators = stack.of("chart/tailscale-operator") if class_name.known_text() == _TAILSCALE else []
    if len(operators) != 1:
        return _Source(from_pods(None), _PROXIES, "the controller's proxies may run in the same namespace")
    labels = {"kubernetes.io/metadata.name": operators[0].namespace}
    for namespace in stack.model(Objects).named(NAMESPACE, "", operators[0].namespace):
        labels |= labels_in(namespace["metadata.labels"])
    return _Source(from_pods(labels), _PROXIES)


def _vpc_ranges(stack: Stack) -> list[Network]:
    """Returns no range unless the stack shows them all, as it does for a cluster in a VPC of its own."""
    kinds = ("aws:ec2/vpc:Vpc", "aws:ec2/vpcIpv4CidrBlockAssociation:VpcIpv4CidrBlockAssociation")
    blocks = [resource["cidrBlock"] for resource in stack.registered if resource.kind in kinds]
    is_known = stack.model(Suppliers).clusters and all(block.text() for block in blocks)
    return [network for block in blocks for network in networks(block)] if is_known else []


def _policy_doubt(stack: Stack, user: Resource, namespace: str) -> str:
    if doubt := stack.model(Suppliers).doubt(user, POLICY, namespace):
        return doubt
    return "" if stack.model(_only_the_vpc_cni_decides) else "the VPC CNI may not be what enforces policies"


def _only_the_vpc_cni_decides(stack: Stack) -> bool:
    addons = (each for each in stack.model(Suppliers).addons if each["addonName"].text() == "vpc-cni")
    kinds = {manifest.kind for manifest in stack.model(Objects).all} - {POLICY}
    has_other_policies = any("NetworkPolicy" in kind for kind in kinds)
    enforces = any(addon["configurationValues"].yaml()["enableNetworkPolicy"].flag() for addon in addons)
    return enforces and not has_other_policies
