"""The rules on what makes a team's pods reachable: Services, Ingresses and NetworkPolicies."""

from collections.abc import Iterator

from ..base.kubernetes.cel import cel
from ..keda.scaler_settings import ISOLATED_COMPONENTS
from ..load_balancer.service import CLASS, PREFIX
from ..web.names import ALB
from .expressions import (
    NEW,
    OLD,
    Rule,
    allows,
    allows_any,
    allows_name,
    annotation,
    nothing_added,
    prefixed,
    strings,
    unchanged,
)
from .scope import Tenancy
from .tailnet import TAILSCALE
from .web import HAS_WEB, OWN_CLASS, had_host, has_own_class, rule_hosts, tls_hosts

_SERVICE, _INGRESS = ("services",), ("ingresses",)
_AUTO_MODE_CLASS = "eks.amazonaws.com/nlb"
_OLD_CLASS = "kubernetes.io/ingress.class"
_CONSUL = "consul.hashicorp.com/service-"


def service_rules(tenancy: Tenancy) -> Iterator[Rule]:
    # The Service of cert-manager's HTTP solver is a NodePort, and whoever asks for it sets nothing on it.
    solver = cel(f"system:serviceaccounts:{tenancy.cert_manager_namespace or 'kube-system'}")
    yield Rule(
        _SERVICE,
        (
            f"{NEW}.spec.type != 'NodePort'",
            allows("nodePorts"),
            unchanged(lambda service: strings(f"{service}.spec.type")),
            f"{solver} in request.userInfo.groups",
        ),
        "A NodePort opens a port on every node. Use the type ClusterIP.",
        "nodePorts",
    )
    yield Rule(
        _SERVICE,
        (f"size({_external_ips(NEW)}) == 0", nothing_added(_external_ips)),
        "externalIPs draws the cluster's traffic for those addresses. Remove it.",
    )
    yield from _load_balancer_rules(tenancy)
    yield Rule(
        _SERVICE,
        (
            f"size({_alb_annotations(NEW)}) == 0",
            allows_any("ingressClasses"),
            HAS_WEB,  # The web rules check these.
            nothing_added(_alb_annotations),
        ),
        f"{ALB}* annotations change a load balancer. Remove them.",
        "ingressClasses",
    )
    name = annotation(NEW, f"{_CONSUL}name")
    name_allowed = allows_name("consulServices", f"{name}.trim()")
    allowed = f"{allows_any('consulServices')} && ({name} == '' || {name_allowed})"
    yield Rule(
        _SERVICE,
        (f"size({_consul_annotations(NEW)}) == 0", allowed, nothing_added(_consul_annotations)),
        f"{_CONSUL}* annotations register it in Consul under any name. Remove them.",
        "consulServices",
    )


def _external_ips(service: str) -> str:
    return f"{service}.spec.?externalIPs.orValue([])"


def _alb_annotations(subject: str) -> str:
    return prefixed(subject, ALB)


def _consul_annotations(service: str) -> str:
    """Catalog sync ignores the annotations of a Service that opts out."""
    return f"({annotation(service, f'{_CONSUL}sync')} == 'false' ? [] : {prefixed(service, _CONSUL)})"


def _class(service: str) -> str:
    return f"{service}.spec.?loadBalancerClass.orValue('')"


def _aws_annotations(service: str) -> str:
    return prefixed(service, "service.beta.kubernetes.io/")


def _ranges(service: str) -> str:
    return f"{service}.spec.?loadBalancerSourceRanges.orValue([])"


def _not_widened() -> str:
    """Removing an annotation, or the last source range, can make a load balancer public."""
    same = unchanged(lambda obj: f"{strings(f'{obj}.spec.type', _class(obj))} + {_aws_annotations(obj)}")
    narrower = f"size({_ranges(NEW)}) > 0 && (size({_ranges(OLD)}) == 0 || {nothing_added(_ranges)})"
    return f"{same} && ({unchanged(_ranges)} || {narrower})"


