"""What `eks-platform check` says of the dev stack with some edits."""

import copy

from components.base.problems import Refusal, only_errors
from components.platform.capacity.check import capacity_problems_without_aws

from .stacks import SECRETS, config_of, stack_of


def edited(edits, config=None):
    """`edits` are by dotted path, and None removes a key."""
    config = copy.deepcopy(config or config_of("dev"))
    for path, value in edits.items():
        *parents, last = path.split(".")
        section = config
        for key in parents:
            section = section.setdefault(key, {})
        section[last] = value
        if value is None:
            del section[last]
    return config


def without_workers(config=None):
    """The dev stack with no team and no Temporal trigger, so that each section stands alone."""
    config = edited({"namespaces": None, "keda.namespaces": ["orders"]}, config)
    del config["keda"]["scaledObjects"][0]["triggers"]["tasks"]
    return config


def verdict(edits, config=None):
    """One of "refused", "warned" and "accepted", and what was said."""
    try:
        stack = stack_of(edited(edits, config))
    except Refusal as refusal:
        return "refused", str(refusal)
    # The tests' stacks are given every secret, used or not.
    found = [each for each in stack.warnings if each.key not in SECRETS]
    found += capacity_problems_without_aws(stack.settings, stack.account.region)
    return "refused" if only_errors(found) else "warned" if found else "accepted", "\n".join(map(str, found))


def check(edits, expected, *phrases, config=None):
    actual, said = verdict(edits, config or without_workers())
    assert actual == expected, said
    assert all(phrase in said for phrase in phrases), said
