"""Who can reach which of Consul's ports."""

from collections.abc import Iterator, Mapping
from typing import Any

from eks_platform_core.keys import at

from .names import SERVER_LABELS

_HTTP, _HTTPS, _GRPC, _DNS, _RPC, _LAN_GOSSIP, _WAN_GOSSIP = 8500, 8501, 8502, 8600, 8300, 8301, 8302
_SYNC_METRICS = 20300
# With these, agents call the servers from a node's address or from outside the cluster.
_OUTSIDE_AGENTS = (
    "client.hostNetwork",
    "client.exposeGossipPorts",
    "server.exposeGossipAndRPCPorts",
    "server.exposeService.enabled",
    "global.adminPartitions.enabled",
)


def network_policies(values: Mapping[str, Any]) -> dict[str, Any]:
    """By name, for the release's `values`. What else they turn on, such as the injector's webhook or a
    gateway, is there to be called, and gets none.
    """
    # From any address: a load balancer's may be its own or its client's, and are not known before it exists.
    policies = {
        "servers": _policy(SERVER_LABELS, [{"from": [{"podSelector": {}}]}, {"ports": [*_served(values)]}])
    }
    if at(values, "syncCatalog.enabled"):
        port = int(at(values, "syncCatalog.metrics.port") or _SYNC_METRICS)
        scraped = at(values, "syncCatalog.metrics.enabled") or at(values, "global.metrics.enabled")
        policies["sync-catalog"] = _policy(
            SERVER_LABELS | {"component": "sync-catalog"}, [{"ports": [_port(port)]}] if scraped else []
        )
    return policies


def _served(values: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    if tls := at(values, "global.tls.enabled"):
        yield _port(_HTTPS)
    if not (tls and at(values, "global.tls.httpsOnly")):
        yield _port(_HTTP)
    if at(values, "dns.enabled"):
        yield from (_port(_DNS), _port(_DNS, "UDP"))
    outside = any(at(values, path) not in (None, False, "-") for path in _OUTSIDE_AGENTS)
    if outside or at(values, "connectInject.enabled"):  # The mesh's sidecars run in other namespaces.
        yield _port(_GRPC)
    if outside:
        yield _port(_RPC)
        for port in int(at(values, "server.ports.serflan.port") or _LAN_GOSSIP), _WAN_GOSSIP:
            yield from (_port(port), _port(port, "UDP"))


def _port(number: int, protocol: str = "TCP") -> dict[str, Any]:
    return {"port": number, "protocol": protocol}


def _policy(pods: Mapping[str, str], ingress: list[Any]) -> dict[str, Any]:
    return {"podSelector": {"matchLabels": pods}, "policyTypes": ["Ingress"]} | (
        {"ingress": ingress} if ingress else {}
    )
