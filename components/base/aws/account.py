"""The account and the region of a stack."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from eks_platform_core.aws import dns_suffix_of, partition_of

from ..problems import Problem


@dataclass(frozen=True)
class Account:
    """Where a stack is deployed. Known from the stack file, so ARNs built from it are known in preview."""

    id: str
    region: str

    @property
    def partition(self) -> str:
        return partition_of(self.region)

    @property
    def dns_suffix(self) -> str:
        return dns_suffix_of(self.region)

    def arn(self, service: str, resource: str) -> str:
        return f"arn:{self.partition}:{service}:{self.region}:{self.id}:{resource}"

    def cannot_attach(self, policy_arn: str) -> str | None:
        """Why a role of this account cannot have that policy, and the fix."""
        if policy_arn.startswith(tuple(f"arn:{self.partition}:iam::{owner}:" for owner in ("aws", self.id))):
            return None
        return (
            f"cannot be attached in account {self.id} ({self.partition}). "
            "Name a policy of that account, or one that AWS manages there."
        )

    def policy_problems(self, policy_arns: Iterable[str], *owner: str) -> Iterator[Problem]:
        """Of the `policyArns` under the key `owner`."""
        for index, arn in enumerate(policy_arns):
            if reason := self.cannot_attach(arn):
                yield Problem((*owner, "policyArns", index), arn, reason)

    def managed_policy(self, name: str) -> str:
        return f"arn:{self.partition}:iam::aws:policy/{name}"
