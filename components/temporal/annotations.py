"""Which annotations a user may add to the Service of the frontend's load balancer."""

from ..load_balancer.service import AnnotationRules
from .roles import FRONTEND

_BALANCER_OPTIONS = """
    access-log-enabled access-log-s3-bucket-name access-log-s3-bucket-prefix additional-resource-tags
    attributes cross-zone-load-balancing-enabled enable-icmp-for-path-mtu-discovery
    enable-prefix-for-ipv6-source-nat ip-address-type ipv6-addresses listener-attributes
    minimum-load-balancer-capacity multi-cluster-target-group name private-ipv4-addresses
    source-nat-ipv6-prefixes subnets"""
# The controller reads these only beside a certificate, an HTTP health check, UDP, instance targets or a
# security group of one's own. The last four are those of Kubernetes' old controller.
_NO_EFFECT = """
    alpn-policy backend-protocol enable-tcp-udp-listener healthcheck-path healthcheck-success-codes
    manage-backend-security-group-rules ssl-negotiation-policy ssl-ports target-node-labels
    access-log-emit-interval connection-draining-enabled connection-draining-timeout
    connection-idle-timeout"""
NO_EFFECT = _NO_EFFECT.split()

ANNOTATIONS = AnnotationRules(
    "frontend",
    # Prefix lists admit more callers than sourceRanges, and the policy pack warns of that.
    allowed=(*_BALANCER_OPTIONS.split(), *NO_EFFECT, "security-group-prefix-lists"),
    choices={
        # These only repeat what holds anyway.
        "disable-nlb-sg": ("false",),
        "internal": ("true",),
        "nlb-target-type": ("ip",),
        "scheme": ("internal",),
        "type": ("external",),
        # Only the gRPC port is open to the load balancer, and it answers no HTTP/1 request.
        "healthcheck-port": ("traffic-port", "grpc", str(FRONTEND.grpc_port)),
        "healthcheck-protocol": ("TCP", "tcp"),
    },
    refused=dict.fromkeys(
        ("internal", "nlb-target-type", "scheme", "ssl-cert", "type"),
        "would change who can connect, or break end-to-end TLS. Remove it.",
    ),
)
