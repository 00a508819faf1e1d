"""Which ServiceAccounts may work in which Temporal namespaces, and the policy that holds them to it.

Temporal can take a role only from a token's audience, and any pod may ask for any audience. So the API server
must refuse each of ours to every account but those declared for it.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from ..base.kubernetes.cel import cel, constraints, long_list, resource_rule, validation, variables

Access = Literal["read", "write"]

PREFIX = "temporal:"
TOKEN_POLICY = "temporal-worker-tokens"
LONGEST_SECONDS = 3600


@dataclass(frozen=True, order=True)
class WorkerAccount:
    namespace: str
    name: str
    temporal_namespace: str
    access: Access
    operator: str = ""
    """For a trigger's account: the user name of KEDA's operator, which alone gets its tokens."""
    operator_pods: tuple[str, str] | None = None
    """The namespace and the `app` label of that operator's pods."""

    @property
    def audience(self) -> str:
        return f"{PREFIX}{self.temporal_namespace}:{self.access}"


def permissions_regex(accounts: Collection[WorkerAccount]) -> str:
    """Temporal does not anchor it. An open one would admit temporal-system:admin."""
    namespaces = "|".join(sorted({re.escape(each.temporal_namespace) for each in accounts}))
    roles = "|".join(sorted({each.access for each in accounts}))
    return f"^{PREFIX}(?P<namespace>{namespaces}):(?P<role>{roles})$"


def token_policy(accounts: Collection[WorkerAccount]) -> dict[str, Any]:
    rows = {f"{each.namespace}/{each.name}/{each.audience}": each.operator for each in accounts}
    operators = cel(sorted(set(filter(None, rows.values()))))
    # It fails closed, so every other token must pass by before anything can go wrong.
    ours = f"has(object.spec.audiences) && object.spec.audiences.exists(each, each.startsWith('{PREFIX}'))"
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
        f"object.spec.expirationSeconds <= {LONGEST_SECONDS}": (
            f"Nothing revokes a token for Temporal. Ask for {LONGEST_SECONDS} seconds or less."
        ),
    }
    return {
        "failurePolicy": "Fail",
        "matchConstraints": constraints(resource_rule("", "serviceaccounts/token", operations=["CREATE"])),
        "matchConditions": [{"name": "for-temporal", "expression": ours}],
        "variables": [
            *long_list("ofPods", (row for row, operator in rows.items() if not operator)),
            *long_list("ofTriggers", (row for row, operator in rows.items() if operator)),
            *variables(asked="request.namespace + '/' + request.name + '/' + object.spec.audiences[0]"),
        ],
        "validations": [validation(*each) for each in validations.items()],
    }
