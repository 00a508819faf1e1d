"""What the controller reads to build a team's load balancer."""

import json
from collections.abc import Sequence
from typing import Any

import pulumi

from ..base.kubernetes.cel import cel, constraints, namespace_selector, resource_rule
from ..base.kubernetes.objects import without_nulls
from ..load_balancer.listeners import TLS_POLICY
from .names import ALB, APPLIED, CONFIG_MAP, PARAMETERS, PARAMETERS_API, PREFIX, class_name, group_name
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
    hosts = sorted(set(settings.hosts))
    applied = settings.model_dump(by_alias=True, exclude_none=True)
    applied |= {"hosts": hosts, "sourceRanges": settings.allowed_ranges}
    annotations = {f"{ALB}listen-ports": listeners, APPLIED: json.dumps(applied, sort_keys=True)}
    return {
        "metadata": {"namespace": namespace, "annotations": annotations},
        "spec": {"ingressClassName": class_name(namespace), "rules": [{"host": host} for host in hosts]},
    }


def in_use_policy(namespace: str) -> dict[str, Any]:
    """Keeps our ConfigMap and the class while a team's Ingress remains, which would strand the load balancer.

    `destroy` runs no program, and would wait for the certificate and the subnets until it timed out.
    The binding passes each Ingress of the namespace as `params`.
    """
    name, group = class_name(namespace), "networking.k8s.io"
    rules = [
        resource_rule("", "configmaps", operations=["DELETE"]) | {"resourceNames": [CONFIG_MAP]},
        resource_rule(group, "ingressclasses", operations=["DELETE"])
        | {"scope": "*", "resourceNames": [name]},
    ]
    is_free = (
        f"params.spec.?ingressClassName.orValue('') != {cel(name)} || "
        f"params.metadata.name.startsWith({cel(PREFIX)})"
    )
    message = (
        f"An Ingress still has the class {name}, and would leave its load balancer in AWS. Delete it, and "
        f"run again: kubectl -n {namespace} delete ingress "
    )
    return {
        "failurePolicy": "Fail",
        "paramKind": {"apiVersion": f"{group}/v1", "kind": "Ingress"},
        # The class is in no namespace, so the selector always matches it.
        "matchConstraints": constraints(*rules) | namespace_selector("In", [namespace]),
        "validations": [
            {"expression": is_free, "messageExpression": f"{cel(message)} + params.metadata.name"}
        ],
    }
