"""The mapping to the CIS benchmark claims no more than the rules do, and the gaps that it names are real."""

import pytest

from eks_platform_core.cis import CONTROLS
from tests.support.rbac import RBAC, grant, granted
from tests.unit.policies.harness import REMOVE, RULES, as_resource, fails, judge, passes, warns

from .cases import FAILING, PROGRAM
from .cases_aws import ACCOUNT, ADMIN, MODE, POLICY, aws, github
from .cases_kubernetes import ENFORCE, annotations, k8s, rules, spec

# How many controls each section of kube-bench's cfg/eks-1.8.0 has. They are numbered from 1, without holes.
SECTIONS = {
    **{"2.1": 2, "3.1": 4, "3.2": 9},
    **{"4.1": 12, "4.2": 5, "4.3": 2, "4.4": 2, "4.5": 2},
    **{"5.1": 4, "5.2": 1, "5.3": 1, "5.4": 5, "5.5": 1},
}
BY_ID = {control.id: control for control in CONTROLS}
WEBHOOKS = "webhookconfigurations.admissionregistration.k8s.io"
TOKENS = "values.permissions.operator.restrict.allowAllServiceAccountTokenCreation"


def case(rule, says):
    """The rule's first case that expects these words."""
    return next(each for each in FAILING if each.rule == rule and says in each.says)


def bound(verbs, resource, *names, namespace=None):
    return map(as_resource, granted(namespace, grant(verbs, resource, *names)))


def by_a_chart(key):
    return fails("chart-pod-security", key, chart={f"values.{key}": True})


NAMESPACES = [case("namespace-pod-security", "enforce"), case("namespace-not-privileged", "admits any pod")]
ENDPOINT = [case("eks-public-endpoint", "publicAccessCidrs"), case("eks-private-endpoint", "is off")]
AUDIT_LOG = case("eks-control-plane-logs", "lacks audit")
DEFAULT_TOKEN = case("pod-service-account", "default account")
CNI = case("eks-network-policy", "enableNetworkPolicy")
NO_POLICY = case("namespace-network-policy", "NetworkPolicy")
HOST_NAMESPACES = {"4.2.2": "hostPID", "4.2.3": "hostIPC", "4.2.4": "hostNetwork"}

# For each rule of a control, a change that breaks the control and that the rule reports.
REPORTED = {
    "2.1.1": [AUDIT_LOG],
    "2.1.2": [AUDIT_LOG],
    "4.1.1": [
        case("rbac-no-cluster-admin", "roleRef.name"),
        case("access-no-masters", "system:masters"),
        case("access-no-creator-admin", "CreatorAdmin"),
        case("access-cluster-admin", "not a role"),
        case("access-cluster-admin-origin", "nodes or pods"),
    ],
    "4.1.2": [
        case("rbac-no-secret-reading", "all Secrets"),
        fails("rbac-no-takeover", "read Secrets", *bound("get", "secrets", namespace="kube-system")),
        fails(
            "access-scope",
            "read Secrets",
            editor={"policyArn": f"{POLICY}SecretReaderPolicy", "accessScope": {"type": "cluster"}},
        ),
        case("access-secret-reader-origin", "nodes or pods"),
        fails("keda-secret-access", "reads every Secret", keda={"values.watchNamespace": REMOVE}),
    ],
    "4.1.3": [case("rbac-no-wildcards", "verbs")],
    "4.1.4": [case("rbac-no-takeover", "run pods"), case("access-scope", "List namespaces")],
    "4.1.5": [
        DEFAULT_TOKEN,
        fails(
            "rbac-named-subjects",
            "subjects[0]",
            binding={"subjects.0": {"kind": "ServiceAccount", "name": "default"}},
        ),
    ],
    "4.1.6": [DEFAULT_TOKEN],
    "4.1.7": [case("access-entries-enabled", "CONFIG_MAP"), case("access-no-aws-auth", "aws-auth")],
    "4.1.8": [
        case("rbac-no-escalation", "more rights"),
        fails("rbac-no-takeover", "bind a role", *bound("bind", f"clusterroles.{RBAC}", "edit")),
        case("tailscale-impersonation", "mode"),
    ],
    "4.1.9": [warns("rbac-no-takeover", "a node's disk", *bound("create", "persistentvolumes"))],
    "4.1.10": [case("rbac-no-escalation", "nodes/proxy")],
    "4.1.11": [fails("rbac-no-takeover", "rewrite any object", *bound("patch", f"mutating{WEBHOOKS}"))],
    "4.1.12": [
        fails("rbac-no-takeover", "act as ServiceAccounts", *bound("create", "serviceaccounts/token")),
        fails("keda-secret-access", "any ServiceAccount", keda={TOKENS: True}),
    ],
    "4.2.1": [case("pod-baseline-privileged", "privileged"), by_a_chart("privileged"), *NAMESPACES],
    **{
        id: [fails("pod-baseline-host-namespaces", key, app=spec(key, True)), by_a_chart(key), *NAMESPACES]
        for id, key in HOST_NAMESPACES.items()
    },
    "4.2.5": [case("pod-restricted-escalation", "is not false"), by_a_chart("allowPrivilegeEscalation")],
    "4.3.1": [CNI],
    "4.3.2": [NO_POLICY],
    "4.5.2": [case("namespace-not-default", "metadata.namespace")],
    "5.2.1": [
        case("node-imdsv2", "HopLimit"),
        case("iam-no-access-keys", "long-lived"),
        fails("iam-role-trust", ":sub", role=github("system:serviceaccount:*")),
    ],
    "5.3.1": [case("eks-secrets-kms", "keyArn")],
    "5.4.1": ENDPOINT,
    "5.4.2": ENDPOINT,
    "5.4.3": [case("node-no-public-address", "associate"), case("node-private-subnets", "public subnet")],
    "5.4.4": [CNI, NO_POLICY],
    "5.4.5": [case("load-balancer-tls", "cleartext listener"), case("ingress-tls", "HTTP open")],
}


