"""Says what the guard found, and refuses the run if it must."""

import pulumi

from eks_platform_core.messages import Consequence, encode

from ...base.problems import ConfigWarning, Problem, raise_or_warn
from .guard import GuardResult


class GuardReporter:
    """The grants are judged before and after the user's code. What both times find is said once."""

    def __init__(self) -> None:
        self._said: list[Consequence | Problem] = []

    def enforce(self, *verdicts: GuardResult, source: str = "This change") -> None:
        problems = []
        for verdict in verdicts:
            for consequence in verdict.acknowledged:
                if self._is_new(consequence):
                    # Once for the command's report, and once for whoever reads Pulumi's own output.
                    pulumi.log.debug(encode(consequence))
                    pulumi.log.info(f"Acknowledged: {consequence.key}: {consequence.text}")
            for unused in verdict.unused:
                pulumi.log.warn(
                    f"eks-platform:acknowledge: {unused.key} from {unused.old} to {unused.new} is unused, as "
                    "this run makes no such change. Remove it."
                )
            problems += [
                each for each in verdict.problems if not isinstance(each, ConfigWarning) or self._is_new(each)
            ]
        raise_or_warn(problems, source)

    def _is_new(self, finding: Consequence | Problem) -> bool:
        if finding in self._said:
            return False
        self._said.append(finding)
        return True
