"""What the controller reads to build a team's load balancer."""

import json
from collections.abc import Sequence
from typing import Any

import pulumi

from ..base.kubernetes.cel import cel, namespace_selector
from ..base.kubernetes.objects import without_nulls
from ..load_balancer.listeners import TLS_POLICY
from .names import ALB, PARAMETERS, PARAMETERS_API, class_name, group_name, ingress_name
from .settings import PORTS, WebSettings


def parameters_spec(
    namespace: str,
    settings: WebSettings,
    certificate_arn: pulumi.Input[str],
    subnet_ids: Sequence[pulumi.Input[str]],
) -> dict[str, Any]:
    """These win over the annotations of any Ingress of the class."""
    spec = {
        **namespace_selector("In", [namespace]),
        "group": {"name": group_name(namespace)},
        "scheme": settings.scheme,
        "subnets": {"ids": list(subnet_ids)},
        "ipAddressType": "ipv4",
        "inboundCIDRs": settings.allowed_ranges,
        "certificateArn": [certificate_arn],
        "sslPolicy": TLS_POLICY,
        "sslRedirectPort": str(PORTS["HTTPS"]),
        "targetType": "ip",
        "loadBalancerAttributes": [
            {"key": "routing.http.drop_invalid_header_fields.enabled", "value": "true"}
        ],
        "wafv2AclArn": settings.web_acl_arn,
    }
    return without_nulls(spec)


def class_spec(namespace: str) -> Any:
    group = PARAMETERS_API.partition("/")[0]
    parameters = {"apiGroup": group, "kind": PARAMETERS, "name": class_name(namespace)}
    return {"controller": "ingress.k8s.aws/alb", "parameters": parameters}


def own_ingress(namespace: str, settings: WebSettings) -> dict[str, Any]:
    """It keeps the load balancer and its listeners there. Having no path, it takes no request."""
    listeners = json.dumps([{protocol: port} for protocol, port in PORTS.items()])
    return {
        "metadata": {
            "name": ingress_name(settings.scheme),
            "namespace": namespace,
            "annotations": {f"{ALB}listen-ports": listeners},
        },
        "spec": {
            "ingressClassName": class_name(namespace),
            "rules": [{"host": host} for host in sorted(set(settings.hosts))],
        },
    }


def class_in_use_policy(namespace: str) -> dict[str, Any]:
    """Refuses to delete the class under an Ingress, whose load balancer the controller would then abandon.

    `destroy` runs no program, and would wait for the certificate and the subnets until it timed out.
    The binding passes each Ingress of the namespace as `params`.
    """
    name = class_name(namespace)
    rule = {
        "apiGroups": ["networking.k8s.io"],
        "apiVersions": ["v1"],
        "operations": ["DELETE"],
        "resources": ["ingressclasses"],
        "resourceNames": [name],
    }
    is_free = (
        f"params.spec.?ingressClassName.orValue('') != {cel(name)} || has(params.metadata.deletionTimestamp)"
    )
    message = (
        "An Ingress still has this class, and would leave its load balancer in AWS. Delete it, and run "
        f"again: kubectl -n {namespace} delete ingress "
    )
    return {
        "failurePolicy": "Fail",
        "paramKind": {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress"},
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [
            {"expression": is_free, "messageExpression": f"{cel(message)} + params.metadata.name"}
        ],
    }
