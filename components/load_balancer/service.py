"""The Service behind each of our load balancers, and which annotations a user may add to it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .attributes import ATTRIBUTES, annotation_error

CLASS = "service.k8s.aws/nlb"
_DOMAIN = "service.beta.kubernetes.io/"
PREFIX = f"{_DOMAIN}aws-load-balancer-"
READINESS_GATE = {"elbv2.k8s.aws/pod-readiness-gate-inject": "enabled"}
"""A namespace label. A rollout can end every old pod before the load balancer has admitted a new one."""

# AWS's limits. The controller passes on any whole number, and stops at anything else.
_HEALTH_CHECK_NUMBERS = {
    "healthcheck-healthy-threshold": range(2, 11),
    "healthcheck-interval": range(5, 301),
    "healthcheck-timeout": range(2, 121),
    "healthcheck-unhealthy-threshold": range(2, 11),
}
_ALLOWED = (*_HEALTH_CHECK_NUMBERS, "inbound-sg-rules-on-private-link-traffic", "target-group-attributes")
# With the first the controller makes no security group, and with the second it writes no rules.
_UNDO_SOURCE_RANGES = ("disable-nlb-sg", "security-groups", "source-ranges")


def load_balancer_spec(source_ranges: Iterable[str]) -> dict[str, Any]:
    return {
        "type": "LoadBalancer",
        "loadBalancerClass": CLASS,
        "loadBalancerSourceRanges": sorted(set(source_ranges)),
        # Targets are pod addresses, so a port on every node would only be a way round the load balancer.
        "allocateLoadBalancerNodePorts": False,
    }


@dataclass(frozen=True)
class AnnotationRules:
    """The annotations that one load balancer accepts, named without `PREFIX`. Any other is refused."""

    section: str
    """The section that holds its sourceRanges and tailnet, for messages."""
    allowed: tuple[str, ...] = ()
    """Names that are allowed in addition to `_ALLOWED`."""
    choices: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Names that are allowed with these values only."""
    refused: Mapping[str, str] = field(default_factory=dict)
    """Names with a reason and a fix of their own."""

    def refusal(self, key: str, value: str) -> str | None:
        """Returns why the annotation cannot be added, with the fix."""
        if key.startswith("tailscale.com/"):
            return f"would put this Service on the tailnet. Remove it and set {self.section}.tailnet."
        if not key.startswith(_DOMAIN):
            return None
        name = key.removeprefix(PREFIX).removeprefix(f"{_DOMAIN}load-balancer-")
        if value in self.choices.get(name, ()):
            return None
        if name in self.refused:
            return self.refused[name]
        if name in _UNDO_SOURCE_RANGES:
            return "would turn sourceRanges off. Remove it, and list there who may connect."
        if name in self.choices:
            return f"does not work on this load balancer. Use one of: {', '.join(self.choices[name])}."
        if "proxy-protocol" in name or "proxy_protocol_v2.enabled=true" in value.replace(" ", "").lower():
            return "sends a PROXY header, which the server cannot read. Remove it."
        kind = name.partition(".")[0]  # A listener's attributes end in its protocol and port.
        if kind not in (*_ALLOWED, *self.allowed) or not key.startswith(PREFIX):
            known = sorted({*_ALLOWED, *self.allowed, *self.choices}.difference(_UNDO_SOURCE_RANGES))
            return f"cannot be added. Remove it. After {PREFIX} these can: {', '.join(known)}."
        if (numbers := _HEALTH_CHECK_NUMBERS.get(name)) and value not in map(str, numbers):
            return (
                f"is not a number that AWS takes. Write one from {numbers[0]} to {numbers[-1]}, with no unit."
            )
        if kind in ATTRIBUTES:
            return annotation_error(kind, value)
        if name == "name" and not re.fullmatch(r"(?!internal-|-)[A-Za-z0-9-]{1,32}(?<!-)", value):
            return (
                "is not a name that AWS takes. Use up to 32 letters, digits and inner -, without internal-."
            )
        if name == "inbound-sg-rules-on-private-link-traffic" and value not in ("on", "off"):
            return 'is not a value that the controller takes. Write "on" or "off", in quotes.'
        return None
