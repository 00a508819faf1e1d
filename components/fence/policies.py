"""The fence's two admission policies."""

from collections.abc import Collection, Iterator
from typing import Any

from eks_platform_core.aws import principal
from eks_platform_core.fence import ADMINS_GROUP, GROUP_SCOPE, NEEDS_POD_SECURITY
from eks_platform_core.namespaces import ENFORCE

from ..base.kubernetes.cel import (
    cel,
    constraints,
    long_list,
    namespace_selector,
    resource_rule,
    validation,
    variables,
)
from .expressions import NEW, OLD, Rule, allows, lists_namespace, refusal, scope_variables
from .publishing import ingress_rules, network_policy_rules, service_rules
from .scaling import scaling_rules, scaling_variables
from .scope import FenceScope, Tenancy
from .tailnet import tailnet_rules, tailnet_variables
from .web import IS_CONTROLLER, web_rules, web_variables

_PRIORITY = "systemPriority"


def objects_policy(
    scope: FenceScope, elsewhere: Collection[str], tenancy: Tenancy, deployer: str | None
) -> dict[str, Any]:
    """`elsewhere` has the namespaces and prefixes that another fence covers."""
    rules = (
        *tailnet_rules(),
        *service_rules(tenancy),
        *web_rules(),
        *ingress_rules(),
        *network_policy_rules(),
        *scaling_rules(),
        *_forbidden_kinds(),
    )
    writes = ("CREATE", "UPDATE", "DELETE")
    return {
        "failurePolicy": "Fail",
        "matchConstraints": constraints(
            # A write to the status can change annotations too.
            resource_rule("", "services", "services/status"),
            resource_rule("networking.k8s.io", "ingresses", "ingresses/status", operations=writes),
            resource_rule("networking.k8s.io", "networkpolicies", operations=writes),
            resource_rule("keda.sh", "scaledobjects", "scaledjobs", "triggerauthentications", version="*"),
            resource_rule("eventing.keda.sh", "cloudeventsources", version="*"),
            resource_rule("elbv2.k8s.aws", "targetgroupbindings", version="*"),
            resource_rule("eks.amazonaws.com", "targetgroupbindings", version="*"),  # Auto Mode's.
            resource_rule("gateway.networking.k8s.io", "gateways", version="*"),
        ),
        "matchConditions": [{"name": "not-trusted", "expression": f"!({_trusted(tenancy, deployer)})"}],
        "variables": [
            *scope_variables(scope, elsewhere, opened_rows(scope)),
            *long_list("teams", tenancy.teams),
            *long_list("declared", tenancy.triggers),
            *long_list("scalers", tenancy.scaler_addresses),
            # `dyn`, because each expression is type-checked against every kind.
            *variables(new="dyn(object)", old="dyn(oldObject)", **tailnet_variables(), **scaling_variables()),
            *web_variables(tenancy.hosts),
            # This admits admins that the stack does not manage. It is last, as on EKS it may call a webhook.
            *variables(mayDoAnything="authorizer.group('*').resource('*').check('*').allowed()"),
        ],
        "validations": list(map(_validation, rules)),
    }


def pods_policy(scope: FenceScope, elsewhere: Collection[str], reserved: Collection[str]) -> dict[str, Any]:
    """This policy exempts nobody, since controllers create the pods."""
    scope = FenceScope(
        {name: openings for name, openings in scope.opened.items() if not name.startswith(GROUP_SCOPE)},
        scope.need_a_level,
    )
    priority_rows = (row for row in opened_rows(scope) if f" {_PRIORITY} " in row)
    level = f"namespaceObject.metadata.?labels[?{cel(ENFORCE)}].orValue('')"
    images = [
        f"spec.?{key}.orValue([]).map(each, each.image)"
        for key in ("containers", "initContainers", "ephemeralContainers")
    ]
    same_containers = " && ".join(f"object.{path} == oldObject.{path}" for path in images)
    high_priority = "object.spec.?priorityClassName.orValue('').matches('^(system|eks-platform)-')"
    return {
        "failurePolicy": "Fail",
        "matchConstraints": constraints(resource_rule("", "pods", "pods/ephemeralcontainers"))
        | namespace_selector("NotIn", ["kube-system", *reserved]),
        "matchConditions": [
            {"name": "runs-an-image", "expression": f"oldObject == null || !({same_containers})"}
        ],
        "variables": [
            *scope_variables(scope, elsewhere, priority_rows),
            *long_list(NEEDS_POD_SECURITY, scope.need_a_level),
        ],
        "validations": [
            validation(
                f"oldObject != null || !{high_priority} || !variables.applies || {allows(_PRIORITY)}",
                refusal("With that priority class it could evict the platform's pods. Remove it.", _PRIORITY),
            ),
            validation(
                f"{level} in ['baseline', 'restricted'] || !{lists_namespace(NEEDS_POD_SECURITY)}",
                "A team can run pods here, so the namespace must enforce the Pod Security level baseline or "
                "restricted. An admin can add it to cluster.podSecurity in the stack file, or set its label "
                f"{ENFORCE}.",
            ),
        ],
    }


def opened_rows(scope: FenceScope) -> Iterator[str]:
    for name, openings in scope.opened.items():
        # No member of a group creates a pod: a controller does.
        skipped = {f"{_PRIORITY} true"} if name.startswith(GROUP_SCOPE) else set()
        yield from (f"{name} {opening}" for opening in openings - skipped)


def _validation(rule: Rule) -> dict[str, str]:
    message = rule.message if rule.own_fix and not rule.key else refusal(rule.message, rule.key)
    fix = {"messageExpression": f"({rule.own_fix}) + {cel(message)}"} if rule.own_fix else {}
    return validation(_expression(rule), message) | fix


def _expression(rule: Rule) -> str:
    others = f"!(request.resource.resource in {cel(rule.resources)})"
    if not rule.on_delete:
        others += " || object == null"
    parts = (others, "!variables.applies", *rule.admitted_if, "variables.mayDoAnything")
    return " || ".join(f"({part})" for part in parts)


def _trusted(tenancy: Tenancy, deployer: str | None) -> str:
    """EKS gives no entry a name or a group that starts with system: or eks:."""
    namespaces = sorted({"kube-system", *tenancy.operator_namespaces})
    groups = [ADMINS_GROUP, "system:masters", *(f"system:serviceaccounts:{name}" for name in namespaces)]
    user = "request.userInfo.username"
    checks = [
        f"request.userInfo.groups.exists(each, each in {cel(groups)})",
        f"{user} == 'system:kube-controller-manager'",
        f"{user}.startsWith('eks:')",
    ]
    # Match the name too: a creator's entry has no group, and a token may predate its entry's group.
    if (caller := principal(deployer or "")) and caller.kind == "role":
        checks.append(f"{user}.startsWith({cel(caller.caller_arn(session=''))})")
    elif deployer:
        checks.append(f"{user} == {cel(deployer)}")
    return " || ".join(checks)


def _forbidden_kinds() -> Iterator[Rule]:
    same_spec = f"oldObject != null && {NEW}.spec == {OLD}.spec"
    yield Rule(
        ("cloudeventsources",),
        (same_spec,),
        "A CloudEventSource gets the events of every namespace, and sends them anywhere.",
    )
    yield Rule(
        ("targetgroupbindings", "gateways"),
        (same_spec, IS_CONTROLLER),
        "This puts pods behind a load balancer that may not be the team's.",
    )
