"""Reports the guard's findings, and refuses the run on an error."""

import pulumi

from eks_platform_core.messages import Consequence

from ...base.messages import send
from ...base.problems import NOT_SHOWN, THIS_CHANGE, ConfigWarning, Problem, raise_or_warn
from .guard import GuardResult


class GuardReporter:
    """Reports each finding once, though grants are checked before and after the user's code."""

    def __init__(self) -> None:
        self._reported: list[Consequence | Problem] = []

    def enforce(self, *results: GuardResult, source: str = THIS_CHANGE) -> None:
        problems: list[Problem] = []
        for result in results:
            consequences = list(filter(self._is_new, result.consequences))
            send(consequences)
            for consequence in consequences:  # For whoever reads Pulumi's own output.
                pulumi.log.info(f"Acknowledged: {consequence.key}: {consequence.text}")
            for unused in result.unused:
                change = f"{unused.key} from {unused.old} to {unused.new}"
                message = f"{change} is unused, as this run makes no such change. Remove it."
                problems.append(ConfigWarning("acknowledge", NOT_SHOWN, message))
            for problem in result.problems:
                if not isinstance(problem, ConfigWarning) or self._is_new(problem):
                    problems.append(problem)
        raise_or_warn(problems, source)

    def _is_new(self, finding: Consequence | Problem) -> bool:
        if finding in self._reported:
            return False
        self._reported.append(finding)
        return True
