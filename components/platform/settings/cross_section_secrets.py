"""What the teams' secrets mean for the cluster's add-ons."""

from collections.abc import Iterator

from eks_platform_core.keys import at

from ...base.problems import ConfigWarning, Problem
from ...base.settings.model import Settings
from ...cluster.addons.secrets_store import ROTATION, with_secrets_store
from ...cluster.settings.addons import SECRETS_STORE, AddonSettings
from .sections import Sections

_TURNED_OFF = {
    ROTATION: "keeps a rotated secret from the pods that run. Remove it, unless you restart them yourself.",
    "secrets-store-csi-driver.install": (
        "leaves out the driver, and `up` fails without its CRDs. Remove it, unless you run your own."
    ),
}


def has_secrets(settings: Sections) -> bool:
    teams = settings.namespaces.values()
    return any(account.secrets for team in teams for account in team.service_accounts.values())


def resolve_addon(settings: Sections) -> Iterator[tuple[str, Settings]]:
    """An existing cluster is never changed, so it must have the add-on already."""
    if has_secrets(settings) and not settings.cluster.existing:
        yield "cluster", with_secrets_store(settings.cluster)


def _configuration_problems(settings: Sections) -> Iterator[Problem]:
    configuration = settings.cluster.addons.get(SECRETS_STORE, AddonSettings()).configuration
    for path, message in _TURNED_OFF.items() if has_secrets(settings) else ():
        if at(configuration, path) is False:
            yield ConfigWarning(f"cluster.addons.{SECRETS_STORE}.configuration.{path}", False, message)


CHECKS = (_configuration_problems,)
