"""The program's messages, as the command gets them."""

from components.base.problems import THIS_CHANGE
from components.platform.report import explanations
from eks_platform_core.messages import decode, encode


def received(messages):
    return [decode(encode(message)) for message in messages]


EXPLANATIONS = received(explanations())


def refused(*problems, source=THIS_CHANGE):
    """The fields of an `Outcome` that the program's refusal gives."""
    lines = [f"{source} cannot be applied:", *(f"  - {problem}" for problem in problems)]
    sent = received(problem.as_message(source) for problem in problems)
    return {"errors": ["\n".join(lines)], "messages": [*EXPLANATIONS, *sent]}
