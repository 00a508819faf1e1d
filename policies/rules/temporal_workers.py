"""Temporal for ServiceAccounts"""

from ..field import Field
from ..load_balancers import SERVICE, ingress_backends, leaves_cluster
from ..resource import Resource, Stack
from ..rule import Findings, stack_rule
from ..temporal_config import CHART, FRONTEND, audience_prefix, configs_in, servers

POLICY = "admissionregistration.k8s.io/ValidatingAdmissionPolicy"
BINDING = f"{POLICY}Binding"


@stack_rule()
def temporal_token_policy(stack: Stack) -> Findings:
    """A frontend that takes roles from a token's audience has an admission policy on token requests, with its
    binding. Without both, any pod can ask for any role."""
    configs = [config for server in servers(stack) if FRONTEND in server.roles for config in server.configs]
    configs += [config for release in stack.of(CHART) for config in configs_in(release)]
    for authorization in (config.authorization for config in configs):
        if prefix := audience_prefix(authorization):
            policies = [each for each in stack.of(POLICY) if _guards(each, prefix)]
            if not policies:
                yield authorization["permissionsClaimName"].problem(
                    "takes roles from audiences, and no ValidatingAdmissionPolicy judges every request. "
                    "Add one on serviceaccounts/token that fails closed, or use the namespaces section."
                )
            elif not any(_binds(binding, policy) for policy in policies for binding in stack.of(BINDING)):
                yield policies[0]["metadata.name"].problem(
                    "has no binding that denies in the whole cluster, so it does nothing. Add one."
                )


@stack_rule()
def temporal_tokens_stay_inside(stack: Stack) -> Findings:
    """No load balancer, node port, tailnet or Ingress leads to a frontend that takes ServiceAccounts' tokens,
    as nothing revokes one that leaks."""
    for server in servers(stack):
        if server.container is None or not any(
            audience_prefix(each.authorization) for each in server.configs
        ):
            continue
        for service in stack.of(SERVICE):
            if _selects(service, server.container.resource):
                fix = "leads from outside to the workers' frontend. Expose the public one instead."
                if leaves_cluster(service):
                    yield service["spec.selector"].problem(fix)
                yield from (name.problem(fix) for name, named in ingress_backends(stack) if service in named)


def _guards(policy: Resource, prefix: str) -> bool:
    spec = policy["spec"]
    on_tokens = any(
        {"*", ""} & {group.text() for group in rule["apiGroups"]}
        and {"*", "CREATE"} & set(rule["operations"].texts())
        and {"*/*", "serviceaccounts/*", "serviceaccounts/token"} & set(rule["resources"].texts())
        and not rule["resourceNames"]
        for rule in spec["matchConstraints.resourceRules"]
    )
    expressions = (
        each["expression"].text()
        for key in ("matchConditions", "variables", "validations")
        for each in spec[key]
    )
    return (
        on_tokens
        and not _is_narrowed(spec["matchConstraints"])
        and spec["failurePolicy"].text("Fail") == "Fail"
        and bool(spec["validations"])
        and any(prefix in each for each in expressions)
    )


def _binds(binding: Resource, policy: Resource) -> bool:
    spec = binding["spec"]
    named = policy.is_named(spec["policyName"].text()) or spec["policyName"].unknown
    whole = not (_is_narrowed(spec["matchResources"]) or spec["matchResources.resourceRules"])
    return named and whole and "Deny" in spec["validationActions"].texts()


def _is_narrowed(match: Field) -> bool:
    selectors = (
        match[key][part]
        for key in ("namespaceSelector", "objectSelector")
        for part in ("matchLabels", "matchExpressions")
    )
    return any(selectors) or bool(match["excludeResourceRules"])


def _selects(service: Resource, workload: Resource) -> bool:
    selector, labels = service["spec.selector"], workload["spec.template.metadata.labels"]
    matches = all(labels.key(key).text() == value.text() for key, value in selector.items())
    return bool(selector) and matches and service.shares_namespace(workload)
