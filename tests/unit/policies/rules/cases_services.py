"""Secure Consul, Tailscale and KEDA, written without our components, and changes to them."""

from dataclasses import replace

from tests.unit.policies.harness import REMOVE, Document, fails, passes, warns

from .cases_aws import aws
from .cases_kubernetes import annotations, balancer, k8s, pod, release

FLAW = "version-no-known-flaw"
LOGIN = "https://login.example.com"
NO_LOGS = [{"name": "TS_NO_LOGS_NO_SUPPORT", "value": "true"}]
TRIGGER = {
    "type": "external",
    "metadata": {"scalerAddress": "scaler.scalers.svc:9443", "enableTLS": "true", "secretName": "queue"},
    "authenticationRef": {"name": "identity"},
}
SERVERS = {"app": "consul", "component": "server", "release": "consul"}
PROGRAM = [
    release(
        "consul",
        "2.0.4",
        {
            "global": {
                "tls": {"enabled": True},
                "gossipEncryption": {"autoGenerate": True},
                "acls": {"manageSystemACLs": True, "bootstrapToken": {"secretName": "root"}},
            },
            "server": {"replicas": 3, "storageClass": "gp3"},
            "dns": {"enabled": False},
        },
    ),
    balancer("ui", "consul", SERVERS, 8501).edited(
        annotations(backend_protocol="ssl", healthcheck_protocol="https")
    ),
    release(
        "tailscale-operator",
        "1.102.3",
        {
            "loginServer": LOGIN,
            "operatorConfig": {"extraEnv": NO_LOGS},
            "proxyConfig": {"defaultProxyClass": "quiet"},
        },
    ),
    k8s("tailscale.com/v1alpha1:ProxyClass", "quiet").edited(
        {"spec.statefulSet.pod.tailscaleContainer.env": NO_LOGS}
    ),
    k8s("tailscale.com/v1alpha1:Connector", "connector", spec={"proxyClass": "quiet"}),
    k8s("tailscale.com/v1alpha1:Tailnet", "tailnet", spec={"loginUrl": f"{LOGIN}/"}),
    release(
        "keda",
        "2.21.0",
        {
            "watchNamespace": "orders",
            "rbac": {"enabledCustomScaledRefKinds": False},
            "webhooks": {"failurePolicy": "Fail"},
        },
    ),
    k8s("core/v1:Service", "scaler", "scalers", spec={"ports": [{"port": 9443}]}),
    k8s("cert-manager.io/v1:Certificate", "client", spec={"secretName": "client"}),
    k8s(
        "keda.sh/v1alpha1:TriggerAuthentication",
        "identity",
        spec={
            "secretTargetRef": [
                {"parameter": name, "name": "client"} for name in ("caCert", "tlsClientCert", "tlsClientKey")
            ]
        },
    ),
    k8s("keda.sh/v1alpha1:ScaledObject", "scaled", spec={"triggers": [TRIGGER]}),
]

TARGET = "spec.ports.0.targetPort"
HTTPS_ONLY = "values.global.tls.httpsOnly"
STEP_DOWN = {TARGET: 8500} | annotations(backend_protocol="tcp", healthcheck_protocol="http")
RENDERED = replace(
    k8s(
        "apps/v1:StatefulSet",
        "consul-server",
        metadata={"labels": {"chart": "consul-helm"}},
        spec={"template": pod(volumes=[{"secret": {"secretName": "consul-server-cert"}}])},
    ),
    parent_type="kubernetes:helm.sh/v4:Chart$",
)
RESTRICTED = {"values.permissions.operator.restrict.secret": True, "values.watchNamespace": REMOVE}
PUSHED_JOB = k8s("keda.sh/v1alpha1:ScaledJob", "job", spec={"triggers": [{"type": "external-push"}]})
TEMPORAL = {"type": "temporal", "metadata": {"endpoint": "temporal:7233"}, "authenticationRef": {"name": "a"}}


def by_token(*parameters):
    sources = [{"parameter": each, "name": "temporal", "key": each} for each in parameters]
    return k8s("keda.sh/v1alpha1:TriggerAuthentication", "a", spec={"secretTargetRef": sources})


def agent(**config):
    return {"values.server.extraConfig": Document(config)}


def trigger(path, value):
    return {f"spec.triggers.0.{path}": value}


