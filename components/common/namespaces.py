"""The namespaces that Kubernetes makes."""

from collections.abc import Iterable, Iterator

from .problems import Doubt, Problem, nearest

_BUILT_IN = ("kube-node-lease", "kube-public", "kube-system")


def is_kubernetes_own(name: str) -> bool:
    """We neither make nor label such a namespace."""
    return name == "default" or name.startswith("kube-")


def system_namespace_problems(key: str, names: Iterable[str]) -> Iterator[Problem]:
    """The prefix is reserved, so we make no such namespace. Some add-ons do."""
    for index, name in enumerate(names):
        if name.startswith("kube-") and name not in _BUILT_IN and not name.endswith("*"):
            if meant := nearest(name, _BUILT_IN, cutoff=0.85):
                yield Problem((key, index), name, f"does not exist. Did you mean {meant}?")
            else:
                message = (
                    "is not made by Kubernetes or by the platform. Create it first, or drop the prefix kube-."
                )
                yield Doubt((key, index), name, message)
