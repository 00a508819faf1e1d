"""Checks the words of a Role. The API server accepts any, and one that no request uses grants nothing."""

import re
from collections.abc import Iterator, Sequence

from eks_platform_core.keys import nearest

from ...base.problems import ConfigWarning, Problem

_VERBS = """
    get list watch create update patch delete deletecollection approve attest bind escalate impersonate proxy
    sign use unsafe-delete-ignore-read-errors request-serviceaccounts-token-audience""".split()  # noqa: SIM905
# Words that people borrow from kubectl, HTTP and the built-in roles.
_VERB_FIXES = {
    "read view describe logs": "get, list and watch",
    "write edit apply put post modify scale": "create, update and patch",
    "exec attach portforward port-forward": "create, on a subresource such as pods/exec",
    "remove": "delete",
    "all admin": '"*"',
}
_RESOURCES = {
    "": """configmaps endpoints events limitranges namespaces nodes persistentvolumeclaims persistentvolumes
        pods replicationcontrollers resourcequotas secrets serviceaccounts services bindings podtemplates
        componentstatuses""",
    "apps": "controllerrevisions daemonsets deployments replicasets statefulsets",
    "autoscaling": "horizontalpodautoscalers",
    "batch": "cronjobs jobs",
    "keda.sh": "clustertriggerauthentications scaledjobs scaledobjects triggerauthentications",
    "networking.k8s.io": "ingressclasses ingresses ipaddresses networkpolicies servicecidrs",
    "policy": "poddisruptionbudgets",
    "rbac.authorization.k8s.io": "clusterrolebindings clusterroles rolebindings roles",
}
_GROUP_OF = {name: group for group, names in _RESOURCES.items() for name in names.split()}
# Authorizers ask about these, though the API does not serve them.
_VIRTUAL = ("users", "groups", "uids", "userextras")
_SUBRESOURCES = "attach binding ephemeralcontainers eviction exec log portforward proxy resize status".split()  # noqa: SIM905
CLUSTER_WIDE = (
    "clusterrolebindings",
    "customresourcedefinitions",
    "ingressclasses",
    "nodes",
    "persistentvolumes",
    "storageclasses",
)
_SEVERAL_WORDS = "is several words in one, and matches nothing. List each by itself, like [{}]."


def verb_problems(verbs: Sequence[str]) -> Iterator[Problem]:
    for index, verb in enumerate(verbs):
        if verb == "*" or verb in _VERBS or verb.startswith(("impersonate:", "impersonate-on:")):
            continue
        instead = next((fix for words, fix in _VERB_FIXES.items() if verb.lower() in words.split()), None)
        if len(words := _words(verb)) > 1:
            yield Problem(("verbs", index), verb, _SEVERAL_WORDS.format(", ".join(words)))
        elif meant := instead or nearest(verb, _VERBS, cutoff=0.65):
            yield Problem(("verbs", index), verb, f"is not a verb, and grants nothing. Use {meant}.")
        else:
            message = "is not a verb of Kubernetes. Unless an extension defines it, use one like get or list."
            yield ConfigWarning(("verbs", index), verb, message)


def group_problems(groups: Sequence[str]) -> Iterator[Problem]:
    for index, group in enumerate(groups):
        bare = re.sub(r"^core(/|$)|(^|/)v\d\w*$", "", group.lower())
        if len(words := _words(group)) > 1:
            yield Problem(("apiGroups", index), group, _SEVERAL_WORDS.format(", ".join(words)))
        elif bare != group:
            bare = re.sub(r"^v\d\w*$", "", bare)
            message = f'is not an API group, and grants nothing. Write "{bare}".'
            yield Problem(("apiGroups", index), group, message)


def resource_problems(resources: Sequence[str], groups: Sequence[str]) -> Iterator[Problem]:
    for index, resource in enumerate(resources):
        key, (name, _, part) = ("resources", index), resource.partition("/")
        if len(words := _words(resource)) > 1:
            yield Problem(key, resource, _SEVERAL_WORDS.format(", ".join(words)))
        elif name != name.lower():
            plural = nearest(name, _GROUP_OF, cutoff=0.8) or "its plural in lower case"
            yield Problem(key, resource, f"is not how RBAC names a resource. Write {plural}.")
        elif name == "pods" and part and part not in _SUBRESOURCES:
            meant = nearest(part, _SUBRESOURCES)
            fix = f"Use pods/{meant}." if meant else "List each, like pods/log."
            yield ConfigWarning(key, resource, f"is no part of a pod, and grants nothing. {fix}")
        elif name not in ("*", *_VIRTUAL) and not any(_may_have(group, name) for group in groups):
            if name in _GROUP_OF:
                fix = f'Add "{_GROUP_OF[name]}" to them.'
            elif meant := nearest(name, _GROUP_OF, cutoff=0.8):
                fix = f"Did you mean {meant}?"
            else:
                fix = "`kubectl api-resources` names its group."
            yield ConfigWarning(key, resource, f"is in none of these apiGroups, so nothing is granted. {fix}")


def _may_have(group: str, resource: str) -> bool:
    """An extension's group may have any resource. Its name has a dot, and is no misspelt known one."""
    misspelt = nearest(group, [_GROUP_OF.get(resource, "")], cutoff=0.7) and not group.endswith("k8s.io")
    is_extension = "." in group and group not in _RESOURCES and not misspelt
    return is_extension or group in ("*", _GROUP_OF.get(resource))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,;|]+", text)
