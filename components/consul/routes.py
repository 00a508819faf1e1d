"""How the load balancer reaches Consul. Each mode is one row, so its parts cannot disagree."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Route:
    encrypted: bool
    """This is also the chart's `httpsOnly`: the cleartext port opens only for a route that uses it."""
    target_port: int
    backend_protocol: str
    """Only the exact word `ssl` re-encrypts. The controller takes any other, `https` too, as cleartext."""
    health_check_protocol: str


ROUTES = {
    "reencrypt": Route(
        encrypted=True, target_port=8501, backend_protocol="ssl", health_check_protocol="https"
    ),
    "stepdown": Route(
        encrypted=False, target_port=8500, backend_protocol="tcp", health_check_protocol="http"
    ),
}
