"""Registers the fence."""

import hashlib
from collections.abc import Collection

import pulumi

from eks_platform_core.fence import GROUP_SCOPE
from eks_platform_core.messages import Access
from eks_platform_core.status_checks import as_output

from ..base.kubernetes.admission import enforce
from ..base.messages import send
from ..base.resources.component import KubernetesComponent, KubernetesTarget
from .policies import objects_policy, opened_rows, pods_policy
from .scope import FenceScope, Tenancy
from .status_checks import dry_run


class Fence(KubernetesComponent):
    """A cluster can have several: `owner` makes the Kubernetes names unique, and `suffix` the Pulumi ones."""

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
        digest = hashlib.sha256(owner.encode()).hexdigest()[:8]
        policy_name = f"eks-platform-fence-{digest}" if owner else "eks-platform-fence"
        self.scope = scope
        pods_name = f"{prefix}-fence-pods{suffix}"
        self.bindings = [
            enforce(self, policy_name, objects_policy(scope, elsewhere, tenancy, deployer), name),
            enforce(self, f"{policy_name}-pods", pods_policy(scope, elsewhere, reserved), pods_name),
        ]
        send(map(_access_message, opened_rows(scope)))
        self.register_outputs(as_output([dry_run(scope, policy_name)] if scope.opened else []))


def _access_message(row: str) -> Access:
    scope, key, value = row.split(" ", 2)
    group = scope.removeprefix(GROUP_SCOPE)
    who = f"group {group}" if group != scope else f"anyone with write access to namespace {scope}"
    return Access("opening", who, f"allow.{key}: {value}")
