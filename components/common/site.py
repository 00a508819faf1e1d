"""What the platform hands to each workload's `install`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pulumi

from .cert_manager_settings import CERT_MANAGER_NAMESPACE
from .kubernetes import KubernetesTarget
from .workload import Account

if TYPE_CHECKING:
    from ..temporal.connection import Connections


@dataclass(frozen=True)
class Site:
    account: Account
    cluster_name: str
    """Known in preview, and so no reason to wait: depend on `cluster` where it must exist."""
    cluster: pulumi.Resource
    oidc_issuer: pulumi.Output[str]
    vpc_id: pulumi.Input[str]
    private_subnet_ids: Sequence[pulumi.Input[str]]
    public_subnet_ids: Sequence[pulumi.Input[str]]
    node_security_group_id: pulumi.Output[str] | Sequence[str]
    """One that the stack makes, or those that are known."""
    deletion_protection: bool
    secrets: Mapping[str, pulumi.Output[str]]
    target: KubernetesTarget
    storage_class: str
    cert_manager_namespace: str = CERT_MANAGER_NAMESPACE
    tailnet_tags: Sequence[str] = ()
    """Of the Services that any section puts on the tailnet."""

    # What to depend on to use each helper. Empty unless a section's `needs` asked for it.
    storage: Sequence[pulumi.Resource] = ()
    cert_manager: Sequence[pulumi.Resource] = ()
    load_balancer_controller: Sequence[pulumi.Resource] = ()
    tailscale: Sequence[pulumi.Resource] = ()
    namespaces: Sequence[pulumi.Resource] = ()
    temporal: Connections | None = None
