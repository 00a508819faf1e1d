"""Tailscale on the platform's cluster."""

import pulumi

from ..base.system.install import Installed, Installer, Site
from .component import Tailscale
from .settings import CLIENT_ID, CLIENT_SECRET, TailscaleSettings


def install(settings: TailscaleSettings, site: Site) -> Installed:
    tailscale = Tailscale(
        "tailscale",
        settings,
        client_id=site.secrets.get(CLIENT_ID),
        client_secret=site.secrets.get(CLIENT_SECRET),
        exposed_tags=site.tailnet_tags,
        oidc_issuer=site.oidc_issuer,
        account=site.account,
        # Known in preview, yet whatever uses it waits for the cluster.
        cluster_name=pulumi.Output.all(site.cluster_name, site.cluster.urn).apply(lambda known: known[0]),
        target=site.target,
    )
    return Installed(tailscale, tailscale.outputs)


INSTALLER = Installer(install)
