"""`awsOnly`, which is for a stack that has nothing in its cluster yet."""

from collections.abc import Iterator

from ...base.problems import ConfigWarning, Problem
from ...cluster.settings.addons import NEEDS_CERT_MANAGER
from ..context import StackContext
from .fence import written_in


def left_out(context: StackContext) -> Iterator[Problem]:
    """Pulumi deletes what a run leaves out."""
    settings, deployed = context.settings, context.deployed
    if not settings.aws_only:
        return
    cluster = settings.cluster
    # Each with what it has in the state. A run that failed may have left a database, and no object.
    parts = {name: deployed.of(name).resources for name in settings.systems}
    if settings.namespaces:
        parts["namespaces"] = deployed.of("teams", any_name=True).resources
    held = [name for name, resources in parts.items() if resources]
    if cluster.addon_needs_cert_manager and deployed.of("cluster").one("Addon", NEEDS_CERT_MANAGER):
        held.append(f"cluster.addons.{NEEDS_CERT_MANAGER}")
    if not cluster.existing and (places := written_in(deployed)):
        held.append(f"the grants that write in {', '.join(sorted(places))}")

    if deployed.has_kubernetes_objects or held:
        lost = "this stack's Kubernetes objects" if deployed.has_kubernetes_objects else ", ".join(held)
        message = f"is for a first run, and would now delete {lost}. Remove it, and deploy by a route."
        yield Problem("awsOnly", True, message)
        return
    others = {
        "cluster.autoscaler": cluster.autoscaler,
        f"cluster.addons.{NEEDS_CERT_MANAGER}": cluster.addon_needs_cert_manager,
        "the RBAC of groups and readOnly grants": cluster.has_rbac,
        "the access policies that write in a namespace": cluster.fences_a_grant,
    }
    skipped = ", ".join([*parts, *(name for name, stated in others.items() if stated)])
    message = (
        f"this run leaves out {skipped or 'every Kubernetes object'}. Afterwards remove the key, and "
        "deploy from where the endpoint can be reached."
    )
    yield ConfigWarning("awsOnly", True, message)
