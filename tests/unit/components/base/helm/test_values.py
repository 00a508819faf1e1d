"""Helm values and annotations, through the settings and then the pack with no chart at hand."""

import functools
import json

import pytest
import yaml

from components import CertManager, Consul, Keda, LoadBalancerController, Tailscale
from components.base.problems import Refusal
from components.load_balancer.service import PREFIX
from components.load_balancer.settings import ControllerSettings
from components.temporal.network import load_balancer_annotations, load_balancer_service
from tests.support.mocks import register
from tests.support.rbac import binding, grant, granted
from tests.support.stacks import config_of, plan_of, stack_of
from tests.unit.policies.harness import as_resource, judge
from tests.unit.policies.rules.test_platform import as_sent

INJECTED = "info\n---\nkind: ClusterRoleBinding"
LBC, GATES = "loadBalancerController", "controllerConfig.featureGates"
TOKENS = "permissions.operator.restrict.serviceAccountTokenCreationRoles"
BOTH_BOUNDS = {"minAvailable": 1, "maxUnavailable": 1}
INGRESS = {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "a"}}


def config(section, path, value):
    """The production stack with one value. Consul has no UI, which would refuse more."""
    stack = config_of("prod") | {"consul": {}}
    values = functools.reduce(lambda inner, key: {key: inner}, reversed(path.split(".")), value)
    return stack | {section: stack.get(section, {}) | {"values": values}}


def release(section, path, value):
    """From the section's component alone, which takes a tenth of the time of the stack."""
    stack = stack_of(config(section, path, value))
    settings = stack.settings
    component = {
        "certManager": lambda: CertManager("a", values=settings.cert_manager.values),
        "consul": lambda: Consul("a", settings.consul, storage_class="gp3"),
        "keda": lambda: Keda("a", settings.keda),
        "tailscale": lambda: Tailscale("a", settings.tailscale, client_id="a", client_secret="b"),
        LBC: lambda: LoadBalancerController(
            "a",
            account=stack.account,
            cluster_name="a",
            vpc_id="vpc-1",
            values=settings.load_balancer_controller.values,
        ),
    }[section]
    (sent,) = (each for each in as_sent(register(component)) if each.type.endswith(":Release"))
    return sent


def reported(*edit):
    return [found for found in judge([release(*edit)]) if found.policy != "chart-at-hand"]


def agent(**options):
    return "consul", "server.extraConfig", json.dumps(options)


def named(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: f"{case[0]}.{case[1]}")


