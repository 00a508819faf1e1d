"""Which ServiceAccounts may work in which Temporal namespaces, and the policy that enforces it.

Temporal can take a role only from a token's audience, and any pod may ask for any audience. So the API server
must give each of our audiences only to the accounts declared for it.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from ..base.kubernetes.cel import cel, constraints, long_list, resource_rule, validation, variables

Access = Literal["read", "write"]

PREFIX = "temporal:"
TOKEN_POLICY = "temporal-worker-tokens"
_MAX_SECONDS = 3600


@dataclass(frozen=True, order=True)
class WorkerAccount:
    namespace: str
    name: str
    temporal_namespace: str
    access: Access
    operator: str = ""
    """The user name of KEDA's operator, if this is a trigger's account. Only that user gets its tokens."""
    operator_pods: tuple[str, str] | None = None
    """The namespace and the `app` label of that operator's pods."""

    @property
    def audience(self) -> str:
        return f"{PREFIX}{self.temporal_namespace}:{self.access}"


def team_namespaces(accounts: Collection[WorkerAccount]) -> set[str]:
    return {account.namespace for account in accounts if not account.operator}


def permissions_regex(accounts: Collection[WorkerAccount]) -> str:
    """Temporal does not anchor the regex, and a loose one would admit temporal-system:admin."""
    namespaces = "|".join(sorted({re.escape(account.temporal_namespace) for account in accounts}))
    roles = "|".join(sorted({account.access for account in accounts}))
    return f"^{PREFIX}(?P<namespace>{namespaces}):(?P<role>{roles})$"


def token_policy(accounts: Collection[WorkerAccount]) -> dict[str, Any]:
    rows = {
        f"{account.namespace}/{account.name}/{account.audience}": account.operator for account in accounts
    }
    operators = cel(sorted(set(filter(None, rows.values()))))
    # The policy fails closed, so this condition must exclude all other tokens before anything can fail.
    match = f"has(object.spec.audiences) && object.spec.audiences.exists(each, each.startsWith('{PREFIX}'))"
    validations = {
        "size(object.spec.audiences) == 1": "A token for Temporal has one audience. Ask for each apart.",
        "variables.asked in variables.ofPods || variables.asked in variables.ofTriggers": (
            "This account is not declared for that audience. Have it added under "
            "namespaces.NAME.serviceAccounts.NAME.temporal in the stack file."
        ),
        f"!(variables.asked in variables.ofTriggers) || request.userInfo.username in {operators}": (
            "Only KEDA's operator gets this account's token. For a pod, have an account added under "
            "namespaces.NAME.serviceAccounts in the stack file."
        ),
        f"object.spec.expirationSeconds <= {_MAX_SECONDS}": (
            f"Nothing revokes a token for Temporal. Ask for {_MAX_SECONDS} seconds or less."
        ),
    }
    return {
        "failurePolicy": "Fail",
        "matchConstraints": constraints(resource_rule("", "serviceaccounts/token", operations=["CREATE"])),
        "matchConditions": [{"name": "for-temporal", "expression": match}],
        "variables": [
            *long_list("ofPods", (row for row, operator in rows.items() if not operator)),
            *long_list("ofTriggers", (row for row, operator in rows.items() if operator)),
            *variables(asked="request.namespace + '/' + request.name + '/' + object.spec.audiences[0]"),
        ],
        "validations": [validation(expression, message) for expression, message in validations.items()],
    }
