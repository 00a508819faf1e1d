"""Policies that the API server enforces."""

from __future__ import annotations

from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from .kubernetes import KubernetesComponent


def enforce(owner: KubernetesComponent, name: str, policy: Any) -> pulumi.Resource:
    """Returns the binding, without which a policy does nothing."""
    admission = k8s.admissionregistration.v1
    created = admission.ValidatingAdmissionPolicy(
        name, metadata={"name": name}, spec=policy, opts=owner.child()
    )
    return admission.ValidatingAdmissionPolicyBinding(
        name,
        metadata={"name": name},
        spec={"policy_name": name, "validation_actions": ["Deny"]},
        opts=owner.child(created),
    )
