"""Says what the guard found, and refuses the run if it must."""

import pulumi

from eks_platform_core.messages import Consequence

from ...base.messages import send
from ...base.problems import NOT_SHOWN, THIS_CHANGE, ConfigWarning, Problem, raise_or_warn
from .guard import GuardResult


class GuardReporter:
    """The grants are judged before and after the user's code. What both times find is said once."""

    def __init__(self) -> None:
        self._said: list[Consequence | Problem] = []

    def enforce(self, *verdicts: GuardResult, source: str = THIS_CHANGE) -> None:
        problems: list[Problem] = []
        for verdict in verdicts:
            consequences = list(filter(self._is_new, verdict.consequences))
            send(consequences)
            for consequence in consequences:
                if consequence.acknowledged:  # For whoever reads Pulumi's own output.
                    pulumi.log.info(f"Acknowledged: {consequence.key}: {consequence.text}")
            for unused in verdict.unused:
                change = f"{unused.key} from {unused.old} to {unused.new}"
                message = f"{change} is unused, as this run makes no such change. Remove it."
                problems.append(ConfigWarning("acknowledge", NOT_SHOWN, message))
            problems += [
                each for each in verdict.problems if not isinstance(each, ConfigWarning) or self._is_new(each)
            ]
        raise_or_warn(problems, source)

    def _is_new(self, finding: Consequence | Problem) -> bool:
        if finding in self._said:
            return False
        self._said.append(finding)
        return True
