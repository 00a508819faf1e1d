"""The attributes of a Network Load Balancer and its parts, and the values that AWS takes."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from eks_platform_core.keys import nearest


@dataclass(frozen=True)
class _Values:
    words: Collection[str] = ()
    numbers: range = range(0)
    pattern: str = "(?!)"
    description: str = ""
    default: str | None = None
    """AWS's default, or None if a leftover value does no harm."""

    def accepts(self, value: str) -> bool:
        number = re.fullmatch(r"[0-9]{1,9}", value) and int(value) in self.numbers
        return value in self.words or bool(number or re.fullmatch(self.pattern, value))

    def __str__(self) -> str:
        numbers = [f"{self.numbers[0]} to {self.numbers[-1]}"] if self.numbers else []
        return self.description or " or ".join([*self.words, *numbers])


_SWITCH = _Values(("true", "false"))
_OFF, _ON = replace(_SWITCH, default="false"), replace(_SWITCH, default="true")
_COUNT = _Values(numbers=range(1, 3001), default="1")
_PERCENT = _Values(("off",), range(1, 101), default="off")
_AFFINITIES = ("any_availability_zone", "availability_zone_affinity", "partial_availability_zone_affinity")
ACCESS_LOGS, _BUCKET = "access_logs.s3.enabled", "access_logs.s3.bucket"

# The outer key is the annotation's name.
ATTRIBUTES: dict[str, dict[str, _Values]] = {
    "attributes": {
        _BUCKET: _Values(
            pattern=r"|[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]", description="a bucket's name, with no s3://"
        ),
        ACCESS_LOGS: _OFF,
        "access_logs.s3.prefix": _Values(
            pattern="(?!/|.*AWSLogs).*(?<!/)",
            description="a prefix with no / at either end, and no AWSLogs",
            default="",
        ),
        "deletion_protection.enabled": _OFF,
        "dns_record.client_routing_policy": _Values(_AFFINITIES, default=_AFFINITIES[0]),
        "ipv6.deny_all_igw_traffic": _ON,
        "load_balancing.cross_zone.enabled": _SWITCH,
        "secondary_ips.auto_assigned.per_subnet": _Values(numbers=range(8), default="0"),
        "zonal_shift.config.enabled": _OFF,
    },
    "target-group-attributes": {
        "deregistration_delay.connection_termination.enabled": _OFF,
        "deregistration_delay.timeout_seconds": _Values(numbers=range(3601), default="300"),
        "load_balancing.cross_zone.enabled": _Values(
            ("true", "false", "use_load_balancer_configuration"), default="use_load_balancer_configuration"
        ),
        "preserve_client_ip.enabled": _OFF,
        "proxy_protocol_v2.enabled": _SWITCH,
        "stickiness.enabled": _OFF,
        "stickiness.type": _Values(("source_ip",)),
        "target_group_health.dns_failover.minimum_healthy_targets.count": replace(_COUNT, words=("off",)),
        "target_group_health.dns_failover.minimum_healthy_targets.percentage": _PERCENT,
        "target_group_health.unhealthy_state_routing.minimum_healthy_targets.count": _COUNT,
        "target_group_health.unhealthy_state_routing.minimum_healthy_targets.percentage": _PERCENT,
        "target_health_state.unhealthy.connection_termination.enabled": _ON,
        "target_health_state.unhealthy.draining_interval_seconds": _Values(
            numbers=range(360001), default="0"
        ),
    },
    "listener-attributes": {"tcp.idle_timeout.seconds": _Values(numbers=range(60, 6001), default="350")},
}


def attribute_errors(kind: str, attributes: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yields each attribute that AWS would refuse, with the message."""
    known = ATTRIBUTES[kind]
    for name, value in attributes.items():
        if name not in known:
            guess = nearest(name, known, cutoff=0.85)
            fix = f"Did you mean {guess}?" if guess else f"Remove it. These are: {', '.join(known)}."
            yield name, f"is not one of a Network Load Balancer's {kind.replace('-', ' ')}. {fix}"
        elif not known[name].accepts(value):
            yield name, f"has a value that AWS refuses. Write {known[name]}."
    if kind == "attributes" and attributes.get(ACCESS_LOGS) == "true" and not attributes.get(_BUCKET):
        yield ACCESS_LOGS, f"needs a bucket. Add {_BUCKET}."


def parse_attributes(annotation: str) -> dict[str, str] | None:
    pairs = [item.strip().partition("=") for item in annotation.split(",") if item.strip()]
    is_valid = all(name and equals for name, equals, _ in pairs)
    return {name: value for name, _, value in pairs} if is_valid else None


def annotation_error(kind: str, text: str) -> str | None:
    if (pairs := parse_attributes(text)) is None:
        return "is not a list of attributes. Write it like name=value,name=value."
    return next((f"{name} {why}" for name, why in attribute_errors(kind, pairs)), None)
