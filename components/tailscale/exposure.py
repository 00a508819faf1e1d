"""Putting a Service on the tailnet."""

from typing import Annotated, Any

from ..base.settings.fields import Hostname, Text, matching
from ..base.settings.impact import (
    INHERITED,
    Disruption,
    Security,
)
from ..base.settings.model import Settings

Tag = Annotated[
    Text,
    matching(
        r"tag:[a-zA-Z][a-zA-Z0-9-]*", "is not a tag. Write tag:, a letter, then letters, digits, hyphens."
    ),
]
TailnetHostname = Annotated[
    Text,
    matching(
        r"[a-z0-9][a-z0-9-]{0,61}[a-z0-9]",
        "is not a tailnet host name. Use 2 to 63 lower-case letters, digits and inner hyphens, with no dots.",
    ),
]


RENAMES_DEVICE = Disruption("renames the device, so that its old name no longer resolves")
RETAGS_DEVICE = Security(
    "applies only to devices that join the tailnet later, because a running device keeps its tags"
)
LEAVES_TAILNET = Disruption("removes the corresponding devices from the tailnet", "unset")
INGRESS_CLASS = "tailscale"


class TailnetExposure(Settings):
    """A Service on the tailnet. Every port of the Service is reachable, and TLS stays end to end."""

    hostname: Annotated[TailnetHostname, RENAMES_DEVICE]
    """The device's name on the tailnet."""
    tags: Annotated[tuple[Tag, ...], RETAGS_DEVICE] = ()
    """The device's Tailscale tags. If omitted, `tailscale.proxyTags`."""

    def annotations(self) -> dict[str, str]:
        # Unlike a load balancer class, an annotation leaves no status for Pulumi to wait on.
        return {"tailscale.com/expose": "true", "tailscale.com/hostname": self.hostname} | _tagged(self.tags)


class TailnetSite(Settings):
    """A web page on the tailnet. Its device ends HTTPS, with a certificate that it gets through the login
    server."""

    hostname: Annotated[TailnetHostname, RENAMES_DEVICE, INHERITED]
    """The device's name on the tailnet."""
    domain: Annotated[Hostname, INHERITED]
    """The tailnet's DNS suffix, such as tail1234.ts.net."""
    tags: Annotated[tuple[Tag, ...], RETAGS_DEVICE] = ()
    """The device's Tailscale tags. If omitted, `tailscale.proxyTags`."""

    @property
    def url(self) -> str:
        return f"https://{self.hostname}.{self.domain}"

    def annotations(self) -> dict[str, str]:
        # The Ingress has no status until its device has joined, which may wait for an administrator.
        return {"pulumi.com/skipAwait": "true"} | _tagged(self.tags)

    def ingress_spec(self, service: str, port: int) -> dict[str, Any]:
        return {
            "ingressClassName": INGRESS_CLASS,
            "tls": [{"hosts": [self.hostname]}],
            "defaultBackend": {"service": {"name": service, "port": {"number": port}}},
        }


def _tagged(tags: tuple[str, ...]) -> dict[str, str]:
    return {"tailscale.com/tags": ",".join(tags)} if tags else {}
