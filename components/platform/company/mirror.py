"""Points the platform's images and charts at a mirror."""

from collections.abc import Mapping
from typing import Any

from eks_platform_core.keys import at, merged, nested

from ... import versions
from ..settings.company import MirrorSettings
from ..settings.sections import SYSTEM_SETTINGS
from ..systems import SYSTEMS

# By chart: the values that say where an image comes from, with the chart's defaults.
CHART_IMAGES: dict[str, Mapping[str, str]] = {
    versions.AUTOSCALER_CHART.name: {"image.repository": "registry.k8s.io/autoscaling/cluster-autoscaler"},
    versions.CERT_MANAGER_CHART.name: {"imageRegistry": "quay.io"},
    versions.LOAD_BALANCER_CONTROLLER_CHART.name: {
        "image.repository": "public.ecr.aws/eks/aws-load-balancer-controller"
    },
    **{SYSTEM_SETTINGS[key].chart_name: system.images for key, system in SYSTEMS.items()},
}
# A value that ends in one of these names only a registry. The other names the rest, and makes it the user's.
_REST_OF_THE_NAME = {"imageRegistry": "imageNamespace", "registry": "repository"}


def mirrored(image: str, registry: str) -> str:
    """The source's host stays in the path, so one mirror can stand for several registries."""
    first, slash, _ = image.partition("/")
    if "." in first.partition(":")[0]:
        return f"{registry}/{image}"
    return f"{registry}/docker.io/{'' if slash else 'library/'}{image}"


def with_images(value: Any, registry: str) -> Any:
    """A copy of an object's fields, or of a chart's values."""
    if isinstance(value, list):
        return [with_images(each, registry) for each in value]
    if isinstance(value, dict):
        return {name: with_images(each, registry) for name, each in value.items()}
    return mirrored(value, registry) if isinstance(value, versions.OurImage) else value


def release(props: Mapping[str, Any], mirror: MirrorSettings) -> dict[str, Any]:
    """The arguments of a Helm release. An image that the user's values name stays theirs."""
    chart, changed = props["name"], dict(props)
    if mirror.images:
        values = with_images(props["values"], mirror.images)
        for path, default in CHART_IMAGES[chart].items():
            parent, dot, name = path.rpartition(".")
            if at(values, path) is None and not at(values, parent + dot + _REST_OF_THE_NAME.get(name, name)):
                values = merged(values, nested(path, mirrored(default, mirror.images)))
        changed["values"] = values
    if mirror.charts and mirror.charts.startswith("oci://"):
        changed |= {"chart": f"{mirror.charts}/{chart}", "repository_opts": None}
    elif mirror.charts:
        changed["repository_opts"] = {"repo": mirror.charts}
    return changed
