"""Whether an existing cluster can mount the teams' secrets."""

import json
import shlex
from collections.abc import Iterator

import yaml

from eks_platform_core.keys import at, nested

from ...base.aws.lookup import LookupFailure
from ...base.kubernetes.api_server import ApiServer
from ...base.problems import ConfigWarning, Problem
from ...cluster.addons.secrets_store import API_VERSION, CLASS, ROTATION
from ...cluster.settings.addons import SECRETS_STORE
from ...cluster.settings.existing import ExistingSettings
from .description import KEY, NAME, ClusterDescription

_ROTATING = (
    "--addon-name",
    SECRETS_STORE,
    "--configuration-values",
    shlex.quote(json.dumps(nested(ROTATION, True))),
)


def secrets_store_problems(
    cluster: ClusterDescription, section: ExistingSettings, server: ApiServer
) -> Iterator[Problem]:
    """Unlike the Pod Identity agent, this add-on is no part of Auto Mode."""
    addon = None if SECRETS_STORE in section.self_managed_addons else cluster.addon(SECRETS_STORE)
    if isinstance(addon, LookupFailure) and addon.not_found:
        message = (
            f"lacks the add-on {SECRETS_STORE}, which mounts the teams' secrets. If it runs in another way, "
            "list it in cluster.existing.selfManagedAddons. Otherwise install it: "
            f"{cluster.command('create-addon', *_ROTATING)}"
        )
        yield Problem(NAME, cluster.name, message)
    elif server.lacks_kind(API_VERSION, CLASS):
        message = f"has no CRD for {CLASS} in {API_VERSION}. Install the Secrets Store CSI driver first."
        yield Problem(NAME, cluster.name, message)
    elif isinstance(addon, LookupFailure):
        yield addon.warning(KEY, f"whether {SECRETS_STORE} is installed", "eks:DescribeAddon")
    elif addon and not _rotates(addon.configuration_values or "{}"):
        message = (
            "does not bring a rotated secret to the pods that run. Add your present values to these, which "
            f"replace them: {cluster.command('update-addon', *_ROTATING)}"
        )
        yield ConfigWarning(NAME, cluster.name, message)


def _rotates(configuration: str) -> bool:
    """EKS takes JSON or YAML, and YAML allows no tab where JSON does."""
    return at(yaml.safe_load(configuration.expandtabs()), ROTATION) is True
