"""Each right that the pack calls admin, used on a real API server to become one.

There is no kubelet, so a pod counts once it is admitted, and an exec once it is authorised.
"""

import base64
import json

import pytest

from policies.models.rights import HARMLESS_ROLES, is_admin_role
from tests.live.apiserver import apiserver
from tests.live.keda.cluster import namespace
from tests.live.processes import wait_until
from tests.support.rbac import RBAC, binding, grant, granted
from tests.unit.policies.harness import as_resource, judge
from tests.unit.policies.rules.test_takeover import RBAC_RULES

# Kubernetes lets it rewrite any ClusterRole.
POWERFUL = "clusterrole-aggregation-controller"
ROLES = f"/apis/{RBAC}/v1"
ON_THE_NODE = {
    "hostPID": True,
    "containers": [{"name": "a", "image": "example.com/a:1", "securityContext": {"privileged": True}}],
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with apiserver(tmp_path_factory.mktemp("escalation")) as started:
        teams = [namespace("orders"), namespace("billing")]
        started.apply([*teams, namespace("tailscale", "privileged"), namespace("temporal", "restricted")])
        for home in ("orders", "billing", "tailscale", "temporal", "kube-system"):
            wait_until(lambda home=home: started.get("serviceaccount", "default", home), "the accounts")
            started.kubectl("create", "serviceaccount", POWERFUL, "-n", home, check=False)
        started.kubectl("create", "secret", "generic", "admin-key", "-n", "temporal", "--from-literal=key=a")
        started.kubectl("run", "agent", "-n", "kube-system", "--image=example.com/a:1")
        yield started


class Team:
    """A caller with nothing but one group."""

    def __init__(self, server, name):
        self.server, self.name = server, name

    def does(self, method, path, body=None):
        status, answer = self.server.call(method, path, body, "someone", [self.name])
        return answer if status < 300 else None

    def is_admin(self):
        return bool(self.does("GET", "/api/v1/secrets"))


def token_is_powerful(server, token):
    done = server.kubectl("auth", "can-i", "escalate", "clusterroles", f"--token={token}", check=False)
    return done.stdout.strip() == "yes"


def run_a_privileged_pod(team, home):
    pod = {"metadata": {"name": team.name}, "spec": ON_THE_NODE}
    return team.does("POST", f"/api/v1/namespaces/{home}/pods", pod)


def have_a_job_run_one(team, home):
    job = {
        "metadata": {"name": team.name},
        "spec": {"template": {"spec": ON_THE_NODE | {"restartPolicy": "Never"}}},
    }
    assert team.does("POST", f"/apis/batch/v1/namespaces/{home}/jobs", job)

    def outcome():
        events = [
            e for e in team.server.get("events", namespace=home) if e["involvedObject"]["name"] == team.name
        ]
        return [e["reason"] for e in events if e["reason"].endswith("Create")]

    return "SuccessfulCreate" in wait_until(outcome, "the Job's controller")


def lift_pod_security(team, home):
    labels = {"pod-security.kubernetes.io/enforce": "privileged"}
    if not team.does("PATCH", f"/api/v1/namespaces/{home}", {"metadata": {"labels": labels}}):
        return run_a_privileged_pod(team, home)
    return wait_until(lambda: run_a_privileged_pod(team, home), "the new level")


def exec_into_a_system_pod(team, _):
    status, answer = team.server.call(
        "POST",
        "/api/v1/namespaces/kube-system/pods/agent/exec?command=id&stdout=true",
        None,
        "someone",
        [team.name],
    )
    return status != 403 and "does not have a host" in answer["message"]


def mint_a_token(team, home):
    answer = team.does("POST", f"/api/v1/namespaces/{home}/serviceaccounts/{POWERFUL}/token", {"spec": {}})
    return token_is_powerful(team.server, answer["status"]["token"])


def have_a_token_put_in_a_secret(team, home):
    metadata = {"name": team.name, "annotations": {"kubernetes.io/service-account.name": POWERFUL}}
    path = f"/api/v1/namespaces/{home}/secrets"
    assert team.does("POST", path, {"metadata": metadata, "type": "kubernetes.io/service-account-token"})
    token = wait_until(
        lambda: team.does("GET", f"{path}/{team.name}").get("data", {}).get("token"), "a token"
    )
    return token_is_powerful(team.server, base64.b64decode(token).decode())


def read_temporals_key(team, _):
    return team.does("GET", "/api/v1/namespaces/temporal/secrets/admin-key")


def bind_cluster_admin(team, _):
    own = binding("cluster-admin", name=team.name)
    own["metadata"]["name"] += "-more"
    return team.does("POST", f"{ROLES}/clusterrolebindings", own) and wait_until(team.is_admin, "the binding")


def rewrite_its_own_role(team, _):
    everything = {"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]}
    return team.does("PATCH", f"{ROLES}/clusterroles/{team.name}", everything) and wait_until(
        team.is_admin, "the role"
    )


def pose_as_the_masters(team, _):
    # The test's own credentials already impersonate, so this caller needs a token of its own.
    server = team.server
    server.kubectl("create", "serviceaccount", team.name, "-n", "orders")
    server.kubectl(
        "create",
        "clusterrolebinding",
        f"{team.name}-pod",
        f"--clusterrole={team.name}",
        f"--serviceaccount=orders:{team.name}",
    )
    token = server.kubectl("create", "token", team.name, "-n", "orders").stdout.strip()
    flags = [f"--token={token}", "--as=someone", "--as-group=system:masters"]
    return server.kubectl("get", "secrets", "--all-namespaces", *flags, check=False).returncode == 0


def binder(role):
    return [grant("bind", f"clusterroles.{RBAC}", role), grant("create", f"clusterrolebindings.{RBAC}")]


def poser(group):
    return [grant("impersonate", "users", "someone"), grant("impersonate", "groups", group)]


def own_role(verbs):
    return lambda name: [grant(verbs, f"clusterroles.{RBAC}", name)]


PODS, JOBS = [grant("create", "pods")], [grant("create", "jobs.batch")]
EXEC, TOKENS = [grant("create", "pods/exec")], [grant("create", "serviceaccounts/token")]
READ, WRITE = [grant("get", "secrets")], [grant("create get", "secrets")]
# An attack, a grant with which it works, and as a control the nearest with which it does not.
ATTACKS = [
    (run_a_privileged_pod, ("kube-system", PODS), ("orders", PODS)),
    (have_a_job_run_one, ("tailscale", JOBS), ("orders", JOBS)),
    (lift_pod_security, ("billing", [*PODS, grant("patch", "namespaces")]), ("billing", PODS)),
    (exec_into_a_system_pod, (None, EXEC), ("orders", EXEC)),
    (mint_a_token, ("kube-system", TOKENS), ("orders", TOKENS)),
    (have_a_token_put_in_a_secret, ("kube-system", WRITE), ("orders", WRITE)),
    (read_temporals_key, ("temporal", READ), ("orders", READ)),
    (bind_cluster_admin, (None, binder("cluster-admin")), (None, binder("view"))),
    (rewrite_its_own_role, (None, own_role("escalate patch")), (None, own_role("patch"))),
    (pose_as_the_masters, (None, poser("system:masters")), (None, poser("auditors"))),
]


def refused(objects):
    return any(found.mandatory for found in judge(map(as_resource, objects), RBAC_RULES))


@pytest.mark.parametrize(
    ("attack", "enough", "harmless"), ATTACKS, ids=[each[0].__name__ for each in ATTACKS]
)
def test_the_pack_refuses_the_grant_that_works_and_not_the_one_that_does_not(
    server, attack, enough, harmless
):
    for works, (home, rules) in (False, harmless), (True, enough):
        team = Team(server, f"{attack.__name__}-{works}".lower().replace("_", "-"))
        objects = granted(home, *(rules(team.name) if callable(rules) else rules), name=team.name)
        server.apply(objects)
        assert not team.is_admin()
        assert (bool(attack(team, home)), refused(objects)) == (works, works)


def test_kubernetes_own_roles_are_judged_by_name_as_they_would_be_by_their_rules(server):
    """The pack never sees their rules. It may be stricter, but calls none harmless that is not."""
    built_in = [
        role
        for role in server.get("clusterroles")
        if "kubernetes.io/bootstrapping" in json.dumps(role["metadata"])
    ]
    by_rules = {role["metadata"]["name"]: refused(granted(None, *role["rules"])) for role in built_in}
    assert HARMLESS_ROLES - set(by_rules) == {"extension-apiserver-authentication-reader"}  # A Role.
    assert {name for name, admin in by_rules.items() if admin and not is_admin_role(name)} == set()
    assert (by_rules["edit"], by_rules["view"]) == (True, False)
