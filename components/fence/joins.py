"""How the fence bears on the stack file's sections."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from eks_platform_core.fence import covers
from eks_platform_core.keys import Key

from ..cluster.addon_settings import CERT_MANAGER
from ..common.problems import NOT_SHOWN, Doubt, Problem
from ..common.workload import Needs
from .scaling import declared_trigger
from .scope import Devices, Scope, Tenancy, places_of, scope_of
from .settings import Allow

if TYPE_CHECKING:
    from ..settings import PlatformSettings


def tenancy(settings: PlatformSettings) -> Tenancy:
    keda, controller = settings.keda, settings.load_balancer_controller
    triggers = []
    for home, trigger in keda.built_in_triggers if keda else ():
        metadata, authentication = trigger.as_applied()
        triggers.append(declared_trigger(home, trigger.type, authentication, metadata))
    cert_manager = settings.cert_manager.namespace
    scheme = controller.values.get("defaultLoadBalancerScheme") or "internal"
    return Tenancy(
        teams=_teams(settings),
        triggers=triggers,
        scaler_addresses=keda.scaler_addresses if keda else (),
        # Not cert-manager, which writes whatever Ingress a team's Issuer describes.
        operator_namespaces=settings.platform_namespaces - {cert_manager, CERT_MANAGER},
        cert_manager_namespace=cert_manager if cert_manager in settings.platform_namespaces else None,
        default_scheme=str(scheme) if controller.install else "",
        devices=_devices(settings),
    )


def _teams(settings: PlatformSettings) -> dict[str, Allow]:
    return {name: team.allow for name, team in settings.namespaces.items()}


def stated_scope(settings: PlatformSettings) -> Scope:
    cluster = settings.cluster
    return scope_of(cluster.access, cluster.groups, _teams(settings), settings.reserved_namespaces)


def _of_grants(settings: PlatformSettings) -> Iterator[tuple[Key, Allow, bool]]:
    """Each entry's `allow`, and whether it holds anywhere."""
    cluster, nothing = settings.cluster, Allow()
    for index, entry in enumerate(cluster.access):
        if entry.allow != nothing:
            places = list(places_of(entry, cluster.groups))
            of_a_team = any(covers(place, name) for place in places for name in settings.namespaces)
            yield (
                ("cluster", "access", index, "allow"),
                entry.allow,
                of_a_team if cluster.existing else bool(places),
            )


def _allowed(settings: PlatformSettings) -> Iterator[tuple[Key, Allow]]:
    yield from ((("namespaces", name, "allow"), allow) for name, allow in _teams(settings).items())
    yield from ((key, allow) for key, allow, holds in _of_grants(settings) if holds)


def needs(settings: PlatformSettings) -> Needs:
    """What the parts that are open need of the platform."""
    allowed = [allow for _, allow in _allowed(settings)]
    return Needs(
        load_balancer_controller=any(allow.load_balancers for allow in allowed),
        tailnet_tags=tuple(tag for allow in allowed if allow.tailnet for tag in allow.tailnet.tags),
    )


def _without_effect(settings: PlatformSettings) -> Iterator[Problem]:
    fenced = "of the namespaces section" if settings.cluster.existing else "by its policies or cluster.groups"
    for key, _, holds in _of_grants(settings):
        if not holds:
            message = (
                f"has no effect, as this entry is an admin's or writes in no namespace {fenced}. Remove it."
            )
            yield Doubt(key, NOT_SHOWN, message)


def _devices(settings: PlatformSettings) -> Devices:
    if (tailscale := settings.tailscale) is None:
        return Devices()
    exposed = [section.needs() for section in settings.workloads.values()]
    own = (*tailscale.connectors.values(), *tailscale.proxy_groups.values())
    return Devices(
        {*tailscale.hostnames, *(name for each in exposed for name in each.tailnet_hostnames)},
        tailscale.operator_tags,
        {tag for each in own for tag in each.tags} | {tag for each in exposed for tag in each.tailnet_tags},
    )


def _tailnet_problems(settings: PlatformSettings) -> Iterator[Problem]:
    devices = _devices(settings)
    for key, allow in _allowed(settings):
        yield from (each.under(*key) for each in devices.problems(allow))


CHECKS = (_without_effect, _tailnet_problems)
