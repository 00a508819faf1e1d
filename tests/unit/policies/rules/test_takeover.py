"""Access, judged by what it amounts to. tests/live/kubernetes/test_escalation.py carries these out."""

import pytest

from tests.support.rbac import RBAC, binding, grant, granted, manifest
from tests.support.stacks import DEPLOYER, minimal, plan_of
from tests.unit.policies.harness import RULES, Link, Sent, as_resource, judge

from .test_platform import as_sent

RBAC_RULES = [name for name in RULES if name.startswith("rbac-")]
ACCOUNT = {"kind": "ServiceAccount", "name": "app"}
INTO_VIEW = {"metadata": {"name": "more", "labels": {f"{RBAC}/aggregate-to-view": "true"}}}


def verdict(reported):
    return "refused" if any(found.mandatory for found in reported) else "flagged" if reported else "accepted"


def aggregate(**labels):
    return manifest("ClusterRole", "all", aggregationRule={"clusterRoleSelectors": [{"matchLabels": labels}]})


ADMIN = [
    grant("create", "pods"),
    grant("patch", "deployments.apps"),
    grant("update", "daemonsets.apps", "aws-node"),
    grant("create patch", "jobs.batch", "mine"),
    grant("create", "scaledjobs.keda.sh"),
    grant("patch", "pods/ephemeralcontainers"),
    grant("get", "pods/exec"),
    grant("create", "*/attach"),
    grant("create", "serviceaccounts/token"),
    grant("impersonate", "serviceaccounts", "clusterrole-aggregation-controller"),
    grant("watch", "secrets"),
    grant("create", "secrets"),
    grant("get", "secrets", "consul-bootstrap-token"),
    grant("update", "configmaps", "aws-auth"),
    grant("create", "certificaterequests.cert-manager.io"),
    grant("bind", f"clusterroles.{RBAC}", "edit"),
    grant("escalate", f"roles.{RBAC}", "team"),
]
HARMLESS = [
    grant("get list watch", "pods"),
    grant("get", "pods/log"),
    grant("delete", "pods"),
    grant("create", "pods/eviction"),
    grant("create", "pods/portforward"),
    grant("patch", "deployments/scale.apps"),
    grant("create", "deployments.example.com"),
    grant("get list", "configmaps"),
    grant("create", "events"),
    grant("create", f"rolebindings.{RBAC}"),
    grant("bind", f"clusterroles.{RBAC}", "view"),
]


def named(rule):
    return f"{rule['verbs']} {rule['resources']} {rule.get('resourceNames', '')}"


@pytest.mark.parametrize("rule", ADMIN, ids=named)
def test_a_power_is_admin_only_where_the_keys_are(rule):
    for place in (None, "kube-system", "tailscale", "temporal"):
        reported = judge(map(as_resource, granted(place, rule)), ["rbac-no-takeover"])
        assert verdict(reported) == "refused"
        assert (place or "the whole cluster") in reported[0].text
    assert judge(map(as_resource, granted("orders", rule)), RBAC_RULES) == []


@pytest.mark.parametrize("rule", HARMLESS, ids=named)
def test_a_harmless_right_passes_everywhere(rule):
    for place in (None, "kube-system", "orders"):
        assert judge(map(as_resource, granted(place, rule)), RBAC_RULES) == []


