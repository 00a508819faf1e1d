"""What the stack's output tells a client."""

from __future__ import annotations

from typing import Any

import pulumi_kubernetes as k8s

from .roles import FRONTEND, NAMESPACE, WORKER_FRONTEND
from .settings import TemporalSettings
from .trust import Trust


def known_outputs(settings: TemporalSettings) -> dict[str, Any]:
    """Returns those that wait for no resource."""
    outputs: dict[str, Any] = {
        "namespaces": sorted(settings.namespaces),
        "adminCommand": f"kubectl -n {NAMESPACE} create job admin --from=cronjob/temporal-admin",
    }
    if (frontend := settings.frontend).enabled:
        outputs |= _client_outputs(settings)
        if frontend.tailnet:
            outputs["tailnetAddress"] = f"{frontend.tailnet.full_name}:{FRONTEND.grpc_port}"
        if frontend.load_balancer:
            outputs["loadBalancerAddress"] = f"{frontend.load_balancer.hostname}:{FRONTEND.grpc_port}"
    if settings.accounts:
        outputs["workerAddress"] = WORKER_FRONTEND.address
    if settings.ui:
        outputs["uiUrl"] = settings.ui.origin
    return outputs


def _client_outputs(settings: TemporalSettings) -> dict[str, Any]:
    trust = Trust(settings)
    secrets = trust.frontend.secrets if trust.frontend else [trust.frontend_secret]
    template = """'{{index .data "ca.crt" | base64decode}}'"""
    commands = [f"kubectl -n {NAMESPACE} get secret {secret} -o go-template={template}" for secret in secrets]
    return {
        "address": FRONTEND.address,
        "serverName": trust.frontend_name,
        "caCommand": " && ".join(commands),
    }


def dns_name(status: k8s.core.v1.outputs.ServiceStatus | None) -> str | None:
    ingress = status.load_balancer.ingress if status and status.load_balancer else None
    return ingress[0].hostname if ingress else None
