"""IAM roles, for services and for pods."""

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
    """A role and its grants. Depend on the grants, or they may go while the role is still in use."""
    opts = pulumi.ResourceOptions(parent=parent)
    # IAM allows 64 characters, which an automatic name could pass; a prefix may have 38.
    created = aws.iam.Role(name, name_prefix=f"{name[:37]}-", assume_role_policy=trust, opts=opts)
    grants: list[pulumi.Resource] = [
        aws.iam.RolePolicyAttachment(f"{name}-{policy_name}", role=created.name, policy_arn=arn, opts=opts)
        for policy_name, arn in map(_named, dict.fromkeys(policy_arns))
    ]
    if policy is not None:
        grants.append(aws.iam.RolePolicy(name, role=created.name, policy=policy, opts=opts))
    return created, grants


def _named(policy: str | aws.iam.Policy) -> tuple[str, pulumi.Input[str]]:
    if isinstance(policy, str):
        return policy.split(":policy/")[-1], policy
    # No policy's ARN gives a name with a colon.
    return f"policy:{policy.pulumi_resource_name}", policy.arn


def pod_trust(namespace: str, service_account: str) -> str:
    conditions = {
        "aws:RequestTag/kubernetes-namespace": namespace,
        "aws:RequestTag/kubernetes-service-account": service_account,
    }
    return service_trust("pods.eks.amazonaws.com", conditions, tagged=True)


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
    """A role for one ServiceAccount. Pods get credentials at admission, so they depend on the association."""
    created, grants = role(
        name, pod_trust(namespace, service_account), parent, policy_arns=policy_arns, policy=policy
    )
    return created, aws.eks.PodIdentityAssociation(
        name,
        cluster_name=cluster_name,
        namespace=namespace,
        service_account=service_account,
        role_arn=created.arn,
        opts=pulumi.ResourceOptions(parent=parent, depends_on=[*grants, *after]),
    )
