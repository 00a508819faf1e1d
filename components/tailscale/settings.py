"""The `tailscale` section."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field

from eks_platform_core.keys import Key, walk

from ..base.helm.values import (
    forbid_env_vars,
    forbid_selector_labels,
    forbid_yaml_injection,
    require_enabled,
    require_value,
)
from ..base.problems import NOT_SHOWN, Problem
from ..base.settings.fields import DNS_LABEL, HelmValues, HttpsUrl, Text, matching, overlap
from ..base.settings.impact import (
    HARMLESS,
    INHERITED,
    UPGRADES_RELEASE,
    Disruption,
    Restart,
    Security,
)
from ..base.settings.model import Settings, rule
from ..base.system.section import Needs, SecretKey, SectionContext, SystemSettings
from ..versions import TAILSCALE_CHART
from .devices import TAILNET_RANGE, ApiProxyMode, Connector, DeviceName, ProxyGroup, Recorder
from .exposure import LEAVES_TAILNET, RENAMES_DEVICE, RETAGS_DEVICE, Tag, TailnetHostname

NAMESPACE = "tailscale"
CLIENT_ID = "tailscaleOauthClientId"
CLIENT_SECRET = "tailscaleOauthClientSecret"

_CHART_ACCOUNTS = ("operator", "proxies", "kube-apiserver-auth-proxy")
_WIRED_VARIABLES = (
    r"CLIENT_(ID|ID_FILE|SECRET_FILE)|OPERATOR_(INITIAL_TAGS|NAMESPACE|SECRET|SERVICE_ACCOUNT_NAME)"
    r"|PROXY_(DEFAULT_CLASS|TAGS)|APISERVER_PROXY"
)
_MOVE_LOGIN_SERVER = "Remove it, and write loginServer directly under the tailscale section."
_IGNORED = "is ignored by the chart, so the OAuth secret could go to Tailscale's hosted service."
_USE_SECRETS = f"Remove it, and set the secrets {CLIENT_ID} and {CLIENT_SECRET}, or federation."


def _login_server(text: str) -> str:
    # The control protocol keeps only the host and port, so a path would split it from the API.
    url = re.fullmatch(
        rf"https://(?P<host>{DNS_LABEL}(\.{DNS_LABEL})*)\.?(:(?P<port>[0-9]{{1,5}}))?/*", text.lower()
    )
    if not url or not 0 < (port := int(url["port"] or 443)) < 65536:
        raise ValueError(
            "must be a host and at most a port, with no path. Write it like https://login.example.com."
        )
    return f"https://{url['host']}" + ("" if port == 443 else f":{port}")


def _refuse_operator_config(_: object) -> None:
    raise ValueError(
        "is a chart value, not a setting. Write loginServer directly under the tailscale section, "
        "and anything else under values.operatorConfig."
    )


def _bool_as_mode(value: object) -> object:
    """The chart calls these modes true and false."""
    return {"true": "auth", "false": None, "off": None}.get(str(value).lower(), value)


Token = Annotated[
    Text, matching(r"[\w.:/@+=~-]+", "is not valid. Copy it from the login server, with no spaces or quotes.")
]
Tags = Annotated[tuple[Tag, ...], Field(min_length=1)]


_RESTARTS_OPERATOR = Restart("restarts the operator")
_SIGNS_IN_AGAIN = Restart("restarts the operator with different credentials")


class Federation(Settings):
    """The operator signs in with its ServiceAccount's token, so there is no secret to store."""

    client_id: Annotated[Token, INHERITED]
    """The client ID of the federated identity on the login server."""
    audience: Annotated[Token, INHERITED]
    """The audience that the federated identity expects in the operator's ServiceAccount token."""


