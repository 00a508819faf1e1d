"""Installs the `tailscale` section."""

import pulumi

from ..base.system.install import InstallContext, Installed, Installer
from .component import Tailscale
from .settings import CLIENT_ID, CLIENT_SECRET, TailscaleSettings


def install(settings: TailscaleSettings, context: InstallContext) -> Installed:
    tailscale = Tailscale(
        "tailscale",
        settings,
        client_id=context.secrets.get(CLIENT_ID),
        client_secret=context.secrets.get(CLIENT_SECRET),
        exposed_tags=context.tailnet_tags,
        oidc_issuer=context.oidc_issuer,
        account=context.account,
        # The name is known in preview, yet whatever uses it waits for the cluster.
        cluster_name=pulumi.Output.all(context.cluster_name, context.cluster.urn).apply(lambda pair: pair[0]),
        target=context.target,
    )
    return Installed(tailscale, tailscale.outputs)


INSTALLER = Installer(install)
