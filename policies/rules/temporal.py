"""Temporal"""

from ..field import Field
from ..models.load_balancers import SERVICE, ingress_backends, is_exposed, target_port
from ..models.pods import WORKLOADS, pod_of
from ..models.temporal_config import (
    CHART,
    CONFIG_KINDS,
    FRONTEND,
    INTERNAL_ADDRESS,
    INTERNAL_FRONTEND,
    Config,
    audience_prefix,
    chart_internal_frontend,
    configs_in,
    env_vars,
    has_membership_tls,
    is_config,
    parse_config,
    servers,
)
from ..resource import Resource, Stack
from ..rule import Findings, rule, stack_rule

# The internal frontend's gRPC and HTTP ports, then history, matching and worker, then membership.
INTERNAL_PORTS = {"7236", "7246", "7234", "7235", "7239", "6933", "6934", "6935", "6936", "6939"}
_EXPOSES_ADMIN = "exposes a port where every caller is an administrator"


@rule(*CONFIG_KINDS, CHART)
def temporal_jwt(resource: Resource) -> Findings:
    """If Temporal uses JWT authorization, it sets all of the authorizer, the claim mapper, an audience and
    https key sources. If roles come from the token's audience, an anchored `permissionsRegex` that lists them
    replaces the fixed audience."""
    for config in configs_in(resource):
        auth = config.authorization
        sources = auth["jwtKeyProvider.keySourceURIs"]
        if not (auth["authorizer"] or auth["claimMapper"] or auth["audience"] or sources):
            continue
        if auth["authorizer"].text().lower() != "default":
            yield auth["authorizer"].problem("must be default, or calls need no token. Set it.")
        if auth["claimMapper"].text().lower() != "default":
            yield auth["claimMapper"].problem("must be default, or every caller is an administrator. Set it.")
        if auth["permissionsClaimName"].text() == "aud":
            if not audience_prefix(auth):
                yield auth["permissionsRegex"].problem(
                    "lets a token's audience name any role. Write it like "
                    "^temporal:(?P<namespace>orders|billing):(?P<role>read|write)$."
                )
        elif not auth["audience"].unknown and not auth["audience"].text().strip():
            yield auth["audience"].problem("is empty, so tokens meant for any other app work. Set it.")
        if not sources or not all(source.startswith("https://") for source in sources.texts()):
            yield sources.problem("must list https addresses. Name the issuer's JWKS.")


@rule(*CONFIG_KINDS, CHART)
def temporal_internal_frontend(resource: Resource) -> Findings:
    """If Temporal uses JWT authorization, it runs an internal frontend for its system worker, which has no
    token. A config with an internal frontend has no `publicClient`."""
    for config in configs_in(resource):
        if config.authorization["authorizer"] and not config.internal_frontend:
            yield config.internal_frontend.problem("is off, and the system worker has no token. Turn it on.")
        if config.internal_frontend and config.public_client:
            yield config.public_client.problem(
                "stops a server that has an internal frontend from starting. Remove it."
            )


@rule(*CONFIG_KINDS, CHART, unknown="refuse")
def temporal_internode_tls(resource: Resource) -> Findings:
    """Temporal's internal gRPC ports require mutual TLS, because they do not check tokens."""
    for config in configs_in(resource):
        server, client = config.tls["internode.server"], config.tls["internode.client"]
        if not _is_mutual(server):
            yield server.problem(
                "lets any pod in as an admin. Set certFile, keyFile, clientCaFiles and requireClientAuth."
            )
        if not (client["rootCaFiles"] or client["rootCaData"]):
            yield client["rootCaFiles"].problem("is empty, so peers are dialled in plaintext. Name the CA.")
        if client["disableHostVerification"].flag():
            yield client["disableHostVerification"].problem("accepts any peer. Set serverName instead.")


