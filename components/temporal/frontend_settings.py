"""What clients and people reach: the public frontend and the Web UI."""

import re
from collections.abc import Collection, Iterator
from typing import Annotated, Any, Literal
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, Field

from .. import versions
from ..base.aws.limits import security_group_rules
from ..base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..base.settings.fields import AnnotationKey, Cidr, Hostname, HttpsUrl, Image, Text, matching, too_wide
from ..base.settings.impact import (
    ADMITS,
    HARMLESS,
    INHERITED,
    RESTARTS_PODS,
    SHUTS_OUT,
    Disruption,
    InState,
    Restart,
    Security,
)
from ..base.settings.model import Settings, rule
from ..base.settings.quantities import Memory
from ..load_balancer.service import PREFIX
from ..tailscale.exposure import LEAVES_TAILNET, TailnetExposure, TailnetSite
from .annotations import ANNOTATIONS, NO_EFFECT
from .fields import NEW_SIGNER, RESTARTS_SERVERS, Authority, CaFile, Pods
from .roles import FRONTEND, LOAD_BALANCER_CHILD

UI_SECRET = "temporalUiClientSecret"
# The report shows such an address even if it looks like a credential: a reviewer must see who is trusted.
_ISSUER: dict[str, Any] = {"x-issuer": True}

# A Keycloak realm may have any name, and Dex is often served at /auth.
_ENDPOINT = re.compile(
    r"((?<!/realms)/(authorize|authorization|userinfo|introspect|logout|jwks|jwks\.json|certs|keys)"
    r"|(?<!/realms)(?<!/oauth2)/token|/oauth2?(/v[\d.]+)?/auth|/protocol/openid-connect(/.*)?)/?$",
    re.IGNORECASE,
)

NonEmpty = Annotated[Text, matching(r".+", "is empty. Give it a value.")]


_FORMER_SIGNER = "rejects tokens from the identity provider that was removed"
_RESTARTS_FRONTEND = Restart("restarts the frontend")
_NEW_CERTIFICATE = Disruption("breaks clients that do not trust the new certificate's issuer")
_NEW_NAME = Disruption("breaks clients that verify the certificate against the old host name", "removed")


class Jwt(Settings):
    """Bearer tokens, checked by Temporal's own authorizer."""

    jwks_urls: Annotated[tuple[HttpsUrl, ...], NEW_SIGNER, Security(_FORMER_SIGNER, "removed"), INHERITED] = (
        Field(min_length=1, json_schema_extra=_ISSUER)
    )
    """The JWKS URLs at which the identity provider publishes its signing keys."""
    audience: Annotated[NonEmpty, Security("accepts only tokens for the new audience", "set"), INHERITED]
    """The `aud` claim that a token must have. Temporal never checks the issuer, so the audience is the only
    thing that ties a token to this service."""
    permissions_claim: Annotated[
        NonEmpty, Security("grants only the permissions that the new claim lists"), INHERITED
    ] = "permissions"
    """The token claim that lists the caller's `namespace:role` pairs. Entra ID calls it `roles`."""

    @rule
    def _jwks_is_not_discovery(self) -> Iterator[Problem]:
        for index, url in enumerate(self.jwks_urls):
            if urlsplit(url).path.rstrip("/").endswith("/.well-known/openid-configuration"):
                fix = "is the discovery document, so no token would be accepted. Write its jwks_uri."
                yield Problem(("jwksUrls", index), url, fix)


class IssuerReference(Settings):
    """A cert-manager issuer that you manage."""

    name: Annotated[Hostname, INHERITED]
    """The name of the cert-manager issuer."""
    kind: Annotated[Text, matching(r"[A-Z]\w*", "is not a kind. Write it like ClusterIssuer."), INHERITED] = (
        "ClusterIssuer"
    )
    """The issuer's kind. An `Issuer` must be in the namespace `temporal`."""
    group: Annotated[Hostname, INHERITED] = "cert-manager.io"
    """The API group, for an external issuer."""


class FrontendTls(Settings):
    """The frontend's server certificate. By default it comes from a private CA."""

    issuer: Annotated[IssuerReference | None, _NEW_CERTIFICATE, _RESTARTS_FRONTEND] = None
    """A cert-manager issuer that you manage, which signs the certificate instead of the private CA."""
    secret_name: Annotated[Hostname | None, _NEW_CERTIFICATE, _RESTARTS_FRONTEND] = None
    """An existing TLS Secret in the namespace `temporal` to use as the certificate. No certificate is then
    issued."""
    dns_names: Annotated[
        tuple[Hostname, ...],
        Disruption("breaks clients that verify the certificate against the removed name", "removed"),
    ] = ()
    """Additional DNS names for the certificate. With `issuer` or `secretName`, clients verify the first name
    in this list."""

    @property
    def private(self) -> bool:
        return not (self.issuer or self.secret_name)

    @rule
    def _one_source(self) -> Iterator[Problem]:
        if self.issuer and self.secret_name:
            yield Problem("secretName", self.secret_name, "cannot be used with `issuer`. Remove one of them.")


