"""Which annotations a user may add to the UI's Service."""

from ..load_balancer.service import AnnotationRules
from .routes import Route

# Each `ui` setting, and the annotations that it produces or that would undo it.
_SETTINGS = {
    "mode": """backend-protocol healthcheck-path healthcheck-port healthcheck-protocol
        healthcheck-success-codes""",
    "scheme": "internal scheme",
    "certificateArn": "ssl-cert",
    "tlsPolicy": "ssl-negotiation-policy",
    "tags": "additional-resource-tags",
    "subnetIds": "subnets",
    "sourceRanges": "disable-nlb-sg security-group-prefix-lists security-groups source-ranges",
    "attributes": """access-log-enabled access-log-s3-bucket-name access-log-s3-bucket-prefix attributes
        cross-zone-load-balancing-enabled""",
}
_DERIVED = {
    name: f"would override what ui.{setting} decides. Remove it and set ui.{setting}."
    for setting, names in _SETTINGS.items()
    for name in names.split()
}
_HTTP1_POLICIES = ("None", "HTTP1Only")
_HTTP2_POLICIES = ("HTTP2Only", "HTTP2Optional", "HTTP2Preferred")


def refusal(key: str, value: str, route: Route) -> str | None:
    if key.startswith("pulumi.com/"):
        return "would change how Pulumi waits for the load balancer's address. Remove it."
    # Consul speaks HTTP/2 only over TLS.
    policies = _HTTP1_POLICIES + (_HTTP2_POLICIES if route.encrypted else ())
    # Nothing else is allowed: a TLS listener has no attributes or reserved capacity, and the other
    # annotations change who is served and how, or fail unless they match every subnet.
    return AnnotationRules("ui", choices={"alpn-policy": policies}, refused=_DERIVED).refusal(key, value)
