"""Points the platform's images and charts at a mirror."""

from collections.abc import Mapping
from typing import Any

from eks_platform_core.keys import at, merged, nested

from ... import versions
from ..settings.company import MirrorSettings
from ..settings.sections import SYSTEM_SETTINGS
from ..systems import SYSTEMS

# For each chart, the values that name an image's source, with their defaults.
CHART_IMAGES: dict[str, Mapping[str, str]] = {
    versions.AUTOSCALER_CHART.name: {"image.repository": "registry.k8s.io/autoscaling/cluster-autoscaler"},
    versions.CERT_MANAGER_CHART.name: {"imageRegistry": "quay.io"},
    versions.LOAD_BALANCER_CONTROLLER_CHART.name: {
        "image.repository": "public.ecr.aws/eks/aws-load-balancer-controller"
    },
    **{SYSTEM_SETTINGS[key].chart_name: system.images for key, system in SYSTEMS.items()},
}
# Each key names only a registry. If the user sets the sibling key, the image is theirs.
_SIBLING_KEY = {"imageRegistry": "imageNamespace", "registry": "repository"}


def mirrored(image: str, registry: str) -> str:
    """The source's host stays in the path, so one mirror can stand for several registries."""
    first, slash, _ = image.partition("/")
    if "." in first.partition(":")[0]:
        return f"{registry}/{image}"
    return f"{registry}/docker.io/{'' if slash else 'library/'}{image}"


def with_mirrored_images(value: Any, registry: str) -> Any:
    if isinstance(value, list):
        return [with_mirrored_images(item, registry) for item in value]
    if isinstance(value, dict):
        return {name: with_mirrored_images(item, registry) for name, item in value.items()}
    return mirrored(value, registry) if isinstance(value, versions.OurImage) else value


def mirrored_release(props: Mapping[str, Any], mirror: MirrorSettings) -> dict[str, Any]:
    """An image that the user's values name is left as it is."""
    chart, changed = props["name"], dict(props)
    if mirror.images:
        values = with_mirrored_images(props["values"], mirror.images)
        for path, default in CHART_IMAGES[chart].items():
            parent, dot, name = path.rpartition(".")
            if at(values, path) is None and not at(values, parent + dot + _SIBLING_KEY.get(name, name)):
                values = merged(values, nested(path, mirrored(default, mirror.images)))
        changed["values"] = values
    if mirror.charts and mirror.charts.startswith("oci://"):
        changed |= {"chart": f"{mirror.charts}/{chart}", "repository_opts": None}
    elif mirror.charts:
        changed["repository_opts"] = {"repo": mirror.charts}
    return changed
