"""The `keda` section, on the platform's cluster."""

from typing import Any

from ..common.site import Site
from ..common.system import Installed, System
from .capacity import pods
from .changes import CHECKS
from .component import Keda
from .scaled import ScaledWorkload
from .scaled_settings import ScaledJobSettings, ScaledObjectSettings
from .scaler import ExternalScaler
from .settings import KedaSettings


def install(settings: KedaSettings, site: Site) -> Installed:
    keda = Keda("keda", settings, target=site.target.after(*site.namespaces))
    # After the chart, so `destroy` removes these while the operator can still drop its finalizers.
    target = site.target.after(keda.ready, *site.cert_manager)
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
    return Installed(keda, {"namespaces": sorted(set(settings.namespaces)), "scalers": summaries})


def _summary(scaler: ExternalScaler) -> dict[str, Any]:
    return {
        "address": scaler.address,
        "roleArn": scaler.role_arn,
        "triggerAuthentications": {c.identity: scaler.authentication(c) for c in scaler.settings.clients},
    }


SYSTEM = System("keda", install, checks=CHECKS, pods=pods)
