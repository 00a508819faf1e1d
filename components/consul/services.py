"""The Services in front of the UI."""

from collections.abc import Mapping
from typing import Any

import pulumi

from ..load_balancer.service import PREFIX, load_balancer_spec
from ..tailscale.exposure import TailnetExposure
from .names import NAMESPACE, SERVER_LABELS
from .routes import ROUTES
from .ui_settings import UiSettings

_PORT = 443


def load_balancer_service(
    ui: UiSettings, certificate_arn: pulumi.Input[str], subnets: pulumi.Input[str] | None
) -> dict[str, Any]:
    """`subnets` is a comma-separated list. With None, the controller finds them by their tags."""
    derived = {
        "scheme": ui.scheme,
        "subnets": ",".join(sorted(ui.subnet_ids)) if ui.subnet_ids else subnets,
        "nlb-target-type": "ip",
        "ssl-cert": certificate_arn,
        "ssl-ports": str(_PORT),
        "ssl-negotiation-policy": ui.tls_policy,
        "backend-protocol": ui.route.backend_protocol,
        "healthcheck-protocol": ui.route.health_check_protocol,
        "healthcheck-port": "traffic-port",
        # This needs no token. A TCP check would pass even when the two ends speak different protocols.
        "healthcheck-path": "/v1/status/leader",
        "healthcheck-success-codes": "200",
        "attributes": _pairs({"load_balancing.cross_zone.enabled": "true", **ui.attributes}),
        "additional-resource-tags": _pairs(ui.tags) or None,
    }
    annotations = {PREFIX + name: value for name, value in derived.items() if value is not None}
    return _service(
        # On a new scheme the controller would delete the load balancer first, and Pulumi would keep its
        # old address. With a new name, the new one is up and in DNS before the old one goes.
        f"consul-ui-{ui.scheme}",
        {**ui.annotations, **annotations},
        ui.route.target_port,
        **load_balancer_spec(ui.allowed_ranges),
    )


def tailnet_service(tailnet: TailnetExposure) -> dict[str, Any]:
    # Nothing terminates TLS here, so it leads to the TLS port in either mode.
    port = ROUTES["reencrypt"].target_port
    return _service("consul-ui-tailnet", tailnet.annotations(), port, type="ClusterIP")


def _service(name: str, annotations: Mapping[str, Any], target_port: int, **spec: Any) -> dict[str, Any]:
    return {
        "metadata": {"name": name, "namespace": NAMESPACE, "annotations": annotations},
        "spec": {
            **spec,
            "selector": SERVER_LABELS,
            "ports": [{"name": "https", "protocol": "TCP", "port": _PORT, "targetPort": target_port}],
        },
    }


def _pairs(items: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(items.items()))
