"""Resource types that no rule checks"""

from ..models.harmless import is_harmless
from ..resource import Stack
from ..rule import Findings, stack_rule


@stack_rule(
    advisory="The pack is meant for an EKS cluster, and leaves the rest of AWS to other tools.", last=True
)
def not_judged(stack: Stack) -> Findings:
    """Every resource type in the stack is checked by some rule, or is known to be harmless."""
    if unchecked := [resource for resource in stack.not_looked_at() if not is_harmless(resource.kind)]:
        types = ", ".join(sorted({resource.type for resource in unchecked}))
        owner = (*stack.of("pulumi:pulumi:Stack"), *unchecked)[0]
        yield owner.inputs.problem(
            f"No rule looked at {types}. Check them with a general scanner such as Checkov, or add rules."
        )
