"""An access entry, whether the stack declares it, the cluster has it, or an aws-auth line calls for it."""

from dataclasses import dataclass, field
from datetime import datetime

from eks_platform_core.aws import CLUSTER_ADMIN, identity

STANDARD = "STANDARD"
_BY_DNS_NAME, _BY_SESSION = "system:node:{{EC2PrivateDNSName}}", "system:node:{{SessionName}}"
_NODE = frozenset({"system:bootstrappers", "system:nodes"})
NODE_TYPES = {
    "EC2_LINUX": (_BY_DNS_NAME, _NODE),
    "EC2_WINDOWS": (_BY_DNS_NAME, _NODE | {"eks:kube-proxy-windows"}),
    "HYBRID_LINUX": (_BY_SESSION, _NODE),
    "FARGATE_LINUX": (_BY_SESSION, _NODE | {"system:node-proxier"}),
    "EC2": (_BY_SESSION, _NODE),
}
"""The aws-auth username and groups that each type stands for. If two fit a line, the first wins."""

AccessScope = frozenset[str] | None
"""Namespaces, or None for the whole cluster."""


@dataclass(frozen=True)
class Entry:
    arn: str
    type: str = STANDARD
    username: str = ""
    groups: frozenset[str] = frozenset()
    policies: dict[str, AccessScope] = field(default_factory=dict)
    created: datetime | None = None

    @property
    def identity(self) -> str:
        return identity(self.arn)

    @property
    def is_admin(self) -> bool:
        return self.policies.get(CLUSTER_ADMIN, frozenset()) is None

    @property
    def grants(self) -> str:
        if self.type != STANDARD:
            return f"the node permissions of type {self.type}"
        policies = [f"{name} {scope_text(scope)}" for name, scope in sorted(self.policies.items())]
        groups = [f"group {group}" for group in sorted(self.groups)]
        return "; ".join([*policies, *groups]) or "no policy and no group"


def scope_text(scope: AccessScope) -> str:
    if scope is None:
        return "in the whole cluster"
    return f"in namespace{'' if len(scope) == 1 else 's'} {', '.join(sorted(scope))}"