def change(*changes, **edits):
    return passes("", *changes, **edits)


# For each partly covered control, a change that falls in its gap.
LET_THROUGH = {
    "2.1.2": change(aws("cloudwatch/LogGroup", "logs", name="/aws/eks/cluster/cluster", retentionInDays=1)),
    "4.1.1": change(
        aws("eks/AccessPolicyAssociation", "more", **ADMIN.inputs),
        more={"principalArn": f"{ACCOUNT}:role/everyone"},
    ),
    "4.1.2": change(*bound("list", "secrets", namespace="orders")),
    "4.1.3": change(reader=rules(["*"], ["get"], ["apps"])),
    "4.1.4": change(*bound("create", "pods", namespace="orders")),
    "4.1.5": change(app=spec("serviceAccountName", "default")),
    "4.1.6": change(app=spec("automountServiceAccountToken", True) | spec("serviceAccountName", "app")),
    "4.1.7": change(cluster={MODE: "API_AND_CONFIG_MAP"}),
    "4.1.8": change(*bound("impersonate", "groups", "auditors")),
    "4.1.9": change(*bound("create", "persistentvolumes")),
    "4.1.10": change(*bound("update", "nodes/proxy")),
    "4.1.11": change(*bound("delete", f"validating{WEBHOOKS}")),
    "4.1.12": change(*bound("create", "serviceaccounts/token", namespace="orders")),
    **dict.fromkeys(
        ("4.2.1", *HOST_NAMESPACES), change(orders={ENFORCE: "privileged"}, tailscale={"namespace": "orders"})
    ),
    "4.2.5": change(orders={ENFORCE: "baseline"}),
    "4.3.1": change(cni={"configurationValues": REMOVE}),
    "4.3.2": change(k8s("core/v1:Namespace", "charted"), chart={"namespace": "charted"}),
    "4.5.2": change(k8s("core/v1:PersistentVolumeClaim", "claim", "default")),
    "5.2.1": change(role=github("system:serviceaccount:orders:*")),
    "5.4.2": change(cluster={"vpcConfig.endpointPublicAccess": True}),
    "5.4.3": change(nodes={"subnetIds": ["subnet-of-another-stack"]}),
    "5.4.4": change(closed={"spec.ingress": [{}]}),
    "5.4.5": change(web={"spec.ports.0.port": 8080} | annotations(ssl_cert=REMOVE)),
}


def test_each_of_the_50_controls_is_listed_once():
    expected = [f"{section}.{n}" for section, count in SECTIONS.items() for n in range(1, count + 1)]
    assert ([control.id for control in CONTROLS], len(expected)) == (expected, 50)


def test_every_rule_that_is_named_exists():
    assert {name for control in CONTROLS for name in control.rules} - set(RULES) == set()


def test_a_control_without_a_rule_says_why():
    assert [control.id for control in CONTROLS if not (control.rules or control.gap)] == []


def test_every_claim_has_a_case():
    claimed = {control.id: sorted(control.rules) for control in CONTROLS if control.rules}
    assert {id: sorted(each.rule for each in cases) for id, cases in REPORTED.items()} == claimed
    assert set(LET_THROUGH) == {control.id for control in CONTROLS if control.coverage == "partly covered"}


@pytest.mark.parametrize(
    ("id", "breach"),
    [pytest.param(id, each, id=f"{id} {each.rule}") for id, cases in REPORTED.items() for each in cases],
)
def test_the_rule_reports_what_breaks_the_control(id, breach):
    said = [found for found in judge(breach.apply(PROGRAM), [breach.rule]) if breach.says in found.text]
    assert said
    if BY_ID[id].coverage == "covered":
        assert all(found.mandatory for found in said)


@pytest.mark.parametrize("id", LET_THROUGH)
def test_the_gap_is_still_there(id):
    reported = judge(LET_THROUGH[id].apply(PROGRAM), BY_ID[id].rules)
    assert [found for found in reported if found.mandatory] == [], "Update the gap in the table."
