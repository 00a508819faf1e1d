"""Points the platform's images and charts at a mirror."""

from collections.abc import Mapping
from typing import Any

from eks_platform_core.keys import at, merged, nested

from .. import versions
from .settings import MirrorSettings

# By chart: the values that say where an image comes from, with the chart's defaults.
CHART_IMAGES = {
    versions.AUTOSCALER_CHART.name: {"image.repository": "registry.k8s.io/autoscaling/cluster-autoscaler"},
    versions.CERT_MANAGER_CHART.name: {"imageRegistry": "quay.io"},
    versions.CONSUL_CHART.name: {
        "global.image": f"hashicorp/consul:{versions.CONSUL}",
        "global.imageK8S": f"hashicorp/consul-k8s-control-plane:{versions.CONSUL}",
        "global.imageConsulDataplane": f"hashicorp/consul-dataplane:{versions.CONSUL}",
        "telemetryCollector.image": "hashicorp/consul-telemetry-collector:0.0.2",
    },
    versions.KEDA_CHART.name: {
        f"image.{part}.registry": "ghcr.io" for part in ("keda", "metricsApiServer", "webhooks")
    },
    versions.LOAD_BALANCER_CONTROLLER_CHART.name: {
        "image.repository": "public.ecr.aws/eks/aws-load-balancer-controller"
    },
    versions.TAILSCALE_CHART.name: {
        "operatorConfig.image.repository": "tailscale/k8s-operator",
        "proxyConfig.image.repository": "tailscale/tailscale",
    },
}
# A registry above goes with one of these, which makes the image the user's.
_REST_OF_THE_NAME = {"imageRegistry": "imageNamespace"} | {
    path: path.replace("registry", "repository") for path in CHART_IMAGES[versions.KEDA_CHART.name]
}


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
            if at(values, path) is None and not at(values, _REST_OF_THE_NAME.get(path, path)):
                values = merged(values, nested(path, mirrored(default, mirror.images)))
        changed["values"] = values
    if mirror.charts and mirror.charts.startswith("oci://"):
        changed |= {"chart": f"{mirror.charts}/{chart}", "repository_opts": None}
    elif mirror.charts:
        changed["repository_opts"] = {"repo": mirror.charts}
    return changed