class ClientCertificates(Settings):
    """Callers must present a certificate from the frontend's private CA, or from one of yours."""

    ca_file: Annotated[
        CaFile | None,
        NEW_SIGNER,
        Security("rejects client certificates signed by the CAs that were removed", "removed"),
        INHERITED,
    ] = None
    """A PEM file with additional CAs whose client certificates are accepted. If omitted, only the frontend's
    private CA is trusted."""


class FrontendTailnet(TailnetExposure):
    """The frontend's gRPC port on the tailnet."""

    domain: Annotated[Hostname | None, _NEW_NAME] = None
    """The tailnet's DNS suffix, such as tail1234.ts.net. If omitted, the certificate covers only the short
    host name."""

    @property
    def full_name(self) -> str:
        return f"{self.hostname}.{self.domain}" if self.domain else self.hostname


class FrontendLoadBalancer(Settings):
    """The frontend's gRPC port on an internal Network Load Balancer, which passes TLS through."""

    hostname: Annotated[Hostname, _NEW_NAME]
    """The host name that clients connect to. It is added to the certificate, and you create its DNS record
    yourself."""
    source_ranges: Annotated[tuple[Cidr, ...], ADMITS, SHUTS_OUT] = Field(min_length=1)
    """The CIDRs that may connect to the load balancer."""
    annotations: Annotated[dict[AnnotationKey, Text], HARMLESS] = Field(default_factory=dict)
    """More annotations for the Service, such as external-dns's."""

    @rule
    def _ranges_are_narrow(self) -> Iterator[Problem]:
        if too_wide(self.source_ranges):
            yield Problem("sourceRanges", self.source_ranges, "admits everyone. List your own networks.")
        yield from security_group_rules("sourceRanges", len(set(self.source_ranges)))

    @rule
    def _annotations_only_add(self) -> Iterator[Problem]:
        for key, value in self.annotations.items():
            if message := ANNOTATIONS.refusal(key, value):
                yield Problem(("annotations", key), value, message)
            elif key.removeprefix(PREFIX) in NO_EFFECT:
                message = "has no effect on this load balancer. Remove it."
                yield ConfigWarning(("annotations", key), value, message)


