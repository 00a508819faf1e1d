"""Custom resources"""

from collections.abc import Iterator

from ..field import Field
from ..resource import Resource
from ..rule import Findings, rule

_UNDER_K8S_IO = """
    admissionregistration apiextensions apiregistration auditregistration certificates coordination discovery
    events flowcontrol.apiserver lifecycle networking node rbac.authorization resource scheduling settings
    storage storagemigration
"""
# The provider drops the nulls in these groups. Other groups under k8s.io are custom.
BUILT_IN_GROUPS = {
    *("apps", "autoscaling", "batch", "core", "extensions", "meta", "policy"),
    *("helm.sh", "kustomize", "yaml"),
    *(f"{name}.k8s.io" for name in _UNDER_K8S_IO.split()),
}
# Flux and Argo CD keep Helm values under these keys, where a null removes a chart's default.
_HELM_VALUES = ("values", "valuesObject")


@rule("kubernetes", partial=True)
def custom_resource_no_null(resource: Resource) -> Findings:
    """A custom resource's spec holds no null. It would be created, and then fail every later update."""
    # Helm, and not the provider, sends a release's objects. In a patch, a null removes a key.
    if resource.release or resource.is_patch or resource.kind.partition("/")[0] in BUILT_IN_GROUPS:
        return
    for null in _nulls(resource["spec"]):
        yield null.problem("is null, which the API server refuses in an update. Leave it out.")


def _nulls(parent: Field) -> Iterator[Field]:
    for step, child in parent.children():
        if child.absent:
            yield child
        elif not (step in _HELM_VALUES and child.is_mapping):
            yield from _nulls(child)
