"""Tailscale"""

from urllib.parse import urlsplit

from ..models.pods import UNPINNED, is_pinned
from ..resource import Resource, Stack
from ..rule import Findings, rule, stack_rule

CHART = "chart/tailscale-operator"
TAILNET = "tailscale.com/Tailnet"
RECORDER = "tailscale.com/Recorder"
PROXY_CLASS = "tailscale.com/ProxyClass"
NO_LOGS = "TS_NO_LOGS_NO_SUPPORT"


@rule(CHART)
def tailscale_login_server_key(release: Resource) -> Findings:
    """A custom login server is set in `loginServer`, where the operator's chart reads it. Under any other key
    it is ignored, and the credentials go to Tailscale's hosted service."""
    for key, field in release["values"].walk():
        is_login_key = key.lower().replace("_", "").replace("-", "") in ("loginserver", "loginurl")
        if is_login_key and field and field.path != "values.loginServer":
            yield field.problem("is ignored without a warning. Move it to values.loginServer.")
    for variable in release["values.operatorConfig.extraEnv"]:
        if variable["name"].text() == "OPERATOR_LOGIN_SERVER":
            yield variable.problem("silently overrides the login server. Move it to values.loginServer.")


@rule(CHART, TAILNET, unknown="refuse")
def tailscale_login_server_https(resource: Resource) -> Findings:
    """The login server has an https address, so that credentials reach it over TLS."""
    url = resource["spec.loginUrl" if resource.kind == TAILNET else "values.loginServer"]
    if url and not _is_https(url.text()):
        yield url.problem("is not an https address. Write it like https://login.example.com.")


@stack_rule()
def tailscale_one_login_server(stack: Stack) -> Findings:
    """If the operator has a custom login server, no Tailscale resource joins a different control plane."""
    servers = {release["values.loginServer"].text().rstrip("/") for release in stack.of(CHART)} - {""}
    if not servers:
        return
    for relay in stack.of("tailscale.com/PeerRelay"):
        yield relay.inputs.problem("A PeerRelay ignores loginServer and joins the hosted service. Remove it.")
    for tailnet in stack.of(TAILNET):
        if (url := tailnet["spec.loginUrl"]).text().rstrip("/") not in servers:
            yield url.problem("is not the operator's loginServer, and does not inherit it. Set it to that.")


@stack_rule(advisory="A tailnet that requires audit logs stops a device that uploads none.")
def tailscale_no_log_upload(stack: Stack) -> Findings:
    """If the operator has a custom login server, no device uploads its logs to Tailscale."""
    releases = [release for release in stack.of(CHART) if release["values.loginServer"]]
    if not releases:
        return
    environments = [
        *(release["values.operatorConfig.extraEnv"] for release in releases),
        *(proxy["spec.statefulSet.pod.tailscaleContainer.env"] for proxy in stack.of(PROXY_CLASS)),
        *(recorder["spec.statefulSet.pod.container.env"] for recorder in stack.of(RECORDER)),
    ]
    for environment in environments:
        if not any(item["name"].text() == NO_LOGS and item["value"].flag() for item in environment):
            yield environment.problem(f"leaves log upload on. Add {NO_LOGS}=true.")
    classes = [release["values.proxyConfig.defaultProxyClass"] for release in releases]
    classes += [connector["spec.proxyClass"] for connector in stack.of("tailscale.com/Connector")]
    for name in classes:
        if not name:
            yield name.problem(f"is not set, so proxies upload logs. Name a ProxyClass with {NO_LOGS}=true.")


@rule("networking.k8s.io/Ingress", "core/Service", patches=True)
def tailscale_no_funnel(resource: Resource) -> Findings:
    """No Service or Ingress is published to the internet through Tailscale Funnel."""
    funnel = resource["metadata.annotations"].key("tailscale.com/funnel")
    if funnel and funnel.text().lower() not in ("false", "0"):
        yield funnel.problem("publishes this to the whole internet. Remove it.")


@rule(CHART)
def tailscale_oauth_secret(release: Resource) -> Findings:
    """The OAuth secret is not in the chart's values, which Helm keeps in every revision."""
    if secret := release["values.oauth.clientSecret"]:
        yield secret.problem(
            "is in the values. Put it in a Secret called operator-oauth, or use oauth.audience."
        )


@rule(CHART, advisory="The proxy uses impersonation to tell the API server who is calling.")
def tailscale_impersonation(release: Resource) -> Findings:
    """Tailscale's API server proxy cannot impersonate every user."""
    proxy = release["values.apiServerProxyConfig"]
    for switch in (proxy["mode"], proxy["allowImpersonation"]):
        if switch.flag():
            yield switch.problem("makes whoever edits the tailnet's policy a cluster admin. Use mode noauth.")


@rule(PROXY_CLASS, RECORDER)
def tailscale_images_pinned(resource: Resource) -> Findings:
    """An image that a ProxyClass or a Recorder sets has a version tag or a digest."""
    pod = resource["spec.statefulSet.pod"]
    for container in ("tailscaleContainer", "tailscaleInitContainer", "container"):
        if (image := pod[container]["image"]) and not is_pinned(image.text()):
            yield image.problem(UNPINNED)


def _is_https(text: str) -> bool:
    try:
        url = urlsplit(text)
    except ValueError:
        return False
    return url.scheme == "https" and bool(url.hostname)
