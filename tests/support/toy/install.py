"""The toy on the platform's cluster."""

import pulumi_kubernetes as k8s

from eks_platform_core.keys import merged

from ..base.helm.release import helm_release
from ..base.kubernetes.objects import namespace
from ..base.resources.component import KubernetesComponent
from ..base.system.install import InstallContext, Installed, Installer
from ..versions import TOY_CHART, TOY_IMAGE
from .settings import TOKEN, ToySettings


def install(settings: ToySettings, context: InstallContext) -> Installed:
    toy = KubernetesComponent("eks-platform:toy:Toy", "toy", context.target, None)
    home = namespace("toy", "toy", "restricted", toy.child())
    secret = k8s.core.v1.Secret(
        "toy-token",
        metadata={"name": "token", "namespace": "toy"},
        string_data={"token": context.secrets[TOKEN]},
        opts=toy.child(home),
    )
    values = merged({"days": settings.days, "sidecar": TOY_IMAGE}, settings.values)
    helm_release("toy", TOY_CHART, namespace="toy", values=values, opts=toy.child(secret))
    toy.register_outputs({})
    return Installed(toy, {"days": settings.days})


INSTALLER = Installer(install)