CASES = [
    fails("consul-tls", "enabled is off", consul={"values.global.tls": REMOVE}),
    fails(
        "consul-tls", "enabled is off", consul={"values": {}, "chart": "oci://registry.example/consul:2.0.3"}
    ),
    fails("consul-tls", "verify", consul={"values.global.tls.verify": False}),
    fails("consul-tls", "verify", consul={"values.global.tls.verify": None}),
    fails("consul-tls", "does not sign", consul={"values.global.tls.caCert.secretName": "ca"}),
    fails("consul-tls", "verify_outgoing", consul=agent(tls={"defaults": {"verify_outgoing": False}})),
    passes("consul-tls", consul={"values": {}, "repositoryOpts.repo": "https://charts.bitnami.com/bitnami"}),
    fails("consul-acls", "manageSystemACLs", consul={"values.global.acls": REMOVE}),
    fails("consul-acls", "Default_Policy", consul=agent(ACL=[{"Default_Policy": "allow"}])),
    passes("consul-acls", consul=agent(acl={"default_policy": "deny"})),
    fails(
        "consul-gossip", "gossipEncryption", consul={"values.global.gossipEncryption": {"secretName": "a"}}
    ),
    fails("consul-gossip", "without the key", consul=agent(encrypt_verify_incoming=False)),
    fails("consul-servers-start", "storageClass", consul={"values.server.storageClass": REMOVE}),
    fails("consul-servers-start", "disableWebhooks", consul={"disableWebhooks": True}),
    fails("consul-hooks-run", "helm.v3.Release", RENDERED),
    passes("consul-hooks-run", RENDERED, client={"spec.secretName": "consul-server-cert"}),
    fails("consul-enough-nodes", "replicas", consul={"values.server.replicas": 5}),
    fails("consul-enough-nodes", "replicas", nodes={"taints": [{"key": "gpu"}]}),
    passes("consul-enough-nodes", nodes={"taints": [{"key": "a", "effect": "PREFER_NO_SCHEDULE"}]}),
    warns(
        "consul-enough-nodes",
        "admits other nodes",
        aws(
            "eks/AccessEntry", "others", principalArn="arn:aws:iam::111122223333:role/nodes", type="EC2_LINUX"
        ),
        consul={"values.server.replicas": 5},
    ),
    passes("consul-enough-nodes", "nodes", consul={"values.server.replicas": 5}),
    fails("consul-chart-not-exposed", "ui.service.type", consul={"values.ui.service.type": "LoadBalancer"}),
    fails("consul-chart-not-exposed", "exposeService", consul={"values.server.exposeService.enabled": True}),
    passes(
        "consul-chart-not-exposed", consul={"values.ui.service": {"enabled": False, "type": "LoadBalancer"}}
    ),
    *(
        fails("consul-ui-backend", "exactly ssl", ui=annotations(backend_protocol=protocol))
        for protocol in ("http", "https", "SSL", REMOVE)
    ),
    fails("consul-ui-backend", "must be tcp", ui={TARGET: 8500}),
    fails("consul-ui-backend", "not a port of Consul's UI", ui={TARGET: 8300}),
    fails("consul-ui-backend", "no TLS", ui=annotations(ssl_cert=REMOVE)),
    fails("consul-ui-backend", "PROXY", ui=annotations(proxy_protocol="*")),
    fails(
        "consul-ui-backend", "PROXY", ui=annotations(target_group_attributes="proxy_protocol_v2.enabled=true")
    ),
    fails("consul-ui-backend", "HTTP/2", ui=STEP_DOWN | annotations(alpn_policy="HTTP2Preferred")),
    fails(
        "consul-ui-backend",
        "exactly ssl",
        ui={"spec.selector.app": "mesh"} | annotations(backend_protocol="tcp"),
    ),
    passes("consul-ui-backend", ui=STEP_DOWN),
    passes("consul-ui-backend", ui={TARGET: "https"}),
    fails("consul-ui-health-check", "Set it to https", ui=annotations(healthcheck_protocol="ssl")),
    fails("consul-ui-health-check", "Set it to http.", ui={TARGET: 8500}),
    fails("consul-ui-health-check", "needs a token", ui=annotations(healthcheck_path="/v1/agent/self")),
    fails("consul-ui-matches-release", "fixed name", consul={"name": REMOVE}),
    fails("consul-ui-matches-release", "closes port 8500", ui=STEP_DOWN),
    fails("consul-ui-matches-release", "no Service targets", consul={HTTPS_ONLY: False}),
    fails("consul-ui-matches-release", "targets port 8501", consul={"values.global.tls.enabled": False}),
    fails("consul-ui-matches-release", "handshake", consul=agent(tls={"https": {"verify_incoming": True}})),
    passes("consul-ui-matches-release", ui=STEP_DOWN, consul={HTTPS_ONLY: False}),
    fails("consul-ui-needs-token", "dns.enabled", consul={"values.dns": REMOVE}),
    fails("consul-ui-needs-token", "dns.enabled", consul={"values.dns.enabled": "false"}),
    fails("consul-ui-needs-token", "root token", consul={"values.global.acls.bootstrapToken": REMOVE}),
    passes("consul-ui-needs-token", "ui", consul={"values.dns": REMOVE}),
    fails(
        "tailscale-login-server-key",
        "operatorConfig.loginServer",
        tailscale={"values.operatorConfig.loginServer": LOGIN},
    ),
    fails("tailscale-login-server-key", "login_server", tailscale={"values.login_server": LOGIN}),
    fails(
        "tailscale-login-server-key",
        "extraEnv[0]",
        tailscale={"values.operatorConfig.extraEnv.0.name": "OPERATOR_LOGIN_SERVER"},
    ),
    fails(
        "tailscale-login-server-https",
        "values.loginServer",
        tailscale={"values.loginServer": "http://a.example"},
    ),
    fails("tailscale-login-server-https", "spec.loginUrl", tailnet={"spec.loginUrl": "https://["}),
    passes("tailscale-login-server-https", tailscale={"values.loginServer": ""}),
    fails("tailscale-one-login-server", "PeerRelay", k8s("tailscale.com/v1alpha1:PeerRelay", "relay")),
    fails("tailscale-one-login-server", "does not inherit", tailnet={"spec.loginUrl": REMOVE}),
    passes("tailscale-one-login-server", tailscale={"values.loginServer": REMOVE}),
    fails("tailscale-no-log-upload", "extraEnv", tailscale={"values.operatorConfig.extraEnv": []}),
    fails("tailscale-no-log-upload", "spec.proxyClass", connector={"spec.proxyClass": REMOVE}),
    fails("tailscale-no-log-upload", "container.env", k8s("tailscale.com/v1alpha1:Recorder", "recorder")),
    fails(
        "tailscale-no-funnel",
        "whole internet",
        k8s("networking.k8s.io/v1:Ingress", "site"),
        site={"metadata.annotations[tailscale.com/funnel]": "true"},
    ),
    fails(
        "tailscale-oauth-secret", "clientSecret", tailscale={"values.oauth.clientSecret": "tskey-client-a"}
    ),
    fails("tailscale-impersonation", "mode", tailscale={"values.apiServerProxyConfig.mode": "true"}),
    passes("tailscale-impersonation", tailscale={"values.apiServerProxyConfig.mode": "noauth"}),
    fails(
        "tailscale-images-pinned",
        "image",
        quiet={"spec.statefulSet.pod.tailscaleContainer.image": "a:stable"},
    ),
    fails("keda-version", "version has a known flaw", keda={"version": "2.9.4"}),
    fails("keda-version", "image.keda.tag", keda={"values.image.keda.tag": "2.19.0"}),
    fails("keda-version", "version has a known flaw", keda={"version": "2.20.2"}),
    passes("keda-version", keda={"version": "2.20.2", "values.image.keda.tag": "2.21.1"}),
    fails("keda-version", "tag has a known flaw", keda={"values.image.keda.tag": "2.20.2_fips"}),
    fails("keda-version", "version has a", keda={"version": "2.20.2", "values.image.keda.tag": "ours-7"}),
    passes(FLAW, keda={"version": "2.20.2"}),
    fails(FLAW, "version has a known flaw, CVE-2026-87090", consul={"version": "2.0.3"}),
    fails(FLAW, "Use 2.0.4", consul={"version": "1.9.11"}),
    fails(FLAW, "values.server.image has", consul={"values.server.image": "hashicorp/consul:2.0.3"}),
    passes(FLAW, consul={"version": "1.9.11", "values.global.image": "consul-enterprise:1.22.12-ent"}),
    passes(FLAW, consul={"values.server.annotations": "consul:2.0.3"}),
    passes(FLAW, consul={"version": "2.0.3", "chart": "oci://registry-1.docker.io/bitnamicharts/consul"}),
    fails(FLAW, "Use 1.31.4", release("temporal", "1.6.0", {"server": {"image": {"tag": "1.31.2"}}})),
    passes(FLAW, release("temporal", "1.31.2", {"admintools": {"image": {"tag": "1.31.2"}}})),
    passes(FLAW, release("orders", "1.0.0", {"server": {"image": {"tag": "1.31.2"}}})),
    fails(FLAW, "containers[0].image has", k8s("core/v1:Pod", "old", **pod("temporalio/server:1.31.2"))),
    fails(
        FLAW,
        "CVE-2026-77524",
        k8s("apps/v1:DeploymentPatch", "old", spec={"template": pod("kedacore/keda:2.20.2")}),
    ),
    fails("keda-token-audience", "legacy", keda={"values.operator.serviceAccountTokens.mode": "legacy"}),
    fails(
        "consul-agent-options",
        "commands",
        consul={"values.server.extraConfig": '{"enable_script_checks": true}'},
    ),
    passes("keda-version", keda={"version": "3.0.0"}),
    fails("keda-secret-access", "watchNamespace", keda={"values.watchNamespace": ""}),
    fails("keda-secret-access", "every resource", keda=RESTRICTED | {"values.rbac": REMOVE}),
    fails(
        "keda-secret-access",
        "any ServiceAccount",
        keda={"values.permissions.operator.restrict.allowAllServiceAccountTokenCreation": True},
    ),
    passes("keda-secret-access", keda=RESTRICTED),
    passes(
        "keda-secret-access",
        keda={"values.rbac": {"scaledRefKinds": [{"apiGroup": "argoproj.io", "kind": "rollouts"}]}},
    ),
    fails("keda-webhooks", "failurePolicy", keda={"values.webhooks": REMOVE}),
    fails("keda-webhooks", "enabled is off", keda={"values.webhooks.enabled": False}),
    fails("keda-trigger-tls", "enableTLS", scaled=trigger("metadata.enableTLS", REMOVE)),
    fails("keda-trigger-tls", "authenticationRef", scaled=trigger("authenticationRef", REMOVE)),
    fails("keda-trigger-tls", "unsafeSsl", scaled=trigger("metadata.unsafeSsl", "1")),
    fails("keda-trigger-tls", "unsafeSSL", scaled=trigger("metadata.unsafeSSL", "true")),
    passes("keda-trigger-metadata", scaled=trigger("metadata.maxToken", "512")),
    fails("keda-trigger-metadata", "password", scaled=trigger("metadata.password", "1234")),
    passes("keda-trigger-tls", scaled={"spec.triggers.0": {"type": "cpu"}}),
    fails("keda-trigger-metadata", "environment", scaled=trigger("metadata.hostFromEnv", "HOST")),
    fails("keda-trigger-metadata", "tlsClientKey", scaled=trigger("metadata.tlsClientKey", "a")),
    fails(
        "keda-trigger-metadata", "metadata.trust", scaled=trigger("metadata.trust", "-----BEGIN CERTIFICATE")
    ),
    fails("keda-trigger-metadata", "metadata.url", scaled=trigger("metadata.url", "amqp://ann:pw@queue")),
    fails("keda-trigger-type", "test scaler", scaled=trigger("type", "external-mock")),
    fails("keda-trigger-type", "ScaledJob", PUSHED_JOB),
    passes("keda-trigger-type", scaled=trigger("type", "external-push")),
    fails(
        "keda-temporal-trigger",
        "internal frontend",
        scaled={"spec.triggers.0": TEMPORAL | {"metadata": {"endpoint": "a:7236"}}},
    ),
    fails("keda-temporal-trigger", "plaintext", scaled={"spec.triggers.0": {"type": "temporal"}}),
    passes("keda-temporal-trigger", scaled={"spec.triggers.0": TEMPORAL}),
    fails("keda-temporal-ca", "is ignored", by_token("apiKey", "ca"), scaled={"spec.triggers": [TEMPORAL]}),
    fails(
        "keda-temporal-ca",
        "plaintext",
        by_token("apiKey"),
        scaled={"spec.triggers": [TEMPORAL | {"metadata": {"enableTLS": "false"}}]},
    ),
    passes("keda-temporal-ca", by_token("apiKey"), scaled={"spec.triggers": [TEMPORAL]}),
    passes("keda-temporal-ca", by_token("ca", "cert", "key"), scaled={"spec.triggers": [TEMPORAL]}),
    *(
        fails("keda-scaler-declared", "scalerAddress", scaled=trigger("metadata.scalerAddress", address))
        for address in ("scaler.scalers.svc.example.com:9443", "scaler.other.svc:9443", "scaler.scalers:80")
    ),
    fails("keda-scaler-declared", "scalerAddress", scaler={"spec.type": "ExternalName"}),
    fails("keda-trigger-identity", "lacks tlsClientKey", identity={"spec.secretTargetRef.2": REMOVE}),
    fails("keda-trigger-identity", "podIdentity", identity={"spec.podIdentity.provider": "aws"}),
    fails("keda-trigger-identity", "never reaches", identity={"spec.env": [{"parameter": "token"}]}),
    fails("keda-trigger-identity", "Declare it", identity={"metadata.namespace": "other"}),
    fails("keda-trigger-identity", "shares", scaled={"spec.triggers": [TRIGGER, TRIGGER]}),
    fails(
        "keda-trigger-identity",
        "every namespace",
        scaled=trigger("authenticationRef.kind", "ClusterTriggerAuthentication"),
    ),
    fails("keda-own-secrets", "KEDA's own key", identity={"spec.secretTargetRef.0.name": "kedaorg-certs"}),
    fails("keda-own-secrets", "does not look", keda=RESTRICTED),
]