@named(
    [
        ("certManager", "crds.enabled", False),
        ("certManager", "crds.keep", False),
        ("certManager", "installCRDs", True),
        ("certManager", "namespace", "elsewhere"),
        ("certManager", "clusterResourceNamespace", "orders"),
        ("certManager", "fullnameOverride", "certs"),
        ("certManager", "global.rbac.create", False),
        ("certManager", "webhook.serviceAccount.create", False),
        ("certManager", "webhook.replicaCount", 0),
        ("certManager", "cainjector.enabled", False),
        ("certManager", "disableAutoApproval", True),
        ("certManager", "approveSignerNames", ["issuers.cert-manager.io/*"]),
        ("certManager", "extraArgs", ["--namespace=orders"]),
        ("certManager", "extraObjects", [INGRESS]),
        ("certManager", "featureGates", INJECTED),
        ("certManager", "podLabels", {"app.kubernetes.io/name": "certs"}),
        ("certManager", "global.commonLabels", {"app.kubernetes.io/component": "controller"}),
        ("certManager", "cainjector.extraArgs", ["--namespace=orders"]),
        ("certManager", "cainjector.extraArgs", ["--v=2", "--namespace", "orders"]),
        ("certManager", "webhook.podDisruptionBudget", {"enabled": True} | BOTH_BOUNDS),
        (LBC, "podLabels", {"app.kubernetes.io/instance": "lbc"}),
        (LBC, "podDisruptionBudget", BOTH_BOUNDS),
        (LBC, "serviceAccount.name", "default"),
        ("keda", "podLabels.webhooks", {"app": "keda-operator"}),
        ("keda", "additionalLabels", {"app": "keda-operator"}),
        ("keda", "podDisruptionBudget", BOTH_BOUNDS),
        ("keda", "podDisruptionBudget", {"minAvailable": 1, "operator": {"maxUnavailable": 1}}),
        ("keda", "serviceAccount.operator.name", "default"),
        ("tailscale", "operatorConfig.podLabels", {"app": "tailscale"}),
        ("consul", "global.metrics.datadog", {"enabled": True, "dogstatsd": {"enabled": True}}),
        (LBC, f"{GATES}.NLBSecurityGroup", False),
        (LBC, f"{GATES}.NLBSecurityGroup", "F"),
        (LBC, f"{GATES}.EnableRGTAPI", "true,NLBSecurityGroup=false"),
        (LBC, f"{GATES}.EnableServiceController", False),
        (LBC, "logLevel", "info\n        - --feature-gates=NLBSecurityGroup=false"),
        (LBC, "watchNamespace", "orders"),
        (LBC, "loadBalancerClass", "example.com/other"),
        (LBC, "serviceAccount.create", False),
        (LBC, "serviceAccount.annotations", {"eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/a"}),
        (LBC, "env", {"AWS_SECRET_ACCESS_KEY": "hunter2"}),
        (LBC, "webhookTLS.key", "hunter2"),
        ("consul", "server.enabled", False),
        ("consul", "global.enabled", False),
        ("consul", "externalServers.enabled", True),
        ("consul", "server.bootstrapExpect", 5),
        ("consul", "global.gossipEncryption.secretName", ""),
        ("consul", "global.acls.bootstrapToken.secretKey", "other"),
        ("consul", "global.secretsBackend.vault.enabled", True),
        ("consul", "server.extraEnvironmentVars", {"GOSSIP_KEY": "hunter2"}),
        ("consul", "server.extraLabels.component", "other"),
        ("consul", "server.persistentVolumeClaimRetentionPolicy.whenScaled", "Delete"),
        ("consul", "server.tolerations", [{"key": "consul"}]),
        ("consul", "server.tolerations", "key: consul"),
        ("consul", "server.nodeSelector", "pool=consul"),
        ("consul", "syncCatalog.affinity", {"nodeAffinity": {}}),
        ("consul", "server.annotations", "a: b\u2028c: d"),
        ("consul", "global.domain", 'consul", "enable_script_checks": true, "a": "'),
        agent(enable_script_checks=True),
        agent(Enable_Local_Script_Checks="true"),
        agent(disable_remote_exec=False),
        agent(encrypt="hunter2"),
        agent(bootstrap_expect=1),
        agent(data_dir="/tmp"),
        agent(**{"enable_{{ `script` }}_checks": True}),
        ("consul", "client.extraConfig", '{"enable_script_checks": true}'),
        ("keda", "crds.install", False),
        ("keda", "rbac.create", False),
        ("keda", "metricsServer.enabled", False),
        ("keda", "operator.replicaCount", 0),
        ("keda", "serviceAccount.operator.automountServiceAccountToken", False),
        ("keda", "certificates.autoGenerated", False),
        ("keda", "permissions.operator.restrict.namesAllowList", ["one"]),
        ("keda", "env", [{"name": "WATCH_NAMESPACE", "value": ""}]),
        ("keda", "clusterName", '{{ printf "%c" 10 }}'),
        ("tailscale", "installCRDs", False),
        ("tailscale", "operatorConfig.extraEnv", [{"name": "CLIENT_SECRET_FILE", "value": "hunter2"}]),
        ("tailscale", "operatorConfig.logging", INJECTED),
    ]
)
def test_what_undoes_the_wiring_is_refused_in_the_settings(case):
    section, path, _ = case
    with pytest.raises(Refusal) as refusal:
        stack_of(config(*case))
    (problem,) = refusal.value.problems
    assert str(problem).startswith(f"eks-platform:{section}.values.{path}")
    assert "hunter2" not in str(problem)


