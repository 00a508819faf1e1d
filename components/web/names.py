"""The names that a team's manifests, the fence and the guard rely on."""

import hashlib
import json

PREFIX = "eks-platform-"
"""It starts the name of a team's IngressClass, and of our Ingress in the team's namespace."""
ALB = "alb.ingress.kubernetes.io/"
PARAMETERS_API, PARAMETERS = "elbv2.k8s.aws/v1beta1", "IngressClassParams"
_LONGEST_GROUP, _DIGITS = 63, 8


def class_name(namespace: str) -> str:
    return PREFIX + namespace


def group_name(namespace: str) -> str:
    name = class_name(namespace)
    if len(name) <= _LONGEST_GROUP:
        return name
    return name[: _LONGEST_GROUP - _DIGITS] + _digest(namespace)


def ingress_name(*settings: object) -> str:
    """Other settings get a new Ingress, which has an address only once the controller has applied them.

    So `up` fails if a team's Ingress keeps it from that, and learns the address of a new load balancer.
    """
    return PREFIX + _digest(json.dumps(settings))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGITS]
