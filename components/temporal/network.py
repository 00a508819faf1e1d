"""Who can reach which port: Services and NetworkPolicies."""

from collections.abc import Iterable, Iterator
from typing import Any

from eks_platform_core.namespaces import ENFORCE

from ..load_balancer.service import PREFIX, READINESS_GATE, load_balancer_spec
from .frontend_settings import FrontendLoadBalancer
from .jobs import ADMIN_COMPONENTS
from .roles import (
    COMPONENT_LABEL,
    FRONTEND,
    INTERNAL_FRONTEND,
    METRICS_PORT,
    UI_PORT,
    WORKER_FRONTEND,
    Role,
    labels,
)
from .settings import TemporalSettings
from .workers import team_namespaces

_NAMESPACE_LABEL = "kubernetes.io/metadata.name"


def namespace_labels(settings: TemporalSettings) -> dict[str, str]:
    return {ENFORCE: "restricted", **(READINESS_GATE if settings.needs().load_balancer_controller else {})}


def service(component: str, port_name: str, port: int) -> dict[str, Any]:
    return {
        "type": "ClusterIP",
        "selector": labels(component),
        "ports": [{"name": port_name, "port": port, "targetPort": port, "protocol": "TCP"}],
    }


def grpc_service(role: Role) -> dict[str, Any]:
    """A frontend's HTTP port is left out, as its Nexus routes do not check the audience."""
    return service(role.name, "grpc", role.grpc_port)


def load_balancer_service(settings: FrontendLoadBalancer) -> dict[str, Any]:
    return grpc_service(FRONTEND) | load_balancer_spec(settings.source_ranges)


def load_balancer_annotations(settings: FrontendLoadBalancer) -> dict[str, str]:
    return {
        f"{PREFIX}scheme": "internal",
        f"{PREFIX}nlb-target-type": "ip",
        # There may be fewer frontend pods than zones.
        f"{PREFIX}attributes": "load_balancing.cross_zone.enabled=true",
        **settings.annotations,
    }


def network_policies(settings: TemporalSettings) -> dict[str, dict[str, Any]]:
    """Egress stays open, as the database and the identity provider change address."""
    servers = [role.name for role in settings.roles]
    ports = {port for role in settings.roles for port in role.ports.values()}
    policies = {
        "default-deny": {"podSelector": {}, "policyTypes": ["Ingress"]},
        "servers": _allow(servers, ports, {"podSelector": _pods(servers)}),
    }
    if settings.internal_frontend.enabled:
        policies["admin"] = _allow_grpc(INTERNAL_FRONTEND, {"podSelector": _pods(ADMIN_COMPONENTS)})
    if settings.frontend.enabled:
        policies["frontend"] = _allow_grpc(FRONTEND)
    if settings.accounts:
        policies["worker-frontend"] = _allow_grpc(WORKER_FRONTEND, *_worker_peers(settings))
    if settings.ui:
        policies["ui"] = _allow(["ui"], [UI_PORT])
    if settings.metrics_namespaces:
        scrapers = _one_of(_NAMESPACE_LABEL, settings.metrics_namespaces)
        policies["metrics"] = _allow(servers, [METRICS_PORT], {"namespaceSelector": scrapers})
    return policies


def _worker_peers(settings: TemporalSettings) -> Iterator[dict[str, Any]]:
    if teams := team_namespaces(settings.accounts):
        yield {"namespaceSelector": _one_of(_NAMESPACE_LABEL, teams)}
    operators = {account.operator_pods for account in settings.accounts if account.operator_pods}
    for namespace, app in sorted(operators):
        selector = {"matchLabels": {_NAMESPACE_LABEL: namespace}}
        yield {"namespaceSelector": selector, "podSelector": {"matchLabels": {"app": app}}}


def _allow_grpc(role: Role, *peers: object) -> dict[str, Any]:
    return _allow([role.name], [role.grpc_port], *peers)


def _allow(components: Iterable[str], ports: Iterable[int], *peers: object) -> dict[str, Any]:
    rule: dict[str, Any] = {"ports": [{"port": port, "protocol": "TCP"} for port in sorted(ports)]}
    if peers:
        rule["from"] = list(peers)
    return {"podSelector": _pods(components), "policyTypes": ["Ingress"], "ingress": [rule]}


def _pods(components: Iterable[str]) -> dict[str, Any]:
    return _one_of(COMPONENT_LABEL, components)


def _one_of(label: str, values: Iterable[str]) -> dict[str, Any]:
    return {"matchExpressions": [{"key": label, "operator": "In", "values": sorted(set(values))}]}
