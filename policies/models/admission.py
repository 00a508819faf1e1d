"""What a ValidatingAdmissionPolicy of the stack is sure to judge."""

from ..field import Field
from ..resource import Resource, Stack

POLICY = "admissionregistration.k8s.io/ValidatingAdmissionPolicy"
BINDING = f"{POLICY}Binding"


def judges(policy: Resource, resource: str) -> bool:
    """Whether it sees each creation of a core resource, in every namespace, and fails closed."""
    spec, (parent, _, part) = policy["spec"], resource.partition("/")
    spellings = {"*/*", resource, f"{parent}/*" if part else "*"}
    matches = any(
        {"*", ""} & {group.text() for group in rule["apiGroups"]}
        and {"*", "CREATE"} & set(rule["operations"].texts())
        and spellings & set(rule["resources"].texts())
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
    """Whether a binding has it deny, in the whole cluster."""
    return any(_binds(binding, policy) for binding in stack.of(BINDING))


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
