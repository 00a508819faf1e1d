"""Registers the fence."""

from __future__ import annotations

import hashlib
from collections.abc import Collection

import pulumi

from ..common.admission import enforce
from ..common.kubernetes import KubernetesComponent, KubernetesTarget
from .policies import objects_policy, pods_policy
from .scope import Scope, Tenancy


class Fence(KubernetesComponent):
    """`owner` tells it from the cluster's other fences, if there can be any."""

    def __init__(
        self,
        name: str,
        scope: Scope,
        *,
        owner: str,
        elsewhere: Collection[str],
        tenancy: Tenancy,
        deployer: str | None,
        reserved: Collection[str],
        target: KubernetesTarget,
        parent: pulumi.Resource,
    ) -> None:
        super().__init__("eks-platform:cluster:Fence", name, target, pulumi.ResourceOptions(parent=parent))
        own = "eks-platform-fence" + f"-{hashlib.sha256(owner.encode()).hexdigest()[:8]}" * bool(owner)
        self.scope = scope
        self.bindings = [
            enforce(self, own, objects_policy(scope, elsewhere, tenancy, deployer), name),
            enforce(self, f"{own}-pods", pods_policy(scope, elsewhere, reserved), f"{name}-pods"),
        ]
        self.register_outputs({})