@named(
    [
        ("keda", "service.type", "LoadBalancer", "LoadBalancer"),
        ("keda", "service", {"enabled": False, "type": "NodePort"}, "NodePort"),
        ("keda", "service.annotations", {"tailscale.com/expose": "true"}, "outside the cluster"),
        ("certManager", "webhook.serviceType", "NodePort", "NodePort"),
        ("consul", "dns", {"enabled": True, "type": "LoadBalancer"}, "LoadBalancer"),
        ("consul", "dns", {"enabled": True, "additionalSpec": "externalIPs: [10.1.0.9]"}, "additionalSpec"),
        (
            "consul",
            "ui",
            {"enabled": True, "service": {"enabled": True, "additionalSpec": "{{ 1 }}"}},
            "additionalSpec",
        ),
        ("consul", "ui", {"enabled": True, "ingress": {"enabled": True}}, "Ingress"),
        ("consul", "server.service.annotations", 'tailscale.com/expose: "true"', "outside the cluster"),
        ("consul", "meshGateway.enabled", True, "gateway"),
        ("consul", "ingressGateways.enabled", True, "gateway"),
        ("keda", "extraObjects", [INGRESS], "extraObjects[0].kind"),
        ("keda", "extraObjects", [{"apiVersion": "v1", "kind": "List", "items": []}], "is a List"),
        ("keda", "extraObjects", [binding("{{ .Values.role }}", "orders")], "template"),
        ("keda", "extraObjects", granted(None, grant("create", "pods")), "run pods"),
        ("certManager", "extraObjects", [yaml.safe_dump_all([INGRESS, binding("edit")])], "run pods"),
        ("certManager", "securityContext", "", "restricted"),
        ("keda", "securityContext.operator", "", "restricted"),
        (LBC, "securityContext.capabilities.drop", [], "restricted"),
        ("tailscale", "operatorConfig.securityContext", "", "restricted"),
        (LBC, "clusterSecretsPermissions.allowAllSecrets", True, "all Secrets"),
        (LBC, "defaultLoadBalancerScheme", "internet-facing", "on the internet"),
        (LBC, "image.tag", "v2.5.4", "source ranges"),
        ("keda", "operator.serviceAccountTokens.mode", "legacy", "legacy"),
        ("keda", "extraArgs.keda", {"service-account-token-mode": "legacy"}, "legacy"),
        ("keda", "hashiCorpVault.kubernetesAuth.audience", "https://kubernetes.default.svc", "API server"),
        ("keda", TOKENS, [{"name": "a", "namespace": "kube-system", "audience": "a"}], "admin"),
    ]
)
def test_what_exposes_or_grants_is_refused_by_the_values_alone(case):
    *edit, says = case
    assert any(found.mandatory and says in found.text for found in reported(*edit))


@named(
    [
        (LBC, "backendSecurityGroup", "sg-0123456789abcdef0"),
        ("consul", "global.tls.httpsOnly", False),
        ("consul", "server.extraVolumes", [{"type": "configMap", "name": "more", "load": True}]),
        agent(auto_config={"enabled": True}),
    ]
)
def test_what_may_widen_access_is_flagged(case):
    assert [found.mandatory for found in reported(*case)] == [False]


