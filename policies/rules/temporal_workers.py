"""Temporal's authentication with ServiceAccount tokens"""

from ..models.admission import POLICY, is_enforced, validates_all
from ..models.load_balancers import SERVICE, ingress_backends, is_exposed
from ..models.temporal_config import CHART, FRONTEND, audience_prefix, configs_in, servers
from ..resource import Resource, Stack
from ..rule import Findings, stack_rule


@stack_rule()
def temporal_token_policy(stack: Stack) -> Findings:
    """If a Temporal frontend takes roles from the audience of a ServiceAccount token, a
    ValidatingAdmissionPolicy and its binding restrict token requests. Without both, any pod could request a
    token for any role."""
    configs = [config for server in servers(stack) if FRONTEND in server.roles for config in server.configs]
    configs += [config for release in stack.of(CHART) for config in configs_in(release)]
    for authorization in (config.authorization for config in configs):
        if prefix := audience_prefix(authorization):
            policies = [policy for policy in stack.of(POLICY) if _guards(policy, prefix)]
            if not policies:
                yield authorization["permissionsClaimName"].problem(
                    "takes roles from audiences, and no ValidatingAdmissionPolicy judges every request. "
                    "Add one on serviceaccounts/token that fails closed, or use the namespaces section."
                )
            elif not any(is_enforced(stack, policy) for policy in policies):
                yield policies[0]["metadata.name"].problem(
                    "has no binding that denies in the whole cluster, so it does nothing. Add one."
                )


@stack_rule()
def temporal_tokens_stay_inside(stack: Stack) -> Findings:
    """No load balancer, node port, tailnet address or Ingress exposes a Temporal frontend that accepts
    ServiceAccount tokens, because a leaked token cannot be revoked there."""
    for server in servers(stack):
        if server.container is None or not any(audience_prefix(c.authorization) for c in server.configs):
            continue
        for service in stack.of(SERVICE):
            if _selects(service, server.container.resource):
                fix = "exposes the workers' frontend outside the cluster. Expose the public one instead."
                if is_exposed(service):
                    yield service["spec.selector"].problem(fix)
                yield from (name.problem(fix) for name, named in ingress_backends(stack) if service in named)


def _guards(policy: Resource, prefix: str) -> bool:
    keys = ("matchConditions", "variables", "validations")
    expressions = (item["expression"].text() for key in keys for item in policy["spec"][key])
    return validates_all(policy, "serviceaccounts/token") and any(prefix in text for text in expressions)


def _selects(service: Resource, workload: Resource) -> bool:
    selector, labels = service["spec.selector"], workload["spec.template.metadata.labels"]
    matches = all(labels.key(key).text() == value.text() for key, value in selector.items())
    return bool(selector) and matches and service.shares_namespace(workload)
