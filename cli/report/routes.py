"""Every way into a stack from outside, and whose word it takes for who is calling."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from eks_platform_core.keys import as_list, at, mappings_in
from eks_platform_core.messages import Access
from eks_platform_core.wire import RELEASE

from ..offline.outcome import Resource

Inputs = Mapping[str, Any]

ANYWHERE, TAILNET = "0.0.0.0/0", "the tailnet"
_NLB = "service.beta.kubernetes.io/"
_ALB = "alb.ingress.kubernetes.io/"


@dataclass(frozen=True)
class PlanSnapshot:
    """The stack before a change, or after it."""

    resources: Sequence[tuple[Resource, Inputs]]
    described: Sequence[Access] = ()
    """What the program says of that stack."""

    @classmethod
    def before(cls, steps: Sequence[Resource], described: Sequence[Access] = ()) -> Self:
        return cls([(step, step.old_inputs) for step in steps if step.old_inputs], described)

    @classmethod
    def after(cls, steps: Sequence[Resource], described: Sequence[Access] = ()) -> Self:
        return cls([(step, step.inputs) for step in steps if step.inputs], described)

    def of(self, *kinds: str) -> Iterator[tuple[Resource, Inputs]]:
        """Those whose type ends in one of `kinds`."""
        return ((each, inputs) for each, inputs in self.resources if each.type.endswith(kinds))

    def stated(self, kind: str) -> Iterator["Route"]:
        return (Route(access.source, access.target) for access in self.described if access.kind == kind)


class Route(NamedTuple):
    source: str
    target: str


def routes(side: PlanSnapshot) -> Iterator[Route]:
    for find in (_endpoint, _security_groups, _services, _ingresses, _tailnet):
        yield from find(side)
    yield from side.stated("route")


def signers(side: PlanSnapshot) -> Iterator[Route]:
    """Each source vouches for callers of its target."""
    yield from side.stated("trust")
    for _, inputs in side.of("OpenIdConnectProvider"):
        yield Route(str(inputs.get("url")), "IAM")
    for _, inputs in side.of("eks/identityProviderConfig:IdentityProviderConfig"):
        yield Route(str(at(inputs, "oidc.issuerUrl")), "the Kubernetes API")
    for _, inputs in _operators(side):
        yield Route(str(at(inputs, "values.loginServer") or "Tailscale's own login server"), TAILNET)


def items(value: Any, path: str) -> list[Any]:
    """A list that is secret is one item, which says so."""
    return as_list(at(value, path))


def _endpoint(side: PlanSnapshot) -> Iterator[Route]:
    for _, inputs in side.of("aws:eks/cluster:Cluster"):
        if at(inputs, "vpcConfig.endpointPublicAccess") is not False:
            for cidr in items(inputs, "vpcConfig.publicAccessCidrs") or [ANYWHERE]:
                yield Route(str(cidr), "the public endpoint")


def _security_groups(side: PlanSnapshot) -> Iterator[Route]:
    names = {each.outputs.get("id"): each.name for each, _ in side.of("ec2/securityGroup:SecurityGroup")}
    rules = [
        *side.of("SecurityGroupIngressRule"),
        *((r, rule) for r, rule in side.of(":SecurityGroupRule") if rule.get("type") == "ingress"),
        *((r, rule) for r, group in side.of("SecurityGroup") for rule in _mappings(group, "ingress")),
    ]
    for resource, rule in rules:
        sources = [
            names.get(source, str(source))
            for key in (
                *("cidrIpv4", "cidrIpv6", "cidrBlocks", "ipv6CidrBlocks", "prefixListId", "prefixListIds"),
                *("referencedSecurityGroupId", "sourceSecurityGroupId", "securityGroups"),
            )
            for source in map(str, items(rule, key))
        ]
        group = names.get(rule.get("securityGroupId"), rule.get("securityGroupId")) or resource.name
        if resource.system == "other":  # The platform describes its own rules.
            yield from (Route(source, f"{_ports(rule)} of security group {group}") for source in sources)


def _ports(rule: Inputs) -> str:
    first, last = rule.get("fromPort"), rule.get("toPort")
    if str(rule.get("ipProtocol", rule.get("protocol"))) in ("-1", "all"):
        return "every port"
    return f"port {first}" if first == last else f"ports {first} to {last}"


def _services(side: PlanSnapshot) -> Iterator[Route]:
    for resource, inputs in side.of("core/v1:Service"):
        notes, type = _annotations(inputs), at(inputs, "spec.type")
        ports = ", ".join(str(each.get("port")) for each in _mappings(inputs, "spec.ports"))
        name = f"{_name(resource, inputs)}:{ports}"
        if at(inputs, "spec.loadBalancerClass") == "tailscale":
            yield Route(TAILNET, name)
            continue
        if notes.get("tailscale.com/expose") == "true":
            yield Route(TAILNET, name)
        if type == "NodePort":
            yield Route("whatever reaches a node", name)
        elif type == "LoadBalancer":
            ranges = items(inputs, "spec.loadBalancerSourceRanges")
            ranges = ranges or _listed(notes.get(f"{_NLB}load-balancer-source-ranges"))
            balancer = _balancer(notes.get(f"{_NLB}aws-load-balancer-scheme"))
            yield from (Route(str(each), f"{name}, by {balancer}") for each in ranges or [ANYWHERE])


def _ingresses(side: PlanSnapshot) -> Iterator[Route]:
    for resource, inputs in side.of("networking.k8s.io/v1:Ingress"):
        notes, name = _annotations(inputs), f"Ingress {_name(resource, inputs)}"
        if at(inputs, "spec.ingressClassName") == "tailscale":
            yield Route(ANYWHERE if notes.get("tailscale.com/funnel") == "true" else TAILNET, name)
        else:
            balancer = _balancer(notes.get(f"{_ALB}scheme"))
            for each in _listed(notes.get(f"{_ALB}inbound-cidrs")) or [ANYWHERE]:
                yield Route(each, f"{name}, by {balancer}")


def _tailnet(side: PlanSnapshot) -> Iterator[Route]:
    for _, inputs in side.of("tailscale.com/v1alpha1:Connector"):
        yield from (Route(TAILNET, str(each)) for each in items(inputs, "spec.subnetRouter.advertiseRoutes"))
        if at(inputs, "spec.exitNode"):
            yield Route(TAILNET, "the internet, by an exit node")
    for resource, inputs in side.of("tailscale.com/v1alpha1:Recorder"):
        if at(inputs, "spec.enableUI"):
            yield Route(TAILNET, f"the recorded sessions of {_name(resource, inputs)}")
    modes = [at(inputs, "values.apiServerProxyConfig.mode") for _, inputs in _operators(side)]
    for _, inputs in side.of("tailscale.com/v1alpha1:ProxyGroup"):
        if at(inputs, "spec.type") == "kube-apiserver":
            modes.append(at(inputs, "spec.kubeAPIServer.mode") or "auth")
    for mode in modes:
        if mode == "noauth":
            yield Route(TAILNET, "the Kubernetes API, with the caller's own credentials")
        elif mode in ("true", True, "auth"):
            yield Route(TAILNET, "the Kubernetes API, as the caller's tailnet identity")


def _operators(side: PlanSnapshot) -> Iterator[tuple[Resource, Inputs]]:
    # A chart from a mirror has its address before its name.
    return (pair for pair in side.of(RELEASE) if str(pair[1].get("chart")).endswith("tailscale-operator"))


def _balancer(scheme: object) -> str:
    """With no scheme it depends on who builds it."""
    return f"an {scheme} load balancer" if scheme else "a load balancer"


def _name(resource: Resource, inputs: Inputs) -> str:
    return "/".join(
        map(str, [*items(inputs, "metadata.namespace"), at(inputs, "metadata.name") or resource.name])
    )


def _annotations(inputs: Inputs) -> Inputs:
    return next(iter(_mappings(inputs, "metadata.annotations")), {})


def _mappings(inputs: Inputs, path: str) -> Sequence[Inputs]:
    return mappings_in(items(inputs, path))


def _listed(text: object) -> list[str]:
    return str(text or "").replace(",", " ").split()
