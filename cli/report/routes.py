"""The network routes into a stack, and the identity providers that it trusts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from eks_platform_core.keys import as_list, at, mappings_in
from eks_platform_core.messages import TAILNET, Access
from eks_platform_core.wire import RELEASE

from ..offline.outcome import Resource

Inputs = Mapping[str, Any]

ANYWHERE = "0.0.0.0/0"
PUBLIC_ENDPOINT = "the public endpoint"
_NLB = "service.beta.kubernetes.io/"
_ALB = "alb.ingress.kubernetes.io/"
_SOURCE_KEYS = (
    *("cidrIpv4", "cidrIpv6", "cidrBlocks", "ipv6CidrBlocks", "prefixListId", "prefixListIds"),
    *("referencedSecurityGroupId", "sourceSecurityGroupId", "securityGroups"),
)


class Route(NamedTuple):
    source: str
    target: str


@dataclass(frozen=True)
class PlanSnapshot:
    """The stack before a change, or after it."""

    resources: Sequence[tuple[Resource, Inputs]]
    messages: Sequence[Access] = ()

    @classmethod
    def before(cls, steps: Sequence[Resource], messages: Sequence[Access] = ()) -> Self:
        return cls([(step, step.old_inputs) for step in steps if step.old_inputs], messages)

    @classmethod
    def after(cls, steps: Sequence[Resource], messages: Sequence[Access] = ()) -> Self:
        return cls([(step, step.inputs) for step in steps if step.inputs], messages)

    def of(self, *type_suffixes: str) -> Iterator[tuple[Resource, Inputs]]:
        return ((step, inputs) for step, inputs in self.resources if step.type.endswith(type_suffixes))

    def declared(self, kind: str) -> Iterator[Route]:
        return (Route(access.source, access.target) for access in self.messages if access.kind == kind)


def routes(plan: PlanSnapshot) -> Iterator[Route]:
    for find in (_endpoint, _security_groups, _services, _ingresses, _tailnet):
        yield from find(plan)
    yield from plan.declared("route")


def issuers(plan: PlanSnapshot) -> Iterator[Route]:
    """Each source is an identity provider that its target trusts."""
    yield from plan.declared("trust")
    for _, inputs in plan.of("OpenIdConnectProvider"):
        yield Route(str(inputs.get("url")), "IAM")
    for _, inputs in plan.of("eks/identityProviderConfig:IdentityProviderConfig"):
        yield Route(str(at(inputs, "oidc.issuerUrl")), "the Kubernetes API")
    for _, inputs in _operators(plan):
        yield Route(str(at(inputs, "values.loginServer") or "Tailscale's hosted login server"), TAILNET)


def items(value: Any, path: str) -> list[Any]:
    """A secret list becomes the single item "[secret]"."""
    return as_list(at(value, path))


def _endpoint(plan: PlanSnapshot) -> Iterator[Route]:
    for _, inputs in plan.of("aws:eks/cluster:Cluster"):
        if at(inputs, "vpcConfig.endpointPublicAccess") is not False:
            for cidr in items(inputs, "vpcConfig.publicAccessCidrs") or [ANYWHERE]:
                yield Route(str(cidr), PUBLIC_ENDPOINT)


def _security_groups(plan: PlanSnapshot) -> Iterator[Route]:
    names = {group.outputs.get("id"): group.name for group, _ in plan.of("ec2/securityGroup:SecurityGroup")}
    rules = [
        *plan.of("SecurityGroupIngressRule"),
        *((r, rule) for r, rule in plan.of(":SecurityGroupRule") if rule.get("type") == "ingress"),
        *((r, rule) for r, group in plan.of("SecurityGroup") for rule in _mappings(group, "ingress")),
    ]
    described = {access.resource for access in plan.messages}
    for resource, rule in rules:
        sources = [names.get(source, source) for key in _SOURCE_KEYS for source in map(str, items(rule, key))]
        group = names.get(rule.get("securityGroupId"), rule.get("securityGroupId")) or resource.name
        if resource.system == "other" or resource.name not in described:
            yield from (Route(source, f"{_ports(rule)} of security group {group}") for source in sources)


def _ports(rule: Inputs) -> str:
    first, last = rule.get("fromPort"), rule.get("toPort")
    if str(rule.get("ipProtocol", rule.get("protocol"))) in ("-1", "all"):
        return "every port"
    return f"port {first}" if first == last else f"ports {first} to {last}"


def _services(plan: PlanSnapshot) -> Iterator[Route]:
    for resource, inputs in plan.of("core/v1:Service"):
        annotations, type = _annotations(inputs), at(inputs, "spec.type")
        ports = ", ".join(str(port.get("port")) for port in _mappings(inputs, "spec.ports"))
        name = f"{_name(resource, inputs)}:{ports}"
        if at(inputs, "spec.loadBalancerClass") == "tailscale":
            yield Route(TAILNET, name)
            continue
        if annotations.get("tailscale.com/expose") == "true":
            yield Route(TAILNET, name)
        if type == "NodePort":
            yield Route("any client that can reach a node", name)
        elif type == "LoadBalancer":
            ranges = items(inputs, "spec.loadBalancerSourceRanges")
            ranges = ranges or _split(annotations.get(f"{_NLB}load-balancer-source-ranges"))
            balancer = _describe_balancer(annotations.get(f"{_NLB}aws-load-balancer-scheme"))
            yield from (Route(str(cidr), f"{name}, through {balancer}") for cidr in ranges or [ANYWHERE])


def _ingresses(plan: PlanSnapshot) -> Iterator[Route]:
    parameters = _class_parameters(plan)
    for resource, inputs in plan.of("networking.k8s.io/v1:Ingress"):
        annotations, name = _annotations(inputs), f"Ingress {_name(resource, inputs)}"
        class_name = str(at(inputs, "spec.ingressClassName"))
        if class_name == "tailscale":
            yield Route(ANYWHERE if annotations.get("tailscale.com/funnel") == "true" else TAILNET, name)
            continue
        # The parameters of its class win over its annotations.
        spec = parameters.get(class_name)
        balancer = _describe_balancer(at(spec, "scheme") or annotations.get(f"{_ALB}scheme"))
        ranges = items(spec, "inboundCIDRs") or _split(annotations.get(f"{_ALB}inbound-cidrs")) or [ANYWHERE]
        place = f"in namespace {at(inputs, 'metadata.namespace') or 'default'}"
        hosts = [rule.get("host") for rule in _mappings(inputs, "spec.rules")] or [None]
        for target in (f"{host} {place}" if host else name for host in hosts):
            yield from (Route(str(cidr), f"{target}, through {balancer}") for cidr in ranges)


def _class_parameters(plan: PlanSnapshot) -> dict[str, Any]:
    """Returns the spec of each IngressClass's parameters, by the name of the class."""
    specs = {_name(*pair): pair[1].get("spec") for pair in plan.of(":IngressClassParams")}
    return {
        _name(resource, inputs): specs.get(str(at(inputs, "spec.parameters.name")))
        for resource, inputs in plan.of("networking.k8s.io/v1:IngressClass")
    }


