"""Custom resources"""

from collections.abc import Iterator

from ..field import Field
from ..models.built_in_kinds import is_custom
from ..resource import Resource
from ..rule import Findings, rule

# Flux and Argo CD keep Helm values under these keys, where a null removes a chart's default.
_HELM_VALUES = ("values", "valuesObject")


@rule("kubernetes", partial=True)
def custom_resource_no_null(resource: Resource) -> Findings:
    """A custom resource has no null in its `spec`. With one, the resource would be created, but every later
    update would fail."""
    # The provider drops the nulls of built-in kinds, and does not send a release's objects. In a patch, a
    # null removes a key.
    if resource.release or resource.is_patch or not is_custom(resource):
        return
    for null in _nulls(resource["spec"]):
        yield null.problem("is null, which the API server refuses in an update. Leave it out.")


def _nulls(parent: Field) -> Iterator[Field]:
    for step, child in parent.children():
        if child.absent:
            yield child
        elif not (step in _HELM_VALUES and child.is_mapping):
            yield from _nulls(child)
