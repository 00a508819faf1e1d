"""The fence around the namespaces of the association `editor`, and grants that it does not cover."""

from components.fence.policies import objects_policy
from components.fence.scope import FenceScope, Tenancy
from tests.unit.policies.harness import Sent, fails, passes

from .cases_kubernetes import RBAC, k8s
from .cases_workers import ADMISSION

PROGRAM = [
    k8s(
        ADMISSION,
        "fence",
        spec=objects_policy(FenceScope({"orders": set(), "dev-*": set()}), (), Tenancy(), None),
    ),
    k8s(f"{ADMISSION}Binding", "fence_binding", spec={"policyName": "fence", "validationActions": ["Deny"]}),
]
GUARD_DUTY = Sent("aws:eks/addon:Addon", "guard_duty", {"addonName": "aws-guardduty-agent"})
VIEW = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"


def writes_in(*namespaces):
    return {"accessScope.namespaces": list(namespaces)}


def bound(home, role="edit", kind="ClusterRole", subject="Group"):
    subjects = [{"kind": subject, "name": "team"}]
    binding = k8s(f"{RBAC}:RoleBinding", "team", roleRef={"kind": kind, "name": role}, subjects=subjects)
    return binding.edited({"metadata.namespace": home})


def role(resource, verb):
    rules = [{"apiGroups": [""], "resources": [resource], "verbs": [verb]}]
    return k8s(f"{RBAC}:Role", "own", rules=rules).edited({"metadata.namespace": "payments"})


CASES = [
    fails("team-fenced", "with no fence", "fence"),
    fails("team-fenced", "with no fence", "fence_binding"),
    fails("team-fenced", "with no fence", fence={"spec.failurePolicy": "Ignore"}),
    fails("team-fenced", "with no fence", fence_binding={"spec.validationActions": ["Warn"]}),
    *(fails("team-fenced", "namespaces[1]", editor=writes_in("orders", each)) for each in ("default", "d*")),
    passes("team-fenced", editor=writes_in("dev-a", "dev-b-*")),
    passes("team-fenced", "fence", editor={"policyArn": VIEW}),
    fails("team-fenced", "roleRef", bound("payments")),
    fails("team-fenced", "roleRef", bound("payments", "own", "Role"), role("services", "create")),
    passes("team-fenced", bound("payments", "own", "Role"), role("services", "get")),
    passes("team-fenced", bound("payments", "view")),
    passes("team-fenced", bound("payments", subject="ServiceAccount")),
    passes("team-fenced", bound("dev-a")),
    *(
        fails("access-addon-namespace", "amazon-guardduty", GUARD_DUTY, editor=writes_in(each))
        for each in ("amazon-guardduty", "am*")
    ),
    passes("access-addon-namespace", GUARD_DUTY),
    passes("access-addon-namespace", editor=writes_in("amazon-guardduty")),
    passes("access-addon-namespace", GUARD_DUTY, editor=writes_in("amazon-guardduty") | {"policyArn": VIEW}),
    fails("rbac-no-takeover", "amounts to admin", GUARD_DUTY, bound("amazon-guardduty")),
]
