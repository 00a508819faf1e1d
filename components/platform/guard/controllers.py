"""Changes of who installs cert-manager, the load balancer controller and KEDA."""

from collections.abc import Iterator

from ...base.checks.change import Change, Destructive, Impossible
from ...base.problems import Problem, first_run_problem
from ...cert_manager.settings import CERT_MANAGER_NAMESPACE
from ...cluster.settings.addons import CERT_MANAGER
from ...load_balancer.settings import NAMESPACE as LB_NAMESPACE
from ..context import StackContext


def installer_changes(context: StackContext) -> Iterator[Change | Problem]:
    settings, deployed = context.settings, context.deployed
    controller = settings.load_balancer_controller
    user_installs = {
        "certManager": settings.uses_cert_manager and not settings.cert_manager.install,
        "loadBalancerController": settings.uses_load_balancers and not controller.install,
        "keda": settings.keda is not None and not settings.keda.install,
    }
    new_cluster = not settings.cluster.existing and (deployed.cluster is None or context.renames_cluster)
    for key in user_installs if new_cluster and not settings.aws_only else ():
        if user_installs[key] and not (key == "certManager" and CERT_MANAGER in settings.cluster.addons):
            message = (
                "a cluster that this run creates cannot run yours yet. First deploy with awsOnly: true, "
                "install yours, and then remove awsOnly."
            )
            yield first_run_problem(f"{key}.install", False, message)
    for key, system, namespace, loss in (
        ("certManager", "cert-manager", CERT_MANAGER_NAMESPACE, "no certificate is issued or renewed"),
        ("loadBalancerController", "load-balancer", LB_NAMESPACE, "no load balancer follows its pods"),
    ):
        if user_installs[key] and deployed.of(system, any_name=True).one("Namespace") is not None:
            message = f"uninstalls ours, with the namespace {namespace}. Until yours runs, {loss}."
            yield Destructive(f"{key}.install", "true", "false", message)
    yield from _addon_changes(context)


def _addon_changes(context: StackContext) -> Iterator[Change]:
    """Pulumi creates before it deletes, so one run cannot swap cert-manager's add-on and our chart."""
    settings, key = context.settings, f"cluster.addons.{CERT_MANAGER}"
    had_addon = f"cluster-{CERT_MANAGER}" in context.deployed.of("cluster").all("Addon")
    if had_addon and CERT_MANAGER not in settings.cluster.addons and settings.uses_cert_manager:
        if settings.cert_manager.install:
            message = "our chart cannot be installed while the add-on is there. Keep the add-on."
            yield Impossible(key, "the add-on", "our chart", message)
        else:
            message = "until yours runs, no certificate is issued or renewed."
            yield Destructive(key, "declared", "removed", message)
    chart = context.deployed.of("cert-manager", any_name=True).one("Namespace")
    if CERT_MANAGER in settings.cluster.addons and chart is not None:
        message = (
            "this run would then delete our chart, and the add-on with its namespace. Remove the add-on."
        )
        yield Impossible(key, "our chart", "the add-on", message)
