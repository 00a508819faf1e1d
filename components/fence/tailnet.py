"""The rules on what the Tailscale operator makes for a Service or an Ingress."""

from collections.abc import Iterator

from ..base.kubernetes.cel import cel
from .expressions import (
    NEW,
    Rule,
    allows,
    allows_any,
    allows_name,
    annotation,
    nothing_added,
    prefixed,
    strings,
)

TAILSCALE = "tailscale"
"""The operator's load balancer class and Ingress class."""
_PREFIX = "tailscale.com/"
_EGRESS = ("tailnet-ip", "tailnet-fqdn", "ts-tailnet-target-ip")
_KNOWN = ("expose", "hostname", "tags", "proxy-group", "http-endpoint", "http-redirect", *_EGRESS)
_IS_SERVICE = "request.resource.resource == 'services'"


def _requests(subject: str) -> str:
    """Lists the annotations, labels and classes that the operator acts on."""
    classes = strings(
        *(f"{subject}.spec.?{key}.orValue('')" for key in ("loadBalancerClass", "ingressClassName"))
    )
    return (
        f"({prefixed(subject, _PREFIX)}.filter(each, each != '{_PREFIX}expose=false') + "
        f"{prefixed(subject, _PREFIX, 'labels')} + {classes}.filter(each, each == '{TAILSCALE}'))"
    )


def _hostname(subject: str) -> str:
    """Mirrors how the operator names a device."""
    default = f"request.namespace + '-' + {subject}.metadata.name"
    tls_host = f"{subject}.spec.?tls[?0].?hosts[?0].orValue({default} + '-ingress').split('.')[0]"
    return f"({_IS_SERVICE} ? {annotation(subject, f'{_PREFIX}hostname', default)} : {tls_host})"


def _forwarded_to(subject: str) -> str:
    exposed = f"{annotation(subject, f'{_PREFIX}expose')} == 'true'"
    return f"({exposed} ? {subject}.spec.?externalName.orValue('') : '')"


def _device(subject: str) -> str:
    """Includes the name and tags even if they are unset, since removing either annotation changes them."""
    tags = annotation(subject, f"{_PREFIX}tags")
    identity = strings(f"'name ' + {_hostname(subject)}", f"'tags ' + {tags}")
    return f"{_requests(subject)} + {identity} + {strings(_forwarded_to(subject))}.filter(each, each != '')"


def tailnet_variables() -> dict[str, str]:
    return {"noNewDevice": f"size({_requests(NEW)}) == 0 || {nothing_added(_device)}"}


def tailnet_rules() -> Iterator[Rule]:
    def rule(admitted_if: str, message: str, key: str | None = None) -> Rule:
        return Rule(("services", "ingresses"), ("variables.noNewDevice", admitted_if), message, key)

    yield rule(
        allows_name("tailnet.hostnames", _hostname(NEW)),
        "This asks for a device on the tailnet, under a name that is not allowed here.",
        "tailnet.hostnames",
    )
    tags = annotation(NEW, f"{_PREFIX}tags")
    # A device without tags gets the default ones, which the platform's devices have.
    yield rule(
        f"{tags} == '' ? !{allows_any('tailnet.tags')} : "
        f"{tags}.split(',').all(tag, {allows('tailnet.tags', 'tag.trim()')})",
        f"{_PREFIX}tags must list tags that are allowed here, and no others.",
        "tailnet.tags",
    )
    yield rule(
        " && ".join(f"{annotation(NEW, _PREFIX + key)} == ''" for key in _EGRESS)
        + f" || {allows('tailnet.egress')}",
        "This leads from the cluster into the tailnet.",
        "tailnet.egress",
    )
    group = annotation(NEW, f"{_PREFIX}proxy-group")
    yield rule(
        f"{group} == '' || {allows('tailnet.proxyGroups', group)}",
        "That ProxyGroup is not allowed here.",
        "tailnet.proxyGroups",
    )
    yield rule(
        f"{_forwarded_to(NEW)} == ''",
        "An ExternalName on the tailnet reaches any address as the namespace tailscale, which others admit. "
        "Expose a ClusterIP Service.",
    )
    known = cel([_PREFIX + key for key in _KNOWN])
    yield rule(
        f"size({prefixed(NEW, _PREFIX, 'labels')}) == 0 && "
        f"{prefixed(NEW, _PREFIX)}.all(each, each.split('=')[0] in {known})",
        f"Of {_PREFIX}*, allow.tailnet covers only the annotations {', '.join(_KNOWN)}. Remove any "
        "other, such as funnel or proxy-class.",
    )
