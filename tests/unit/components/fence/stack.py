"""Grants, and what a plan's fence records."""

from eks_platform_core.fence import read_long_list
from tests.support.existing import role
from tests.support.stacks import minimal

EDIT, VIEW = "AmazonEKSEditPolicy", "AmazonEKSViewPolicy"
ENFORCE = "pod-security.kubernetes.io/enforce"


def grant(*namespaces, policy=EDIT, name="team", **more):
    return {
        "principalArn": role(name),
        "policies": [{"name": policy, "namespaces": list(namespaces)}],
        **more,
    }


def group(verb, resource, *namespaces):
    scope = {"namespaces": list(namespaces)} if namespaces else {}
    return {"team": {"rules": [{"resources": [resource], "verbs": [verb]}], **scope}}


def reachable(*access, **cluster):
    return minimal(publicAccessCidrs=["203.0.113.0/24"], access=list(access), **cluster)


def recorded(plan, name):
    policies = plan.of("ValidatingAdmissionPolicy", "fence")
    return {item for each in policies for item in read_long_list(name, each.inputs["spec"]["variables"])}


def levels(plan):
    patches = (each.inputs["metadata"] for each in plan.of("NamespacePatch"))
    return {each["name"]: each["labels"][ENFORCE] for each in patches}