@rule(*CONFIG_KINDS, CHART)
def temporal_database_tls(resource: Resource) -> Findings:
    """Temporal connects to every SQL or Cassandra store over TLS, and verifies the store's certificate and
    host name."""
    for config in configs_in(resource):
        for driver in config.databases():
            for switch in (driver["tls.enabled"], driver["tls.enableHostVerification"]):
                if not switch.flag():
                    yield switch.problem("is off, so any host can pose as the database. Set it to true.")
            if (mode := driver["connectAttributes.sslmode"]).text("verify-full") != "verify-full":
                yield mode.problem("overrides the tls section with a weaker mode. Remove it.")


@stack_rule(unknown="refuse")
def temporal_config_readable(stack: Stack) -> Findings:
    """Each Temporal server mounts a config file that this stack declares and the pack can read. Values that a
    preview cannot know belong in environment variables."""
    for server in servers(stack):
        configs = [file for file in server.files if is_config(file)]
        for file in configs:
            if not parse_config(file).is_mapping:
                yield file.problem("is not YAML, or is a template with branches. Write it out plainly.")
        if not configs:
            for field in [file for file in server.files if file.unknown] or filter(None, [server.container]):
                yield field.problem("mounts no server config of this stack. Put one in a ConfigMap.")


@stack_rule()
def temporal_frontend_auth(stack: Stack) -> Findings:
    """Temporal's frontend uses TLS, and requires a token or a client certificate."""
    for server in servers(stack):
        for config in server.configs if FRONTEND in server.roles else ():
            yield from _frontend_auth(config)


@stack_rule()
def temporal_internal_http(stack: Stack) -> Findings:
    """The HTTP port of Temporal's internal frontend requires mutual TLS. That port uses the frontend's TLS
    settings, not the internode ones."""
    fix = "Give this role its own config, with internode.server copied here."
    for server in servers(stack):
        for config in server.configs if INTERNAL_FRONTEND in server.roles else ():
            yield from _internal_http(config, fix)


@stack_rule()
def temporal_membership_tls(stack: Stack) -> Findings:
    """Temporal's membership ports use the internode TLS settings."""
    for server in servers(stack):
        for config in () if server.membership_tls else server.configs:
            yield config.tls.problem(
                "does not cover the membership ports. Set system.enableRingpopTLS to true in dynamic config."
            )


@rule(CHART, unknown="refuse")
def temporal_chart_frontend_auth(release: Resource) -> Findings:
    """In Temporal's Helm chart, the frontend uses TLS, and requires a token or a client certificate."""
    if release["values.server.frontend.enabled"].switch(default=True):
        for config in configs_in(release):
            yield from _frontend_auth(config)


@rule(CHART, unknown="refuse")
def temporal_chart_internal_http(release: Resource) -> Findings:
    """In Temporal's Helm chart, the HTTP port of the internal frontend requires mutual TLS. That port uses
    the frontend's TLS settings, not the internode ones."""
    fix = "The chart has one config for all roles, so deploy them without it."
    for config in configs_in(release):
        yield from _internal_http(config, fix)


@rule(CHART, unknown="refuse")
def temporal_chart_membership_tls(release: Resource) -> Findings:
    """In Temporal's Helm chart, the membership ports use the internode TLS settings."""
    dynamic = release["values.server.dynamicConfig"]
    if configs_in(release) and not has_membership_tls(dynamic):
        yield dynamic.problem("leaves membership in plaintext. Add system.enableRingpopTLS: [{value: true}].")


@rule(SERVICE, CHART, patches=True)
def temporal_internal_not_exposed(resource: Resource) -> Findings:
    """No load balancer, node port or tailnet address exposes Temporal's internal frontend or its other
    internal ports."""
    if resource.whole_kind == SERVICE:
        if is_exposed(resource):
            for field in _internal_targets(resource):
                yield field.problem(f"{_EXPOSES_ADMIN}. Expose the frontend's port 7233 alone.")
    elif (internal := chart_internal_frontend(resource))["enabled"]:
        if internal["service.type"].text("ClusterIP") != "ClusterIP":
            yield internal["service.type"].problem(f"{_EXPOSES_ADMIN}. Set it to ClusterIP.")
        if (tailnet := internal["service.annotations"].key("tailscale.com/expose")).flag():
            yield tailnet.problem(f"{_EXPOSES_ADMIN}. Remove it.")


