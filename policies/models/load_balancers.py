"""What the AWS Load Balancer Controller makes of a Service."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..field import Field
from ..resource import Resource, Stack

SERVICE = "core/Service"
NLB_CLASSES = ("service.k8s.aws/nlb", "eks.amazonaws.com/nlb")


@dataclass(frozen=True)
class LoadBalancer:
    service: Resource

    def annotation(self, name: str) -> Field:
        return self.service["metadata.annotations"].key(
            f"service.beta.kubernetes.io/aws-load-balancer-{name}"
        )

    @property
    def managed(self) -> bool:
        """Whether the controller takes it. If not, Kubernetes' own old controller does."""
        if self.service["spec.loadBalancerClass"].text() in NLB_CLASSES:
            return True
        kind = self.annotation("type").text()
        return kind == "nlb-ip" or (kind == "external" and bool(self.annotation("nlb-target-type")))

    @property
    def partial(self) -> bool:
        """Whether it is a patch that leaves the Service's type as it is, and with it the load balancer."""
        return self.service.is_patch and self.service["spec.type"].absent

    @property
    def internet_facing(self) -> bool:
        if (self.managed or self.service.is_patch) and self.annotation("scheme"):
            return self.annotation("scheme").text() != "internal"
        internal = self.annotation("internal")
        return internal.text() == "false" if internal else not (self.managed or self.partial)

    @property
    def source_ranges(self) -> Field:
        stated = self.service["spec.loadBalancerSourceRanges"]
        annotated = self.service["metadata.annotations"].key(
            "service.beta.kubernetes.io/load-balancer-source-ranges"
        )
        return annotated if annotated and not stated else stated

    @property
    def ranges(self) -> list[str]:
        return [cidr.strip() for text in self.source_ranges.texts() for cidr in text.split(",")]

    @property
    def tls_ports(self) -> set[str]:
        """The names or numbers in ssl-ports. With none, every port has TLS."""
        return {name.strip() for name in self.annotation("ssl-ports").text().split(",")} - {"", "*"}

    def ends_tls(self, port: Field) -> bool:
        listed = not self.tls_ports or bool(self.tls_ports & port_names(port))
        return listed and bool(self.annotation("ssl-cert"))


def aws_load_balancer(service: Resource) -> LoadBalancer | None:
    stated = service["spec.loadBalancerClass"].text()
    balancer = LoadBalancer(service)
    may_be_one = balancer.partial or service["spec.type"].text() == "LoadBalancer"
    return balancer if may_be_one and stated in ("", *NLB_CLASSES) else None


def port_names(port: Field) -> set[str]:
    return {port["name"].text(), port["port"].text()}


def target_port(port: Field) -> Field:
    return port["targetPort"] or port["port"]


def leaves_cluster(service: Resource) -> bool:
    """Whether anything outside the cluster can reach the Service: a load balancer, a node or a tailnet."""
    annotations = service["metadata.annotations"]
    return (
        service["spec.type"].text() in ("LoadBalancer", "NodePort")
        or bool(service["spec.externalIPs"])
        or annotations.key("tailscale.com/expose").flag()
    )


def ingress_backends(stack: Stack) -> Iterator[tuple[Field, list[Resource]]]:
    """Each name of a Service that an Ingress routes to, with the stack's Services of that name."""
    for ingress in stack.of("networking.k8s.io/Ingress"):
        for name in (field["name"] for key, field in ingress["spec"].walk() if key == "service"):
            yield (
                name,
                [s for s in stack.of(SERVICE) if s.is_named(name.text()) and s.shares_namespace(ingress)],
            )
