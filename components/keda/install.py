"""Installs the `keda` section."""

from collections.abc import Iterator
from typing import Any

from eks_platform_core.aws import METRICS_ADDON
from eks_platform_core.keys import at

from ..base.checks.context import CheckContext
from ..base.problems import ConfigWarning, Problem
from ..base.system.install import InstallContext, Installed, Installer
from ..temporal.component import Temporal
from .built_in import RESOURCE_TYPES
from .component import Keda
from .scaled import ScaledWorkload
from .scaler import ExternalScaler
from .settings import KedaSettings


def install(settings: KedaSettings, context: InstallContext) -> Installed:
    temporal = context.find(Temporal)
    keda = Keda(
        "keda",
        settings,
        temporal=temporal.connections if temporal else None,
        account=context.account,
        cluster_name=context.cluster_name,
        cluster=[context.cluster],
        target=context.target.after(*context.namespaces),
    )
    # After the chart, so `destroy` removes these while the operator can still drop its finalizers.
    target = context.target.after(keda.operator, *context.cert_manager)
    scalers = {
        name: ExternalScaler(
            name,
            settings.scaler(name),
            cluster_name=context.cluster_name,
            cluster=[context.cluster],
            keda_namespace=settings.namespace,
            cert_manager_namespace=context.cert_manager_namespace,
            target=target,
        )
        for name in settings.scalers
    }
    for scaled in settings.scaled_objects + settings.scaled_jobs:
        own = target.for_team(scaled.namespace).after(*keda.authentications.get(scaled.namespace, ()))
        ScaledWorkload(f"{scaled.namespace}/{scaled.name}", scaled, scalers=scalers, target=own)
    summaries = {name: _summary(scaler) for name, scaler in scalers.items()}
    outputs = {"namespaces": sorted(set(settings.namespaces)), "scalers": summaries}
    return Installed(keda, outputs | ({"roleArn": keda.role_arn} if keda.role_arn else {}))


def lookups(settings: KedaSettings, context: CheckContext) -> Iterator[Problem]:
    deployed = context.deployed.of("keda", any_name=True).all("ScaledObject")
    for index, scaled in enumerate(settings.scaled_objects):
        running = at(deployed.get(f"{scaled.namespace}/{scaled.name}"), "spec.triggers") or ()
        key, kinds = ("scaledObjects", index, "name"), scaled.types.intersection(RESOURCE_TYPES)
        for kind in sorted(kinds - {trigger["type"] for trigger in running}):
            message = (
                f"KEDA refuses a {kind} trigger, in `up` and not in preview, until the {scaled.kind} "
                f"exists and requests {kind}. Deploy that first."
            )
            hint = " It needs a metrics-server too." if context.on_existing_cluster else ""
            yield ConfigWarning(key, scaled.name, message + hint)
        if kinds and not context.on_existing_cluster and METRICS_ADDON not in context.addons:
            message = (
                f"a {min(kinds)} trigger scales nothing without a metrics-server. Unless you run one, add "
                f"{METRICS_ADDON}: {{}} to cluster.addons."
            )
            yield ConfigWarning(key, scaled.name, message)


def _summary(scaler: ExternalScaler) -> dict[str, Any]:
    return {
        "address": scaler.address,
        "roleArn": scaler.role_arn,
        "triggerAuthentications": {c.identity: scaler.authentication(c) for c in scaler.settings.clients},
    }


INSTALLER = Installer(install, lookups)