class FrontendSettings(Pods):
    """The frontend for applications and people. Needs `jwt`, `clientCertificates` or `customAuthorizer`."""

    enabled: Annotated[
        bool,
        Disruption("stops the frontend that applications and users connect to", "turned off"),
        RESTARTS_SERVERS,
    ] = True
    """Run the public frontend, which applications and users connect to."""
    jwt: Annotated[
        Jwt | None,
        Security("rejects every request that has no token", "set"),
        Security(_FORMER_SIGNER, "unset"),
        _RESTARTS_FRONTEND,
    ] = None
    """Require a JWT bearer token on every request, which Temporal's built-in authorizer checks."""
    client_certificates: Annotated[
        ClientCertificates | None,
        Security(
            "accepts client certificates. Without an authorizer, every certificate holder is an "
            "administrator",
            "set",
        ),
        Security("stops requiring client certificates", "unset"),
        _RESTARTS_FRONTEND,
    ] = None
    """Require a client certificate (mutual TLS). Unless `jwt` or `customAuthorizer` is also set, every
    certificate holder is an administrator."""
    image: Annotated[Image | None, _RESTARTS_FRONTEND] = None
    """Your own build of the Temporal server for the frontend, started with its own entrypoint. If omitted,
    the official image."""
    custom_authorizer: Annotated[
        bool, Security("relies on your custom image to authenticate clients", "turned on")
    ] = False
    """Set to true if your `image` authenticates clients itself."""
    allow_unauthenticated: Annotated[
        bool, Security("makes anyone who can reach the frontend a Temporal administrator", "turned on")
    ] = False
    """Turns off authentication, so that everyone who can connect is a Temporal administrator. The policy pack
    refuses this unless you add an exemption."""
    tls: FrontendTls = Field(default_factory=FrontendTls)
    """The frontend's server certificate. By default, a private CA issues it."""
    ca: Authority = Field(default_factory=Authority)
    """The private CA that issues the default server certificate and the client certificates."""
    tailnet: Annotated[
        FrontendTailnet | None, Security("exposes the frontend on the tailnet", "set"), LEAVES_TAILNET
    ] = None
    """Exposes the frontend's gRPC port on the tailnet. This requires the `tailscale` section."""
    load_balancer: Annotated[
        FrontendLoadBalancer | None,
        Disruption(
            "deletes the frontend's load balancer and its DNS name, which clients connect to",
            "unset",
            in_state=InState("temporal", "Service", child=LOAD_BALANCER_CHILD),
        ),
        Restart(_RESTARTS_FRONTEND.text, "set"),
    ] = None
    """Exposes the frontend's gRPC port on an internal Network Load Balancer, which passes TLS through."""

    @property
    def unused_fields(self) -> Collection[str]:
        return () if self.enabled else type(self).model_fields.keys() - {"enabled"}

    @property
    def dns_names(self) -> tuple[str, ...]:
        """Clients inside the cluster verify the first of these."""
        names = list(self.tls.dns_names)
        if self.load_balancer:
            names.append(self.load_balancer.hostname)
        if self.tailnet:
            names.append(self.tailnet.full_name)
        if self.tls.private:  # Another issuer may refuse names that are not public.
            names = [*FRONTEND.dns_names, *names, *([self.tailnet.hostname] if self.tailnet else [])]
        return tuple(dict.fromkeys(names))

    @rule
    def _keys_have_an_effect(self) -> Iterator[Problem]:
        if not self.enabled:
            yield from self.without_effect(self.unused_fields, "with enabled: false")
        elif not (self.tls.private or self.client_certificates):
            yield from self.without_effect(["ca"], "with your own certificate and no clientCertificates")

    @rule
    def _own_certificate_has_a_name(self) -> Iterator[Problem]:
        if not self.dns_names:
            fix = "is required with your own issuer or Secret. List the names that the certificate is for."
            yield Problem("tls.dnsNames", NOT_SHOWN, fix)

    @rule
    def _authorizer_has_an_image(self) -> Iterator[Problem]:
        if self.custom_authorizer and not self.image:
            fix = "needs `image`: the official image has no authorizer but the JWT one. Name your build."
            yield Problem("customAuthorizer", True, fix)

    @rule
    def _unauthenticated_stands_alone(self) -> Iterator[Problem]:
        if self.allow_unauthenticated and (self.jwt or self.client_certificates or self.custom_authorizer):
            fix = "contradicts the authentication beside it. Remove it."
            yield Problem("allowUnauthenticated", True, fix)


def _for_a_browser(text: str) -> SplitResult:
    url = urlsplit(text)
    local = url.scheme == "http" and url.hostname == "localhost"
    if not (local or (url.scheme == "https" and url.hostname)) or url.username is not None or " " in text:
        raise ValueError("must be an https address, or http://localhost:PORT for a port-forward.")
    try:
        _ = url.port
    except ValueError:
        raise ValueError("has no valid port. Give a number up to 65535, or leave it out.") from None
    return url


def _codec_endpoint(text: str) -> str:
    """The UI appends /decode or /encode to it as it is."""
    url = _for_a_browser(text)
    if str(url.hostname).endswith((".svc", ".cluster.local")):
        raise ValueError("is a name inside the cluster, and browsers call it. Give one that they reach.")
    base = f"{url.scheme}://{url.netloc}{re.sub('/(de|en)code$', '', url.path.rstrip('/'))}"
    if base.lower() != text.rstrip("/").lower():
        raise ValueError(f"must end where the UI can add /decode. Write {base}.")
    return base


def _origin(text: str) -> str:
    url = _for_a_browser(text)
    if url.path.strip("/") or url.query or url.fragment:
        raise ValueError(f"must have no path. Write {url.scheme}://{url.netloc}.")
    return f"{url.scheme}://{url.netloc}"


