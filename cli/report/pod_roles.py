"""What each ServiceAccount may do in AWS, read from its Pod Identity association and that role's policies."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from eks_platform_core.keys import as_list, as_mapping, mappings_in

from ..offline.outcome import Resource
from .routes import Inputs, PlanSnapshot

_ROLE, _POLICY = "aws:iam/role:Role", "aws:iam/policy:Policy"
_INLINE, _ATTACHMENT = "aws:iam/rolePolicy:RolePolicy", "aws:iam/rolePolicyAttachment:RolePolicyAttachment"
_UNKNOWN = "[unknown]"
_WRITTEN_BY_THE_USER = ("iam", "other")
"""The systems of a PodRole, and of the user's own resources."""
_MAX_STATEMENTS_OF_OURS = 3
_ByUrn = dict[str, tuple[Resource, Inputs]]


def pod_role_grants(plan: PlanSnapshot) -> Iterator[tuple[str, str]]:
    roles, policies = _by_urn(plan, _ROLE), _by_urn(plan, _POLICY)
    declared = {key for role, inputs in roles.values() for key in (role.urn, _name(role, inputs))}
    attached: dict[str, _ByUrn] = defaultdict(dict)
    for step, inputs in plan.of(_INLINE, _ATTACHMENT):
        for key in _role_keys(roles, step, inputs.get("role")):
            attached[key][step.urn] = step, inputs
    for association, inputs in plan.of("eks/podIdentityAssociation:PodIdentityAssociation"):
        who = f"ServiceAccount {inputs.get('namespace')}/{inputs.get('serviceAccount')}"
        keys = _role_keys(roles, association, inputs.get("roleArn"))
        held = {urn: each for key in sorted(keys) for urn, each in attached[key].items()}
        for step, policy in held.values():
            yield from ((who, right) for right in _rights(policies, step, policy))
        if not held and declared.isdisjoint(keys):
            yield who, f"the IAM role {inputs.get('roleArn')}"


def _by_urn(plan: PlanSnapshot, kind: str) -> _ByUrn:
    return {step.urn: (step, inputs) for step, inputs in plan.of(kind)}


def _role_keys(roles: _ByUrn, step: Resource, name_or_arn: object) -> set[str]:
    """A role that this run creates has no name yet, so it goes by its URN too."""
    if name_or_arn != _UNKNOWN:
        return {str(name_or_arn).rpartition("/")[2]}
    used = [roles[urn] for urn in step.dependencies if urn in roles]
    siblings = [(role, inputs) for role, inputs in used if role.parent == step.parent]
    return {key for role, inputs in siblings or used for key in (role.urn, _name(role, inputs))}


def _name(role: Resource, inputs: Inputs) -> str:
    name = inputs.get("name") or role.outputs.get("name")
    return role.urn if name in (None, "", _UNKNOWN) else str(name)


def _rights(policies: _ByUrn, step: Resource, inputs: Inputs) -> Iterator[str]:
    if step.type == _INLINE:
        yield from _in_document(step, inputs)
    elif own := [policies[urn] for urn in step.dependencies if urn in policies]:
        yield from (right for policy, each in own for right in _in_document(policy, each))
    else:
        yield f"the IAM policy {inputs.get('policyArn')}"


def _in_document(step: Resource, inputs: Inputs) -> Iterator[str]:
    document = inputs.get("policy")
    try:
        document = json.loads(document) if isinstance(document, str) else document
    except ValueError:  # It is unknown, or secret.
        yield f"the IAM policy {step.name}, whose text the plan does not show"
        return
    statements = mappings_in(as_list(as_mapping(document).get("Statement")))
    if step.system not in _WRITTEN_BY_THE_USER and len(statements) > _MAX_STATEMENTS_OF_OURS:
        yield f"the platform's IAM policy {step.name}"  # A controller's would fill a screen.
    else:
        yield from (right for statement in statements for right in _in_statement(statement))


def _in_statement(statement: Inputs) -> Iterator[str]:
    """Yields a line for each resource, so that one more shows as a gain, and nothing as lost."""
    actions = _joined(statement.get("Action")) or f"all but {_joined(statement.get('NotAction'))}"
    what = f"a denial of {actions}" if statement.get("Effect") == "Deny" else actions
    resources = as_list(statement.get("Resource")) or [f"all but {_joined(statement.get('NotResource'))}"]
    conditions = [
        [f"{key} {operator} {choice}" for choice in _choices(operator, values)]
        for operator, by_key in sorted(as_mapping(statement.get("Condition")).items())
        for key, values in sorted(as_mapping(by_key).items())
    ]
    for resource, *tests in itertools.product(resources, *conditions):
        yield f"{what} on {resource}" + (f", if {' and '.join(tests)}" if tests else "")


def _choices(operator: str, values: Any) -> list[Any]:
    """Any one value meets a condition, unless it is negated or about a whole set."""
    if not isinstance(values, list):
        return [values]
    return [_joined(values)] if "Not" in operator or operator.startswith("ForAll") else values


def _joined(values: Any) -> str:
    return ", ".join(sorted(map(str, as_list(values))))
