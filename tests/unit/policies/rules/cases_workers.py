"""A Temporal frontend that takes ServiceAccounts' tokens, with its admission policy, and changes to both."""

from components.temporal.workers import WorkerAccount, permissions_regex, token_policy
from tests.unit.policies.harness import REMOVE, fails, passes

from .cases_kubernetes import k8s
from .cases_temporal import AUTH, JWT, PUBLIC, config, ingress, server

ACCOUNTS = [
    WorkerAccount("orders", "worker", "orders", "write"),
    WorkerAccount("a", "b", "Billing.v-1", "read"),
]
BY_AUDIENCE = JWT | {
    "audience": "",
    "permissionsClaimName": "aud",
    "permissionsRegex": permissions_regex(ACCOUNTS),
}
ADMISSION = "admissionregistration.k8s.io/v1:ValidatingAdmissionPolicy"
LABELS = {"app": "workers"}
FILES, SERVER = server("workers", "frontend", config(PUBLIC, authorization=BY_AUDIENCE), "workers")
PROGRAM = [
    FILES,
    SERVER.edited({"spec.template.metadata.labels": LABELS}),
    k8s("core/v1:Service", "for_workers", spec={"selector": LABELS, "ports": [{"port": 7233}]}),
    k8s(ADMISSION, "tokens", spec=token_policy(ACCOUNTS)),
    k8s(
        f"{ADMISSION}Binding", "tokens_binding", spec={"policyName": "tokens", "validationActions": ["Deny"]}
    ),
]

RULE, SOME = "spec.matchConstraints.resourceRules.0", {"matchLabels": {"team": "a"}}
CASES = [
    *(
        fails("temporal-jwt", "name any role", workers={f"{AUTH}.permissionsRegex": regex})
        for regex in (
            REMOVE,
            "temporal:(?P<namespace>orders):(?P<role>read)",
            "^temporal:(?P<namespace>.+):(?P<role>read)$",
            "^temporal:(?P<namespace>orders|temporal\\-system):(?P<role>read)$",
            "^temporal:(?P<namespace>orders):(?P<role>read|admin)$",
            "^(?P<namespace>orders):(?P<role>read)$",
        )
    ),
    fails("temporal-token-policy", "no ValidatingAdmissionPolicy", "tokens"),
    fails("temporal-token-policy", "has no binding", "tokens_binding"),
    *(
        fails("temporal-token-policy", "no ValidatingAdmissionPolicy", tokens=edit)
        for edit in (
            {"spec.failurePolicy": "Ignore"},
            {"spec.validations": []},
            {f"{RULE}.resources": ["serviceaccounts"]},
            {f"{RULE}.operations": ["UPDATE"]},
            {"spec.matchConstraints.namespaceSelector": SOME},
        )
    ),
    *(
        fails("temporal-token-policy", "has no binding", tokens_binding=edit)
        for edit in (
            {"spec.validationActions": ["Audit"]},
            {"spec.policyName": "another"},
            {"spec.matchResources.namespaceSelector": SOME},
        )
    ),
    passes("temporal-token-policy", "tokens", "tokens_binding", "workers", "workers_server"),
    fails("temporal-tokens-stay-inside", "outside the cluster", for_workers={"spec.type": "NodePort"}),
    fails("temporal-tokens-stay-inside", "outside the cluster", ingress("for_workers")),
    passes(
        "temporal-tokens-stay-inside", for_workers={"spec.type": "NodePort", "spec.selector.app": "other"}
    ),
]
