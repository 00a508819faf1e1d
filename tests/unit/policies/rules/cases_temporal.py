"""Secure Temporal, as a config per role and as the official chart, and changes to both."""

import base64
import json

from tests.unit.policies.harness import REMOVE, UNKNOWN, Document, Link, fails, passes

from .cases_kubernetes import k8s, pod, release

MUTUAL = {"certFile": "/in/crt", "keyFile": "/in/key", "requireClientAuth": True, "clientCaFiles": ["/in/ca"]}
PUBLIC = {"certFile": "/public/crt", "keyFile": "/public/key"}
INTERNODE = {"server": MUTUAL, "client": {"serverName": "internode", "rootCaFiles": ["/in/ca"]}}
JWT = {
    "authorizer": "default",
    "claimMapper": "default",
    "audience": "temporal",
    "jwtKeyProvider": {"keySourceURIs": ["https://id.example.com/keys"]},
}
PERSISTENCE = {
    "numHistoryShards": 4,
    "datastores": {"default": {"sql": {"tls": {"enabled": True, "enableHostVerification": True}}}},
}
DYNAMIC = {"system.enableRingpopTLS": [{"value": True}]}
SERVICES = {
    "frontend": {"rpc": {"grpcPort": 7233}},
    "internal-frontend": {"rpc": {"grpcPort": 7236, "httpPort": 7246}},
}


def config(listener, **more):
    shared = {"tls": {"internode": INTERNODE, "frontend": {"server": listener}}, **more}
    # Through JSON, so that an edit to one section changes no other.
    return json.loads(json.dumps({"persistence": PERSISTENCE, "services": SERVICES, "global": shared}))


def server(name, role, document, mounted):
    files = {"config": Document(document), "dynamic": Document(DYNAMIC)}
    template = pod(
        "temporalio/server:1.31.4",
        [{"name": "config", "configMap": {"name": mounted}}],
        env=[{"name": "TEMPORAL_SERVICES", "value": role}],
    )
    return [
        k8s("core/v1:ConfigMap", name, data=files),
        k8s("apps/v1:Deployment", f"{name}_server", spec={"template": template}),
    ]


UI_ENV = {
    "TEMPORAL_ADDRESS": "frontend:7233",
    "TEMPORAL_TLS_CA": "/ca",
    "TEMPORAL_TLS_ENABLE_HOST_VERIFICATION": "true",
}
CHART_CONFIG = config(MUTUAL, authorization=JWT)["global"] | {"persistence": PERSISTENCE}
PROGRAM = [
    *server("public", "frontend", config(PUBLIC, authorization=JWT), Link("public")),
    *server("internal", "internal-frontend", config(MUTUAL), "internal"),
    k8s("core/v1:Service", "frontend", spec={"type": "NodePort", "ports": [{"port": 7233}]}),
    k8s("core/v1:Service", "admin_port", spec={"ports": [{"port": 443, "targetPort": 7236}]}),
    k8s(
        "apps/v1:Deployment",
        "web_ui",
        spec={
            "template": pod("temporalio/ui:2.52.0", env=[{"name": k, "value": v} for k, v in UI_ENV.items()])
        },
    ),
    release(
        "temporal",
        "1.6.0",
        {
            "server": {
                "config": CHART_CONFIG,
                "internal-frontend": {"enabled": True},
                "dynamicConfig": DYNAMIC,
            }
        },
    ),
]

AUTH, TLS = "data.config.global.authorization", "data.config.global.tls"
SQL = "data.config.persistence.datastores.default.sql"
VALUES, ENV = "values.server.config", "spec.template.spec.containers.0.env"
TEMPLATE = """# enable-template
persistence:
  numHistoryShards: 4
  datastores:
    default:
      sql:
        password: {{ env "PASSWORD" | replace "}}" "" | quote }}
        tls: {enabled: true, enableHostVerification: %s}
"""
BRANCHING = TEMPLATE % "{{ if true }}true{{ end }}"
IN_SECRET = k8s(
    "core/v1:Secret", "secret", data={"a": base64.b64encode((TEMPLATE % "false").encode()).decode()}
)
SHARED = k8s("core/v1:ConfigMap", "shared", data={"config": Document(config(PUBLIC, authorization=JWT))})


def ingress(service):
    rules = [{"http": {"paths": [{"backend": {"service": {"name": service}}}]}}]
    return k8s("networking.k8s.io/v1:Ingress", "ingress", spec={"rules": rules})


