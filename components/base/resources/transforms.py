"""Transforms that reach every resource of the platform's components, and none of the user's own."""

from collections.abc import Callable, Sequence
from typing import Any

import pulumi

from eks_platform_core.keys import NAMESPACE

ResourceTransform = Callable[[str, dict[str, Any]], dict[str, Any]]
"""Takes a resource's type and arguments, and returns its new arguments."""
Lineage = Sequence[pulumi.ResourceTransformationArgs]
"""The components around a resource, outermost first, and then the resource."""


def visit_our_resources(visit: Callable[[Lineage], pulumi.ResourceTransformationResult | None]) -> None:
    """Visits each later resource of our components, even of one that the user's code makes."""
    lineages: dict[pulumi.Resource | None, Lineage] = {}

    def transform(args: pulumi.ResourceTransformationArgs) -> pulumi.ResourceTransformationResult | None:
        lineage = lineages[args.resource] = [*lineages.get(args.opts.parent, ()), args]
        return visit(lineage) if any(node.type_.startswith(NAMESPACE) for node in lineage) else None

    # Pulumi's newer transforms cost an engine call per resource, and cannot see a parent's type.
    pulumi.runtime.register_stack_transformation(transform)


def transform_our_resources(transforms: Sequence[ResourceTransform]) -> None:
    def apply(lineage: Lineage) -> pulumi.ResourceTransformationResult:
        args = lineage[-1]
        props = dict(args.props or {})
        for transform in transforms:
            props = transform(args.type_, props)
        return pulumi.ResourceTransformationResult(props, args.opts)

    if transforms:
        visit_our_resources(apply)
