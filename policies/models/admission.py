"""Which requests a ValidatingAdmissionPolicy is sure to validate."""

from ..field import Field
from ..resource import Resource, Stack

POLICY = "admissionregistration.k8s.io/ValidatingAdmissionPolicy"
BINDING = f"{POLICY}Binding"


def validates_all(policy: Resource, resource: str) -> bool:
    """Whether the policy sees every creation of a core resource, in every namespace, and fails closed."""
    spec = policy["spec"]
    parent, _, subresource = resource.partition("/")
    patterns = {"*/*", resource, f"{parent}/*" if subresource else "*"}
    matches = any(
        {"*", ""} & {group.text() for group in rule["apiGroups"]}
        and {"*", "CREATE"} & set(rule["operations"].texts())
        and patterns & set(rule["resources"].texts())
        and not rule["resourceNames"]
        for rule in spec["matchConstraints.resourceRules"]
    )
    return (
        matches
        and not _is_narrowed(spec["matchConstraints"])
        and spec["failurePolicy"].text("Fail") == "Fail"
        and bool(spec["validations"])
    )


def is_enforced(stack: Stack, policy: Resource) -> bool:
    """Whether a binding makes the policy deny requests in the whole cluster."""
    for spec in (binding["spec"] for binding in stack.of(BINDING)):
        named = policy.is_named(spec["policyName"].text()) or spec["policyName"].unknown
        narrowed = _is_narrowed(spec["matchResources"]) or bool(spec["matchResources.resourceRules"])
        if named and not narrowed and "Deny" in spec["validationActions"].texts():
            return True
    return False


def _is_narrowed(match: Field) -> bool:
    selectors = (match["namespaceSelector"], match["objectSelector"])
    selects = any(selector["matchLabels"] or selector["matchExpressions"] for selector in selectors)
    return selects or bool(match["excludeResourceRules"])
