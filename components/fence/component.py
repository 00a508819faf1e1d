"""Registers the fence."""

from __future__ import annotations

import hashlib
from collections.abc import Collection

import pulumi

from eks_platform_core.fence import GROUP_SCOPE
from eks_platform_core.messages import Access

from ..base.kubernetes.admission import enforce
from ..base.messages import send
from ..base.resources.component import KubernetesComponent, KubernetesTarget
from .policies import objects_policy, opened_rows, pods_policy
from .scope import FenceScope, Tenancy


class Fence(KubernetesComponent):
    """`owner` tells its objects from those of the cluster's other fences, and `suffix` its resources."""

    def __init__(
        self,
        prefix: str,
        suffix: str,
        scope: FenceScope,
        *,
        owner: str,
        elsewhere: Collection[str],
        tenancy: Tenancy,
        deployer: str | None,
        reserved: Collection[str],
        target: KubernetesTarget,
        parent: pulumi.Resource,
    ) -> None:
        name = f"{prefix}-fence{suffix}"
        super().__init__("eks-platform:cluster:Fence", name, target, pulumi.ResourceOptions(parent=parent))
        own = "eks-platform-fence" + f"-{hashlib.sha256(owner.encode()).hexdigest()[:8]}" * bool(owner)
        self.scope = scope
        self.bindings = [
            enforce(self, own, objects_policy(scope, elsewhere, tenancy, deployer), name),
            enforce(
                self, f"{own}-pods", pods_policy(scope, elsewhere, reserved), f"{prefix}-fence-pods{suffix}"
            ),
        ]
        send(map(_described, opened_rows(scope)))
        self.register_outputs({})


def _described(row: str) -> Access:
    place, key, value = row.split(" ", 2)
    group = place.removeprefix(GROUP_SCOPE)
    who = f"group {group}" if group != place else f"whoever writes in namespace {place}"
    return Access("opening", who, f"allow.{key}: {value}")
