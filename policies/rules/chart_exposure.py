"""Services and Ingresses in Helm charts"""

import re
from collections.abc import Iterator

from ..charts.helm import EXTRA_OBJECTS
from ..field import Field
from ..models.addresses import too_wide
from ..models.chart_values import active_values
from ..models.ingresses import INGRESS
from ..models.load_balancers import SERVICE, is_exposed
from ..resource import RELEASE, Resource
from ..rule import Findings, rule

_INGRESS_KINDS = (INGRESS, "gateway.networking.k8s.io/Gateway", "elbv2.k8s.aws/TargetGroupBinding")
_GATEWAYS = ("meshGateway", "ingressGateways", "terminatingGateways")
# Consul's own rules judge the first two.
_SKIPPED_PATHS = (
    "values.ui.service.type",
    "values.server.exposeService",
    *(f"values.{key}" for key in _GATEWAYS),
)
# The chart's default. It makes no Service, and only says what a later Gateway would get.
_GATEWAY_CLASS = ("values.connectInject.apiGateway.managedGatewayClass.serviceType", "LoadBalancer")
_EXTRA_OBJECT = re.compile(rf"\.({'|'.join(EXTRA_OBJECTS)})($|[.\[])")
_OUTSIDE = "can be reached from outside the cluster"
_FIX = "Remove it, and use the section's own load balancer or tailnet setting."


@rule(RELEASE, SERVICE, *_INGRESS_KINDS)
def chart_not_exposed(resource: Resource) -> Findings:
    """eks-platform's charts create nothing that can be reached from outside the cluster. In any other chart,
    a load balancer is internal or limits who may connect."""
    if resource.kind == RELEASE:
        yield from _check_platform(resource) if resource.is_platform_chart else _check_other(resource)
    elif resource.release and resource.release.is_platform_chart:
        if resource.kind != SERVICE:
            yield resource["kind"].problem(f"{_OUTSIDE}. {_FIX}")
        elif is_exposed(resource):
            yield resource["spec"].problem(f"makes a LoadBalancer, a NodePort or a tailnet address. {_FIX}")


def _check_platform(release: Resource) -> Findings:
    for gateway in (release["values"][key]["enabled"] for key in _GATEWAYS):
        if gateway.switch(default=False):
            yield gateway.problem("runs a gateway, which leads into or out of the mesh. Remove it.")
    for key, field, _ in _checked_values(release):
        if (kind := _service_type(key, field)) and (field.path, kind) != _GATEWAY_CLASS:
            yield field.problem(f"makes a {kind} Service, which {_OUTSIDE}. {_FIX}")
        elif _is_ingress(key, field):
            yield field.problem(f"makes an Ingress, which {_OUTSIDE}. {_FIX}")
        elif key == "additionalSpec" and field and not _is_cluster_internal(field.yaml()):
            yield field.problem(f"may make a LoadBalancer or a NodePort of the Service. {_FIX}")
        elif (key == "externalIPs" and field) or _joins_tailnet(key, field):
            yield field.problem(f"makes a Service that {_OUTSIDE}. {_FIX}")


def _check_other(release: Resource) -> Findings:
    """Rendered objects, if there are any, tell more than the values."""
    if release.rendering.objects is not None:
        return
    for key, field, parent in _checked_values(release):
        if _service_type(key, field) == "LoadBalancer" and not _is_restricted(parent):
            yield field.problem(
                "makes an open LoadBalancer. Set loadBalancerSourceRanges, or make it internal."
            )
        elif _service_type(key, field) or _is_ingress(key, field):
            yield field.warning(
                f"creates something that {_OUTSIDE}. Run `eks-platform charts` to have it judged."
            )


def _checked_values(release: Resource) -> Iterator[tuple[str, Field, Field]]:
    """Skips extra objects, which are checked as resources."""
    skipped = _SKIPPED_PATHS if release.is_platform_chart else ()
    for key, field, parent in active_values(release):
        path = f"{field.path}."
        if not (_EXTRA_OBJECT.search(path) or any(path.startswith((f"{p}.", f"{p}[")) for p in skipped)):
            yield key, field, parent


def _service_type(key: str, field: Field) -> str:
    named = key == "type" or key.lower().endswith("servicetype")
    kind = field.text().strip() if named else ""
    return kind if kind in ("LoadBalancer", "NodePort") else ""


def _is_ingress(key: str, field: Field) -> bool:
    # Catalog sync only reads Ingresses.
    return key == "ingress" and "syncCatalog" not in field.path and field["enabled"].switch(default=False)


def _is_cluster_internal(spec: Field) -> bool:
    exposed = spec["type"].text("ClusterIP") != "ClusterIP" or spec["externalIPs"]
    return spec.is_mapping and not exposed and not any("{{" in key for key, _ in spec.items())


def _joins_tailnet(key: str, field: Field) -> bool:
    annotations = field.yaml() if key.lower().endswith("annotations") and not field.unknown else None
    return annotations is not None and annotations.key("tailscale.com/expose").flag()


def _is_restricted(service: Field) -> bool:
    ranges = service["loadBalancerSourceRanges"]
    annotations = {
        key.rpartition("-")[2]: value.known_text() for key, value in service["annotations"].items()
    }
    internal = annotations.get("scheme") == "internal" or annotations.get("internal", "false") != "false"
    filtered = service["loadBalancerClass"].text() == "tailscale" or {"ranges", "groups"} & set(annotations)
    return bool(internal or filtered or (ranges and not too_wide(ranges.texts())))
