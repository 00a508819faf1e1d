"""Checks address ranges."""

import ipaddress
from collections.abc import Iterable

from eks_platform_core.aws import PRIVATE_RANGES

_PRIVATE = [ipaddress.ip_network(cidr) for cidr in (*PRIVATE_RANGES, "fc00::/7")]
# More than an IPv4 /8 or an IPv6 /24 is not one organisation's.
_MAX_ADDRESSES = {4: 2**24, 6: 2**104}


def too_wide(cidrs: Iterable[str]) -> bool:
    """Whether the public ranges add up to much of the internet, as two halves of it do."""
    spans: dict[int, list[tuple[int, int]]] = {4: [], 6: []}
    for cidr in cidrs:
        try:
            network = ipaddress.ip_network(cidr.strip(), strict=False)
        except ValueError:
            continue  # AWS and Kubernetes refuse it themselves.
        if not any(network[0] in private and network[-1] in private for private in _PRIVATE):
            spans[network.version].append((int(network[0]), int(network[-1]) + 1))
    return any(_union_size(spans[version]) > limit for version, limit in _MAX_ADDRESSES.items())


def _union_size(spans: list[tuple[int, int]]) -> int:
    total = reached = 0
    for start, end in sorted(spans):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total
