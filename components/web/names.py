"""The names that a team's manifests, the fence and the guard rely on."""

import hashlib

PREFIX = "eks-platform-"
"""It starts the name of a team's IngressClass, and of our Ingress in the team's namespace."""
ALB = "alb.ingress.kubernetes.io/"
PARAMETERS_API, PARAMETERS = "elbv2.k8s.aws/v1beta1", "IngressClassParams"
_LONGEST_GROUP = 63


def class_name(namespace: str) -> str:
    return PREFIX + namespace


def group_name(namespace: str) -> str:
    name = class_name(namespace)
    if len(name) <= _LONGEST_GROUP:
        return name
    digest = hashlib.sha256(namespace.encode()).hexdigest()[:8]
    return name[: _LONGEST_GROUP - len(digest)] + digest


def ingress_name(scheme: str) -> str:
    """A new scheme gets a new load balancer, and Pulumi reads an Ingress's address only when it writes it."""
    return PREFIX + scheme
