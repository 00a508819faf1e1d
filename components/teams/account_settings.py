"""A ServiceAccount of a team."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from ..base.aws.account import Account
from ..base.aws.limits import inline_policy, policy_arn_problems
from ..base.problems import Problem
from ..base.settings.fields import PolicyArn
from ..base.settings.impact import Disruption, Restart, Security
from ..base.settings.model import Settings, rule
from ..temporal.namespace_settings import NamespaceName
from ..temporal.workers import Access
from .secret_documents import read_policy
from .secret_settings import Secrets, partition_problems, region_problems


class ServiceAccountSettings(Settings):
    """An account for the team's pods. Whoever can create a pod in the namespace can act as it."""

    policy_arns: Annotated[
        tuple[PolicyArn, ...],
        Security(
            "changes what {name} may do in AWS, and running pods get a first role only when they restart"
        ),
    ] = ()
    """IAM policies. With any, the account gets a Pod Identity role."""
    secrets: Annotated[
        Secrets,
        Security("changes which secrets the account may read"),
        Disruption(
            "takes that file from new pods, and with the last one no pod that mounts them starts", "unset"
        ),
    ] = Field(default_factory=dict)
    """The ARNs of secrets in Secrets Manager, by file name, and never their values. The account gets a role
    that reads them, and a SecretProviderClass of its own name, which its pods mount."""
    temporal: Annotated[
        dict[NamespaceName, Access],
        Security("changes what {name} may do in Temporal"),
        Restart("may restart Temporal's servers"),
    ] = Field(default_factory=dict)
    """Its role in each Temporal namespace. A worker needs `write`, and `read` shows workflows' payloads."""

    @property
    def has_role(self) -> bool:
        return bool(self.policy_arns or self.secrets)

    def conflicts(self, account: Account) -> Iterator[Problem]:
        yield from account.policy_problems(self.policy_arns)
        yield from (problem.under("secrets") for problem in partition_problems(self.secrets, account))

    @rule
    def _policies_fit(self) -> Iterator[Problem]:
        return policy_arn_problems(self.policy_arns)

    @rule
    def _secrets_fit(self) -> Iterator[Problem]:
        if self.secrets:
            yield from (problem.under("secrets") for problem in region_problems(self.secrets))
            yield from inline_policy(
                "secrets", read_policy(self.secrets), "Put several values in one secret."
            )
