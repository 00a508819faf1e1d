from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pulumi
import pulumi_aws as aws

from .documents import policy_document


def service_trust(service: str, conditions: Mapping[str, str] | None = None, *, tagged: bool = False) -> str:
    statement: dict[str, Any] = {
        "Principal": {"Service": service},
        "Action": ["sts:AssumeRole", "sts:TagSession"] if tagged else ["sts:AssumeRole"],
    }
    if conditions:
        statement["Condition"] = {"StringEquals": conditions}
    return policy_document(statement)


def role(
    name: str,
    trust: str,
    parent: pulumi.Resource,
    *,
    policy_arns: Sequence[str | aws.iam.Policy] = (),
    policy: pulumi.Input[str] | None = None,
) -> tuple[aws.iam.Role, list[pulumi.Resource]]:
    """Returns a role and its grants. Depend on the grants, so that they outlive the role's users."""
    opts = pulumi.ResourceOptions(parent=parent)
    # IAM allows 64 characters, which an automatic name could pass; a prefix may have 38.
    created = aws.iam.Role(name, name_prefix=f"{name[:37]}-", assume_role_policy=trust, opts=opts)
    grants: list[pulumi.Resource] = [
        aws.iam.RolePolicyAttachment(f"{name}-{policy_name}", role=created.name, policy_arn=arn, opts=opts)
        for policy_name, arn in map(_name_and_arn, dict.fromkeys(policy_arns))
    ]
    if policy is not None:
        # IAM allows this name 128 characters, of which an automatic suffix takes 8.
        cut = name[:128] if len(name) > 120 else None
        grants.append(aws.iam.RolePolicy(name, name=cut, role=created.name, policy=policy, opts=opts))
    return created, grants


def _name_and_arn(policy: str | aws.iam.Policy) -> tuple[str, pulumi.Input[str]]:
    if isinstance(policy, str):
        return policy.split(":policy/")[-1], policy
    # The colon keeps this from clashing with a name taken from an ARN.
    return f"policy:{policy.pulumi_resource_name}", policy.arn


def pod_identity(
    name: str,
    parent: pulumi.Resource,
    *,
    cluster_name: pulumi.Input[str],
    namespace: str,
    service_account: str,
    policy_arns: Sequence[str | aws.iam.Policy] = (),
    policy: pulumi.Input[str] | None = None,
    after: Sequence[pulumi.Resource] = (),
) -> tuple[aws.iam.Role, aws.eks.PodIdentityAssociation]:
    """Pods get their credentials at admission, so they must depend on the association."""
    conditions = {
        "aws:RequestTag/kubernetes-namespace": namespace,
        "aws:RequestTag/kubernetes-service-account": service_account,
    }
    trust = service_trust("pods.eks.amazonaws.com", conditions, tagged=True)
    created, grants = role(name, trust, parent, policy_arns=policy_arns, policy=policy)
    return created, aws.eks.PodIdentityAssociation(
        name,
        cluster_name=cluster_name,
        namespace=namespace,
        service_account=service_account,
        role_arn=created.arn,
        opts=pulumi.ResourceOptions(parent=parent, depends_on=[*grants, *after]),
    )
