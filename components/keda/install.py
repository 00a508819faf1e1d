"""The `keda` section, on the platform's cluster."""

from collections.abc import Iterator
from typing import Any

from eks_platform_core.aws import METRICS_ADDON
from eks_platform_core.keys import at

from ..base.checks.context import Run
from ..base.problems import Doubt, Problem
from ..base.system.install import Installed, Installer, Site
from ..temporal.component import Temporal
from .built_in import OF_PODS
from .component import Keda
from .scaled import ScaledWorkload
from .scaled_settings import ScaledJobSettings, ScaledObjectSettings
from .scaler import ExternalScaler
from .settings import KedaSettings


def install(settings: KedaSettings, site: Site) -> Installed:
    temporal = site.find(Temporal)
    keda = Keda(
        "keda",
        settings,
        temporal=temporal.connections if temporal else None,
        account=site.account,
        cluster_name=site.cluster_name,
        cluster=[site.cluster],
        target=site.target.after(*site.namespaces),
    )
    # After the chart, so `destroy` removes these while the operator can still drop its finalizers.
    target = site.target.after(*keda.ready, *site.cert_manager)
    scalers = {
        name: ExternalScaler(
            name,
            settings.scaler(name),
            cluster_name=site.cluster_name,
            cluster=[site.cluster],
            keda_namespace=settings.namespace,
            cert_manager_namespace=site.cert_manager_namespace,
            target=target,
        )
        for name in settings.scalers
    }
    workloads: list[ScaledObjectSettings | ScaledJobSettings] = [
        *settings.scaled_objects,
        *settings.scaled_jobs,
    ]
    for scaled in workloads:
        ScaledWorkload(f"{scaled.namespace}/{scaled.name}", scaled, scalers=scalers, target=target)
    summaries = {name: _summary(scaler) for name, scaler in scalers.items()}
    outputs = {"namespaces": sorted(set(settings.namespaces)), "scalers": summaries}
    return Installed(keda, outputs | ({"roleArn": keda.role_arn} if keda.role_arn else {}))


def look_ups(settings: KedaSettings, run: Run) -> Iterator[Problem]:
    deployed = run.deployed.of("keda", any_name=True).all("ScaledObject")
    theirs = run.on_existing_cluster
    for index, scaled in enumerate(settings.scaled_objects):
        running = at(deployed.get(f"{scaled.namespace}/{scaled.name}"), "spec.triggers") or ()
        for kind in sorted(scaled.types.intersection(OF_PODS) - {each["type"] for each in running}):
            message = (
                f"KEDA refuses a {kind} trigger, in `up` and not in preview, until the {scaled.kind} "
                f"exists and requests {kind}. Deploy that first."
            )
            yield Doubt(
                ("scaledObjects", index, "name"),
                scaled.name,
                message + " It needs a metrics-server too." * theirs,
            )
        if (kinds := sorted(scaled.types.intersection(OF_PODS))) and not (
            theirs or METRICS_ADDON in run.addons
        ):
            message = (
                f"a {kinds[0]} trigger scales nothing without a metrics-server. Unless you run one, add "
                f"{METRICS_ADDON}: {{}} to cluster.addons."
            )
            yield Doubt(("scaledObjects", index, "name"), scaled.name, message)


def _summary(scaler: ExternalScaler) -> dict[str, Any]:
    return {
        "address": scaler.address,
        "roleArn": scaler.role_arn,
        "triggerAuthentications": {c.identity: scaler.authentication(c) for c in scaler.settings.clients},
    }


INSTALLER = Installer(install, look_ups)