def _tailnet(plan: PlanSnapshot) -> Iterator[Route]:
    for _, inputs in plan.of("tailscale.com/v1alpha1:Connector"):
        yield from (Route(TAILNET, str(cidr)) for cidr in items(inputs, "spec.subnetRouter.advertiseRoutes"))
        if at(inputs, "spec.exitNode"):
            yield Route(TAILNET, "the internet, through an exit node")
    for resource, inputs in plan.of("tailscale.com/v1alpha1:Recorder"):
        if at(inputs, "spec.enableUI"):
            yield Route(TAILNET, f"the recorded sessions of {_name(resource, inputs)}")
    modes = [at(inputs, "values.apiServerProxyConfig.mode") for _, inputs in _operators(plan)]
    for _, inputs in plan.of("tailscale.com/v1alpha1:ProxyGroup"):
        if at(inputs, "spec.type") == "kube-apiserver":
            modes.append(at(inputs, "spec.kubeAPIServer.mode") or "auth")
    for mode in modes:
        if mode == "noauth":
            yield Route(TAILNET, "the Kubernetes API, with the caller's own credentials")
        elif mode in ("true", True, "auth"):
            yield Route(TAILNET, "the Kubernetes API, as the caller's tailnet identity")


def _operators(plan: PlanSnapshot) -> Iterator[tuple[Resource, Inputs]]:
    # A chart from a mirror has its address before its name.
    return (pair for pair in plan.of(RELEASE) if str(pair[1].get("chart")).endswith("tailscale-operator"))


def _describe_balancer(scheme: object) -> str:
    """Without a scheme, the default depends on which controller builds the load balancer."""
    return f"an {scheme} load balancer" if scheme else "a load balancer"


def _name(resource: Resource, inputs: Inputs) -> str:
    name = at(inputs, "metadata.name") or resource.name
    return "/".join(map(str, [*items(inputs, "metadata.namespace"), name]))


def _annotations(inputs: Inputs) -> Inputs:
    return next(iter(_mappings(inputs, "metadata.annotations")), {})


def _mappings(inputs: Inputs, path: str) -> Sequence[Inputs]:
    return mappings_in(items(inputs, path))


def _split(text: object) -> list[str]:
    return str(text or "").replace(",", " ").split()
