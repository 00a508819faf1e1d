"""Settings of the devices that the operator runs."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ..base.problems import Problem
from ..base.settings.fields import Cidr, Image, Text, matching, overlap
from ..base.settings.model import Settings, rule
from .exposure import Tag, TailnetHostname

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


class Connector(Settings):
    """A subnet router, an exit node, or both."""

    routes: tuple[Route, ...] = ()
    """IPv4 ranges that the tailnet reaches through it. Without any, it must be an exit node."""
    exit_node: bool = False
    """Whether devices can send their internet traffic through it."""
    replicas: Replicas = 1
    """Devices. With more than one, the tailnet fails over between them."""
    hostname: TailnetHostname | None = None
    """The device's name, followed by -0, -1 for several replicas. By default `<name>-connector`."""
    tags: tuple[Tag, ...] = ()
    """The devices' tags. Without any, `proxyTags`."""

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

    type: Literal["egress", "ingress", "kube-apiserver"]
    """Cluster to tailnet, tailnet to cluster, or the Kubernetes API. A change replaces the group."""
    replicas: Replicas = 2
    """Devices in the pool."""
    hostname: TailnetHostname | None = None
    """The devices' name, followed by -0, -1. Also the name of a kube-apiserver group. By default its key."""
    tags: tuple[Tag, ...] = ()
    """The devices' tags. Without any, `proxyTags`."""
    mode: ApiProxyMode | None = None
    """For kube-apiserver: `auth` (the default) impersonates the caller, `noauth` only forwards."""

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
    ]
    """An existing S3 bucket in the stack's region, since recordings on the pod would be lost with it."""
    ui: bool = False
    """Whether it serves its web UI on the tailnet."""
    replicas: Replicas = 1
    """Devices."""
    tags: tuple[Tag, ...] = ()
    """The devices' tags. Without any, `proxyTags`."""
    image: Image | None = None
    """The image, for a mirror. By default tailscale/tsrecorder at the operator's version."""
