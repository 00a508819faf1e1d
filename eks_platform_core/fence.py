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
POD_RESOURCES = (
    "pods pods/ephemeralcontainers replicationcontrollers daemonsets.apps deployments.apps "
    "replicasets.apps statefulsets.apps cronjobs.batch jobs.batch scaledjobs.keda.sh"
)
"""Whoever writes one of these runs pods. The format is kubectl's: resource[/subresource][.group]."""

# The names of the lists in the policies' variables.
FENCED = "fenced"
"""Lists namespaces, prefixes that end in *, and `GROUP_SCOPE` plus a group that writes everywhere."""
OPENED = "opened"
"""Lists `SCOPE KEY VALUE` for each value under an `allow`."""
NEEDS_POD_SECURITY = "needALevel"
"""Lists the namespaces and prefixes in which a pod needs a Pod Security level."""
GROUP_SCOPE = "group:"


def covers(pattern: str, name: str) -> bool:
    """`pattern` is a name, or a prefix that ends in *. So is `name`."""
    return name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern


def overlap(first: str, second: str) -> bool:
    return covers(first, second) or covers(second, first)


def read_long_list(name: str, variables: Iterable[Mapping[str, Any]] | None) -> Iterator[str]:
    """Yields the items of a list that a policy splits over the variables NAME_0, NAME_1 and so on."""
    for variable in variables or ():
        if re.fullmatch(rf"{name}_\d+", str(variable.get("name"))):
            yield from map(json.loads, re.findall(r'"(?:[^"\\]|\\.)*"', str(variable.get("expression"))))
