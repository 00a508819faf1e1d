import json
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from ..problems import NOT_SHOWN, Problem, Refusal
from ..resources.component import KubernetesComponent
from .objects import without_nulls

# The API server takes 100,000 characters in an expression, and etcd 1.5 MB in an object.
_MAX_EXPRESSION, LARGEST_POLICY = 100_000, 1_000_000


def enforce(
    owner: KubernetesComponent, name: str, policy: Any, resource_name: str | None = None, params: Any = None
) -> pulumi.Resource:
    """Returns the binding, without which a policy does nothing. `params` is its `paramRef`."""
    too_long = (len(variable["expression"]) > _MAX_EXPRESSION for variable in policy.get("variables", ()))
    if len(json.dumps(policy)) > LARGEST_POLICY or any(too_long):
        message = "would be too large for the API server. List fewer or shorter grants and triggers."
        raise Refusal([Problem((name,), NOT_SHOWN, message)], "An admission policy")
    admission = k8s.admissionregistration.v1
    created = admission.ValidatingAdmissionPolicy(
        resource_name or name, metadata={"name": name}, spec=policy, opts=owner.child()
    )
    spec: Any = without_nulls({"policyName": name, "validationActions": ["Deny"], "paramRef": params})
    return admission.ValidatingAdmissionPolicyBinding(
        resource_name or name, metadata={"name": name}, spec=spec, opts=owner.child(created)
    )