@named(
    [
        ("certManager", "crds", {"enabled": True, "keep": True}),
        ("certManager", "extraArgs", ["--dns01-recursive-nameservers-only"]),
        (
            "certManager",
            "serviceAccount.annotations",
            {"eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/a"},
        ),
        ("certManager", "podAnnotations", {"example.com/checks": '{\n  "url": "http://%%host%%"\n}\n'}),
        ("certManager", "securityContext.fsGroup", None),
        ("certManager", "strategy.type", "Recreate"),
        (LBC, GATES, {"NLBSecurityGroup": True, "EnableRGTAPI": "true", "ALBGatewayAPI": False}),
        (LBC, "serviceAccount.name", "renamed"),
        (LBC, "env", {"HTTPS_PROXY": "http://proxy.example.com"}),
        ("consul", "server", {"enabled": "-", "bootstrapExpect": 3}),
        (
            "consul",
            "server",
            {"nodeSelector": "pool: consul\n", "tolerations": "- {key: a, operator: Exists}\r\n"},
        ),
        ("consul", "server.affinity", 'a:\n  app: {{ template "consul.name" . }}\n'),
        ("consul", "server.containerSecurityContext.server", None),
        ("consul", "meshGateway", {"enabled": False, "service": {"type": "LoadBalancer"}}),
        ("consul", "ui.service.additionalSpec", "type: NodePort"),
        ("consul", "dns", {"enabled": True, "additionalSpec": "sessionAffinity: ClientIP"}),
        ("consul", "syncCatalog.ingress.enabled", True),
        ("consul", "ui.dashboardURLTemplates.service", "https://grafana.example.com/{{Service.Name}}"),
        agent(log_level="DEBUG", enable_script_checks=False, limits={"http_max_conns_per_client": 400}),
        ("certManager", "cainjector.extraArgs", ["--namespace=cert-manager"]),
        ("certManager", "cainjector.extraArgs", ["--namespace", "cert-manager", "--v=2"]),
        ("certManager", "cainjector.extraArgs", ["--leader-election-namespace=locks"]),
        ("certManager", "podLabels", {"app": "certs", "app.kubernetes.io/part-of": "platform"}),
        ("consul", "server.resources", 'limits:\n  memory: "2Gi"\n'),
        ("keda", "permissions.operator.restrict.secret", False),
        ("keda", "operator.name", "keda-operator"),
        ("keda", "service.type", "ClusterIP"),
        ("keda", "clusterName", "{{ .Release.Name }}"),
        ("keda", "extraObjects", granted("orders", grant("create", "pods/exec"))),
        ("keda", "hashiCorpVault.kubernetesAuth.audience", "vault"),
        ("keda", TOKENS, [{"name": "a", "namespace": "orders", "audience": "metrics"}]),
        (
            "tailscale",
            "operatorConfig.extraEnv",
            [{"name": "HTTPS_PROXY", "value": "http://proxy.example.com"}],
        ),
    ]
)
def test_a_harmless_value_passes(case):
    assert reported(*case) == []


def test_the_controller_may_repeat_where_it_runs_but_not_move():
    def keys(vpc_id, **values):
        return [each.key for each in ControllerSettings(values=values).misplaced("a", "eu-west-1", vpc_id)]

    assert keys("vpc-1", clusterName="a", region="eu-west-1", vpcId="vpc-1") == []
    assert keys(None, clusterName="b", region="", vpcId=None) == [
        "values.clusterName",
        "values.region",
        "values.vpcId",
    ]


@pytest.mark.parametrize(
    ("section", "budget", "expected"),
    [
        (LBC, {"minAvailable": 1}, {"minAvailable": 1}),
        (LBC, {}, {"maxUnavailable": 1}),
        ("keda", {"webhooks": {"minAvailable": 1}}, {"webhooks": {"minAvailable": 1}}),
        ("keda", {"minAvailable": 1}, {"minAvailable": 1, "webhooks": {}}),
    ],
)
def test_the_users_disruption_bound_takes_the_place_of_ours(section, budget, expected):
    assert release(section, "podDisruptionBudget", budget).inputs["values"]["podDisruptionBudget"] == expected


