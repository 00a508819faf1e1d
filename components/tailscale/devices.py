"""Settings of the devices that the operator runs."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ..base.problems import Problem
from ..base.settings.fields import Cidr, Image, Text, matching, overlap
from ..base.settings.impact import (
    RESTARTS_PODS,
    Disruption,
    Restart,
    Security,
)
from ..base.settings.model import Settings, rule
from .exposure import RENAMES_DEVICE, RETAGS_DEVICE, Tag, TailnetHostname

TAILNET_RANGE = "100.64.0.0/10"


def _route(cidr: str) -> str:
    if cidr == "0.0.0.0/0":
        raise ValueError("is the default route. Remove it and set exitNode: true.")
    if overlap(cidr, TAILNET_RANGE):
        raise ValueError(f"overlaps the tailnet's own {TAILNET_RANGE}. Advertise ranges outside it.")
    return cidr


Route = Annotated[Cidr, AfterValidator(_route)]
Replicas = Annotated[int, Field(ge=1, le=99)]
ApiProxyMode = Literal["auth", "noauth"]
# This names a StatefulSet, which never gets a pod if its name exceeds 52 characters.
DeviceName = Annotated[
    Text,
    matching(
        r"[a-z]([a-z0-9-]{0,50}[a-z0-9])?",
        "is not a valid name. Use up to 52 lower-case letters, digits and inner hyphens, a letter first.",
    ),
]


def _hostname_problems(hostname: str | None) -> Iterator[Problem]:
    if hostname and len(hostname) > 60:
        yield Problem("hostname", hostname, "leaves no room for a replica's number. Use up to 60 characters.")


_NUMBERS = (
    "renames the Connector's devices, because their names have a numeric suffix only when there are several"
)
_FEWER = Disruption("removes devices, and drops the connections through them", "lowered")


class Connector(Settings):
    """A subnet router, an exit node, or both."""

    routes: Annotated[
        tuple[Route, ...],
        Security("gives the tailnet a route to {addresses}", "widened"),
        Disruption("removes the tailnet's route to {addresses}", "narrowed"),
    ] = ()
    """The IPv4 CIDRs that the Connector advertises to the tailnet as a subnet router. If omitted, `exitNode`
    must be true."""
    exit_node: Annotated[
        bool,
        Security("lets tailnet devices reach the internet and the VPC through this Connector", "turned on"),
        Disruption("disconnects the devices that use this Connector as their exit node", "turned off"),
    ] = False
    """Whether the Connector is an exit node, through which tailnet devices can send their internet
    traffic."""
    replicas: Annotated[
        Replicas,
        _FEWER,
        Disruption(_NUMBERS, "added", value="1"),
        Disruption(_NUMBERS, "removed", value="1"),
    ] = 1
    """The number of devices. With more than one, the tailnet fails over between them."""
    hostname: Annotated[TailnetHostname | None, RENAMES_DEVICE] = None
    """The device's name on the tailnet. With several replicas, it gets the suffixes -0, -1 and so on. If
    omitted, `<name>-connector`."""
    tags: Annotated[tuple[Tag, ...], RETAGS_DEVICE] = ()
    """The devices' Tailscale tags. If omitted, `tailscale.proxyTags`."""

    @rule
    def _does_something(self) -> Iterator[Problem]:
        if not self.routes and not self.exit_node:
            yield Problem("routes", self.routes, "is empty. List a range, or set exitNode: true.")

    @rule
    def _hostname_fits(self) -> Iterator[Problem]:
        if self.replicas > 1:
            yield from _hostname_problems(self.hostname)


class ProxyGroup(Settings):
    """A pool of proxies that many Services share."""

    type: Annotated[
        Literal["egress", "ingress", "kube-apiserver"],
        Disruption("replaces the ProxyGroup, and its Services are down during the replacement"),
    ]
    """`egress` proxies from the cluster to the tailnet, `ingress` from the tailnet to the cluster, and
    `kube-apiserver` from the tailnet to the Kubernetes API."""
    replicas: Annotated[Replicas, _FEWER] = 2
    """The number of proxy devices in the group."""
    hostname: Annotated[TailnetHostname | None, RENAMES_DEVICE] = None
    """The prefix of the devices' names, which get the suffixes -0, -1 and so on. It is also the tailnet name
    of a `kube-apiserver` group. If omitted, the group's key in `proxyGroups`."""
    tags: Annotated[tuple[Tag, ...], RETAGS_DEVICE] = ()
    """The devices' Tailscale tags. If omitted, `tailscale.proxyTags`."""
    mode: Annotated[
        ApiProxyMode | None,
        Security(
            "changes whether requests reach the Kubernetes API with the caller's tailnet identity or the "
            "caller's own credentials"
        ),
    ] = None
    """For a `kube-apiserver` group, `auth` (the default) impersonates the caller's tailnet identity, and
    `noauth` only forwards requests."""

    @property
    def impersonates(self) -> bool:
        return self.type == "kube-apiserver" and self.mode != "noauth"

    @rule
    def _mode_has_an_effect(self) -> Iterator[Problem]:
        if self.mode and self.type != "kube-apiserver":
            yield Problem("mode", self.mode, "only applies to type kube-apiserver. Remove it.")

    @rule
    def _hostname_fits(self) -> Iterator[Problem]:
        yield from _hostname_problems(self.hostname)


class Recorder(Settings):
    """A device that stores recordings of SSH and kubectl sessions."""

    bucket: Annotated[
        Text,
        matching(
            r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]",
            "is not a bucket name. Write the name alone, with no s3:// and no ARN.",
        ),
        Restart("restarts the recorder, and earlier recordings stay in the old bucket"),
    ]
    """An existing S3 bucket for the recordings, in the stack's region. It is required because recordings
    stored in the pod would be lost with the pod."""
    ui: Annotated[
        bool,
        Security("shows the recordings to anyone who can reach the recorder on the tailnet", "turned on"),
        RESTARTS_PODS,
    ] = False
    """Whether the recorder serves its web UI on the tailnet."""
    replicas: Annotated[Replicas, _FEWER] = 1
    """The number of recorder devices."""
    tags: Annotated[tuple[Tag, ...], RETAGS_DEVICE] = ()
    """The devices' Tailscale tags. If omitted, `tailscale.proxyTags`."""
    image: Annotated[Image | None, RESTARTS_PODS] = None
    """The recorder's image. Set it to use a mirror. If omitted, tailscale/tsrecorder at the operator's
    version."""
