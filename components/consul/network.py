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
    """Returns the specs by name. Parts that exist to be called, like the injector or a gateway, get none."""
    # The ports admit any address: a load balancer uses its own or its client's, unknown until it exists.
    ingress = [{"from": [{"podSelector": {}}]}, {"ports": list(_open_ports(values))}]
    policies = {"servers": _policy(SERVER_LABELS, ingress)}
    if at(values, "syncCatalog.enabled"):
        port = int(at(values, "syncCatalog.metrics.port") or _SYNC_METRICS)
        has_metrics = at(values, "syncCatalog.metrics.enabled") or at(values, "global.metrics.enabled")
        policies["sync-catalog"] = _policy(
            SERVER_LABELS | {"component": "sync-catalog"}, [{"ports": [_port(port)]}] if has_metrics else []
        )
    return policies


def _open_ports(values: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    if tls := at(values, "global.tls.enabled"):
        yield _port(_HTTPS)
    if not (tls and at(values, "global.tls.httpsOnly")):
        yield _port(_HTTP)
    if at(values, "dns.enabled"):
        yield from (_port(_DNS), _port(_DNS, "UDP"))
    external = any(at(values, path) not in (None, False, "-") for path in _OUTSIDE_AGENTS)
    if external or at(values, "connectInject.enabled"):  # The mesh's sidecars run in other namespaces.
        yield _port(_GRPC)
    if external:
        yield _port(_RPC)
        for port in int(at(values, "server.ports.serflan.port") or _LAN_GOSSIP), _WAN_GOSSIP:
            yield from (_port(port), _port(port, "UDP"))


def _port(number: int, protocol: str = "TCP") -> dict[str, Any]:
    return {"port": number, "protocol": protocol}


def _policy(pods: Mapping[str, str], ingress: list[Any]) -> dict[str, Any]:
    spec = {"podSelector": {"matchLabels": pods}, "policyTypes": ["Ingress"]}
    return {**spec, "ingress": ingress} if ingress else spec
