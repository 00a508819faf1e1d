"""The rules on what makes a team's pods reachable: Services, Ingresses and NetworkPolicies."""

from collections.abc import Iterator

from ..base.kubernetes.cel import cel
from ..keda.scaler_settings import ISOLATED_PARTS
from ..load_balancer.service import CLASS, PREFIX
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
    texts,
    unchanged,
)
from .scope import Tenancy
from .tailnet import TAILSCALE

_SERVICE, _INGRESS = ("services",), ("ingresses",)
_AUTO_MODE_CLASS = "eks.amazonaws.com/nlb"
_ALB, _CONSUL = "alb.ingress.kubernetes.io/", "consul.hashicorp.com/service-"


def service_rules(tenancy: Tenancy) -> Iterator[Rule]:
    # The Service of cert-manager's HTTP solver is a NodePort, and whoever asks for it sets nothing on it.
    solver = cel(f"system:serviceaccounts:{tenancy.cert_manager_namespace or 'kube-system'}")
    yield Rule(
        _SERVICE,
        (
            f"{NEW}.spec.type != 'NodePort'",
            allows("nodePorts"),
            unchanged(lambda each: texts(f"{each}.spec.type")),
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
        (f"size({_alb(NEW)}) == 0", allows_any("ingressClasses"), nothing_added(_alb)),
        f"{_ALB}* annotations change a load balancer. Remove them.",
        "ingressClasses",
    )
    name = annotation(NEW, f"{_CONSUL}name")
    is_its_own = f"({name} == '' || {allows_name('consulServices', f'{name}.trim()')})"
    yield Rule(
        _SERVICE,
        (
            f"size({_consul(NEW)}) == 0",
            f"{allows_any('consulServices')} && {is_its_own}",
            nothing_added(_consul),
        ),
        f"{_CONSUL}* annotations register it in Consul under any name. Remove them.",
        "consulServices",
    )


def _external_ips(service: str) -> str:
    return f"{service}.spec.?externalIPs.orValue([])"


def _alb(subject: str) -> str:
    return prefixed(subject, _ALB)


def _consul(service: str) -> str:
    """Catalog sync reads none of them on a Service that opts out."""
    return f"({annotation(service, f'{_CONSUL}sync')} == 'false' ? [] : {prefixed(service, _CONSUL)})"


def _class(service: str) -> str:
    return f"{service}.spec.?loadBalancerClass.orValue('')"


def _aws(service: str) -> str:
    return prefixed(service, "service.beta.kubernetes.io/")


def _ranges(service: str) -> str:
    return f"{service}.spec.?loadBalancerSourceRanges.orValue([])"


def _reaches_no_further() -> str:
    """Of a load balancer that exists. Removing an annotation, or the last range, can make one public."""
    same = unchanged(lambda each: f"{texts(f'{each}.spec.type', _class(each))} + {_aws(each)}")
    narrower = f"size({_ranges(NEW)}) > 0 && (size({_ranges(OLD)}) == 0 || {nothing_added(_ranges)})"
    return f"{same} && ({unchanged(_ranges)} || {narrower})"


def _load_balancer_rules(tenancy: Tenancy) -> Iterator[Rule]:
    by_type = f"({NEW}.spec.type == 'LoadBalancer' && {_class(NEW)} != '{TAILSCALE}')"
    # The controller also builds one for a ClusterIP Service that has its annotations.
    annotated = f"size({prefixed(NEW, PREFIX)}) > 0"
    older_way = annotation(NEW, f"{PREFIX}internal")
    unstated = (
        f"{older_way} == '' ? {cel(tenancy.default_scheme)} : "
        f"{older_way} == 'true' ? 'internal' : 'internet-facing'"
    )
    scheme = annotation(NEW, f"{PREFIX}scheme", unstated)
    yield Rule(
        _SERVICE,
        (
            f"!{by_type} && !({annotated})",
            f"!{by_type} && {annotation(NEW, f'{PREFIX}type')} == '' && {nothing_added(_aws)}",
            allows("loadBalancers", scheme),
            _reaches_no_further(),
        ),
        f"This asks for a load balancer, and its {PREFIX}scheme is not one that is allowed here. Use the "
        f"type ClusterIP, with no {PREFIX}* annotation.",
        "loadBalancers",
    )
    yield Rule(
        _SERVICE,
        (
            f"!{by_type}",
            f"{_class(NEW)} in {cel([CLASS, _AUTO_MODE_CLASS])}",
            f"{_class(NEW)} == '' && {annotation(NEW, f'{PREFIX}type')} in ['external', 'nlb-ip']",
            _reaches_no_further(),
        ),
        f"Only the load balancer controller may build it. Set loadBalancerClass: {CLASS}.",
        "loadBalancers",
    )


def _ingress_classes(ingress: str) -> str:
    stated = f"{ingress}.spec.?ingressClassName.orValue('')"
    return f"{texts(stated, annotation(ingress, 'kubernetes.io/ingress.class'))}.filter(each, each != '')"


def _hosts(ingress: str) -> str:
    """The empty one stands for any host."""
    of_rules = f"{ingress}.spec.?rules.orValue([]).map(rule, rule.?host.orValue(''))"
    return f"{of_rules} + (has({ingress}.spec.defaultBackend) ? [''] : [])"


def _certified(ingress: str) -> str:
    return f"{ingress}.spec.?tls.orValue([]).map(each, each.?hosts.orValue([]))"


def ingress_rules() -> Iterator[Rule]:
    # No class is known to be safe: its name does not say which controller serves it.
    classes = _ingress_classes(NEW)
    same = unchanged(lambda each: f"{_ingress_classes(each)} + {_alb(each)}")
    known = f"host in {_hosts(OLD)} || {_certified(OLD)}.exists(was, host in was)"
    as_it_was = f"{same} && {nothing_added(_hosts)} && {_certified(NEW)}.all(hosts, hosts.all(host, {known}))"
    yield Rule(
        _INGRESS,
        (
            f"size({classes}) > 0 && {classes}.all(name, {allows('ingressClasses', 'name')})",
            # The rules on the tailnet judge this one.
            f"{NEW}.spec.?ingressClassName.orValue('') == '{TAILSCALE}' && "
            f"{classes}.all(name, name == '{TAILSCALE}')",
            as_it_was,
        ),
        "An Ingress publishes the namespace, and needs a class that is allowed here.",
        "ingressClasses",
    )
    for key in f"{_ALB}scheme", f"{_ALB}frontend-nlb-scheme":
        scheme = annotation(NEW, key, "'internal'")
        yield Rule(
            _INGRESS,
            (f"{scheme} == 'internal'", allows("loadBalancers", scheme), as_it_was),
            f"{key} puts it on the internet. Remove it.",
            "loadBalancers",
        )
    yield Rule(
        _INGRESS,
        (f"size({prefixed(NEW, f'{_ALB}group.name')}) == 0", as_it_was),
        f"{_ALB}group.name lets it override the rules of other Ingresses. Remove it.",
    )


def network_policy_rules() -> Iterator[Rule]:
    component = f"{OLD}.spec.?podSelector.?matchLabels[?'app.kubernetes.io/component'].orValue('')"
    ours = f"({OLD}.metadata.name.startsWith('eks-platform') || {component} in {cel(ISOLATED_PARTS)})"
    # The garbage collector deletes a policy whose owner is gone.
    owners = unchanged(lambda each: f"{each}.metadata.?ownerReferences.orValue([]).map(owner, owner.uid)")
    yield Rule(
        ("networkpolicies",),
        (
            allows("networkPolicies"),
            f"request.operation == 'UPDATE' && !{ours} && {NEW}.spec == {OLD}.spec && {owners}",
            # Under a team's default deny, deleting a policy on ingress only closes ports.
            f"request.operation == 'DELETE' && !{ours} && request.namespace in variables.teams && "
            f"{OLD}.spec.policyTypes == ['Ingress']",
        ),
        "Only admins write NetworkPolicies. A team of the namespaces section gets one, with its ingressFrom.",
        "networkPolicies",
    )