PODS = manifest("ClusterRole", "pods", rules=[grant("create", "pods")])


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        (granted("orders", grant("bind", f"clusterroles.{RBAC}", "cluster-admin")), "refused"),
        (granted(None, grant("escalate", f"clusterroles.{RBAC}", "team")), "refused"),
        (granted(None, grant("impersonate", "groups", "system:masters")), "refused"),
        (granted(None, grant("impersonate", "users", "system:kube-controller-manager")), "refused"),
        (granted(None, grant("impersonate", "groups", "system:serviceaccounts:kube-system")), "refused"),
        (granted(None, grant("impersonate", "groups", "auditors", "system:authenticated")), "accepted"),
        ([PODS, *granted(None, grant("bind", f"clusterroles.{RBAC}", "pods"))], "refused"),
        (
            granted(None, grant("create", "mutatingwebhookconfigurations.admissionregistration.k8s.io")),
            "refused",
        ),
        (granted(None, grant("patch", "proxyclasses.tailscale.com")), "refused"),
        (granted(None, grant("patch", "namespaces")), "flagged"),
        (granted("orders", grant("update", "namespaces", "orders")), "flagged"),
        (granted("orders", grant("patch", "namespaces"), grant("create", "jobs.batch")), "refused"),
        (granted(None, grant("patch", "apiservices.apiregistration.k8s.io")), "flagged"),
        (granted(None, grant("create", "connectors.tailscale.com")), "flagged"),
        (granted("temporal", grant("delete", "networkpolicies.networking.k8s.io")), "flagged"),
        (granted("cert-manager", grant("patch", "services")), "flagged"),
        (granted("orders", grant("patch", "services")), "accepted"),
        (granted(None, grant("patch", "deployments.apps", "orders-worker")), "flagged"),
        (granted("consul", grant("get", "secrets", "consul-ca-cert")), "flagged"),
        ([binding("edit")], "refused"),
        ([binding("admin", "kube-system")], "refused"),
        ([binding("system:controller:job-controller")], "refused"),
        ([binding("cert-manager-controller-certificates")], "refused"),
        ([binding("somebody-elses")], "flagged"),
        ([binding("admin", "orders")], "accepted"),
        ([binding("view")], "accepted"),
        ([binding("view"), PODS | INTO_VIEW], "refused"),
        ([binding("all"), aggregate(**{"kubernetes.io/bootstrapping": "rbac-defaults"})], "refused"),
        (
            [
                binding("all"),
                aggregate(team="a"),
                PODS | {"metadata": {"name": "a", "labels": {"team": "a"}}},
            ],
            "refused",
        ),
        ([binding("all"), aggregate(team="a"), PODS], "accepted"),
        ([PODS, binding("pods", "orders")], "accepted"),
        # Whoever acts as an account in a guarded namespace is an admin already.
        ([PODS, binding("pods", "keda", ACCOUNT | {"namespace": "keda"})], "accepted"),
        ([PODS, binding("pods", "keda", ACCOUNT | {"namespace": "orders"})], "refused"),
        ([PODS, binding("pods", None, ACCOUNT | {"namespace": "keda"})], "refused"),
    ],
)
def test_roles_are_followed_through_bindings_names_and_labels(objects, expected):
    assert verdict(judge(map(as_resource, objects), RBAC_RULES)) == expected


def test_a_role_whose_name_is_generated_is_still_found():
    role = Sent(f"kubernetes:{RBAC}/v1:ClusterRole", "role", {"rules": PODS["rules"]})
    assert verdict(judge([role, as_resource(binding(Link("role")))], ["rbac-no-takeover"])) == "refused"


def on_the_platform(rules, **cluster):
    config = minimal(publicAccessCidrs=["203.0.113.0/24"], **cluster)
    provider = {"allowedAccountIds": '["111122223333"]'}
    return judge(
        [Sent(s.type, s.name, s.inputs, provider, s.outputs) for s in as_sent(plan_of(config))], rules
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sso:alice", "refused"),
        ("arn:aws:sts::111122223333:assumed-role/deployer/ci", "refused"),
        ("arn:aws:sts::111122223333:assumed-role/deployer-of-orders/ci", "accepted"),
        ("tester", "accepted"),
    ],
)
def test_impersonating_one_of_the_stacks_own_admins(name, expected):
    admin = {"principalArn": f"{DEPLOYER}2", "grant": "admin", "username": "sso:{{SessionName}}"}
    groups = {"support": {"rules": [grant("impersonate", "users", name)]}}
    assert verdict(on_the_platform(RBAC_RULES, access=[admin], groups=groups)) == expected


@pytest.mark.parametrize(
    ("policy", "namespaces", "account", "expected"),
    [
        ("Edit", ["t*"], "111122223333", "refused"),
        ("Admin", ["orders", "cert-manager"], "111122223333", "refused"),
        ("ClusterAdmin", ["aws-*"], "111122223333", "refused"),
        ("SecretReader", ["consul"], "111122223333", "refused"),
        ("AdminView", ["kube-*"], "111122223333", "refused"),
        ("SecretAdmin", None, "111122223333", "refused"),
        ("AdminView", None, "999988887777", "flagged"),
        ("ClusterAdmin", ["orders"], "111122223333", "flagged"),
        ("KRO", None, "111122223333", "flagged"),
        ("AdminView", None, "111122223333", "accepted"),
        ("Edit", ["team-*", "temporal-workers", "keda-scalers"], "999988887777", "accepted"),
        ("View", ["t*", "kube-system"], "999988887777", "accepted"),
    ],
)
def test_an_access_policy_is_judged_by_its_power_and_its_reach(policy, namespaces, account, expected):
    scoped = {"name": f"AmazonEKS{policy}Policy"} | ({"namespaces": namespaces} if namespaces else {})
    entry = {"principalArn": f"arn:aws:iam::{account}:role/team", "policies": [scoped]}
    assert (
        verdict(on_the_platform(["access-scope", "access-secret-reader-origin"], access=[entry])) == expected
    )