class Oidc(Settings):
    """The UI's login. Its client secret is the secret `temporalUiClientSecret`."""

    issuer_url: Annotated[HttpsUrl, NEW_SIGNER, RESTARTS_PODS] = Field(json_schema_extra=_ISSUER)
    """The OIDC issuer URL, exactly as it appears in the provider's discovery document."""
    client_id: Annotated[NonEmpty, RESTARTS_PODS]
    """The UI's OIDC client ID."""
    scopes: Annotated[
        tuple[Annotated[Text, matching(r"\S+", "is not one scope. List each by itself.")], ...], RESTARTS_PODS
    ] = ()
    """Scopes to ask for besides openid, profile and email."""
    bearer: Annotated[Literal["accessToken", "idToken"], RESTARTS_PODS] = "accessToken"
    """Which of the user's tokens the UI sends to the frontend."""

    @rule
    def _issuer_is_not_discovery(self) -> Iterator[Problem]:
        issuer, separator, _ = self.issuer_url.partition("/.well-known/")
        if separator:
            yield Problem("issuerUrl", self.issuer_url, f"is the discovery document. Write {issuer}.")

    @rule
    def _issuer_is_not_an_endpoint(self) -> Iterator[Problem]:
        issuer, url = self.issuer_url, urlsplit(self.issuer_url)
        host = url.hostname or ""
        fix = "Write the `issuer` of your provider's /.well-known/openid-configuration."
        if url.query or url.fragment or _ENDPOINT.search(url.path):
            yield Problem("issuerUrl", issuer, f"is an endpoint, and the UI would not start. {fix}")
        elif host == "login.microsoftonline.com" and re.match("/(common|organizations)/", f"{url.path}/"):
            message = "is never a token's issuer, and the UI would not start. Write your tenant's id in it."
            yield Problem("issuerUrl", issuer, message)
        elif host.endswith(".auth0.com") and not url.path:
            message = "must match to the letter, and Auth0's ends in /. Add it."
            yield Problem("issuerUrl", issuer, message)
        elif url.path.rstrip("/").endswith("/oauth2/token"):  # WSO2's issuers do end like this.
            yield ConfigWarning("issuerUrl", issuer, f"looks like the token endpoint. {fix}")


_NEW_CALLBACK = Disruption("breaks login until the new callback URL is registered with the identity provider")


class UiSettings(Pods):
    """The Web UI. It calls the public frontend with the token of the user who logged in."""

    oidc: Oidc
    """The OIDC provider that users log in with. The client secret is the stack secret
    `temporalUiClientSecret`."""
    url: Annotated[Text, AfterValidator(_origin), _NEW_CALLBACK, RESTARTS_PODS] = "http://localhost:8080"
    """The URL at which browsers reach the UI. The default works with `kubectl port-forward`. With `tailnet`,
    the URL is derived from the tailnet host name."""
    tailnet: Annotated[
        TailnetSite | None,
        Security("exposes the UI on the tailnet", "set"),
        LEAVES_TAILNET,
        _NEW_CALLBACK,
        RESTARTS_PODS,
    ] = None
    """Exposes the UI on the tailnet, over HTTPS. This requires the `tailscale` section."""
    codec_endpoint: Annotated[
        Annotated[Text, AfterValidator(_codec_endpoint)] | None,
        Security("makes users' browsers send the payloads that they display to this codec server", "set"),
        Disruption("makes the UI show payloads as they are stored, without decoding them", "unset"),
        RESTARTS_PODS,
    ] = None
    """The URL of a codec server, which each user's browser calls to decode payloads."""
    codec_pass_access_token: Annotated[
        bool,
        Security(
            "sends each user's tokens to the codec server, which can then impersonate that user", "turned on"
        ),
        RESTARTS_PODS,
    ] = False
    """Send the user's tokens to the codec server, so that it can decide who may decode."""
    version: Annotated[
        Text, matching(r"\d+\.\d+\.\d+", "is not a version. Write it like 2.52.1."), RESTARTS_PODS
    ] = versions.TEMPORAL_UI
    """The version of the UI's image."""
    memory: Annotated[Memory, RESTARTS_PODS] = "256Mi"
    """Each pod's memory request and limit."""

    @property
    def origin(self) -> str:
        return self.tailnet.url if self.tailnet else self.url

    @rule
    def _has_one_address(self) -> Iterator[Problem]:
        if "url" in self.model_fields_set and self.url != self.origin:
            fix = (
                f"is not {self.origin}, where `tailnet` puts the UI, and a login has one address. Remove it."
            )
            yield Problem("url", self.url, fix)

    @rule
    def _tokens_travel_over_https(self) -> Iterator[Problem]:
        if self.codec_pass_access_token and not self.codec_endpoint:
            yield from self.without_effect(["codec_pass_access_token"], "without codecEndpoint")
        elif self.codec_pass_access_token and not str(self.codec_endpoint).startswith("https:"):
            fix = "stops all decoding, as the UI sends tokens only over https. Remove it, or use https."
            yield Problem("codecPassAccessToken", True, fix)
