"""The rules on the Ingresses of a team's own load balancer."""

from collections.abc import Collection, Iterator, Mapping

from ..base.kubernetes.cel import cel, long_list, variables
from ..web.names import ALB, PREFIX
from .expressions import NEW, OLD, Rule, prefixed

_INGRESS = ("ingresses",)
# These only say how the load balancer calls the team's own pods, and which of them.
SAFE_ANNOTATIONS = (
    "backend-protocol",
    "backend-protocol-version",
    "group.order",
    "healthcheck-interval-seconds",
    "healthcheck-path",
    "healthcheck-port",
    "healthcheck-protocol",
    "healthcheck-timeout-seconds",
    "healthy-threshold-count",
    "success-codes",
    "target-group-attributes",
    "unhealthy-threshold-count",
    "use-regex-path-match",
)
HAS_WEB = "size(variables.ownHosts) > 0"
_OWN_CLASS = f"({cel(PREFIX)} + request.namespace)"
# A load balancer controller of the user's own may run in any namespace.
IS_CONTROLLER = (
    "authorizer.group('elbv2.k8s.aws').resource('targetgroupbindings').subresource('status')"
    ".check('patch').allowed()"
)


def web_variables(hosts: Mapping[str, Collection[str]]) -> list[dict[str, str]]:
    """Defines `ownHosts`, those of the request's namespace."""
    start = "request.namespace + ' '"
    return [
        *long_list("hosts", (f"{namespace} {host}" for namespace in hosts for host in hosts[namespace])),
        *variables(
            ownHosts=f"variables.hosts.filter(row, row.startsWith({start}))"
            f".map(row, row.substring(size({start})))"
        ),
    ]


def has_own_class(ingress: str) -> str:
    return f"{ingress}.spec.?ingressClassName.orValue('') == {_OWN_CLASS}"


def unsafe_annotations(subject: str) -> str:
    safe = f"each.substring({len(ALB)}, each.indexOf('=')) in {cel(SAFE_ANNOTATIONS)}"
    return f"{prefixed(subject, ALB)}.filter(each, !({safe}) && each != '{ALB}target-type=ip')"


def rule_hosts(ingress: str) -> str:
    """An empty host stands for any host."""
    hosts = f"{ingress}.spec.?rules.orValue([]).map(rule, rule.?host.orValue(''))"
    return f"({hosts} + (has({ingress}.spec.defaultBackend) ? [''] : []))"


def tls_hosts(ingress: str) -> str:
    """Returns a list of lists."""
    return f"{ingress}.spec.?tls.orValue([]).map(each, each.?hosts.orValue([]))"


def had_host(host: str) -> str:
    return f"({host} in {rule_hosts(OLD)} || {tls_hosts(OLD)}.exists(was, {host} in was))"


def web_rules() -> Iterator[Rule]:
    subject = f"(object == null ? {OLD} : {NEW})"
    yield Rule(
        _INGRESS,
        (
            f"!({HAS_WEB})",
            f"!{subject}.metadata.name.startsWith({cel(PREFIX)})",
            IS_CONTROLLER,
        ),
        f"An Ingress whose name starts with {PREFIX} is the platform's, and keeps the team's load balancer "
        "there. Make one of your own, with another name.",
        on_delete=True,
    )
    other_class = f"!({HAS_WEB} && {has_own_class(NEW)})"
    # What an Ingress had under another class has not been checked for this one.
    had_class = f"oldObject != null && {has_own_class(OLD)}"
    wildcard = "(host.contains('.') ? '*' + host.substring(host.indexOf('.')) : host)"
    is_own = (
        f"host in variables.ownHosts || {wildcard} in variables.ownHosts || {had_class} && {had_host('host')}"
    )
    yield Rule(
        _INGRESS,
        (other_class, f"({tls_hosts(NEW)} + [{rule_hosts(NEW)}]).all(hosts, hosts.all(host, {is_own}))"),
        "Each host must be in the team's web.hosts in the stack file, which `kubectl get ingress` shows on "
        "the platform's Ingress. Give every rule such a host, and remove any defaultBackend.",
    )
    kept = f"{had_class} && sets.contains({unsafe_annotations(OLD)}, {unsafe_annotations(NEW)})"
    yield Rule(
        _INGRESS,
        (other_class, f"size({unsafe_annotations(NEW)}) == 0", kept),
        f"The stack file sets up this load balancer. Remove all {ALB}* annotations but these: "
        f"{', '.join(SAFE_ANNOTATIONS)}.",
    )