def test_cert_managers_pods_get_a_size_unless_the_user_gives_one():
    own = {"requests": {"memory": "2Gi"}}
    values = (
        plan_of(config("certManager", "cainjector.resources", own))
        .one("Release", "cert-manager")
        .inputs["values"]
    )
    assert values["cainjector"]["resources"] == own
    assert all(part["resources"]["limits"] for part in (values, values["webhook"], values["startupapicheck"]))


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("disable-nlb-sg", "true", "refused"),
        ("security-groups", "sg-1", "refused"),
        ("service.beta.kubernetes.io/load-balancer-source-ranges", "0.0.0.0/0", "refused"),
        ("inbound-sg-rules-on-private-link-traffic", "off", "refused"),
        ("tailscale.com/expose", "true", "refused"),
        ("proxy-protocol-per-target-group", "7233", "refused"),
        ("target-group-attributes", "proxy_protocol_v2.enabled=true", "refused"),
        ("healthcheck-protocol", "http", "refused"),
        ("eip-allocations", "eipalloc-1", "refused"),
        ("of-next-year", "true", "refused"),
        ("security-group-prefix-lists", "pl-1", "flagged"),
        ("scheme", "internet-facing", "refused"),
        ("scheme", "internal", "accepted"),
        ("disable-nlb-sg", "false", "accepted"),
        ("name", "temporal", "accepted"),
        ("subnets", "subnet-0a,subnet-0b", "accepted"),
        ("additional-resource-tags", "Team=platform", "accepted"),
        ("attributes", "access_logs.s3.enabled=true,access_logs.s3.bucket=logs", "accepted"),
        ("listener-attributes.TCP-7233", "tcp.idle_timeout.seconds=600", "accepted"),
        ("target-group-attributes", "deregistration_delay.timeout_seconds=30", "accepted"),
        ("healthcheck-interval", "10", "accepted"),
        ("connection-idle-timeout", "60", "accepted"),
        ("external-dns.alpha.kubernetes.io/hostname", "temporal.example.com", "accepted"),
        ("pulumi.com/timeoutSeconds", "900", "accepted"),
    ],
)
def test_an_annotation_on_temporals_load_balancer(name, value, expected):
    stack = config_of("prod")
    stack["temporal"]["frontend"]["loadBalancer"] = {
        "hostname": "temporal.example.com",
        "sourceRanges": ["10.1.0.0/16"],
        "annotations": {name if "/" in name else PREFIX + name: value},
    }
    try:
        balancer = stack_of(stack).settings.temporal.frontend.load_balancer
    except Refusal as refusal:
        found = [(True, str(refusal))]
    else:
        metadata = {"name": "a", "namespace": "temporal", "annotations": load_balancer_annotations(balancer)}
        service = {"apiVersion": "v1", "kind": "Service", "metadata": metadata}
        judged = judge([as_resource(service | {"spec": load_balancer_service(balancer)})])
        found = [(each.mandatory, each.text) for each in judged]
    assert [mandatory for mandatory, _ in found] == {"refused": [True], "flagged": [False], "accepted": []}[
        expected
    ]
    assert all(name in text for _, text in found)


@pytest.mark.parametrize(
    ("entry", "kind"),
    [
        ({"kubernetesGroups": ["system:bootstrappers", "system:nodes", "system:masters"]}, "EC2_LINUX"),
        ({"kubernetesGroups": ["system:nodes", "eks:kube-proxy-windows"]}, "EC2_WINDOWS"),
        ({"kubernetesGroups": ["system:bootstrappers", "system:node-proxier"]}, "FARGATE_LINUX"),
        (
            {"kubernetesGroups": ["system:nodes"], "username": "system:node:{{EC2PrivateDNSName}}"},
            "EC2_LINUX",
        ),
    ],
)
def test_a_nodes_groups_are_answered_with_the_entry_type(entry, kind):
    stack, arn = config_of("prod"), "arn:aws:iam::444455556666:role/old-nodes"
    stack["cluster"]["access"] = [{"principalArn": arn, **entry}]
    with pytest.raises(Refusal, match=f"type: {kind}") as refusal:
        stack_of(stack)
    assert "admin" not in str(refusal.value)
    stack["cluster"]["access"] = [{"principalArn": arn, "type": kind}]
    assert stack_of(stack).settings.cluster.access[0].type == kind
