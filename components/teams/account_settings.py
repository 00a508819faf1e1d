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
    """A ServiceAccount for the team's pods. Anyone who can create a pod in the namespace can use it."""

    policy_arns: Annotated[
        tuple[PolicyArn, ...],
        Security(
            "changes the AWS permissions of the ServiceAccount {name}. If it had no IAM role before, "
            "running pods get the role only when they restart"
        ),
    ] = ()
    """IAM policies for the ServiceAccount. If any is listed, the ServiceAccount gets a Pod Identity role."""
    secrets: Annotated[
        Secrets,
        Security("changes which Secrets Manager secrets the ServiceAccount may read"),
        Disruption(
            "removes the secret's file from new pods. If it was the last secret, pods that mount the "
            "SecretProviderClass can no longer start",
            "unset",
        ),
    ] = Field(default_factory=dict)
    """Maps file names to the ARNs of secrets in Secrets Manager. Never put a secret's value here. The
    ServiceAccount gets an IAM role that can read the secrets, and a SecretProviderClass with the same name as
    the ServiceAccount, which its pods mount."""
    temporal: Annotated[
        dict[NamespaceName, Access],
        Security("changes the Temporal permissions of the ServiceAccount {name}"),
        Restart("may restart Temporal's servers"),
    ] = Field(default_factory=dict)
    """The ServiceAccount's role in each Temporal namespace. A worker needs `write`. `read` includes access to
    workflow payloads."""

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
