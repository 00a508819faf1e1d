"""Refuses credentials that could not finish the run."""

from collections.abc import Iterator

from eks_platform_core.aws import identity

from ...base.problems import NOT_SHOWN, Problem, first_run_problem
from ..settings.stack_file import PlatformSettings


def caller_problems(
    settings: PlatformSettings, caller_arn: str, *, previewing: bool, creating: bool
) -> Iterator[Problem]:
    cluster, caller = settings.cluster, identity(caller_arn)
    if (account := caller_arn.split(":")[4]) != settings.account_id:
        message = f"the credentials are for account {account}. Use credentials for this one."
        yield Problem("accountId", settings.account_id, message)
        return
    if _is_previewer(settings, caller_arn, previewing):
        return

    deployer = cluster.deployer_role_arn
    if cluster.bootstrap_cluster_creator_admin_permissions and creating:
        if deployer and caller != identity(deployer):
            message = f"only the creator gets access, and the caller is {caller_arn}. Run as the deployer."
            yield Problem("cluster.deployerRoleArn", deployer, message)
        for index, entry in enumerate(cluster.access):
            if identity(entry.principal_arn) == caller:
                message = (
                    "is the creator, whose entry EKS makes and would refuse twice. "
                    "Remove it, or set bootstrapClusterCreatorAdminPermissions: false."
                )
                yield first_run_problem(("cluster", "access", index), entry.principal_arn, message)
    if settings.uses_kubernetes:
        yield from admin_problems(settings, caller_arn, previewing=previewing)


def admin_problems(settings: PlatformSettings, caller_arn: str, *, previewing: bool) -> Iterator[Problem]:
    cluster = settings.cluster
    # With creator admin and no deployer named, nothing records who the creator was.
    creator_is_unnamed = cluster.bootstrap_cluster_creator_admin_permissions and not cluster.deployer_role_arn
    if creator_is_unnamed or _is_previewer(settings, caller_arn, previewing):
        return
    if identity(caller_arn) not in map(identity, cluster.admin_arns):
        message = (
            f"the caller, {caller_arn}, would not be a cluster admin and could not manage the workloads. "
            "Run as the deployer, or add the caller's role to cluster.access with grant: admin."
        )
        yield Problem("cluster.deployerRoleArn", cluster.deployer_role_arn or NOT_SHOWN, message)


def _is_previewer(settings: PlatformSettings, caller_arn: str, previewing: bool) -> bool:
    return previewing and identity(caller_arn) == identity(settings.cluster.preview_role_arn or "")
