"""The names that a team's manifests, the fence and the guard rely on."""

import hashlib

PREFIX = "eks-platform-"
"""It starts the name of a team's IngressClass, and of our Ingress in the team's namespace."""
ALB = "alb.ingress.kubernetes.io/"
PARAMETERS_API, PARAMETERS = "elbv2.k8s.aws/v1beta1", "IngressClassParams"
APPLIED = "eks-platform/web"
"""An annotation of our Ingress, with the settings that it was made for."""
CONFIG_MAP = f"{PREFIX}web"
_LONGEST_GROUP = 63


def class_name(namespace: str) -> str:
    return PREFIX + namespace


def group_name(namespace: str) -> str:
    name = class_name(namespace)
    if len(name) <= _LONGEST_GROUP:
        return name
    digest = hashlib.sha256(namespace.encode()).hexdigest()[:8]
    return name[: _LONGEST_GROUP - len(digest)] + digest