def _load_balancer_rules(tenancy: Tenancy) -> Iterator[Rule]:
    is_lb = f"({NEW}.spec.type == 'LoadBalancer' && {_class(NEW)} != '{TAILSCALE}')"
    # The controller also builds one for a ClusterIP Service that has its annotations.
    annotated = f"size({prefixed(NEW, PREFIX)}) > 0"
    legacy = annotation(NEW, f"{PREFIX}internal")
    default = (
        f"{legacy} == '' ? {cel(tenancy.default_scheme)} : "
        f"{legacy} == 'true' ? 'internal' : 'internet-facing'"
    )
    scheme = annotation(NEW, f"{PREFIX}scheme", default)
    yield Rule(
        _SERVICE,
        (
            f"!{is_lb} && !({annotated})",
            f"!{is_lb} && {annotation(NEW, f'{PREFIX}type')} == '' && {nothing_added(_aws_annotations)}",
            allows("loadBalancers", scheme),
            _not_widened(),
        ),
        f"This asks for a load balancer, and its {PREFIX}scheme is not one that is allowed here. Use the "
        f"type ClusterIP, with no {PREFIX}* annotation.",
        "loadBalancers",
    )
    yield Rule(
        _SERVICE,
        (
            f"!{is_lb}",
            f"{_class(NEW)} in {cel([CLASS, _AUTO_MODE_CLASS])}",
            f"{_class(NEW)} == '' && {annotation(NEW, f'{PREFIX}type')} in ['external', 'nlb-ip']",
            _not_widened(),
        ),
        f"Only the load balancer controller may build it. Set loadBalancerClass: {CLASS}.",
        "loadBalancers",
    )


def _ingress_classes(ingress: str) -> str:
    name = f"{ingress}.spec.?ingressClassName.orValue('')"
    return f"{strings(name, annotation(ingress, _OLD_CLASS))}.filter(each, each != '')"


def ingress_rules() -> Iterator[Rule]:
    # No class is known to be safe: its name does not say which controller serves it.
    classes = _ingress_classes(NEW)
    # Even an empty class annotation takes an Ingress out of its class.
    same = unchanged(
        lambda obj: f"{_ingress_classes(obj)} + {prefixed(obj, _OLD_CLASS)} + {_alb_annotations(obj)}"
    )
    same_hosts = (
        f"{nothing_added(rule_hosts)} && {tls_hosts(NEW)}.all(hosts, hosts.all(host, {had_host('host')}))"
    )
    no_change = f"{same} && {same_hosts}"
    yield Rule(
        _INGRESS,
        (
            f"size({classes}) > 0 && {classes}.all(name, {allows('ingressClasses', 'name')})",
            # The web rules check this class, whose Ingress the controller skips if it has the annotation.
            f"{HAS_WEB} && {has_own_class(NEW)} && "
            f"!('{_OLD_CLASS}' in {NEW}.metadata.?annotations.orValue({{}}))",
            # The tailnet rules check this class.
            f"{NEW}.spec.?ingressClassName.orValue('') == '{TAILSCALE}' && "
            f"{classes}.all(name, name == '{TAILSCALE}')",
            no_change,
        ),
        "An Ingress publishes the namespace, and needs a class that is allowed here.",
        "ingressClasses",
        own_fix=f"{HAS_WEB} ? 'Set spec.ingressClassName: ' + {OWN_CLASS} + ', and no {_OLD_CLASS}. ' : ''",
    )
    for key in f"{ALB}scheme", f"{ALB}frontend-nlb-scheme":
        scheme = annotation(NEW, key, "'internal'")
        yield Rule(
            _INGRESS,
            (f"{scheme} == 'internal'", allows("loadBalancers", scheme), no_change),
            f"{key} puts it on the internet. Remove it.",
            "loadBalancers",
        )
    yield Rule(
        _INGRESS,
        (f"size({prefixed(NEW, f'{ALB}group.name')}) == 0", no_change),
        f"{ALB}group.name lets it override the rules of other Ingresses. Remove it.",
    )


def network_policy_rules() -> Iterator[Rule]:
    component = f"{OLD}.spec.?podSelector.?matchLabels[?'app.kubernetes.io/component'].orValue('')"
    managed = f"({OLD}.metadata.name.startsWith('eks-platform') || {component} in {cel(ISOLATED_COMPONENTS)})"
    # The garbage collector deletes a policy whose owner is gone.
    owners = unchanged(lambda policy: f"{policy}.metadata.?ownerReferences.orValue([]).map(owner, owner.uid)")
    yield Rule(
        ("networkpolicies",),
        (
            allows("networkPolicies"),
            f"request.operation == 'UPDATE' && !{managed} && {NEW}.spec == {OLD}.spec && {owners}",
            # Under a team's default deny, deleting a policy on ingress only closes ports.
            f"request.operation == 'DELETE' && !{managed} && request.namespace in variables.teams && "
            f"{OLD}.spec.policyTypes == ['Ingress']",
        ),
        "Only admins write NetworkPolicies. A team of the namespaces section gets one, with its ingressFrom.",
        "networkPolicies",
        on_delete=True,
    )
