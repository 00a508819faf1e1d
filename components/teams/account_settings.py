"""A ServiceAccount of a team."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from ..base.aws.account import Account
from ..base.aws.limits import policy_arn_problems
from ..base.problems import Problem
from ..base.settings.fields import PolicyArn
from ..base.settings.impact import Restart, Security
from ..base.settings.model import Settings, rule
from ..temporal.namespace_settings import NamespaceName
from ..temporal.workers import Access


class ServiceAccountSettings(Settings):
    """An account for the team's pods. Whoever can create a pod in the namespace can act as it."""

    policy_arns: Annotated[
        tuple[PolicyArn, ...],
        Security(
            "changes what {name} may do in AWS, and running pods get a first role only when they restart"
        ),
    ] = ()
    """IAM policies. With any, the account gets a Pod Identity role."""
    temporal: Annotated[
        dict[NamespaceName, Access],
        Security("changes what {name} may do in Temporal"),
        Restart("may restart Temporal's servers"),
    ] = Field(default_factory=dict)
    """Its role in each Temporal namespace. A worker needs `write`, and `read` shows workflows' payloads."""

    @property
    def has_role(self) -> bool:
        return bool(self.policy_arns)

    def conflicts(self, account: Account) -> Iterator[Problem]:
        return account.policy_problems(self.policy_arns)

    @rule
    def _policies_fit(self) -> Iterator[Problem]:
        return policy_arn_problems(self.policy_arns)
