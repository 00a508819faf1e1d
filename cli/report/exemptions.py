"""The exemption that would accept a violation."""

import json
import re
from collections import Counter

from eks_platform_core.exemptions import resource_names
from eks_platform_core.messages import EXPIRED, PACK_NAME, REASON_PLACEHOLDER, RULE_FAILED
from eks_platform_core.wire import Urn

from ..offline.outcome import Outcome, Violation


class ExemptionNames:
    """What exemptions call the resources of one run."""

    def __init__(self, outcome: Outcome) -> None:
        urns = {each.urn for each in outcome.resources} | {
            each.urn for each in outcome.violations if each.urn
        }
        self._uses = Counter(name for urn in urns for name in self.possible(urn))

    @staticmethod
    def possible(urn: str) -> list[str]:
        parts = Urn.parse(urn)
        return resource_names(parts.type, parts.name, urn)

    def of(self, urn: str) -> str:
        """A name that two resources share would exempt both."""
        names = self.possible(urn)
        return next((name for name in names if name and self._uses[name] == 1), names[-1])


def entry_for(violation: Violation, names: ExemptionNames) -> str | None:
    """A line to paste, unless a new exemption would not help."""
    helps = violation.level == "mandatory" and violation.pack == PACK_NAME and violation.urn
    if not helps or violation.policy.startswith("exemption-"):
        return None
    if violation.reported.startswith(RULE_FAILED) or EXPIRED in violation.reported:
        return None
    rule, resource = map(_scalar, (violation.policy, names.of(violation.urn)))
    return f'- {{rule: {rule}, resource: {resource}, reason: "{REASON_PLACEHOLDER}"}}'


def _scalar(text: str) -> str:
    """With a hyphen inside, no plain word is taken for a number, a date or `no`."""
    plain = re.fullmatch(r"[a-z]+(-[\w/]+)+", text, re.ASCII)
    return text if plain else json.dumps(text, ensure_ascii=False)