@stack_rule()
def temporal_internal_no_ingress(stack: Stack) -> Findings:
    """No Ingress routes to one of Temporal's internal ports."""
    for name, services in ingress_backends(stack):
        if INTERNAL_ADDRESS.search(name.text()) or any(map(_internal_targets, services)):
            yield name.problem(f"{_EXPOSES_ADMIN}. Route to a Service for the frontend alone.")


@rule(*WORKLOADS, CHART)
def temporal_ui(resource: Resource) -> Findings:
    """Temporal's Web UI connects to the regular frontend, not the internal one, and verifies its
    certificate."""
    if CHART in resource.kinds:
        web = resource["values.web"]
        extra = {variable["name"].text(): variable["value"] for variable in web["additionalEnv"]}
        enabled = web["enabled"].switch(default=True)
        envs = [{"TEMPORAL_ADDRESS": web["temporalAddress"], **extra}] if enabled else []
    else:
        containers = ((c["image"].known_text(), env_vars(c)) for c in pod_of(resource).containers)
        envs = [env for image, env in containers if "temporalio/ui" in image or "TEMPORAL_UI_PORT" in env]
    for env in envs:
        if (address := env.get("TEMPORAL_ADDRESS")) and INTERNAL_ADDRESS.search(address.text()):
            yield address.problem("makes every user of the UI an administrator. Use the frontend.")
        verifies = env.get("TEMPORAL_TLS_ENABLE_HOST_VERIFICATION")
        tls = env.get("TEMPORAL_TLS_CA") or env.get("TEMPORAL_TLS_SERVER_NAME")
        if tls and (verifies is None or not verifies.flag()):
            yield tls.problem("is never checked. Set TEMPORAL_TLS_ENABLE_HOST_VERIFICATION to true.")


def _has_key(server: Field) -> bool:
    return bool(server["keyFile"] or server["keyData"])


def _is_mutual(server: Field) -> bool:
    has_ca = bool(server["clientCaFiles"] or server["clientCaData"])
    return _has_key(server) and has_ca and server["requireClientAuth"].flag()


def _frontend_listeners(config: Config) -> list[Field]:
    """A caller picks an override by the server name that it sends."""
    overrides = config.tls["frontend.hostOverrides"].items()
    return [config.tls["frontend.server"], *(listener for _, listener in overrides)]


def _client_cas(server: Field) -> set[str]:
    return {*server["clientCaFiles"].texts(), *server["clientCaData"].texts()}


def _frontend_auth(config: Config) -> Findings:
    if not _has_key(server := config.tls["frontend.server"]):
        yield server.problem("has no key, so the frontend is plaintext. Set certFile and keyFile.")
    if not config.authorization["authorizer"] and not all(map(_is_mutual, _frontend_listeners(config))):
        yield config.authorization["authorizer"].problem(
            "is not set, so every caller is an administrator. Set up JWT or client certificates. "
            "For an image with an authorizer of its own, add an exemption."
        )


def _internal_http(config: Config, fix: str) -> Findings:
    if config.internal_frontend and config.internal_http:
        internode = config.tls["internode.server"]
        for listener in _frontend_listeners(config):
            if not (_is_mutual(listener) and _client_cas(listener) <= _client_cas(internode)):
                yield listener.problem(
                    f"also guards the internal HTTP port, and admits more than the internode CA. {fix}"
                )


def _internal_targets(service: Resource) -> list[Field]:
    selected = [field for _, field in service["spec.selector"].items() if INTERNAL_FRONTEND in field.text()]
    ports = map(target_port, service["spec.ports"])
    return selected or [port for port in ports if port.text() in INTERNAL_PORTS]