class TailscaleSettings(SystemSettings):
    """The Tailscale operator and the devices that it runs."""

    login_server: Annotated[
        Annotated[HttpsUrl, AfterValidator(_login_server)] | None,
        Disruption("disconnects every device from its current tailnet"),
        Security("trusts the new login server to authenticate devices and users", "set"),
        Security("trusts Tailscale's hosted login server to authenticate devices and users", "unset"),
    ] = None
    """The URL of the control server for the operator and all its devices. Setting it also turns off log
    uploads. If omitted, Tailscale's hosted service."""
    headscale: Annotated[bool, Disruption("removes the IngressClass tailscale", "turned on")] = False
    """Whether the login server is Headscale (0.30 or later). If true, settings that Headscale does not
    support are refused."""
    federation: Annotated[Federation | None, _SIGNS_IN_AGAIN] = None
    """Workload identity federation, in which the operator signs in with its ServiceAccount token. If omitted,
    the OAuth client's ID and secret are required as stack secrets."""
    hostname: Annotated[TailnetHostname, RENAMES_DEVICE, _RESTARTS_OPERATOR] = "tailscale-operator"
    """The operator's name on the tailnet, which is also the address of `apiServerProxy`."""
    operator_tags: Annotated[Tags, RETAGS_DEVICE, _RESTARTS_OPERATOR] = ("tag:k8s-operator",)
    """The operator's Tailscale tags. Its OAuth client must have these tags."""
    proxy_tags: Annotated[Tags, RETAGS_DEVICE, _RESTARTS_OPERATOR] = ("tag:k8s",)
    """The default Tailscale tags for devices that set no tags of their own."""
    api_server_proxy: Annotated[
        ApiProxyMode | None,
        BeforeValidator(_bool_as_mode),
        Security(
            "lets the operator impersonate tailnet users in requests to the Kubernetes API",
            "added",
            value="auth",
        ),
        Security("forwards requests from the tailnet to the Kubernetes API", "added", value="noauth"),
        Disruption("removes the Kubernetes API from the tailnet", "unset"),
        _RESTARTS_OPERATOR,
    ] = None
    """Exposes the Kubernetes API on the tailnet through the operator. `auth` impersonates the caller's
    tailnet identity, and `noauth` only forwards requests. If omitted, the proxy is off."""
    connectors: Annotated[dict[DeviceName, Connector], LEAVES_TAILNET] = Field(default_factory=dict)
    """Connectors (subnet routers and exit nodes), by name."""
    proxy_groups: Annotated[dict[DeviceName, ProxyGroup], LEAVES_TAILNET] = Field(default_factory=dict)
    """ProxyGroups (pools of proxies that many Services share), by name."""
    recorders: Annotated[dict[DeviceName, Recorder], LEAVES_TAILNET] = Field(default_factory=dict)
    """Recorders, which store recordings of SSH and kubectl sessions, by name."""
    values: Annotated[HelmValues, UPGRADES_RELEASE] = Field(default_factory=dict)
    """Helm values, merged over the platform's. The entries of `operatorConfig.extraEnv` are merged by
    name."""
    operator_config: Annotated[None, BeforeValidator(_refuse_operator_config), HARMLESS] = Field(
        None, exclude=True
    )
    """Always refused: the place where `loginServer` once was, and is now ignored."""

    chart_name: ClassVar[str] = TAILSCALE_CHART.name
    home_namespace = NAMESPACE
    secret_keys = tuple(
        SecretKey(name, _SIGNS_IN_AGAIN, not_with="federation") for name in (CLIENT_ID, CLIENT_SECRET)
    )

    def _needs(self) -> Needs:
        return Needs(pod_identity=bool(self.recorders))

    def conflicts(self, context: SectionContext) -> Iterator[Problem]:
        ranges = [("the VPC's range", cidr) for cidr in context.vpc_cidrs]
        for label, cidr in [*ranges, ("the cluster's Service range", context.service_cidr)]:
            if overlap(cidr, TAILNET_RANGE):
                fix = "Use a range outside it, such as one in 10.0.0.0/8 or 172.16.0.0/12."
                reason = f"overlaps the tailnet's {TAILNET_RANGE}, and proxies drop such traffic."
                yield Problem("", NOT_SHOWN, f"{label} {cidr} {reason} {fix}")

    @property
    def hostnames(self) -> list[str]:
        """The host names of the platform's devices, without replica numbers."""
        connectors = (device.hostname or f"{name}-connector" for name, device in self.connectors.items())
        groups = (group.hostname or name for name, group in self.proxy_groups.items())
        return [self.hostname, *connectors, *groups]

    def tags_of(self, device: Connector | ProxyGroup | Recorder) -> list[str]:
        return list(dict.fromkeys(device.tags or self.proxy_tags))

    @rule
    def _headscale_has_an_address(self) -> Iterator[Problem]:
        if self.headscale and not self.login_server:
            message = "is required with headscale, or the OAuth secret goes to Tailscale's hosted service."
            yield Problem("loginServer", NOT_SHOWN, f"{message} Add it.")

    @rule
    def _headscale_can_do_it(self) -> Iterator[Problem]:
        if not self.headscale:
            return
        if self.federation:
            yield _not_on_headscale(("federation",), "token exchange", _USE_SECRETS)
        if self.api_server_proxy:
            fix = "Remove it, and reach the private endpoint through a connector."
            yield _not_on_headscale(("apiServerProxy",), "HTTPS certificates", fix)
        for name, group in self.proxy_groups.items():
            if group.type != "egress":
                fix = "Remove it, and expose each Service by itself or add a connector."
                yield _not_on_headscale(("proxyGroups", name), "Tailscale Services", fix)
        for name in self.recorders:
            yield _not_on_headscale(("recorders", name), "session recording", "Remove it.")

    @rule
    def _names_are_free(self) -> Iterator[Problem]:
        # The operator gives a ProxyGroup's or Recorder's name to its StatefulSet, ServiceAccount and Role.
        taken = dict.fromkeys(_CHART_ACCOUNTS, "the chart")
        for key, names in (("proxyGroups", self.proxy_groups), ("recorders", self.recorders)):
            for name in names:
                if name in taken:
                    yield Problem((key, name), NOT_SHOWN, f"has a name that {taken[name]} uses. Rename it.")
                taken.setdefault(name, f"an entry of {key}")

    @rule
    def _values_leave_the_login_server_alone(self) -> Iterator[Problem]:
        for path, value in walk(self.values, ("values",)):
            if path == ("values", "loginServer") or value == "OPERATOR_LOGIN_SERVER":
                hidden = "hides the login server from the change guard and leaves log upload on."
                yield Problem(path, NOT_SHOWN, f"{hidden} {_MOVE_LOGIN_SERVER}")
            elif re.search(r"login[_-]?server$", str(path[-1]), re.IGNORECASE):
                yield Problem(path, NOT_SHOWN, f"{_IGNORED} {_MOVE_LOGIN_SERVER}")

    @rule
    def _values_leave_settings_alone(self) -> Iterator[Problem]:
        credentials = f"would compete with the credentials that this section sets. {_USE_SECRETS}"
        tags = "would be missing from the tagOwners output. Remove it, and set"
        refused: dict[Key, str] = {
            ("oauth",): credentials,
            ("oauthSecretVolume",): credentials,
            ("operatorConfig", "defaultTags"): f"{tags} operatorTags.",
            ("proxyConfig", "defaultTags"): f"{tags} proxyTags.",
        }
        if self.login_server:
            refused["proxyConfig", "defaultProxyClass"] = (
                "would turn log upload back on. Remove it, and name your class on each Service "
                "with the annotation tailscale.com/proxy-class."
            )
        for path, _ in walk(self.values):
            if path in refused:
                yield Problem(("values", *path), NOT_SHOWN, refused[path])

    @rule
    def _values_keep_the_wiring(self) -> Iterator[Problem]:
        values = self.values
        message = "leaves no kinds for the devices, and deletes all. Remove it."
        yield from require_enabled(values, message, "installCRDs")
        yield from forbid_selector_labels(values, "operatorConfig.podLabels", {"app": "operator"})
        yield from forbid_env_vars(values, "operatorConfig.extraEnv", _WIRED_VARIABLES)
        yield from forbid_yaml_injection(values, r"[aA]nnotations\b|^operatorConfig\.extraEnv\b")
        if any(group.impersonates for group in self.proxy_groups.values()):
            message = "takes away the account that a kube-apiserver ProxyGroup runs as. Remove it."
            yield from require_value(values, "apiServerProxyConfig.allowImpersonation", "true", message)

    @rule
    def _values_can_be_merged(self) -> Iterator[Problem]:
        for key in ("operatorConfig", "proxyConfig"):
            if not isinstance(self.values.get(key, {}), Mapping):
                yield Problem(("values", key), NOT_SHOWN, "must be a mapping. Write it as {key: value}.")
                return
        env = self.values.get("operatorConfig", {}).get("extraEnv", [])
        if not isinstance(env, list) or not all(
            isinstance(entry, Mapping) and isinstance(entry.get("name"), str) for entry in env
        ):
            message = "must be a list of variables. Write it as [{name: NAME, value: text}]."
            yield Problem("values.operatorConfig.extraEnv", NOT_SHOWN, message)


def _not_on_headscale(key: Key, feature: str, fix: str) -> Problem:
    return Problem(key, NOT_SHOWN, f"needs {feature}, which Headscale does not have. {fix}")
