"""Pod specs: a user's container, a scaler, and kubectl for housekeeping."""

import json
from typing import Any

from .. import versions
from ..base.kubernetes.pod_specs import literal, restricted_container, restricted_pod
from . import sidecar
from .scaler_settings import NATIVE_TLS_VARIABLES, Container, ScalerSettings


def pod(name: str, settings: Container) -> dict[str, Any]:
    container = {
        "name": name,
        "image": settings.image,
        "command": [literal(word) for word in settings.command],
        "args": [literal(word) for word in settings.args],
        "env": [{"name": key, "value": literal(value)} for key, value in sorted(settings.env.items())],
        # Optional, because the first `up` creates the namespace: nobody can have put the Secret there.
        "envFrom": [{"secretRef": {"name": name, "optional": True}} for name in settings.env_from_secrets],
        "resources": {
            "requests": {"cpu": settings.cpu, "memory": settings.memory},
            "limits": {"memory": settings.memory},
        },
        "securityContext": restricted_container(),
        "volumeMounts": [{"name": "tmp", "mountPath": "/tmp"}],
    }
    return {
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": restricted_pod(settings.run_as_user),
        "containers": [{key: value for key, value in container.items() if value}],
        "volumes": [{"name": "tmp", "emptyDir": {}}],
    }


def scaler_pod(scaler: ScalerSettings, tls_secret: str, config_map: object) -> dict[str, Any]:
    native = scaler.tls == "native"
    spec = pod("scaler", _with_tls_variables(scaler) if native else scaler)
    spec["volumes"].append({"name": "tls", "secret": {"secretName": tls_secret, "defaultMode": 0o440}})
    if native:
        (container,) = spec["containers"]
        container["volumeMounts"].append({"name": "tls", "mountPath": sidecar.TLS_FOLDER, "readOnly": True})
        container["ports"] = [{"name": "grpc-tls", "containerPort": scaler.port}]
        container["readinessProbe"] = {"tcpSocket": {"port": "grpc-tls"}}
    else:
        spec["containers"].append(sidecar.container(scaler))
        spec["volumes"] += sidecar.volumes(config_map)
    return spec


def kubectl_pod(service_account: str, *args: str) -> dict[str, Any]:
    # Validation would turn the `OurImage` into a plain string.
    container = Container.model_construct(image=versions.KUBECTL_IMAGE, args=args, env={"HOME": "/tmp"})
    return pod("kubectl", container) | {
        "serviceAccountName": service_account,
        "automountServiceAccountToken": True,
        "restartPolicy": "Never",
    }


def _with_tls_variables(scaler: ScalerSettings) -> ScalerSettings:
    files = [f"{sidecar.TLS_FOLDER}/{file}" for file in ("tls.crt", "tls.key", "ca.crt")]
    clients = json.dumps({client.identity: client.role_arn for client in scaler.clients}, sort_keys=True)
    variables = dict(zip(NATIVE_TLS_VARIABLES, [*files, clients], strict=True))
    return scaler.model_copy(update={"env": scaler.env | variables})
