"""For the scripts that add to ministack. They run in its environment, which has none of our dependencies."""

import functools


def around(module, name):
    """Puts a function in the place of one of ministack's, which it gets as its first argument."""

    def replace(function):
        original = getattr(module, name)
        replacement = functools.partial(function, original)
        setattr(module, name, replacement)
        actions = getattr(module, "_ACTION_MAP", {})
        actions.update({action: replacement for action in actions if actions[action] is original})

    return replace


def xml(**fields):
    return "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
