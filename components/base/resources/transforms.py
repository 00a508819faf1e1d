"""Edits that reach every resource of the platform's components, and none of the user's own."""

from collections.abc import Callable, Sequence
from typing import Any

import pulumi

from eks_platform_core.keys import NAMESPACE

ResourceTransform = Callable[[str, dict[str, Any]], dict[str, Any]]
"""From a resource's type and arguments, to its new arguments."""
Lineage = Sequence[pulumi.ResourceTransformationArgs]
"""The components around a resource, outermost first, and then the resource."""


def visit_our_resources(visit: Callable[[Lineage], pulumi.ResourceTransformationResult | None]) -> None:
    """All that are made from now on, also in a component that the user's code makes."""
    lineages: dict[pulumi.Resource | None, Lineage] = {}

    def transform(args: pulumi.ResourceTransformationArgs) -> pulumi.ResourceTransformationResult | None:
        lineage = lineages[args.resource] = [*lineages.get(args.opts.parent, ()), args]
        return visit(lineage) if any(each.type_.startswith(NAMESPACE) for each in lineage) else None

    # Not a transform, which the engine calls back for each resource, and which cannot see a parent's type.
    pulumi.runtime.register_stack_transformation(transform)


def transform_our_resources(edits: Sequence[ResourceTransform]) -> None:
    def edited(lineage: Lineage) -> pulumi.ResourceTransformationResult:
        args = lineage[-1]
        props = dict(args.props or {})
        for edit in edits:
            props = edit(args.type_, props)
        return pulumi.ResourceTransformationResult(props, args.opts)

    if edits:
        visit_our_resources(edited)
