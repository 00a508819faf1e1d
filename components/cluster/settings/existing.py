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
    """A cluster that something else manages, and what AWS cannot tell about it."""

    name: Annotated[ClusterName, INHERITED]
    """Its name in EKS, in this stack's account and region."""
    network_policy_enforced: Annotated[bool | None, HARMLESS] = None
    """Whether it enforces NetworkPolicies. Temporal and KEDA's scalers need true."""
    node_security_group_ids: Annotated[
        tuple[SecurityGroupId, ...],
        Field(max_length=60),
        Disruption("cuts nodes that have only that group off from the database", "removed"),
    ] = ()
    """For Temporal's RDS database, which admits these. Every node must have one of them."""
    storage_class: Annotated[
        DottedName | None, Fixed("cannot change under Consul's servers, whose claims keep it")
    ] = None
    """For Consul's volumes."""
    self_managed_addons: Annotated[
        tuple[
            Literal["eks-pod-identity-agent", "aws-ebs-csi-driver", "aws-secrets-store-csi-driver-provider"],
            ...,
        ],
        HARMLESS,
    ] = ()
    """Those that run, or have a substitute, though EKS lists no such add-on."""
    enough_nodes: Annotated[bool, HARMLESS] = False
    """There is room beyond its managed node groups' present sizes, as with Karpenter, an autoscaler or
    self-managed nodes. Whether the pods fit is then not judged."""
