"""Finds early what EKS would only refuse once the network or the control plane is built."""

from collections.abc import Collection, Iterator

import pulumi
import pulumi_aws as aws

from eks_platform_core.aws import identity
from eks_platform_core.keys import at, nearest

from ..base.aws.lookup import LookupFailure, try_lookup
from ..base.checks.context import CheckContext
from ..base.problems import Problem
from .addons.lookups import addon_problems
from .nodes.lookups import offering_problems, quota_problems
from .nodes.release_lookups import release_problems
from .nodes.update import node_group_updates
from .settings.cluster import ClusterSettings


def cluster_problems(settings: ClusterSettings, context: CheckContext, creating: bool) -> Iterator[Problem]:
    """Checks only what this run creates or changes, so that the rest cannot block a repair."""
    deployed, zones, scales = context.deployed, context.network.zones, bool(settings.autoscaler)
    deployed_version = None if creating else at(deployed.cluster, "version")
    yield from version_problems(settings, deployed_version)
    yield from principal_problems(settings, context.account.id, [] if creating else deployed.principals)
    if creating:
        yield from _name_problems(context.cluster_name, at(deployed.of("cluster").one("LogGroup"), "name"))
    yield from addon_problems(settings, context, deployed_version)
    yield from release_problems(settings, context)
    if problems := list(_zone_problems(settings, zones)):
        yield from problems
        return

    updates = {update.name: update for update in node_group_updates(settings, context)}
    new, replaced, grows = {}, set(), False
    for name, group in settings.node_groups.items():
        update = updates.get(name)
        if update is None or update.replaces:
            new[name] = group
        if update and (update.replaces or update.rolls):
            replaced.add(name)
        size, key = (group.sizes.max, "maxSize") if scales else (group.sizes.desired, "desiredSize")
        grows |= size > (at(update and update.deployed, f"scalingConfig.{key}") or 0)
    yield from offering_problems(new, zones)
    if new or replaced or grows:
        yield from quota_problems(settings.node_groups, len(zones), replaced, scales)


def _zone_problems(settings: ClusterSettings, zones: Collection[str]) -> Iterator[Problem]:
    for name, group in settings.node_groups.items():
        if zones and not set(group.zones) <= set(zones):
            message = f"the cluster has private subnets only in {', '.join(zones)}. Choose from those."
            yield Problem(("nodeGroups", name, "zones"), group.zones, message)


def _name_problems(name: str, deployed_log_group: str | None) -> Iterator[Problem]:
    clusters = try_lookup(aws.eks.get_clusters)
    if isinstance(clusters, LookupFailure):
        yield clusters.warning("name", "whether this name is taken", "eks:ListClusters")
    elif name in (clusters.names or ()):
        message = "is taken by a cluster that this stack does not hold. Choose another name."
        yield Problem("name", name, message)
        return
    if (log_group := f"/aws/eks/{name}/cluster") == deployed_log_group:
        return
    groups = try_lookup(aws.cloudwatch.get_log_groups, log_group_name_prefix=log_group)
    if isinstance(groups, LookupFailure):
        yield groups.warning("name", f"whether {log_group} exists", "logs:DescribeLogGroups")
    elif log_group in (groups.log_group_names or ()):
        message = (
            "has a log group already, as EKS can leave behind after a destroy. Choose another name, or save "
            f"what you need of it and run: aws logs delete-log-group --log-group-name {log_group}"
        )
        yield Problem("name", name, message)


def version_problems(settings: ClusterSettings, deployed_version: str | None) -> Iterator[Problem]:
    if settings.version == deployed_version:
        return
    # The add-ons make this call too, so it needs no further permission.
    addon = try_lookup(aws.eks.get_addon_version, addon_name="vpc-cni", kubernetes_version=settings.version)
    if isinstance(addon, LookupFailure):
        message = (
            f"EKS named no add-on for it ({addon.reason}). Use a version from `aws eks "
            "describe-cluster-versions`, and allow the caller eks:DescribeAddonVersions."
        )
        yield Problem("version", settings.version, message)


def principal_problems(
    settings: ClusterSettings, account_id: str, existing: Collection[str]
) -> Iterator[Problem]:
    """`existing` principals have an entry already, and one that was deleted since must not block a run."""
    new_arns = {entry.principal_arn for entry in settings.entries}.difference(existing)
    new = [(key, arn) for key, arn in settings.principals() if arn in new_arns]
    for kind in ("role", "user"):
        # IAM does not answer for other accounts.
        local = [(key, arn) for key, arn in new if identity(arn).startswith(f"{account_id}-{kind}-")]
        if not local:
            continue
        listed = try_lookup(aws.iam.get_roles) if kind == "role" else try_lookup(aws.iam.get_users)
        if isinstance(listed, LookupFailure):
            # Nothing else needs this permission, so a deployment can succeed without it.
            pulumi.log.warn(
                f"Could not check that the {kind}s of new access entries exist. Allow the caller "
                f"iam:List{kind.title()}s. ({listed.reason})"
            )
            continue
        known = {identity(arn): arn for arn in listed.arns}
        for key, arn in local:
            if (actual := known.get(identity(arn))) is None:
                yield Problem(key, arn, f"IAM has no such {kind}. {_suggestion(arn, listed.arns)}")
            elif actual != arn:
                yield Problem(key, arn, f"differs from IAM's ARN in its path or case. Use {actual}")


def _suggestion(arn: str, listed: Collection[str]) -> str:
    by_name = {other.rpartition("/")[2]: other for other in listed}
    meant = nearest(arn.rpartition("/")[2], by_name, cutoff=0.8)
    return f"Create it first, or use {by_name[meant] if meant else 'one that exists'}"
