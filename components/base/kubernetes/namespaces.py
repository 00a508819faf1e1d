from collections.abc import Iterable, Iterator, Mapping

from eks_platform_core.keys import nearest
from eks_platform_core.namespaces import ENFORCE

from ..problems import ConfigWarning, Problem

_BUILT_IN = ("kube-node-lease", "kube-public", "kube-system")


def is_kubernetes_namespace(name: str) -> bool:
    """We never make such a namespace, and label it only for a grant that runs pods there."""
    return name == "default" or name.startswith("kube-")


def can_be_labelled(name: str) -> bool:
    """A label creates its namespace, and an add-on may be about to create one that starts with kube-."""
    return name != "kube-system" and (name in _BUILT_IN or not name.startswith("kube-"))


def level_conflicts(name: str, level: str, labels: Mapping[str, str]) -> Iterator[Problem]:
    """Checks an existing namespace. The API server does not let us overwrite another manager's label."""
    if (current := labels.get(ENFORCE, level)) != level:
        fix = "Use another namespace." if current == "privileged" else f"Set it to {current}."
        message = f"conflicts with the namespace's own level, {current}. {fix}"
        yield Problem(("cluster", "podSecurity", name), level, message)


def system_namespace_problems(key: str, names: Iterable[str]) -> Iterator[Problem]:
    """The prefix is reserved, so we make no such namespace. Some add-ons do."""
    for index, name in enumerate(names):
        if name.startswith("kube-") and name not in _BUILT_IN and not name.endswith("*"):
            if suggestion := nearest(name, _BUILT_IN, cutoff=0.85):
                yield Problem((key, index), name, f"does not exist. Did you mean {suggestion}?")
            else:
                message = (
                    "is not made by Kubernetes or by the platform. Create it first, or drop the prefix kube-."
                )
                yield ConfigWarning((key, index), name, message)
