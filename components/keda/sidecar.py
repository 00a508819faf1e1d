"""nginx in front of a scaler that speaks plaintext."""

from typing import Any

from ..base.kubernetes.pod_specs import restricted_container
from ..versions import OurImage
from .scaler_settings import SIDECAR_REQUESTS, TLS_PORT, ScalerSettings

CONTAINER = "nginx"
TLS_FOLDER = "/etc/scaler/tls"
_CONFIG_FOLDER = "/etc/scaler/nginx"
_SCRATCH_FOLDER = "/var/cache/nginx"
_USER = 101  # The image's own `nginx`.
_SERVICE = "/externalscaler.ExternalScaler"


def nginx_config(scaler: ScalerSettings) -> str:
    """Identities and ARNs cannot contain a quote, `$` or `\\`, so they need no escaping."""
    clients = sorted(scaler.clients, key=lambda client: client.identity)
    identities = "".join(f'\n        "CN={c.identity}" "{c.identity}";' for c in clients)
    roles = "".join(f'\n        "{c.identity}" "{c.role_arn}";' for c in clients if c.role_arn)
    upstream = f"grpc_pass grpc://127.0.0.1:{scaler.port};"
    return f"""\
daemon off;
pid {_SCRATCH_FOLDER}/nginx.pid;
error_log stderr warn;
worker_processes 1;
# Push streams never end by themselves.
worker_shutdown_timeout 5s;

events {{
    worker_connections 8192;
}}

http {{
    client_body_temp_path {_SCRATCH_FOLDER}/body;
    proxy_temp_path {_SCRATCH_FOLDER}/proxy;
    fastcgi_temp_path {_SCRATCH_FOLDER}/fastcgi;
    uwsgi_temp_path {_SCRATCH_FOLDER}/uwsgi;
    scgi_temp_path {_SCRATCH_FOLDER}/scgi;
    server_tokens off;
    map_hash_bucket_size 512;
    map_hash_max_size 16384;

    map $ssl_client_s_dn $identity {{
        default "";{identities}
    }}
    map $identity $role_arn {{
        default "";{roles}
    }}
    # With a variable in the path, each handshake reads the files, so a renewal needs no reload.
    map "" $tls {{
        default {TLS_FOLDER};
    }}
    map $status $failed {{
        200 0;
        default 1;
    }}
    log_format failures escape=json
        '{{"status":$status,"path":"$uri","subject":"$ssl_client_s_dn","verify":"$ssl_client_verify"}}';
    access_log /dev/stderr failures if=$failed;

    server {{
        listen {TLS_PORT} ssl;
        http2 on;
        ssl_protocols TLSv1.3;
        ssl_certificate $tls/tls.crt;
        ssl_certificate_key $tls/tls.key;
        ssl_client_certificate {TLS_FOLDER}/ca.crt;
        ssl_verify_client on;
        # KEDA never closes a connection. Ending it here is what retires an expired certificate.
        keepalive_time 1h;
        ssl_session_tickets off;

        if ($identity = "") {{
            return 403;
        }}
        # These replace whatever the caller sent under the same names, also when they are empty.
        grpc_set_header x-scaler-identity $identity;
        grpc_set_header x-scaler-role-arn $role_arn;

        location = {_SERVICE}/StreamIsActive {{
            # A stream is silent for as long as there is no work.
            grpc_read_timeout 8d;
            {upstream}
        }}
        location {_SERVICE}/ {{
            {upstream}
        }}
        location / {{
            return 404;
        }}
    }}
}}
"""


def container(scaler: ScalerSettings) -> dict[str, Any]:
    # The probe runs in the pod, since the kubelet cannot reach a scaler that listens on loopback.
    probe = f": </dev/tcp/127.0.0.1/{scaler.port} && : </dev/tcp/127.0.0.1/{TLS_PORT}"
    image = scaler.sidecar_image
    return {
        "name": CONTAINER,
        "image": image if "sidecar_image" in scaler.model_fields_set else OurImage(image),
        "command": ["nginx", "-e", "stderr", "-c", f"{_CONFIG_FOLDER}/nginx.conf"],
        "ports": [{"name": "grpc-tls", "containerPort": TLS_PORT}],
        "readinessProbe": {"exec": {"command": ["bash", "-c", probe]}, "timeoutSeconds": 3},
        "resources": {"requests": dict(SIDECAR_REQUESTS), "limits": {"memory": "256Mi"}},
        "securityContext": {**restricted_container(), "runAsUser": _USER},
        "volumeMounts": [
            {"name": "tls", "mountPath": TLS_FOLDER, "readOnly": True},
            {"name": "nginx-config", "mountPath": _CONFIG_FOLDER, "readOnly": True},
            {"name": "nginx-scratch", "mountPath": _SCRATCH_FOLDER},
        ],
    }


def volumes(config_map: object) -> list[dict[str, Any]]:
    return [
        {"name": "nginx-config", "configMap": {"name": config_map}},
        {"name": "nginx-scratch", "emptyDir": {}},
    ]
