"""What a chart exposes"""

from collections.abc import Iterator

from ..addresses import too_wide
from ..field import Field
from ..helm import EXTRA_OBJECTS
from ..load_balancers import SERVICE, leaves_cluster
from ..resource import RELEASE, Resource
from ..rule import Findings, rule

_WAYS_IN = (
    "networking.k8s.io/Ingress",
    "gateway.networking.k8s.io/Gateway",
    "elbv2.k8s.aws/TargetGroupBinding",
)
_GATEWAYS = ("meshGateway", "ingressGateways", "terminatingGateways")
# Consul's own rules judge the first two.
_NOT_WALKED = (
    "values.ui.service.type",
    "values.server.exposeService",
    *(f"values.{key}" for key in _GATEWAYS),
)
_CONSUL_SWITCHES = ("values.ui", "values.ui.service", "values.dns", "values.connectInject")
_OUTSIDE = "can be reached from outside the cluster"
_FIX = "Remove it, and use the section's own load balancer or tailnet setting."


@rule(RELEASE, SERVICE, *_WAYS_IN)
def chart_not_exposed(resource: Resource) -> Findings:
    """The platform's charts open no way into the cluster. Another's load balancer names who may call."""
    if resource.kind == RELEASE:
        yield from _of_ours(resource) if resource.is_platform_chart else _of_another(resource)
    elif resource.release and resource.release.is_platform_chart:
        if resource.kind != SERVICE:
            yield resource["kind"].problem(f"{_OUTSIDE}. {_FIX}")
        elif leaves_cluster(resource):
            yield resource["spec"].problem(f"makes a LoadBalancer, a NodePort or a tailnet address. {_FIX}")


def _of_ours(release: Resource) -> Findings:
    for gateway in (release["values"][key]["enabled"] for key in _GATEWAYS):
        if gateway.switch(default=False):
            yield gateway.problem("runs a gateway, which leads into or out of the mesh. Remove it.")
    for key, field, _ in _in_use(release, release["values"]):
        if kind := _service_type(key, field):
            yield field.problem(f"makes a {kind} Service, which {_OUTSIDE}. {_FIX}")
        elif _is_ingress(key, field):
            yield field.problem(f"makes an Ingress, which {_OUTSIDE}. {_FIX}")
        elif key == "additionalSpec" and field and not _is_inward(field.yaml()):
            yield field.problem(f"may make a LoadBalancer or a NodePort of the Service. {_FIX}")
        elif (key == "externalIPs" and field) or _joins_tailnet(key, field):
            yield field.problem(f"makes a Service that {_OUTSIDE}. {_FIX}")


def _of_another(release: Resource) -> Findings:
    """Its rendered objects, if there are any, say more than its values."""
    if release.rendering.objects is not None:
        return
    for key, field, holder in _in_use(release, release["values"]):
        if _service_type(key, field) == "LoadBalancer" and not _admits_few(holder):
            yield field.problem(
                "makes an open LoadBalancer. Set loadBalancerSourceRanges, or make it internal."
            )
        elif _service_type(key, field) or _is_ingress(key, field):
            yield field.warning(f"makes what {_OUTSIDE}. Run `eks-platform charts` to have it judged.")


def _in_use(release: Resource, holder: Field) -> Iterator[tuple[str, Field, Field]]:
    """Each key with its field and its mapping, but for what is switched off."""
    for key, field in holder.items():
        if key in EXTRA_OBJECTS or (release.is_platform_chart and field.path in _NOT_WALKED):
            continue
        # We know which of our charts' blocks have a switch. In any other, `enabled` would be ignored.
        has_switch = field.path in _CONSUL_SWITCHES or not release.is_platform_chart
        if (
            field.is_mapping
            and has_switch
            and not field["enabled"].unknown
            and not field["enabled"].switch(True)
        ):
            continue
        yield key, field, holder
        for inner in field if field.is_mapping or field.is_list else ():
            yield from _in_use(release, inner) if inner.is_mapping else ()


def _service_type(key: str, field: Field) -> str:
    named = key == "type" or key.lower().endswith("servicetype")
    kind = field.text().strip() if named else ""
    return kind if kind in ("LoadBalancer", "NodePort") else ""


def _is_ingress(key: str, field: Field) -> bool:
    # Catalog sync only reads Ingresses.
    return key == "ingress" and "syncCatalog" not in field.path and field["enabled"].switch(default=False)


def _is_inward(spec: Field) -> bool:
    outward = spec["type"].text("ClusterIP") != "ClusterIP" or spec["externalIPs"]
    return spec.is_mapping and not outward and not any("{{" in key for key, _ in spec.items())


def _joins_tailnet(key: str, field: Field) -> bool:
    annotations = field.yaml() if key.lower().endswith("annotations") and not field.unknown else None
    return annotations is not None and annotations.key("tailscale.com/expose").flag()


def _admits_few(service: Field) -> bool:
    ranges = service["loadBalancerSourceRanges"]
    annotations = {
        key.rpartition("-")[2]: value.known_text() for key, value in service["annotations"].items()
    }
    internal = annotations.get("scheme") == "internal" or annotations.get("internal", "false") != "false"
    elsewhere = service["loadBalancerClass"].text() == "tailscale" or {"ranges", "groups"} & set(annotations)
    return bool(internal or elsewhere or (ranges and not too_wide(ranges.texts())))
