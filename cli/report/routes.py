"""Every way into a stack from outside, and whose word it takes for who is calling."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from eks_platform_core.keys import NAMESPACE, at

from ..offline.outcome import Resource

Inputs = Mapping[str, Any]

ANYWHERE, TAILNET = "0.0.0.0/0", "the tailnet"
_NLB = "service.beta.kubernetes.io/"
_ALB = "alb.ingress.kubernetes.io/"
_KEY_SOURCES = re.compile(r"keySourceURIs:\n((?: *- .*\n)+)")


@dataclass(frozen=True)
class PlanSnapshot:
    """The stack before a change, or after it."""

    resources: Sequence[tuple[Resource, Inputs]]
    config: Mapping[str, Any]

    @classmethod
    def before(cls, resources: Sequence[Resource], config: Mapping[str, Any]) -> "PlanSnapshot":
        return cls([(each, each.old_inputs) for each in resources if each.old_inputs], config)

    @classmethod
    def after(cls, resources: Sequence[Resource], config: Mapping[str, Any]) -> "PlanSnapshot":
        return cls([(each, each.inputs) for each in resources if each.inputs], config)

    def of(self, *kinds: str) -> Iterator[tuple[Resource, Inputs]]:
        """Those whose type ends in one of `kinds`."""
        return ((each, inputs) for each, inputs in self.resources if each.type.endswith(kinds))

    def setting(self, path: str) -> Any:
        return at(self.config, f"{NAMESPACE}{path}")


class Route(NamedTuple):
    source: str
    target: str


def routes(side: PlanSnapshot) -> Iterator[Route]:
    for find in (_endpoint, _security_groups, _services, _ingresses, _tailnet, _teams):
        yield from find(side)


def signers(side: PlanSnapshot) -> Iterator[Route]:
    """Each source vouches for callers of its target."""
    for resource, inputs in side.of("core/v1:ConfigMap"):
        if resource.system == "temporal":
            yield from _temporal_signers(resource.name, inputs)
    for _, inputs in side.of("OpenIdConnectProvider"):
        yield Route(str(inputs.get("url")), "IAM")
    for _, inputs in side.of("eks/identityProviderConfig:IdentityProviderConfig"):
        yield Route(str(at(inputs, "oidc.issuerUrl")), "the Kubernetes API")
    if any("clientCertificates" in each for each in _mappings(side.config, f"{NAMESPACE}temporal.frontend")):
        yield Route("its own CA for client certificates", "Temporal's frontend")
    if issuer := side.setting("temporal.ui.oidc.issuerUrl"):  # In the plan it is part of a Secret.
        yield Route(str(issuer), "Temporal's UI")
    for _, inputs in _operators(side):
        yield Route(str(at(inputs, "values.loginServer") or "Tailscale's own login server"), TAILNET)


def items(value: Any, path: str) -> list[Any]:
    """A list that is secret is one item, which says so."""
    found = at(value, path)
    return found if isinstance(found, list) else [found] if found else []


def _temporal_signers(name: str, config_map: Inputs) -> Iterator[Route]:
    files = "".join(str(text) for data in _mappings(config_map, "data") for text in data.values())
    if name.endswith("-client-ca"):
        digest = hashlib.sha256(files.encode()).hexdigest()[:12]
        yield Route(f"the CA file whose SHA-256 starts with {digest}", "Temporal's frontend")
    elif name.endswith("-frontend") and "-internal-" not in name and (listed := _KEY_SOURCES.search(files)):
        for url in (line.strip().removeprefix("- ").strip("'") for line in listed[1].splitlines()):
            if name.endswith("-worker-frontend"):
                yield Route("the cluster's ServiceAccounts", "Temporal's frontend for workers")
            else:
                yield Route(url, "Temporal's frontend")


def _endpoint(side: PlanSnapshot) -> Iterator[Route]:
    for _, inputs in side.of("aws:eks/cluster:Cluster"):
        if at(inputs, "vpcConfig.endpointPublicAccess") is not False:
            for cidr in items(inputs, "vpcConfig.publicAccessCidrs") or [ANYWHERE]:
                yield Route(str(cidr), "the public endpoint")
    if str(side.setting("cluster.privateAccess.tailnet")).lower() == "true":
        yield Route(TAILNET, "the private endpoint")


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
        if resource.system == "temporal":
            yield Route("the nodes", "Temporal's database")
        elif resource.system == "cluster":
            yield from (Route(source, "the private endpoint") for source in sources)
        else:
            group = names.get(rule.get("securityGroupId"), rule.get("securityGroupId")) or resource.name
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


def _teams(side: PlanSnapshot) -> Iterator[Route]:
    for resource, inputs in side.of("networking.k8s.io/v1:NetworkPolicy"):
        rules = _mappings(inputs, "spec.ingress") if resource.system == "teams" else []
        for peer in (peer for rule in rules for peer in _mappings(rule, "from")):
            namespaces = (at(peer, "namespaceSelector.matchLabels") or {}).values()
            for source in (*items(peer, "ipBlock.cidr"), *(f"namespace {each}" for each in namespaces)):
                yield Route(source, f"the pods of namespace {at(inputs, 'metadata.namespace')}")


def _operators(side: PlanSnapshot) -> Iterator[tuple[Resource, Inputs]]:
    return (each for each in side.of("helm.sh/v3:Release") if each[1].get("chart") == "tailscale-operator")


def _balancer(scheme: object) -> str:
    """With no scheme it depends on who builds it."""
    return f"an {scheme} load balancer" if scheme else "a load balancer"


def _name(resource: Resource, inputs: Inputs) -> str:
    return "/".join(
        map(str, [*items(inputs, "metadata.namespace"), at(inputs, "metadata.name") or resource.name])
    )


def _annotations(inputs: Inputs) -> Inputs:
    return next(iter(_mappings(inputs, "metadata.annotations")), {})


def _mappings(inputs: Inputs, path: str) -> list[Inputs]:
    return [each for each in items(inputs, path) if isinstance(each, dict)]


def _listed(text: object) -> list[str]:
    return str(text or "").replace(",", " ").split()
