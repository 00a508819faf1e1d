"""The rules on the Ingresses of a team's own load balancer."""

from collections.abc import Collection, Iterator, Mapping

from ..base.kubernetes.cel import cel, long_list, variables
from ..web.names import ALB, PREFIX
from .expressions import NEW, OLD, Rule, allows_any, annotation, nothing_added, prefixed

_INGRESS = ("ingresses",)
_COUNT, _PROTOCOL = "[2-9]|10", "HTTPS?"
_STATUS = "([2-4][0-9]{2}|[0-9]{1,2})"  # Of HTTP, or of gRPC.
_ATTRIBUTE = (
    "deregistration_delay.timeout_seconds=([0-9]{1,3}|[12][0-9]{3}|3[0-5][0-9]{2}|3600)|"
    "(slow_start|stickiness.lb_cookie).duration_seconds=[0-9]+|"
    "stickiness.enabled=(true|false)|stickiness.type=lb_cookie|"
    "load_balancing.algorithm.type=(round_robin|least_outstanding_requests)"
).replace(".", "[.]")
# These only say how the load balancer calls the team's own pods. Each has the pattern of its value, and that
# in words, since one value that the controller cannot apply stops every change of the load balancer.
SAFE_ANNOTATIONS = {
    "backend-protocol": (_PROTOCOL, "HTTP or HTTPS"),
    "backend-protocol-version": ("HTTP1|HTTP2|GRPC", "HTTP1, HTTP2 or GRPC"),
    "group.order": ("-?([0-9]{1,3}|1000)", "-1000 to 1000"),
    "healthcheck-interval-seconds": ("[5-9]|[1-9][0-9]|[12][0-9]{2}|300", "5 to 300"),
    "healthcheck-path": ("/[!-~]*", "from /"),
    "healthcheck-port": (
        "traffic-port|[1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}",
        "a number, or traffic-port",
    ),
    "healthcheck-protocol": (_PROTOCOL, "HTTP or HTTPS"),
    "healthcheck-timeout-seconds": ("[2-9]|[1-9][0-9]|1[01][0-9]|120", "2 to 120"),
    "healthy-threshold-count": (_COUNT, "2 to 10"),
    "success-codes": (f"{_STATUS}(-{_STATUS}|(,{_STATUS})*)", "like 200,204 or 200-399"),
    "target-group-attributes": (
        rf"({_ATTRIBUTE})(\s*,\s*({_ATTRIBUTE}))*\s*",
        "the deregistration delay, slow start, the algorithm, or stickiness by lb_cookie",
    ),
    "target-type": ("ip", "ip"),
    "unhealthy-threshold-count": (_COUNT, "2 to 10"),
}
_SAFE_IN_WORDS = ", ".join(f"{name} ({words})" for name, (_, words) in SAFE_ANNOTATIONS.items())
HAS_WEB = "size(variables.ownHosts) > 0"
OWN_CLASS = f"({cel(PREFIX)} + request.namespace)"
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
    return f"{ingress}.spec.?ingressClassName.orValue('') == {OWN_CLASS}"


def _unsafe_annotations(subject: str) -> str:
    pairs = (f"{name.replace('.', '[.]')}=({pattern})" for name, (pattern, _) in SAFE_ANNOTATIONS.items())
    safe = cel(f"^({'|'.join(pairs)})$")
    return f"{prefixed(subject, ALB)}.filter(each, !each.substring({len(ALB)}).matches({safe}))"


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
        "Give every rule one of those, and remove any defaultBackend. An admin can add to web.hosts.",
        own_fix="'The hosts of this team are ' + variables.ownHosts.join(', ') + '. '",
    )
    is_usable = (
        "has(path.backend.service) && size(path.?path.orValue('')) <= 126 && "
        "(path.pathType == 'ImplementationSpecific' || !path.path.matches('[*?]'))"
    )
    yield Rule(
        _INGRESS,
        (
            other_class,
            f"{NEW}.spec.?rules.orValue([]).all(rule, rule.?http.?paths.orValue([]).all(path, {is_usable}))",
            f"oldObject != null && {NEW}.spec == {OLD}.spec",
        ),
        "Give each a Service as its backend and up to 126 characters, and use * or ? only with pathType: "
        "ImplementationSpecific.",
        own_fix="'The controller cannot apply one of these paths. '",
    )
    yield from _annotation_rules(_INGRESS, other_class, had_class)
    # The controller reads them from a backend's Service too.
    yield from _annotation_rules(("services",), f"!({HAS_WEB}) || {allows_any('ingressClasses')}", "true")


def _annotation_rules(resources: tuple[str], exempt: str, was_checked: str) -> Iterator[Rule]:
    unsafe = _unsafe_annotations(NEW)
    keys = f"{unsafe}.map(each, each.substring(0, each.indexOf('=')))"
    yield Rule(
        resources,
        (exempt, f"size({unsafe}) == 0", f"{was_checked} && {nothing_added(_unsafe_annotations)}"),
        f"The stack file sets up this load balancer. Of {ALB}* only these annotations can be used, with "
        f"these values: {_SAFE_IN_WORDS}.",
        own_fix=f"'Remove or correct ' + {keys}.join(', ') + '. '",
    )
    # The defaults are the controller's.
    timeout, interval = (
        f"int({annotation(NEW, f'{ALB}healthcheck-{name}-seconds', default)})"
        for name, default in (("timeout", "'5'"), ("interval", "'15'"))
    )
    yield Rule(
        resources,
        (exempt, f"size({unsafe}) > 0", f"{timeout} < {interval}"),
        "Set both here: by default they are 5 and 15.",
        own_fix="'healthcheck-timeout-seconds must be below healthcheck-interval-seconds. '",
    )
