"""Changes to a deployed cluster that the guard refuses."""

from collections.abc import Iterator

from eks_platform_core.aws import CLUSTER_ADMIN, identity
from eks_platform_core.keys import at

from ..base.checks.change import IF_IT_FAILED, Change, DeletesData, Destructive, Impossible
from ..base.checks.context import CheckContext
from ..base.version_numbers import minor, version_numbers
from .addons import secrets_store
from .addons.lookups import planned_version
from .settings.addons import CNI
from .settings.cluster import ClusterSettings

_MODES = ["CONFIG_MAP", "API_AND_CONFIG_MAP", "API"]


def new_name(settings: ClusterSettings, context: CheckContext) -> Iterator[Change]:
    cluster = context.deployed.cluster
    if cluster is None or not context.renames_cluster:
        return
    old, new = cluster["name"], context.cluster_name
    if context.deployed.has_kubernetes_objects:
        message = (
            "the old cluster would go first, and the run would fail to delete the objects in it. Make a new "
            "stack, or first deploy with no workload section, namespaces, cluster.autoscaler, "
            "cluster.groups, adot add-on, readOnly grant, grant that writes or Kubernetes object of your own."
        )
        yield Impossible("cluster.name", old, new, message)
    else:
        message = "replaces the cluster and all in it."
        yield DeletesData("cluster.name", old, new, message, context.deployed.protects(cluster))


def creator(settings: ClusterSettings, context: CheckContext) -> Iterator[Change]:
    """With creator admin the deployer has the entry that EKS made, and a successor would get none."""
    old, new = context.deployed.creator, settings.deployer_role_arn
    is_same_cluster = context.deployed.cluster and not context.renames_cluster
    if old and is_same_cluster and identity(old) != identity(new or ""):
        message = (
            "names the cluster's creator, and another role would get no access from it. "
            "Set it back, and add the other role to cluster.access with grant: admin."
        )
        yield Impossible("cluster.deployerRoleArn", old, new or "none", message)


def authentication_mode(settings: ClusterSettings, context: CheckContext) -> Iterator[Change]:
    old, new = at(context.deployed.cluster, "accessConfig.authenticationMode"), settings.authentication_mode
    if old is None or context.renames_cluster:
        return
    steps = _MODES.index(new) - _MODES.index(old)
    if steps < 0:
        message = f"EKS never goes back. Set it to {old}. {IF_IT_FAILED}"
        yield Impossible("cluster.authenticationMode", old, new, message)
    elif steps > 1:
        message = "EKS moves a step at a time. Deploy API_AND_CONFIG_MAP first."
        yield Impossible("cluster.authenticationMode", old, new, message)


def kubernetes_version(settings: ClusterSettings, context: CheckContext) -> Iterator[Change]:
    old, new = at(context.deployed.cluster, "version"), settings.version
    if old is None or old == new or context.renames_cluster:
        return
    nodes = context.deployed.of("cluster").all("aws:eks/nodeGroup:NodeGroup")
    behind = sorted(name for name, group in nodes.items() if minor(group["version"]) < minor(old))
    if minor(new) < minor(old):
        message = (
            f'would be a downgrade. Set it to "{old}", or first roll back in AWS (one minor, within 7 days).'
        )
    elif behind:
        message = f'the nodes of {", ".join(behind)} are still older. Deploy "{old}" first.'
    elif minor(new) > minor(old) + 1:
        message = f'EKS upgrades one minor version at a time. Deploy "1.{minor(old) + 1}" first.'
    else:
        return
    yield Impossible("cluster.version", old, new, message)


def cni_version(settings: ClusterSettings, context: CheckContext) -> Iterator[Change]:
    old = at(context.deployed.of("cluster").one("Addon", CNI), "addonVersion")
    new = planned_version(settings, context, CNI) if old and not context.renames_cluster else None
    if not isinstance(new, str):
        return
    major, old_minor = version_numbers(old)[:2]
    if version_numbers(new)[:2] > (major, old_minor + 1):
        key = ".".join(map(str, ("cluster", *settings.key_of_pin(CNI))))
        message = (
            "moves the VPC CNI by more than one minor version. AWS advises against that, and EKS may refuse "
            f"it after the control plane has moved. Pin a v{major}.{old_minor + 1} here, from `aws eks "
            f"describe-addon-versions --addon-name {CNI}`, and go up one minor version in each run."
        )
        yield Destructive(key, old, new, message)


def callers_access(settings: ClusterSettings, context: CheckContext) -> Iterator[Change]:
    """Deployed objects are read and deleted before any new entry exists, so the caller needs an old one."""
    caller = identity(context.caller_arn)
    if not context.deployed.has_kubernetes_objects or settings.bootstrap_cluster_creator_admin_permissions:
        return
    admins = sorted(
        grant["principalArn"]
        for grant in context.deployed.of("cluster").all("AccessPolicyAssociation").values()
        if grant["policyArn"].endswith(f"/{CLUSTER_ADMIN}") and at(grant, "accessScope.type") == "cluster"
    )
    # With no admin left, as after a refresh that found the entries deleted, this run restores them.
    allowed = map(identity, [*admins, settings.preview_role_arn or ""])
    if admins and not context.caller_is_admitted and caller not in allowed:
        message = (
            f"the caller, {context.caller_arn}, is not yet an admin of the cluster. First add the new role "
            "to cluster.access with grant: admin and deploy as a present admin; then make it the deployer."
        )
        deployer = settings.deployer_role_arn or "none"
        yield Impossible("cluster.deployerRoleArn", ", ".join(admins), deployer, message)


CHECKS = (
    new_name,
    creator,
    authentication_mode,
    kubernetes_version,
    cni_version,
    callers_access,
    secrets_store.removal,
)
