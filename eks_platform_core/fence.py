"""The fence: which grants need it, and how its admission policies record where it holds."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

ADMINS_GROUP = "eks-platform:admins"
"""The fence lets its members through. No role is bound to it."""
READ_ONLY_GROUP = "eks-platform:read-only"
READING_POLICIES = ("AmazonEKSViewPolicy", "AmazonEKSAdminViewPolicy", "AmazonEKSSecretReaderPolicy")
READING_VERBS = {"get", "list", "watch"}
RUNS_PODS = (
    "pods pods/ephemeralcontainers replicationcontrollers daemonsets.apps deployments.apps "
    "replicasets.apps statefulsets.apps cronjobs.batch jobs.batch scaledjobs.keda.sh"
)
"""Whoever writes one of these runs pods. As kubectl writes them: resource[/subresource][.group]."""

# The lists among the policies' variables.
FENCED = "fenced"
"""Scopes: a namespace, a prefix that ends in *, or `GROUP_SCOPE` and a group that writes everywhere."""
OPENED = "opened"
"""`SCOPE KEY VALUE`, for each value under an `allow`."""
NEED_A_LEVEL = "needALevel"
"""The namespaces and prefixes in which a pod needs a Pod Security level."""
GROUP_SCOPE = "group:"


def covers(pattern: str, name: str) -> bool:
    """Whether a name, or a prefix that ends in *, includes all of another."""
    return name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern


def overlap(one: str, other: str) -> bool:
    return covers(one, other) or covers(other, one)


def listed(name: str, variables: Iterable[Mapping[str, Any]] | None) -> Iterator[str]:
    """A list that a policy holds in the variables NAME_0, NAME_1 and so on."""
    for variable in variables or ():
        if re.fullmatch(rf"{name}_\d+", str(variable.get("name"))):
            yield from map(json.loads, re.findall(r'"(?:[^"\\]|\\.)*"', str(variable.get("expression"))))
