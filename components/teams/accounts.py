"""A team's ServiceAccounts, with their roles and their secrets."""

from collections.abc import Iterator, Mapping, Sequence

import pulumi
import pulumi_kubernetes as k8s

from eks_platform_core.messages import Access

from ..base.aws.iam import pod_identity
from ..base.messages import send
from ..base.resources.component import KubernetesComponent
from ..cluster.addons.secrets_store import API_VERSION, CLASS
from .account_settings import ServiceAccountSettings
from .secret_documents import class_spec, read_policy


def create_accounts(
    team: KubernetesComponent,
    namespace: str,
    accounts: Mapping[str, ServiceAccountSettings],
    *,
    cluster_name: str,
    cluster: Sequence[pulumi.Resource],
) -> dict[str, pulumi.Output[str]]:
    """Returns the ARNs of the Pod Identity roles, by ServiceAccount."""
    role_arns = {}
    for name, settings in sorted(accounts.items()):
        send(_temporal_rights(namespace, name, settings))
        # This starts the role's name. No namespace or account has an underscore, so none collide.
        child = f"{namespace}_{name}"
        k8s.core.v1.ServiceAccount(
            child,
            metadata={"name": name, "namespace": namespace},
            automount_service_account_token=False,
            opts=team.child(),
        )
        if settings.has_role:
            role, _ = pod_identity(
                f"{child}_",  # Each policy's name follows it, after a hyphen.
                team,
                cluster_name=cluster_name,
                namespace=namespace,
                service_account=name,
                policy_arns=settings.policy_arns,
                policy=read_policy(settings.secrets) if settings.secrets else None,
                after=cluster,
            )
            role_arns[name] = role.arn
        if settings.secrets:
            k8s.apiextensions.CustomResource(
                child,
                api_version=API_VERSION,
                kind=CLASS,
                # The driver lets whoever has `edit` write a class, and their edit must not stop a later run.
                metadata={
                    "name": name,
                    "namespace": namespace,
                    "annotations": {"pulumi.com/patchForce": "true"},
                },
                spec=class_spec(settings.secrets),
                opts=team.child(),
            )
    return role_arns


def _temporal_rights(namespace: str, name: str, settings: ServiceAccountSettings) -> Iterator[Access]:
    """The report reads the rights in AWS from the role."""
    rights = [
        f"{role} access to the Temporal namespace {target}" for target, role in settings.temporal.items()
    ]
    return (Access("grant", f"ServiceAccount {namespace}/{name}", right) for right in rights)
