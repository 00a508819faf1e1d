"""Derives and checks the fence's inputs."""

from collections.abc import Iterator

from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ...cluster.access.fence_scope import scope_of
from ...cluster.settings.addons import CERT_MANAGER
from ...fence.scaling import declared_trigger
from ...fence.scope import FenceScope, PlatformDevices, Tenancy
from ...fence.settings import Allow
from .sections import Sections


def tenancy(settings: Sections) -> Tenancy:
    keda, controller = settings.keda, settings.load_balancer_controller
    triggers = []
    for namespace, trigger in keda.built_in_triggers if keda else ():
        metadata, authentication = trigger.as_applied()
        triggers.append(declared_trigger(namespace, trigger.type, authentication, metadata))
    cert_manager = settings.cert_manager.namespace
    scheme = controller.values.get("defaultLoadBalancerScheme") or "internal"
    return Tenancy(
        teams=_teams(settings),
        hosts={name: web.hosts for name, web in settings.webs.items()},
        triggers=triggers,
        scaler_addresses=keda.scaler_addresses if keda else (),
        # Not cert-manager, which writes whatever Ingress a team's Issuer describes.
        operator_namespaces=settings.platform_namespaces - {cert_manager, CERT_MANAGER},
        cert_manager_namespace=cert_manager if cert_manager in settings.platform_namespaces else None,
        default_scheme=str(scheme) if controller.install else "",
        devices=_devices(settings),
    )


def _teams(settings: Sections) -> dict[str, Allow]:
    return {name: team.allow for name, team in settings.namespaces.items()}


def declared_scope(settings: Sections) -> FenceScope:
    cluster = settings.cluster
    return scope_of(cluster.access, cluster.groups, _teams(settings), settings.reserved_namespaces)


def _without_effect(settings: Sections) -> Iterator[Problem]:
    fenced = "of the namespaces section" if settings.cluster.existing else "by its policies or cluster.groups"
    for key, _, applies in settings.allow_of_grants():
        if not applies:
            message = (
                f"has no effect, as this entry is an admin's or writes in no namespace {fenced}. Remove it."
            )
            yield ConfigWarning(key, NOT_SHOWN, message)


def _devices(settings: Sections) -> PlatformDevices:
    if (tailscale := settings.tailscale) is None:
        return PlatformDevices()
    needs = [section.needs() for section in settings.systems.values()]
    proxies = (*tailscale.connectors.values(), *tailscale.proxy_groups.values())
    hostnames = {*tailscale.hostnames, *(name for need in needs for name in need.tailnet_hostnames)}
    tags = {tag for proxy in proxies for tag in proxy.tags}
    tags |= {tag for need in needs for tag in need.tailnet_tags}
    return PlatformDevices(hostnames, tailscale.operator_tags, tags)


def _tailnet_problems(settings: Sections) -> Iterator[Problem]:
    devices = _devices(settings)
    for key, allow in settings.allow_in_force():
        yield from (problem.under(*key) for problem in devices.problems(allow))


CHECKS = (_without_effect, _tailnet_problems)
