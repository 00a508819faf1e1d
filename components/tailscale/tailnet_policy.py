"""The entries that the operator needs in the tailnet's policy file."""

from collections.abc import Sequence
from typing import Any

from .settings import TailscaleSettings


def tag_owners(settings: TailscaleSettings, exposed_tags: Sequence[str]) -> dict[str, list[str]]:
    """The operator can only create a device whose every tag it owns."""
    operator = sorted(set(settings.operator_tags))
    tags = {*settings.proxy_tags, *exposed_tags}
    for devices in (settings.connectors, settings.proxy_groups, settings.recorders):
        tags.update(tag for device in devices.values() for tag in device.tags)
    return {tag: operator if tag in tags else [] for tag in sorted({*operator, *tags})}


def auto_approvers(settings: TailscaleSettings) -> dict[str, Any]:
    """Empty parts are left out: Headscale refuses a policy with a `services` key."""
    routes: dict[str, set[str]] = {}
    services: dict[str, set[str]] = {}
    exit_nodes: set[str] = set()
    for connector in settings.connectors.values():
        for route in connector.routes:
            routes.setdefault(route, set()).update(settings.tags_of(connector))
        if connector.exit_node:
            exit_nodes.update(settings.tags_of(connector))
    for name, group in settings.proxy_groups.items():
        # Services behind an ingress group are not known here, but carry the default tags.
        advertised = {
            "egress": (),
            "ingress": settings.proxy_tags,
            "kube-apiserver": (f"svc:{group.hostname or name}",),
        }
        for service in advertised[group.type]:
            services.setdefault(service, set()).update(settings.tags_of(group))
    parts = {"routes": _sorted(routes), "exitNode": sorted(exit_nodes), "services": _sorted(services)}
    return {key: part for key, part in parts.items() if part}


def _sorted(approvers: dict[str, set[str]]) -> dict[str, list[str]]:
    return {key: sorted(tags) for key, tags in sorted(approvers.items())}