CASES = [
    fails("temporal-jwt", "authorizer must be", public={f"{AUTH}.authorizer": REMOVE}),
    fails("temporal-jwt", "claimMapper must be", public={f"{AUTH}.claimMapper": ""}),
    fails("temporal-jwt", "audience is empty", public={f"{AUTH}.audience": " "}),
    fails("temporal-jwt", "https", public={f"{AUTH}.jwtKeyProvider.keySourceURIs.0": "http://id/keys"}),
    fails(
        "temporal-jwt",
        f"{VALUES}.authorization.audience",
        temporal={f"{VALUES}.authorization.audience": REMOVE},
    ),
    passes("temporal-jwt", temporal={f"{VALUES}.authorization.audience": UNKNOWN}),
    fails(
        "temporal-internal-frontend", "no token", public={"data.config.services.internal-frontend": REMOVE}
    ),
    fails("temporal-internal-frontend", "no token", temporal={"values.server.internal-frontend": REMOVE}),
    fails(
        "temporal-internal-frontend", "publicClient", internal={"data.config.publicClient.hostPort": "a:7233"}
    ),
    fails("temporal-internode-tls", "any pod", internal={f"{TLS}.internode.server.requireClientAuth": False}),
    fails("temporal-internode-tls", "any pod", temporal={f"{VALUES}.tls": REMOVE}),
    fails("temporal-internode-tls", "plaintext", public={f"{TLS}.internode.client": REMOVE}),
    fails(
        "temporal-internode-tls", "any peer", public={f"{TLS}.internode.client.disableHostVerification": True}
    ),
    fails("temporal-internode-tls", "any pod", temporal={"values.server": {"enabled": "false"}}),
    passes("temporal-internode-tls", temporal={"values.server": {"enabled": False}}),
    fails(
        "temporal-database-tls",
        "enableHostVerification",
        public={f"{SQL}.tls.enableHostVerification": REMOVE},
    ),
    fails("temporal-database-tls", "sslmode", public={f"{SQL}.connectAttributes.sslmode": "require"}),
    fails(
        "temporal-database-tls",
        "tls.enabled",
        temporal={f"{VALUES}.persistence.datastores.default.sql.tls": {}},
    ),
    fails("temporal-database-tls", "data.a.persistence", IN_SECRET),
    fails(
        "temporal-database-tls", "enableHostVerification", public={"data.config": TEMPLATE % '{{ env "A" }}'}
    ),
    passes("temporal-database-tls", public={"data.config": TEMPLATE % "true"}),
    fails("temporal-config-readable", "branches", public={"data.config": BRANCHING}),
    fails("temporal-config-readable", "mounts no server config", "internal"),
    fails("temporal-config-readable", "data.config: not known", public={"data.config": UNKNOWN}),
    fails(
        "temporal-config-readable",
        "not known",
        k8s("core/v1:Secret", "temporal-a", stringData={"a.yaml": UNKNOWN}),
    ),
    passes("temporal-config-readable", k8s("core/v1:Secret", "temporal-a", stringData={"password": UNKNOWN})),
    fails("temporal-frontend-auth", "authorizer is not set", public={AUTH: REMOVE}),
    fails("temporal-frontend-auth", "plaintext", public={f"{TLS}.frontend": REMOVE}),
    fails(
        "temporal-frontend-auth",
        "authorizer is not set",
        public={AUTH: REMOVE, f"{TLS}.frontend": {"server": MUTUAL, "hostOverrides": {"a": PUBLIC}}},
    ),
    passes("temporal-frontend-auth", public={AUTH: REMOVE, f"{TLS}.frontend.server": MUTUAL}),
    fails(
        "temporal-internal-http",
        "internal HTTP port",
        public_server={f"{ENV}.0.value": "frontend:internal-frontend"},
    ),
    fails(
        "temporal-internal-http",
        "internal HTTP port",
        internal={f"{TLS}.frontend.server.clientCaFiles": ["/public/ca"]},
    ),
    fails("temporal-internal-http", "internal HTTP port", SHARED),
    passes(
        "temporal-internal-http", SHARED, shared={"data.config.services.internal-frontend.rpc.httpPort": 0}
    ),
    fails("temporal-membership-tls", "enableRingpopTLS", internal={"data.dynamic": REMOVE}),
    fails("temporal-chart-frontend-auth", "administrator", temporal={VALUES: REMOVE}),
    passes(
        "temporal-chart-frontend-auth", temporal={VALUES: REMOVE, "values.server.frontend.enabled": False}
    ),
    fails("temporal-chart-internal-http", "one config", temporal={f"{VALUES}.tls.frontend.server": PUBLIC}),
    fails("temporal-chart-membership-tls", "dynamicConfig", temporal={"values.server.dynamicConfig": REMOVE}),
    fails("temporal-internal-not-exposed", "targetPort", admin_port={"spec.type": "LoadBalancer"}),
    fails(
        "temporal-internal-not-exposed",
        "targetPort",
        admin_port={"metadata.annotations[tailscale.com/expose]": "true"},
    ),
    fails(
        "temporal-internal-not-exposed", "selector", frontend={"spec.selector.component": "internal-frontend"}
    ),
    fails(
        "temporal-internal-not-exposed",
        "service.type",
        temporal={"values.server.internal-frontend.service.type": "NodePort"},
    ),
    fails("temporal-internal-no-ingress", "service.name", ingress("admin_port")),
    passes("temporal-internal-no-ingress", ingress("frontend")),
    fails("temporal-ui", "every user", web_ui={f"{ENV}.0.value": "temporal:7236"}),
    fails("temporal-ui", "never checked", web_ui={f"{ENV}.2": REMOVE}),
    fails(
        "temporal-ui",
        "temporalAddress",
        temporal={"values.web.temporalAddress": "temporal-internal-frontend:1"},
    ),
]
