"""The `cluster.existing` section."""

from typing import Annotated, Literal

from pydantic import Field

from ...base.settings.fields import (
    DottedName,
    Text,
    matching,
)
from ...base.settings.impact import (
    HARMLESS,
    INHERITED,
    Disruption,
    Fixed,
)
from ...base.settings.model import Settings
from .endpoint import SecurityGroupId

ClusterName = Annotated[
    Text,
    matching(r"[A-Za-z0-9][\w-]{0,99}", "is not a valid name. Use up to 100 letters, digits, - and _."),
]


class ExistingSettings(Settings):
    """A cluster that is managed outside this stack, and the facts about it that AWS's API does not give."""

    name: Annotated[ClusterName, INHERITED]
    """The name of the EKS cluster, which must be in this stack's account and region."""
    network_policy_enforced: Annotated[bool | None, HARMLESS] = None
    """Whether the cluster enforces NetworkPolicies. Temporal and KEDA's external scalers require true."""
    node_security_group_ids: Annotated[
        tuple[SecurityGroupId, ...],
        Field(max_length=60),
        Disruption("blocks database access from nodes that have only the removed security group", "removed"),
    ] = ()
    """The nodes' security groups, from which Temporal's RDS database accepts connections. Every node must
    have one of them."""
    storage_class: Annotated[
        DottedName | None,
        Fixed(
            "cannot change while Consul is deployed, because its servers' PersistentVolumeClaims keep "
            "their StorageClass"
        ),
    ] = None
    """The StorageClass for Consul's volumes."""
    self_managed_addons: Annotated[
        tuple[
            Literal["eks-pod-identity-agent", "aws-ebs-csi-driver", "aws-secrets-store-csi-driver-provider"],
            ...,
        ],
        HARMLESS,
    ] = ()
    """Add-ons that EKS does not list for the cluster, but that you run yourself or have replaced with an
    equivalent."""
    enough_nodes: Annotated[bool, HARMLESS] = False
    """Set to true if the cluster has capacity beyond the current size of its managed node groups, as with
    Karpenter, an autoscaler or self-managed nodes. This skips the check that the platform's pods fit."""
