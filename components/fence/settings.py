"""`allow`, on a team or on a grant."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field
from pydantic.alias_generators import to_camel

from ..base.settings.fields import LABEL_OR_PREFIX, DottedName, Text, matching
from ..base.settings.impact import (
    INHERITED,
    Security,
)
from ..base.settings.model import Settings
from ..keda.trigger_settings import TriggerType
from ..tailscale.devices import DeviceName
from ..tailscale.exposure import Tag

NamePattern = Annotated[
    Text,
    matching(
        LABEL_OR_PREFIX,
        "is not a name. Use lower-case letters, digits and hyphens, or a prefix like shop-*.",
    ),
]
SecretStore = Literal["hashiCorpVault", "awsSecretManager", "azureKeyVault", "gcpSecretManager", "oauth2"]


_MOVES_THE_FENCE = Security(
    "changes what the admission policies allow in the namespace, and does not affect existing objects"
)


class TailnetAllow(Settings):
    """The devices that the Tailscale operator may make for the team's Services and Ingresses."""

    hostnames: Annotated[tuple[NamePattern, ...], Field(min_length=1), INHERITED]
    """The tailnet host names that the team may use, as names or as prefixes like `shop-*`. A Service that
    sets no host name is called NAMESPACE-NAME."""
    tags: Annotated[tuple[Tag, ...], INHERITED] = ()
    """The Tailscale tags that the team may use. Each device must set at least one of them. If omitted,
    devices may not set tags, and get `tailscale.proxyTags`."""
    egress: Annotated[bool, INHERITED] = False
    """Allows egress Services, which connect from the cluster to the tailnet."""
    proxy_groups: Annotated[tuple[DeviceName, ...], INHERITED] = ()
    """The ProxyGroups that the team's Services and Ingresses may use. If omitted, none."""


class Allow(Settings):
    """Exceptions to the admission policies that restrict teams, for everyone who writes in the namespace."""

    load_balancers: Annotated[tuple[Literal["internal", "internet-facing"], ...], _MOVES_THE_FENCE] = ()
    """Allows LoadBalancer Services (Network Load Balancers) with these schemes. If any is listed, the stack
    installs the AWS Load Balancer Controller."""
    node_ports: Annotated[bool, _MOVES_THE_FENCE] = False
    """Allows Services of type NodePort."""
    ingress_classes: Annotated[tuple[DottedName, ...], _MOVES_THE_FENCE] = ()
    """Allows Ingresses of these classes, for any host."""
    tailnet: Annotated[TailnetAllow | None, _MOVES_THE_FENCE] = None
    """Allows Services and Ingresses that the Tailscale operator puts on the tailnet. If omitted, they are
    refused."""
    consul_services: Annotated[tuple[NamePattern, ...], _MOVES_THE_FENCE] = ()
    """Allows Consul's catalog sync annotations on Services, for these Consul service names or prefixes."""
    triggers: Annotated[tuple[TriggerType, ...], _MOVES_THE_FENCE] = ()
    """Allows KEDA triggers of these types. A trigger may name any address, which KEDA's operator then
    calls."""
    secret_stores: Annotated[tuple[SecretStore, ...], _MOVES_THE_FENCE] = ()
    """Allows TriggerAuthentications that use these secret stores, at any address."""
    network_policies: Annotated[bool, _MOVES_THE_FENCE] = False
    """Allows creating, editing and deleting NetworkPolicies, including those that the stack manages."""
    system_priority: Annotated[bool, _MOVES_THE_FENCE] = False
    """Allows pods to use Kubernetes' system PriorityClasses or the platform's. Such pods can preempt any
    other pod."""


def openings(allow: Settings, prefix: str = "") -> Iterator[str]:
    """Yields `KEY VALUE` for each value that `allow` sets."""
    for name in type(allow).model_fields:
        key, value = prefix + to_camel(name), getattr(allow, name)
        if isinstance(value, Settings):
            yield from openings(value, f"{key}.")
        elif value is True:
            yield f"{key} true"
        else:
            yield from (f"{key} {item}" for item in value or ())
