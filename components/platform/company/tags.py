"""Tags for what a controller creates in AWS."""

from collections.abc import Mapping
from typing import Any

from eks_platform_core.keys import at, merged

from ...load_balancer.service import CLASS, PREFIX

_ANNOTATION = f"{PREFIX}additional-resource-tags"


def controller_values(values: Mapping[str, Any], tags: Mapping[str, str]) -> dict[str, Any]:
    """These tag its shared security group, and the load balancers of the user's Services."""
    gates = {"featureGates": {"EnableDefaultTagsLowPriority": True}}  # A Service's own tags then win.
    return merged({"defaultTags": dict(tags), "controllerConfig": gates}, values)


def tagged_class(props: Mapping[str, Any], tags: Mapping[str, str]) -> dict[str, Any]:
    """These tag all that the controller builds for the Ingresses of a class."""
    return merged(
        props, {"spec": {"tags": [{"key": key, "value": value} for key, value in sorted(tags.items())]}}
    )


def tagged_service(props: Mapping[str, Any], tags: Mapping[str, str]) -> dict[str, Any]:
    """The Service needs the tags too, since the controller may be the user's."""
    if at(props, "spec.loadBalancerClass") != CLASS:
        return dict(props)
    annotation = (at(props, "metadata.annotations") or {}).get(_ANNOTATION, "")
    taken = {pair.partition("=")[0].strip() for pair in annotation.split(",")}
    pairs = [f"{key}={value}" for key, value in sorted(tags.items()) if key not in taken]
    annotations = {_ANNOTATION: ",".join(filter(None, [*pairs, annotation]))}
    return merged(props, {"metadata": {"annotations": annotations}})
