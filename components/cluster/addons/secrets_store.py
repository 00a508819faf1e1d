"""The add-on that mounts secrets: the Secrets Store CSI driver, with AWS's provider."""

from collections.abc import Iterator
from typing import Any

from eks_platform_core.keys import at, merged, nested

from ...base.checks.change import Change, Destructive
from ...base.checks.context import CheckContext
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..settings.addons import SECRETS_STORE, AddonSettings
from ..settings.cluster import ClusterSettings

API_VERSION, CLASS = "secrets-store.csi.x-k8s.io/v1", "SecretProviderClass"
ROTATION = "secrets-store-csi-driver.enableSecretRotation"
_MAX_PODS_SHOWN = 3


def with_secrets_store(settings: ClusterSettings) -> ClusterSettings:
    """Returns the settings as if the stack file listed the add-on, with its configuration over ours."""
    ours: dict[str, Any] = nested(ROTATION, True)
    # The driver tolerates every taint and the provider none, and a pod needs both on its node.
    if any(group.taints for group in settings.node_groups.values()):
        ours["tolerations"] = [{"operator": "Exists"}]
    listed = settings.addons.get(SECRETS_STORE, AddonSettings())
    addon = listed.model_copy(update={"configuration": merged(ours, listed.configuration)})
    return settings.model_copy(update={"addons": settings.addons | {SECRETS_STORE: addon}})


def removal(settings: ClusterSettings, context: CheckContext) -> Iterator[Change | Problem]:
    """Only the driver can unmount its volumes."""
    is_deployed = context.deployed.of("cluster").one("Addon", SECRETS_STORE) is not None
    if not is_deployed or SECRETS_STORE in settings.addons or context.renames_cluster:
        return
    key = f"cluster.addons.{SECRETS_STORE}"
    effect = "cannot finish stopping, and no new one starts."
    fix = "Take that volume out of them first, or list the add-on in cluster.addons to keep it."
    # The driver keeps one of these for each pod and class.
    mounts = context.server.list(API_VERSION, f"{CLASS}PodStatus") if context.server else None
    if mounts is None:
        yield ConfigWarning(
            key, NOT_SHOWN, f"is uninstalled, so pods that still mount a secret {effect} {fix}"
        )
    elif pods := sorted(
        {f"{at(each, 'metadata.namespace')}/{at(each, 'status.podName')}" for each in mounts}
    ):
        shown = ", ".join(pods[:_MAX_PODS_SHOWN]) + (" and more" if len(pods) > _MAX_PODS_SHOWN else "")
        yield Destructive(key, "installed", "removed", f"pods that mount a secret ({shown}) {effect} {fix}")
